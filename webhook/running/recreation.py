"""Asking what would happen to a stored pod if it were created again, in enforce mode."""

from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import replace

from policies.cluster import Cluster
from policies.context import DAEMONSET_CONTROLLERS, KUBELET_PREFIX, Request
from policies.pod import Container, Pod
from webhook.objects.defaulting import request_for
from webhook.objects.pods import ContainerSpec
from webhook.objects.stored_pods import StoredPod

# Who would create such a pod again. A mirror pod is owned by its Node.
_CREATORS = {"DaemonSet": DAEMONSET_CONTROLLERS[0], "Node": KUBELET_PREFIX}
_Amount = TypeVar("_Amount")


def enforcing(cluster: Cluster) -> Cluster:
    """A namespace that is labelled `off` stays so, since enforcing would not reach it."""
    namespaces = {
        name: each if each.mode == "off" else replace(each, mode=None)
        for name, each in cluster.namespaces.items()
    }
    settings = cluster.settings.model_copy(update={"mode": "enforce"})
    return replace(cluster, settings=settings, namespaces=namespaces)


def creator_of(pod: Pod) -> str:
    return _CREATORS.get(pod.owner_kind, "")


def creation_of(wire: StoredPod, written: Pod, cluster: Cluster) -> Request:
    """The request that would create a stored pod again, from what its author wrote."""
    by_name = {each.name: each for each in written.containers}
    spec = replace(
        wire.spec,
        node_name="",  # the scheduler wrote it, and would choose afresh
        init_containers=[_as_in(by_name[c.name], c) for c in wire.spec.init_containers or ()],
        containers=[_as_in(by_name[c.name], c) for c in wire.spec.containers or ()],
    )
    metadata = replace(wire.metadata, annotations=written.annotations)
    fresh = replace(wire, metadata=metadata, spec=spec)
    request = request_for("Pod", fresh, wire.metadata.namespace or "default", cluster)
    return replace(request, username=creator_of(written))


def _as_in(written: Container, container: ContainerSpec) -> ContainerSpec:
    resources = container.resources
    if resources is None or (written.request is not None and written.limit is not None):
        return container
    requests = resources.requests if written.request is not None else _no_memory(resources.requests)
    limits = resources.limits if written.limit is not None else _no_memory(resources.limits)
    return replace(container, resources=replace(resources, requests=requests, limits=limits))


def _no_memory(amounts: Mapping[str, _Amount] | None) -> dict[str, _Amount]:
    return {name: amount for name, amount in (amounts or {}).items() if name != "memory"}
