"""Whether a node's kubelet holds back the memory that the policy counts on."""

from policies.nodes.node import Node
from policies.nodes.reserves import MemoryBreakdown


def kubelet_reserve(node: Node) -> int | None:
    """None where no kubelet on a machine of its own has reported.

    It includes the hard eviction threshold, since a node's status does not tell the two apart.
    """
    capacity, allocatable = node.memory.capacity, node.memory.allocatable
    if capacity is None or allocatable is None or not node.is_machine:
        return None
    return max(0, capacity - allocatable)


def reserves_too_little(node: Node, breakdown: MemoryBreakdown) -> bool:
    reserve = kubelet_reserve(node)
    return reserve is not None and reserve < breakdown.kube + breakdown.system
