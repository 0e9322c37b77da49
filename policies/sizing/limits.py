"""The limit that a container gets if its author wrote none: the one formula, for any node."""

from collections.abc import Collection

from policies.context import PodContext
from policies.nodes.placement import Placement
from policies.nodes.reserves import MemoryBreakdown
from policies.parsing import Share
from policies.pod import Holder
from policies.quantity import MIB, round_down
from policies.sizing.draft import ContainerDraft, Derivation, Draft, MovedBy
from policies.special_cases.table import Action


def largest_ceiling(placement: Placement, context: PodContext) -> MemoryBreakdown | None:
    """The eligible node that allows the greatest limit, if limits are bounded at all."""
    if context.policy == "NO_LIMIT" or not placement.eligible:
        return None
    index, policy = placement.index, context.policy
    node = index.ceilings[policy].top(placement.eligible)
    if index.tiny and (tiny := placement.eligible & index.tiny):
        return max(node, index.allocatable.top(tiny), key=lambda each: each.allows(policy))
    return node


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


def fill_limits(
    draft: Draft, node: MemoryBreakdown, floor: int, context: PodContext, may: Collection[Action]
) -> None:
    """Set each limit that is podfit's to set. Where it may add none, it only lowers its own."""
    available = node.ceilings[context.policy] - draft.written.overhead
    most = context.limit_max
    if isinstance(most, Share):
        most = most.of(node.allows(context.policy))
    started = running = 0
    for each in draft.containers:
        if each.request and each.written.role != "init":
            running += each.request
    for each in draft.containers:
        # Containers and sidecars all run side by side; an init container, beside earlier sidecars.
        if each.written.role != "init":
            beside = running - (each.request or 0)
            started += each.request or 0
        elif "size init containers" in may:
            beside = started
        else:
            continue
        # A limit needs a request beside it, or Kubernetes copies the one into the other.
        adds = "add limits" in may and (each.request is not None or "add requests" in may)
        if not each.written.limit and (adds or each.limit):
            left = round_down(available - beside, MIB)
            each.limit, moved_by = _adjusted(
                left, each, context, floor=floor, most=most, had=None if adds else each.limit
            )
            derivation = Derivation(node, beside, left, each.limit, moved_by)
            draft.derivations[each.written.name] = derivation


def _adjusted(
    limit: int,
    container: ContainerDraft,
    context: PodContext,
    *,
    floor: int,
    most: int | None,
    had: int | None,
) -> tuple[int, MovedBy | None]:
    ratio, request = context.settings.limit_ratio, container.request or 0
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
