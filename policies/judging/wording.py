"""How the rules name a container, a node and a NodePool."""

from policies.judging.case import Case
from policies.nodes.nodeset import NodeSet
from policies.nodes.pool_bounds import PoolNode
from policies.nodes.reserves import MemoryBreakdown
from policies.pod import HEAD_ROOM, Container, Holder, memory_demand
from policies.quantity import UNIT, show, spell
from policies.text import count, quote


def subject(holder: Holder) -> str:
    return f"container {quote(holder.name)}" if isinstance(holder, Container) else "the pod"


def cpus(cpu: int) -> str:
    return f"{spell(cpu)} of CPU" if cpu % UNIT else count(cpu // UNIT, "CPU")


def largest_node(case: Case, node: MemoryBreakdown, among: NodeSet, narrowed: str = "") -> str:
    index = case.placement.index
    if case.pod.node_name and not index.hypothetical:
        return f"its node {quote(case.pod.node_name)} ({show(node.size)})"
    alike = count((among & index.sizes.get(node.size)).bit_count(), "node")
    return f"the largest node it can use{narrowed} ({show(node.size)}, {alike})"


def largest_of_pool(pool_node: PoolNode) -> str:
    return (
        f"the largest node that NodePool {quote(pool_node.pool.name)} can start for it "
        f"({show(pool_node.size.amount)}, by {pool_node.size.cause})"
    )


def allocatable(node: MemoryBreakdown) -> str:
    if node.allocatable != node.unreserved:
        return f"{show(node.allocatable)} allocatable, which is all that its kubelet offers"
    return (
        f"{show(node.allocatable)} allocatable after reserving "
        + (f"{show(node.huge_pages)} huge pages, " if node.huge_pages else "")
        + f"{show(node.kube)} kube, {show(node.system)} system and {show(node.extra)} extra"
    )


def memory_asked(case: Case) -> str:
    head_room = case.memory > memory_demand(case.pod)
    return f"{show(case.memory)} of {HEAD_ROOM if head_room else 'memory'}"
