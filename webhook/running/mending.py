"""Resizing a running pod, as both the controller and `podfit fix` do it."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from policies.cluster import Cluster
from policies.context import PodContext, Request, context_of
from policies.nodes.node import Node
from policies.pod import Pod
from policies.quantity import show
from policies.running import Assessment
from policies.sizing.running import lowered
from policies.special_cases.table import permissions_for
from webhook.admission.patch import value_patch
from webhook.objects.kinds import PODS
from webhook.objects.stored_pods import StoredPod
from webhook.running.recreation import creator_of

if TYPE_CHECKING:
    from webhook.client.api import Api

ACTIVE_MODES = ("enforce", "warn")
# Nearer than this to a new limit, a container could be killed soon after it gets it.
_FULL_PERCENT = 80


def context_on(node: Node | None, pod: Pod, namespace: str, cluster: Cluster) -> PodContext:
    return context_of(Request(pod, namespace, creator_of(pod)), cluster, node)


def too_full(resizable: Assessment, working_sets: Mapping[str, int]) -> str | None:
    """Why the container must not get its new limit now, if it uses too much for that."""
    used = working_sets.get(resizable.container.name, 0)
    limit = resizable.derivation.limit if resizable.derivation else 0
    if used * 100 > limit * _FULL_PERCENT:
        return f"it uses {show(used)}, over {_FULL_PERCENT}% of the {show(limit)} that it would get"
    return None


def mended(pod: Pod, names: Collection[str], context: PodContext) -> Pod:
    """The pod with new limits for these containers, and a record of all that are podfit's."""
    return lowered(pod, names, context, permissions_for(pod, context).may)[0]


async def resize(api: "Api", wire: StoredPod, before: Pod, after: Pod) -> None:
    """If the pod has changed since it was read, that gives a 409."""
    metadata, patch = wire.metadata, value_patch(wire, before, after)
    path = PODS.path(metadata.namespace, metadata.name) + "/resize"
    await api.json_patch(path, metadata.resource_version, patch)
