"""The limit that a container gets if its author wrote none: the one formula, for any node."""

from collections.abc import Iterator

from policies.context import PodContext
from policies.nodes.placement import Placement
from policies.nodes.reserves import MemoryBreakdown
from policies.pod import Holder
from policies.quantity import MIB, round_down
from policies.sizing.draft import ContainerDraft, Derivation, Draft, MovedBy
from policies.special_cases import Permissions


def largest_ceiling(placement: Placement, context: PodContext) -> MemoryBreakdown | None:
    """The eligible node that allows the greatest limit, if limits are bounded at all."""
    if context.policy == "NO_LIMIT" or not placement.eligible:
        return None
    return placement.index.ceilings[context.policy].top(placement.eligible)


def exceeds(holder: Holder, ceiling: int) -> bool:
    """Whether a limit breaks the `limit` rule. Up to the request, it is a matter for `fit`."""
    limit = holder.limit or 0
    return limit > ceiling and limit > (holder.request or 0)


def limit_basis(placement: Placement, demand: int, context: PodContext) -> MemoryBreakdown | None:
    """The node that limits are sized for while the pod's own is not known."""
    index, policy = placement.index, context.policy
    possible = placement.schedulable(demand) & index.machines
    if not possible:
        return None
    ceilings = index.ceilings[policy]
    smallest = context.settings.basis == "smallest"
    node = ceilings.bottom(possible) if smallest else ceilings.top(possible)
    if not node.ceilings[policy] and not placement.eligible & index.machines & ceilings.at_least(1):
        return None
    return node


def limits_on(
    node: MemoryBreakdown, draft: Draft, floor: int, context: PodContext, permissions: Permissions
) -> Iterator[tuple[ContainerDraft, Derivation]]:
    """Each limit that is podfit's to set. Where it may add none, it only lowers its own."""
    ceiling, overhead = node.ceilings[context.policy], draft.written.overhead
    adds = "add limits" in permissions.may
    for each, beside in _with_requests_beside(draft.containers):
        if not each.written.limit and (adds or each.limit):
            left = round_down(ceiling - overhead - beside, MIB)
            limit, moved_by = _adjusted(left, each, floor, None if adds else each.limit, context)
            derivation = Derivation(
                node=node,
                ceiling=ceiling,
                overhead=overhead,
                beside=beside,
                left=max(0, left),
                limit=limit,
                moved_by=moved_by,
            )
            yield each, derivation


def _with_requests_beside(containers: list[ContainerDraft]) -> Iterator[tuple[ContainerDraft, int]]:
    """Containers and sidecars all run side by side; an init container, beside earlier sidecars."""
    started = 0
    running = sum([each.request or 0 for each in containers if each.written.role != "init"])
    for each in containers:
        if each.written.role == "init":
            yield each, started
        else:
            started += each.request or 0
            yield each, running - (each.request or 0)


def _adjusted(
    limit: int, container: ContainerDraft, floor: int, had: int | None, context: PodContext
) -> tuple[int, MovedBy | None]:
    ratio, most, request = context.settings.limit_ratio, context.limit_max, container.request or 0
    moved_by: MovedBy | None = None
    if ratio and container.written.request:
        by_ratio = round_down(request * ratio.numerator // ratio.denominator, MIB)
        if limit > by_ratio:
            limit, moved_by = by_ratio, "podfit.limit.ratio"
    if limit < floor:
        limit, moved_by = floor, "the floor"
    if most and limit > most:
        limit, moved_by = most, "podfit.limit.max"
    if had and limit > had:
        limit, moved_by = had, "the limit that it had"
    if limit < request:
        limit, moved_by = request, "its request"
    return limit, moved_by
