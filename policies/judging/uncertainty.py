"""Why there may be a node for a pod that podfit does not know of."""

from policies.judging.case import Case
from policies.nodes.pool_bounds import PoolNode
from policies.text import quote


def unknown_nodes(case: Case) -> str | None:
    cluster, placement = case.context.cluster, case.placement
    if cluster.autoscaler and not cluster.settings.shapes and not case.pod.node_name:
        return "an autoscaler may add a larger node"
    if placement.eligible & placement.index.virtual:
        return "it can use a virtual node, whose real size is unknown"
    if cluster.stale:
        return "podfit's list of nodes is out of date"
    return None


def no_bound(pool_node: PoolNode, resource: str) -> str:
    return f"NodePool {quote(pool_node.pool.name)} states no bound for {resource}"
