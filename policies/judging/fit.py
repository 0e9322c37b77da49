"""The rule `fit`: some node, live, declared or yet to be started, must be able to hold the pod."""

from policies.judging import wording
from policies.judging.case import Case, Violation
from policies.judging.uncertainty import no_bound, unknown_nodes
from policies.nodes.placement import ruled_out
from policies.nodes.pool_bounds import PoolNode
from policies.pod import memory_demand
from policies.quantity import show, spell
from policies.text import count, listing, quote


def fit(case: Case) -> Violation | None:
    pod, memory, cpu = case.pod, case.memory, case.cpu
    if case.is_resize and not memory and not cpu:
        return None
    if case.placement.fitting(memory):
        index = case.placement.index
        if memory > index.daemon_memory.left_everywhere or cpu > index.daemon_cpu.left_everywhere:
            return _crowded_out(case)
        return None
    pools = case.context.cluster.pools
    if pool_node := pools.fitting(pod, memory, cpu):
        if memory > pool_node.capacity:
            pool_node = pools.largest(pod, cpu) or pool_node
        return beyond_reckoning(case, pool_node) or _beyond_all_seen(case, pool_node)
    problems = _shortfalls(case)
    if not problems:
        return _no_eligible_node(case)
    remedy = "Lower the request." if pod.node_name else "Lower the request or select larger nodes."
    return Violation(f"{'; '.join(problems)}. {remedy}", _greediest(case), unknown_nodes(case))


def _crowded_out(case: Case) -> Violation | None:
    """Warn of a pod that fits a node, but none beside the DaemonSets that run there."""
    pod, index, cpu = case.pod, case.placement.index, case.cpu
    memory = min(case.memory, memory_demand(pod))  # DaemonSets book no head room
    nodes = case.placement.schedulable(memory)
    with_memory = index.daemon_memory.leaving(memory, nodes)
    # A DaemonSet's own pod has been counted already.
    if not nodes or index.daemon_cpu.leaving(cpu, with_memory) or pod.owner_kind == "DaemonSet":
        return None
    write = spell if with_memory else show
    if with_memory:
        room, asked = index.daemon_cpu.roomiest(with_memory), wording.cpus(cpu)
        cpu += room.requested
    else:
        room, asked = index.daemon_memory.roomiest(nodes), f"{show(memory)} of memory"
        memory += room.requested
    if case.context.cluster.pools.fitting(pod, memory, cpu):
        return None
    message = (
        f"pod requests {asked}, but DaemonSets leave at most {write(room.left)} on a node it can "
        f"use: they request {write(room.requested)} of its {write(room.allocatable)}."
    )
    return Violation(message, _greediest(case), unknown_nodes(case) or "DaemonSets can change")


def beyond_reckoning(case: Case, pool_node: PoolNode) -> Violation | None:
    if case.memory <= pool_node.capacity or not pool_node.size.cause:
        return None
    message = (
        f"pod requests {wording.memory_asked(case)}, but Karpenter reckons that "
        f"{wording.largest_of_pool(pool_node)} has at most {show(pool_node.capacity)}."
    )
    return Violation(message, _greediest(case), "Karpenter may be set to take off less than 7.5%")


def _beyond_all_seen(case: Case, pool_node: PoolNode) -> Violation | None:
    """An ordinary scale-up is no news. But a pool with no bound vouches only for familiar sizes."""
    seen, memory, cpu = case.context.cluster.index, case.memory, case.cpu
    if pool_node.size.cause:
        return None
    if not seen.allocatable.at_least(memory):
        asked, uncertainty = wording.memory_asked(case), no_bound(pool_node, "memory")
    elif not pool_node.cpu.cause and not seen.cpu.offering(cpu, 0):
        asked, uncertainty = wording.cpus(cpu), no_bound(pool_node, "CPU")
    else:
        return None
    message = f"pod requests {asked}, more than any known node could give it."
    return Violation(message, _greediest(case), uncertainty)


def _shortfalls(case: Case) -> list[str]:
    """What the eligible nodes and the serving pools lack; nothing, if there are none."""
    pod, placement, pools = case.pod, case.placement, case.context.cluster.pools
    memory, cpu, problems = case.memory, case.cpu, []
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
        problems.append(f"pod requests {wording.memory_asked(case)}, but {have}")
    return problems


def _no_eligible_node(case: Case) -> Violation:
    cluster = case.context.cluster
    reasons = [
        f"{reason} rules out {count(nodes.bit_count(), 'node')}"
        for reason, nodes in ruled_out(case.pod, case.placement.index)
    ]
    message = f"no node is eligible: {listing(reasons, '; ') or 'no nodes are known'}."
    if cluster.pools.nodes and not case.pod.node_name:
        message += " No NodePool serves it either."
    knows_nodes = reasons or cluster.pools.nodes
    if cluster.settings.unplaceable == "reject" and knows_nodes and not case.is_resize:
        return Violation(message, uncertainty=unknown_nodes(case))
    return Violation(message, uncertainty="such a node may join later")


def _greediest(case: Case) -> str:
    return max(case.pod.containers, key=lambda container: container.request or 0).name
