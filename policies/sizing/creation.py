"""Sizing a pod when it is created, and its node is not known yet.

A copy of a stored pod is valid as it stands, and must stay so whatever has changed since. So podfit
keeps its earlier requests if it can, and where it may add nothing, it only lowers its limits.
"""

from policies.context import PodContext
from policies.findings import Finding
from policies.nodes.placement import Placement, place
from policies.nodes.reserves import MemoryBreakdown
from policies.pod import SIZED_ANNOTATION, Pod, memory_demand, unlimited_containers
from policies.quantity import show
from policies.sizing.draft import Draft, draft_of
from policies.sizing.limits import exceeds, fill_limits, largest_ceiling, limit_basis
from policies.sizing.requests import fill_requests, lower_requests_to_fit
from policies.special_cases.table import AT_CREATION, Action, Permissions, permissions_for
from policies.text import containers_named, quote

_ADDING: set[Action] = {"add requests", "add limits"}


def first_draft(pod: Pod, context: PodContext) -> tuple[Draft, list[Finding]]:
    """A limit of podfit's is still its own if a later webhook raised it above the ceiling."""
    draft = draft_of(pod)
    if draft.written is pod:
        return draft, []
    changed = [c.written for c in draft.containers if c.recorded_limit and c.written.limit]
    if not changed:
        return draft, []
    largest = largest_ceiling(place(pod, context.cluster.index, context.node_memory), context)
    raised = [c for c in changed if largest and exceeds(c, largest.allows(context.policy))]
    return draft_of(pod, {each.name for each in raised}), [
        Finding(
            "sizing",
            f"the memory limit of container {quote(each.name)} is sized afresh: "
            f"podfit set it, and it was raised to {show(each.limit or 0)}, above the ceiling.",
            container=each.name,
        )
        for each in raised
    ]


def size(draft: Draft, context: PodContext) -> tuple[Pod, list[Finding]]:
    """Fill in each missing request and limit, and record them."""
    written = draft.written
    for container in written.containers:
        if not container.limit or container.request is None:
            break
    else:
        return written, []
    permissions = permissions_for(draft.sent, context, AT_CREATION)
    placement = place(written, context.cluster.index, context.node_memory)
    findings = _size_requests(draft, placement, context, permissions)
    node = _size_limits(draft, placement, context, permissions)

    sized = draft.finish(context.policy, node)
    if sized is None:
        cause = f"its annotations leave no space for {SIZED_ANNOTATION}"
        return written, _warn_of_no_limit(written, cause)
    if not node or not permissions.may >= _ADDING:
        findings += _warn_of_no_limit(sized, _why_no_limit(sized, placement, context, permissions))
    return sized, findings


def _size_requests(
    draft: Draft, placement: Placement, context: PodContext, permissions: Permissions
) -> list[Finding]:
    may = permissions.may
    if "keep requests" not in may and "remove requests" in may:
        for each in draft.containers:
            if each.written.request is None:
                # A limit that stayed alone would be copied into the request.
                each.request, each.limit = None, each.written.limit
    fill_requests(draft, context, may)
    if "add requests" in may and "lower requests" in may:
        return lower_requests_to_fit(draft, placement, context.cluster.pools)
    return []


def _size_limits(
    draft: Draft, placement: Placement, context: PodContext, permissions: Permissions
) -> MemoryBreakdown | None:
    """Return the node that the limits are for, if there is one."""
    may = permissions.may
    node = limit_basis(placement, draft.demand, context) if "keep limits" in may else None
    if node:
        floor = context.settings.limit_floor
        if floor > node.ceilings[context.policy]:
            floor = min(floor, (largest_ceiling(placement, context) or node).allows(context.policy))
        fill_limits(draft, node, floor, context, may)
    elif "remove limits" in may:
        for each in draft.containers:
            each.limit = each.written.limit
    return node


def _why_no_limit(
    pod: Pod, placement: Placement, context: PodContext, permissions: Permissions
) -> str | None:
    """None where the pod's author need not be told."""
    if forbidding := permissions.forbidding(*_ADDING):
        return forbidding[0].reason if all(each.row.warns for each in forbidding) else None
    # A pod that is waiting for a node gets its limits when it is bound to one.
    waiting = not pod.node_name and not placement.schedulable(memory_demand(pod))
    if waiting and "resize" in permissions_for(pod, context).may:
        return None
    return "no known node has the memory and CPU to size one by"


def _warn_of_no_limit(pod: Pod, cause: str | None) -> list[Finding]:
    if not cause or not (names := [each.name for each in unlimited_containers(pod)]):
        return []
    message = f"no memory limit is set for {containers_named(names)}: {cause}."
    return [Finding("sizing", message, container=names[0])]
