"""The limit that a container gets if its author wrote none: the one formula, for any node."""

from policies.nodes.placement import Placement
from policies.nodes.reserves import MemoryBreakdown
from policies.overrides import Effective
from policies.pod import Container, Pod, PodLevel
from policies.quantity import MIB, round_down
from policies.sizing.derivation import Bound, Derivation, Derivations


def largest_ceiling(placement: Placement, effective: Effective) -> MemoryBreakdown | None:
    """The eligible node that allows the greatest limit, if limits are bounded at all."""
    if effective.policy == "NO_LIMIT" or not placement.eligible:
        return None
    return placement.index.ceilings[effective.policy].top(placement.eligible)


def exceeds(holder: Container | PodLevel, ceiling: int) -> bool:
    """Whether a limit breaks the `limit` rule. Up to the request, it is a matter for `fit`."""
    limit = holder.limit or 0
    return limit > ceiling and limit > (holder.request or 0)


def limit_basis(placement: Placement, demand: int, effective: Effective) -> MemoryBreakdown | None:
    """The node that limits are sized for while the pod's own is not known."""
    index, policy = placement.index, effective.policy
    possible = placement.schedulable(demand) & index.machines
    if not possible:
        return None
    ceilings = index.ceilings[policy]
    smallest = effective.settings.basis == "smallest"
    node = ceilings.bottom(possible) if smallest else ceilings.top(possible)
    if not node.ceilings[policy] and not placement.eligible & index.machines & ceilings.at_least(1):
        return None
    return node


def limits_on(
    node: MemoryBreakdown,
    written: Pod,
    requests: list[int | None],
    floor: int,
    effective: Effective,
    derivations: Derivations | None,
    earlier: list[Container] | None = None,
) -> list[int | None]:
    """Each container's limit. Given the `earlier` containers, a limit is only ever lowered."""
    ceiling = node.ceilings[effective.policy]
    ratio, most = effective.settings.limit_ratio, effective.limit_max
    containers = written.containers
    # Containers and sidecars all run beside each other; an init container, beside earlier sidecars.
    started = running = 0
    for container, request in zip(containers, requests, strict=True):
        if request and container.role != "init":
            running += request

    limits: list[int | None] = []
    for at, container in enumerate(containers):
        request = requests[at] or 0
        if container.role == "init":
            beside = started
        else:
            beside = running - request
            started += request
        had = earlier[at].limit if earlier else None
        if container.limit or (earlier and not had):
            limits.append(container.limit)
            continue

        limit = left = round_down(ceiling - written.overhead - beside, MIB)
        moved_by: Bound | None = None
        if ratio and container.request:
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
        limits.append(limit)
        if derivations is not None:
            derivations[container.name] = Derivation(
                node, ceiling, written.overhead, beside, max(0, left), limit, moved_by
            )
    return limits
