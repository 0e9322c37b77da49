"""When a broken rule only warns: podfit cannot know, or the fault is podfit's own."""

from collections.abc import Callable

from msgspec.structs import replace

from policies.findings import Rule
from policies.judging.case import Case, Violation
from policies.nodes.placement import place
from policies.nodes.pools import PoolNode
from policies.pod import SIZED_ANNOTATION
from policies.sizing.withdrawal import as_written
from policies.text import quote


def unknown_nodes(case: Case) -> str | None:
    """Why there may be a node for the pod that podfit does not know of."""
    cluster, placement = case.cluster, case.placement
    if cluster.autoscaler and not cluster.settings.shapes and not case.pod.node_name:
        return "an autoscaler may add a larger node"
    if placement.eligible & placement.index.virtual:
        return "it can use a virtual node, whose real size is unknown"
    if cluster.stale:
        return "podfit's list of nodes is out of date"
    return None


def no_bound(pool_node: PoolNode, resource: str) -> str:
    return f"NodePool {quote(pool_node.pool.name)} states no bound for {resource}"


def reason_to_admit(
    name: Rule,
    rule: Callable[[Case], Violation | None],
    found: Violation,
    case: Case,
    *,
    daemon: bool,
) -> str | None:
    """Why this violation must not reject the pod in any mode, if there is a reason."""
    if daemon:
        return "rejecting a DaemonSet's pod could take its node down"
    if found.uncertainty or name == "required":
        return found.uncertainty
    if name == "limit" and case.cluster.settings.excess == "warn":
        return "podfit.limit.excess is warn"
    # Settings, nodes or the pod can change after the mutating call, and two replicas can differ.
    # By the time of a resize, though, anyone may have edited the record.
    if SIZED_ANNOTATION in case.pod.annotations and not case.raised:
        written = as_written(case.pod)
        placement = place(written, case.cluster.index, case.effective.node_memory)
        remaining = rule(replace(case, pod=written, placement=placement))
        return remaining.uncertainty if remaining else "podfit itself wrote the value"
    return None
