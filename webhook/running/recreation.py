"""What podfit would do to a pod if it were enforcing, from its creation to its binding."""

from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import replace

from policies.cluster import Cluster
from policies.decide import DAEMONSET_CONTROLLERS, KUBELET_PREFIX, Decision, Request, decide
from policies.nodes.node import Node
from policies.pod import SIZED_ANNOTATION, Container, Pod
from policies.sizing.withdrawal import as_written
from webhook.objects.defaulting import PodDefaulter
from webhook.objects.pods import ContainerSpec, Resources
from webhook.objects.stored_pods import RunningPod, resized_limits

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


def without_podfit(wire: RunningPod, pod: Pod) -> Pod:
    """The pod without the values that podfit gave it. The very same object if there are none."""
    resized = resized_limits(wire)
    return as_written(pod, resized) if resized or SIZED_ANNOTATION in pod.annotations else pod


def creation_of(wire: RunningPod, written: Pod, defaulter: PodDefaulter) -> Request:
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
    request = defaulter.request_for("preview", "Pod", fresh, wire.metadata.namespace or "default")
    return replace(request, username=_CREATORS.get(written.owner_kind, ""))


def created_and_bound(request: Request, node: Node | None, cluster: Cluster) -> Decision:
    created = decide(request, cluster)
    if node is None or created.exemption or not created.allowed:
        return created
    bound = decide(replace(request, step="bind", pod=created.pod, node=node), cluster)
    derivations = (created.derivations or {}) | (bound.derivations or {})
    return replace(created, pod=bound.pod, derivations=derivations)


def _as_in(written: Container, container: ContainerSpec) -> ContainerSpec:
    resources = container.resources
    if resources is None or (written.request is not None and written.limit is not None):
        return container
    requests = resources.requests if written.request is not None else _no_memory(resources.requests)
    limits = resources.limits if written.limit is not None else _no_memory(resources.limits)
    return replace(container, resources=Resources(requests, limits))


def _no_memory(amounts: Mapping[str, _Amount] | None) -> dict[str, _Amount]:
    return {name: amount for name, amount in (amounts or {}).items() if name != "memory"}
