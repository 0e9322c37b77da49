"""Where a pod could ever go. What other pods use right now plays no part."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Literal

from msgspec import Struct

from policies.nodes.index import NodeIndex
from policies.nodes.nodeset import NodeSet, positions
from policies.pod import Pod, memory_demand, pinned_cpu
from policies.quantity import spell
from policies.text import listing, quote

# What narrows a pod's nodes, the key or resource concerned, and the nodes that are left.
_Step = tuple[Literal["name", "selector", "affinity", "taints", "resource"], str, NodeSet]
# How many of the nodes that a taint ruled out are looked at, to name the taints.
_TAINT_SAMPLE = 20
# A pod can ask for a device of any DeviceClass by a name that starts so.
_ANY_DEVICE_CLASS = "deviceclass.resource.kubernetes.io/"


class Placement(Struct, frozen=True, gc=False):
    index: NodeIndex
    eligible: NodeSet
    with_cpu: NodeSet  # the eligible nodes that have enough CPU

    def fitting(self, memory: int) -> NodeSet:
        return self.with_cpu & self.index.allocatable.at_least(memory)

    def schedulable(self, memory: int) -> NodeSet:
        """Where the scheduler could put the pod, knowing nothing of podfit's reserves."""
        return self.with_cpu & self.index.schedulable.at_least(memory)


def place(pod: Pod, index: NodeIndex, node_memory: int | None) -> Placement:
    """Find the eligible nodes. If there are none, one of size `node_memory` stands in."""
    eligible = _eligible(pod, index, []) | index.hypothetical
    if not eligible and node_memory:
        index = index.of_one_node(node_memory)
        eligible = index.everything
    if not pod.cpu:
        return Placement(index, eligible, eligible)
    pinned = pinned_cpu(pod) if index.cpu.overcommitted else 0
    return Placement(index, eligible, eligible & index.cpu.offering(pod.cpu, pinned))


def count_daemons(daemons: Iterable[Pod], index: NodeIndex) -> Iterator[None]:
    """Tell an index what DaemonSets request on each node, in small steps as it was built."""
    # Most DaemonSets suit the same nodes, so they are added up before any node is visited.
    memory: Counter[NodeSet] = Counter()
    cpu: Counter[NodeSet] = Counter()
    # On a node that is only declared, the extra reserve stands for them.
    reported = ~(index.hypothetical | index.labels.shapes)
    for pod in daemons:
        if nodes := place(pod, index, None).schedulable(memory_demand(pod)) & reported:
            memory[nodes] += memory_demand(pod)
            cpu[nodes] += pod.cpu
        yield
    yield from index.daemon_memory.build([each.schedulable for each in index.breakdowns], memory)
    yield from index.daemon_cpu.build([each.cpu for each in index.nodes], cpu)


def _eligible(pod: Pod, index: NodeIndex, trail: list[_Step]) -> NodeSet:
    """Narrow the nodes down, and leave each step on the trail."""
    if pod.node_name:
        # Such a pod bypasses the scheduler: it runs on that node or nowhere.
        nodes = index.labels.named(pod.node_name)
        trail.append(("name", pod.node_name, nodes))
        return nodes
    nodes = index.everything
    for key, value in pod.node_selector.items():
        nodes &= index.labels.selected(key, value)
        trail.append(("selector", key, nodes))
    if pod.affinity is not None:
        matching = 0
        for term in pod.affinity:
            matching |= index.labels.matching(term)
        nodes &= matching
        trail.append(("affinity", "", nodes))
    # Queueing systems gate a pod, and add its tolerations later.
    if nodes & index.taints.tainted and not pod.gated:
        nodes = index.taints.open_to(pod.tolerations, nodes)
        trail.append(("taints", "", nodes))
    if pod.other_resources:
        for name, amount in listed_resources(pod, index):
            nodes &= index.resources[name].at_least(amount) if name in index.resources else 0
            trail.append(("resource", name, nodes))
    return nodes


def listed_resources(pod: Pod, index: NodeIndex) -> list[tuple[str, int]]:
    """The pod's other requests, but for those that a node can meet without listing them."""
    return [
        (name, amount)
        for name, amount in pod.other_resources.items()
        if name not in index.device_resources and not name.startswith(_ANY_DEVICE_CLASS)
    ]


def ruled_out(pod: Pod, index: NodeIndex) -> list[tuple[str, NodeSet]]:
    """Each thing in the pod that rules nodes out, with the nodes that it is the first to."""
    reasons = []
    remaining = index.everything ^ index.hypothetical
    trail: list[_Step] = []
    _eligible(pod, index, trail)
    for kind, key, left in trail:
        if not (failing := remaining & ~left):
            continue
        remaining ^= failing
        if kind == "name":
            reason = f"nodeName {quote(key)}"
        elif kind == "selector":
            reason = f"nodeSelector {quote(f'{key}={pod.node_selector[key]}')}"
        elif kind == "affinity":
            reason = "required node affinity"
        elif kind == "resource":
            reason = f"the request for {spell(pod.other_resources[key])} of {quote(key)}"
        else:
            sample = (index.nodes[at] for at in islice(positions(failing), _TAINT_SAMPLE))
            taints = {
                t for n in sample for t in index.taints.untolerated(n.taints, pod.tolerations)
            }
            reason = f"untolerated taint {listing(sorted(quote(str(taint)) for taint in taints))}"
        reasons.append((reason, failing))
    return reasons
