"""Sizing a pod's limits for its own node, when it is bound and before any container starts.

The new limits reach the pod by a resize, and the API server refuses all of a resize if it dislikes
a part. So whatever Kubernetes cannot resize is left as it is.
"""

from collections.abc import Collection

from msgspec.structs import replace

from policies.context import PodContext
from policies.nodes.reserves import MemoryBreakdown
from policies.pod import Pod, qos_class
from policies.quantity import MIB
from policies.sizing.draft import Derivation, Draft, draft_of
from policies.sizing.limits import fill_limits
from policies.special_cases.table import Action, permissions_for


def size(pod: Pod, context: PodContext) -> tuple[Pod, dict[str, Derivation]]:
    may, node = permissions_for(pod, context).may, context.machine
    if node is None or "resize" not in may:
        return pod, {}
    draft = draft_of(pod)
    if "guess requests" not in may and {"add requests", "lower requests"} <= may:
        # A workload's first pod is often created just before the HPA that is applied with it.
        for each in draft.containers:
            if each.written.request is None and each.written.role != "init":
                each.request = 0

    fill_limits_for(node, draft, context, may)
    return finish_resize(draft, context)


def fill_limits_for(
    node: MemoryBreakdown, draft: Draft, context: PodContext, may: Collection[Action]
) -> None:
    floor = min(context.settings.limit_floor, node.ceilings[context.policy])
    fill_limits(draft, node, floor, context, may)


def finish_resize(draft: Draft, context: PodContext) -> tuple[Pod, dict[str, Derivation]]:
    """The pod with the draft's limits, in a form that the API server accepts as a resize."""
    pod, node = draft.sent, context.machine
    changed = [new for new, old in zip(draft.containers, pod.containers) if new.limit != old.limit]
    for each in changed:
        # With no request at all, the API server would copy the new limit into it.
        each.request = each.request or 0

    sized = draft.finish(context.policy, node)
    if sized and qos_class(sized) == "Guaranteed":
        # The pod is Burstable, and a resize must leave it so.
        name = changed[0].written.name
        changed[0].limit = limit = draft.derivations[name].limit + MIB
        draft.derivations[name] = replace(
            draft.derivations[name], limit=limit, moved_by="its QoS class"
        )
        sized = draft.finish(context.policy, node)
    return sized or pod, draft.derivations
