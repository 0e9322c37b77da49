"""A pod's limits on each size of node that it could be bound to."""

from collections.abc import Collection
from dataclasses import dataclass

from policies.cluster import Cluster
from policies.context import Request
from policies.decide import size_for_node
from policies.nodes.index import NodeIndex
from policies.nodes.nodeset import NodeSet
from policies.nodes.placement import Placement
from policies.pod import SIZED_ANNOTATION, Pod, memory_demand

# This many of the smallest sizes, and as many of the largest. A cluster can have thousands.
_AT_EACH_END = 4


@dataclass(frozen=True, slots=True)
class OnSize:
    """Nodes of one size can differ in what their kubelets reserve."""

    size: int
    least: int | None
    most: int | None


@dataclass(frozen=True, slots=True)
class BySize:
    limits: dict[str, list[OnSize]]  # for each container whose limit depends on its node
    complete: bool = True
    # Those, and the containers whose limit would differ on a node that may yet be started.
    for_binding: Collection[str] = ()


def limits_by_size(pod: Pod, namespace: str, placement: Placement, cluster: Cluster) -> BySize:
    index = placement.index
    if pod.node_name or not cluster.sizes_at_binding or SIZED_ANNOTATION not in pod.annotations:
        return BySize({})
    grows = cluster.autoscaler or cluster.pools.largest(pod, pod.cpu)
    if len(index.nodes) == 1 and not grows and all(each.limit for each in pod.containers):
        return BySize({})  # its limits were made for the only node that there is
    groups, left = _by_size(placement.schedulable(memory_demand(pod)) & index.machines, index)
    limits: dict[str, list[OnSize]] = {each.name: [] for each in pod.containers}
    sized_at_binding: set[str] = set()
    for size, nodes in sorted(groups.items()):
        unlike = {index.breakdowns[at].allocatable: index.nodes[at] for at in _ends(nodes)}
        bound = [size_for_node(Request(pod, namespace), node, cluster) for node in unlike.values()]
        sized_at_binding.update(bound[0].derivations)
        for least, most in zip(bound[0].pod.containers, bound[-1].pod.containers, strict=True):
            limits[least.name].append(OnSize(size, least.limit, most.limit))
    varying = {
        each.name: limits[each.name]
        for each in pod.containers
        if any(on.least != each.limit or on.most != each.limit for on in limits[each.name])
    }
    return BySize(varying, not left, {*varying, *(sized_at_binding if grows else ())})


def _by_size(left: NodeSet, index: NodeIndex) -> tuple[dict[int, NodeSet], NodeSet]:
    """The nodes of the smallest and the largest sizes, and those that are left between them."""
    groups: dict[int, NodeSet] = {}
    while left and len(groups) < 2 * _AT_EACH_END:
        size = index.breakdowns[_ends(left)[len(groups) % 2]].size
        groups[size] = left & index.sizes.get(size)
        left ^= groups[size]
    return groups, left


def _ends(nodes: NodeSet) -> tuple[int, int]:
    """The node that offers least and the one that offers most: the index is in that order."""
    return (nodes & -nodes).bit_length() - 1, nodes.bit_length() - 1
