"""Sizing a pod's limits for its own node, when it is bound and before any container starts.

The new limits reach the pod by a resize, and the API server refuses all of a resize if it dislikes
a part. So whatever Kubernetes cannot resize is left as it is.
"""

from msgspec.structs import replace

from policies.context import PodContext
from policies.pod import Pod, qos_class
from policies.quantity import MIB
from policies.sizing.draft import Derivation, draft_of
from policies.sizing.limits import limits_on
from policies.special_cases import permissions_for


def size(pod: Pod, context: PodContext) -> tuple[Pod, dict[str, Derivation]]:
    permissions, node = permissions_for(pod, context), context.machine
    may = permissions.may
    if node is None or "resize" not in may:
        return pod, {}
    draft = draft_of(pod)
    if "guess requests" not in may and {"add requests", "lower requests"} <= may:
        # A workload's first pod is often created just before the HPA that is applied with it.
        for each in draft.containers:
            if each.written.request is None and each.written.role != "init":
                each.request = 0

    floor = min(context.settings.limit_floor, node.ceilings[context.policy])
    changed = []
    for each, derivation in limits_on(node, draft, floor, context, permissions):
        if each.written.role == "init":
            continue
        if derivation.limit != each.limit:
            changed.append((each, derivation))
            # With no request at all, the API server would copy the new limit into it.
            each.request = each.request or 0
        draft.set_limit(each, derivation)

    sized = draft.finish(context.policy, node)
    if sized and qos_class(sized) == "Guaranteed":
        # The pod is Burstable, and a resize must leave it so.
        each, derivation = changed[0]
        nudged = replace(derivation, limit=derivation.limit + MIB, moved_by="its QoS class")
        draft.set_limit(each, nudged)
        sized = draft.finish(context.policy, node)
    return sized or pod, draft.derivations
