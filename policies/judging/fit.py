"""The rule `fit`: some node, live, declared or yet to be started, must be able to hold the pod."""

from msgspec.structs import replace

from policies.judging import wording
from policies.judging.case import Case, Violation
from policies.judging.warn_only import no_bound, unknown_nodes
from policies.nodes.placement import Placement, ruled_out
from policies.nodes.pools import PoolNode
from policies.pod import HEAD_ROOM, memory_demand
from policies.quantity import show
from policies.text import count, listing, quote


def fit(case: Case) -> Violation | None:
    pod, placement, raised = case.pod, case.placement, case.raised
    memory, cpu = memory_demand(pod), pod.cpu
    if raised:
        if not raised.memory and not raised.cpu:
            return None
        if not raised.memory:
            memory = 0
        if not raised.cpu:
            cpu, placement = 0, Placement(placement.index, placement.eligible, placement.eligible)
    elif pod.head_room > memory:
        memory = pod.head_room
    if placement.fitting(memory):
        return None

    case = replace(case, placement=placement)
    if pool_node := case.cluster.pools.fitting(pod, memory, cpu):
        return _beyond_all_seen(case, pool_node, memory, cpu)
    problems = _shortfalls(case, memory, cpu)
    if not problems:
        return _no_eligible_node(case)
    remedy = "Lower the request." if pod.node_name else "Lower the request or select larger nodes."
    return Violation(f"{'; '.join(problems)}. {remedy}", _greediest(case), unknown_nodes(case))


def _beyond_all_seen(case: Case, pool_node: PoolNode, memory: int, cpu: int) -> Violation | None:
    """An ordinary scale-up is no news. But a pool with no bound vouches only for familiar sizes."""
    seen = case.cluster.index
    if pool_node.size.cause:
        return None
    if not seen.allocatable.at_least(memory):
        asked, uncertainty = _asked(case, memory), no_bound(pool_node, "memory")
    elif not pool_node.cpu.cause and not seen.cpu.offering(cpu, 0):
        asked, uncertainty = wording.cpus(cpu), no_bound(pool_node, "CPU")
    else:
        return None
    message = f"pod requests {asked}, more than any known node could give it."
    return Violation(message, _greediest(case), uncertainty)


def _shortfalls(case: Case, memory: int, cpu: int) -> list[str]:
    """What the eligible nodes and the serving pools lack; nothing, if there are none."""
    pod, placement, pools = case.pod, case.placement, case.cluster.pools
    problems = []
    pool_node, nodes = pools.largest(pod, cpu), placement.with_cpu
    if not pool_node and not nodes:
        pool_node, nodes = pools.largest(pod), placement.eligible
        if not pool_node and not nodes:
            return []
        lacking = "its node cannot" if pod.node_name else "no node it can use can"
        problems.append(f"pod requests {wording.cpus(cpu)}, but {lacking} give it that many")
        if pool_node:
            problems.append(
                f"NodePool {quote(pool_node.pool.name)} allows at most "
                f"{wording.cpus(pool_node.cpu.amount)}, by {pool_node.cpu.cause}"
            )

    limits = []
    if nodes:
        node = placement.index.allocatable.top(nodes)
        narrowed = f" with {wording.cpus(cpu)}" if nodes != placement.eligible else ""
        limits.append((node, wording.largest_node(case, node, nodes, narrowed)))
    if pool_node:
        limits.append((pool_node.memory, wording.largest_of_pool(pool_node)))
    if all(memory > node.allocatable for node, _ in limits):
        have = ", and ".join(f"{name} has {wording.allocatable(node)}" for node, name in limits)
        problems.append(f"pod requests {_asked(case, memory)}, but {have}")
    return problems


def _no_eligible_node(case: Case) -> Violation:
    cluster = case.cluster
    reasons = [
        f"{reason} rules out {count(nodes.bit_count(), 'node')}"
        for reason, nodes in ruled_out(case.pod, case.placement.index)
    ]
    message = f"no node is eligible: {listing(reasons, '; ') or 'no nodes are known'}."
    if cluster.pools.nodes and not case.pod.node_name:
        message += " No NodePool serves it either."
    knows_nodes = reasons or cluster.pools.nodes
    if cluster.settings.unplaceable == "reject" and knows_nodes and not case.raised:
        return Violation(message, uncertainty=unknown_nodes(case))
    return Violation(message, uncertainty="such a node may join later")


def _asked(case: Case, memory: int) -> str:
    head_room = memory > memory_demand(case.pod)
    return f"{show(memory)} of {HEAD_ROOM if head_room else 'memory'}"


def _greediest(case: Case) -> str:
    return max(case.pod.containers, key=lambda container: container.request or 0).name
