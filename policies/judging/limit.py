"""The rule `limit`: a limit must be within the ceiling of some node that the pod could use."""

from collections.abc import Sequence

from msgspec.structs import replace

from policies.judging import wording
from policies.judging.case import Case, Violation
from policies.judging.resize import POD_LEVEL
from policies.judging.warn_only import no_bound, unknown_nodes
from policies.nodes.placement import place
from policies.pod import Container, PodLevel
from policies.quantity import show
from policies.sizing.limits import exceeds, largest_ceiling
from policies.text import listing

_Holders = Sequence[Container | PodLevel]


def limit(case: Case) -> Violation | None:
    policy = case.effective.policy
    if policy == "NO_LIMIT":
        return None
    node = largest_ceiling(case.placement, case.effective)
    if not _over(case, node.ceilings[policy] if node else 0):
        return None

    case = _widened(case)
    bounds = []
    if node := largest_ceiling(case.placement, case.effective):
        named = wording.largest_node(case, node, case.placement.eligible)
        bounds.append((node.ceilings[policy], named))
    uncertainty = unknown_nodes(case)
    pool_node = case.cluster.pools.largest(case.pod)
    if pool_node and pool_node.size.cause:
        bounds.append((pool_node.memory.ceilings[policy], wording.largest_of_pool(pool_node)))
    elif pool_node:
        return _beyond_all_seen(case, no_bound(pool_node, "memory"))
    over = _over(case, max(bounds)[0]) if bounds else ()
    if not over:
        return None
    allow = ", and ".join(f"{name} allows at most {show(ceiling)}" for ceiling, name in bounds)
    remedy = "Lower the limit." if case.pod.node_name else "Lower the limit or select larger nodes."
    message = f"{_limits(over)}, but {allow} under policy {policy}. {remedy}"
    return Violation(message, _name(over[0]) or None, uncertainty)


def _widened(case: Case) -> Case:
    """The case with every node that a new pod's limits could have been meant for."""
    pod, placement = case.pod, case.placement
    index, node_memory = case.cluster.index, case.effective.node_memory
    if case.raised:
        return case
    if pod.node_name and placement.eligible:
        # A copy of a running pod has limits that were sized before that pod had a node.
        pod = replace(pod, node_name="")
        others = place(pod, index, None).eligible if placement.index is index else 0
        grows = case.cluster.autoscaler or case.cluster.pools.largest(pod)
        if not others & ~placement.eligible and not grows:
            return case
        return replace(
            case, pod=pod, placement=replace(placement, eligible=placement.eligible | others)
        )
    if not placement.eligible and not case.cluster.pools.largest(pod):
        # A toleration can be added to a stored pod, and nothing would judge its limit then.
        pod = replace(pod, gated=True)
        return replace(case, pod=pod, placement=place(pod, index, node_memory))
    return case


def _beyond_all_seen(case: Case, uncertainty: str) -> Violation | None:
    index, policy = case.cluster.index, case.effective.policy
    seen = index.ceilings[policy].top(index.everything).ceilings[policy] if index.nodes else 0
    if over := _over(case, seen):
        message = f"{_limits(over)}, more than any known node allows under policy {policy}."
        return Violation(message, _name(over[0]) or None, uncertainty)
    return None


def _over(case: Case, ceiling: int) -> _Holders:
    pod, raised = case.pod, case.raised
    holders: _Holders = pod.containers
    # Kubernetes may write a pod-level limit itself, as the sum of the containers' limits.
    if pod.pod_level and not all(each.limit for each in pod.containers):
        holders = [*holders, pod.pod_level]
    if raised:
        # A resize to 0 lifts the limit, and no mutating call follows to put one back.
        return [
            h for h in holders if _name(h) in raised.limits and (not h.limit or exceeds(h, ceiling))
        ]
    return [holder for holder in holders if exceeds(holder, ceiling)]


def _limits(holders: _Holders) -> str:
    return listing(
        [
            f"{wording.subject(each)} has "
            + (f"a memory limit of {show(each.limit)}" if each.limit else "its memory limit lifted")
            for each in holders
        ]
    )


def _name(holder: Container | PodLevel) -> str:
    return holder.name if isinstance(holder, Container) else POD_LEVEL
