"""The node index: all that a decision asks about nodes, answered without a loop over them.

An index is built whole for one set of nodes and settings, and never changes afterwards.
"""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from operator import attrgetter

from policies.modes import Policy
from policies.nodes.cpu import CpuIndex
from policies.nodes.daemons import DaemonIndex
from policies.nodes.labels import LabelIndex
from policies.nodes.node import Memory, Node, hypothetical_node
from policies.nodes.nodeset import Groups, Ladder, NodeSet, Ranking
from policies.nodes.pool_bounds import InstanceTypes, note_instance_type
from policies.nodes.reserves import MemoryBreakdown, breakdown
from policies.nodes.taints import TaintIndex
from policies.settings import Settings


class NodeIndex:
    def __init__(self, settings: Settings, device_resources: Collection[str] = ()) -> None:
        self._settings = settings
        # DeviceClasses supply these, so a node may have them without listing them.
        self.device_resources = device_resources
        # For pods that bring a node of their own. A cluster that works so has few sizes of them.
        self.of_one_node = lru_cache(maxsize=64)(
            lambda size: index_nodes([hypothetical_node(size)], settings)
        )
        self.nodes: list[Node] = []
        self.breakdowns: list[MemoryBreakdown] = []
        self._by_memory: dict[Memory, MemoryBreakdown] = {}
        self.labels = LabelIndex()
        self.taints = TaintIndex(settings.passing_taints)
        self.cpu = CpuIndex()
        self.resources: dict[str, Ladder] = {}
        self.sizes: Groups[int] = Groups()
        self.live_sizes: Counter[int] = Counter()
        self.instance_types: InstanceTypes = {}
        self.daemon_memory, self.daemon_cpu = DaemonIndex(), DaemonIndex()
        self.allocatable = Ranking(self.breakdowns, attrgetter("allocatable"))
        self.schedulable = Ranking(self.breakdowns, attrgetter("schedulable"))
        self.requestable = Ranking(self.breakdowns, attrgetter("requestable"))
        self.ceilings: dict[Policy, Ranking[MemoryBreakdown]] = {
            "DEFAULT": Ranking(self.breakdowns, lambda each: each.ceilings["DEFAULT"]),
            "NODE": Ranking(self.breakdowns, lambda each: each.ceilings["NODE"]),
            "NODE_SWAP": Ranking(self.breakdowns, lambda each: each.ceilings["NODE_SWAP"]),
        }
        self.everything: NodeSet = 0
        self.live: NodeSet = 0
        self.hypothetical: NodeSet = 0
        self.virtual: NodeSet = 0
        self.machines: NodeSet = 0  # neither virtual nor Fargate: their size means something
        self.offering_head_room: NodeSet = 0
        self.tiny: NodeSet = 0  # some policy's ceiling is 0 there

    def build(self, nodes: Iterable[Node], previous: "NodeIndex | None" = None) -> Iterator[None]:
        """Index the nodes, yielding after each small step so that a server can keep answering."""
        # Most nodes are as they were, so the two indexes can share what was worked out for them.
        known = previous._by_memory if previous and previous._settings is self._settings else {}
        breakdowns = self._by_memory
        unordered, allocatable = [], []
        for node in nodes:
            if node.memory not in breakdowns:
                found = known.get(node.memory)
                breakdowns[node.memory] = found or breakdown(node.memory, self._settings)
            unordered.append(node)
            allocatable.append(breakdowns[node.memory].allocatable)
            yield

        traits: Groups[str] = Groups()
        for position, at in enumerate(sorted(range(len(unordered)), key=allocatable.__getitem__)):
            node = unordered[at]
            self._add(node, breakdowns[node.memory], position, traits)
            for name, amount in node.other_resources.items():
                if name not in self.resources:
                    self.resources[name] = Ladder()
                self.resources[name].add(position, amount)
            yield

        total = len(self.nodes)
        self.everything = (1 << total) - 1
        yield from traits.finish(total)
        self.live, self.hypothetical = traits.get("live"), traits.get("hypothetical")
        self.virtual, self.machines = traits.get("virtual"), traits.get("machine")
        self.offering_head_room, self.tiny = traits.get("head room"), traits.get("tiny")
        for part in (self.labels, self.taints, self.sizes, self.cpu):
            yield from part.finish(total)
        for ladder in self.resources.values():
            yield from ladder.finish(total)
        rankings = (self.allocatable, self.schedulable, self.requestable, *self.ceilings.values())
        for ranking in rankings:
            yield from ranking.build()

    def _add(self, node: Node, memory: MemoryBreakdown, position: int, traits: Groups[str]) -> None:
        self.nodes.append(node)
        self.breakdowns.append(memory)
        self.labels.add(node, position)
        if node.taints:
            self.taints.add(node.taints, position)
        self.cpu.add(node, position)
        self.sizes.add(memory.size, position)
        traits.add(node.origin, position)
        if node.origin == "live":
            self.live_sizes[memory.size] += 1
            note_instance_type(node, self.instance_types)
        if not all(memory.ceilings.values()):
            traits.add("tiny", position)
        if node.is_virtual:
            traits.add("virtual", position)
        elif node.is_machine:
            traits.add("machine", position)
        if node.offers_head_room:
            traits.add("head room", position)


def index_nodes(
    nodes: Iterable[Node], settings: Settings, device_resources: Collection[str] = ()
) -> NodeIndex:
    index = NodeIndex(settings, device_resources)
    deque(index.build(nodes), maxlen=0)
    return index
