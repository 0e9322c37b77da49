"""The rule `limit`: a limit must be within the ceiling of some node that the pod could use."""

from collections.abc import Sequence

from msgspec.structs import replace

from policies.judging import wording
from policies.judging.case import Case, Violation
from policies.judging.uncertainty import no_bound, unknown_nodes
from policies.nodes.placement import place
from policies.pod import Holder, name_of
from policies.quantity import show
from policies.sizing.limits import exceeds, largest_ceiling
from policies.text import listing


def limit(case: Case) -> Violation | None:
    policy = case.context.policy
    if policy == "NO_LIMIT":
        return None
    node = largest_ceiling(case.placement, case.context)
    if not _over(case, node.allows(policy) if node else 0):
        return None

    case = _widened(case)
    bounds = []
    if node := largest_ceiling(case.placement, case.context):
        named = wording.largest_node(case, node, case.placement.eligible)
        bounds.append((node.allows(policy), named))
    uncertainty = unknown_nodes(case)
    pool_node = case.context.cluster.pools.largest(case.pod)
    if pool_node and pool_node.size.cause:
        bounds.append((pool_node.memory.allows(policy), wording.largest_of_pool(pool_node)))
    elif pool_node:
        return _beyond_all_seen(case, no_bound(pool_node, "memory"))
    over = _over(case, max(bounds)[0]) if bounds else []
    if not over:
        return None
    allow = ", and ".join(f"{name} allows at most {show(ceiling)}" for ceiling, name in bounds)
    remedy = "Lower the limit." if case.pod.node_name else "Lower the limit or select larger nodes."
    message = f"{_limits(over)}, but {allow} under policy {policy}. {remedy}"
    return Violation(message, name_of(over[0]), uncertainty)


def _widened(case: Case) -> Case:
    """The case with every node that a new pod's limits could have been meant for."""
    pod, placement = case.pod, case.placement
    index, node_memory = case.context.cluster.index, case.context.node_memory
    if case.is_resize:
        return case
    if pod.node_name and placement.eligible:
        # A copy of a running pod has limits that were sized before that pod had a node.
        pod = replace(pod, node_name="")
        others = place(pod, index, None).eligible if placement.index is index else 0
        grows = case.context.cluster.autoscaler or case.context.cluster.pools.largest(pod)
        if not others & ~placement.eligible and not grows:
            return case
        return replace(
            case, pod=pod, placement=replace(placement, eligible=placement.eligible | others)
        )
    if not placement.eligible and not case.context.cluster.pools.largest(pod):
        # A toleration can be added to a stored pod, and nothing would judge its limit then.
        pod = replace(pod, gated=True)
        return replace(case, pod=pod, placement=place(pod, index, node_memory))
    return case


def _beyond_all_seen(case: Case, uncertainty: str) -> Violation | None:
    index, policy = case.context.cluster.index, case.context.policy
    seen = index.ceilings[policy].top(index.everything).allows(policy) if index.nodes else 0
    if over := _over(case, seen):
        message = f"{_limits(over)}, more than any known node allows under policy {policy}."
        return Violation(message, name_of(over[0]), uncertainty)
    return None


def _over(case: Case, ceiling: int) -> list[Holder]:
    # A resize to 0 lifts the limit, and nothing puts one back.
    return [h for h in case.limits if exceeds(h, ceiling) or (case.is_resize and not h.limit)]


def _limits(holders: Sequence[Holder]) -> str:
    return listing(
        [
            f"{wording.subject(each)} has "
            + (f"a memory limit of {show(each.limit)}" if each.limit else "its memory limit lifted")
            for each in holders
        ]
    )
