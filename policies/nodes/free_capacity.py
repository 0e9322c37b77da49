"""Whether a node has room for a pod right now. Only the command line asks: it can see the pods."""

from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain

from policies.findings import Finding
from policies.nodes.cpu import CpuIndex
from policies.nodes.index import NodeIndex
from policies.nodes.nodeset import Ranking, ladder_of, positions
from policies.nodes.placement import Placement, listed_resources
from policies.pod import Pod, memory_demand, memory_limit, pinned_cpu, qos_class
from policies.quantity import MIB, UNIT, round_down, show, spell


@dataclass(slots=True)
class Load:
    """What the pods on one node add up to."""

    pods: int = 0
    best_effort: int = 0
    memory: int = 0
    limits: int = 0
    cpu: int = 0
    pinned_cpu: int = 0
    head_room: int = 0
    other_resources: Counter[str] = field(default_factory=Counter)

    def add(self, pod: Pod) -> None:
        self.pods += 1
        self.best_effort += qos_class(pod) == "BestEffort"
        self.memory += memory_demand(pod)
        self.limits += memory_limit(pod)
        self.cpu += pod.cpu
        self.head_room += pod.head_room
        self.pinned_cpu += pinned_cpu(pod)
        if pod.other_resources:
            self.other_resources.update(pod.other_resources)


class FreeCapacity:
    """What is still free on each live node."""

    def __init__(self, index: NodeIndex, loads: Mapping[str, Load]) -> None:
        self._index = index
        self._cpu = CpuIndex()
        free_memory = [0] * len(index.nodes)
        resources: dict[str, dict[int, int]] = defaultdict(dict)
        self._with_a_slot = 0
        for position in positions(index.live):
            node = index.nodes[position]
            load = loads.get(node.name) or Load()
            free_memory[position] = max(0, index.breakdowns[position].schedulable - load.memory)
            self._cpu.add(node, position, load.pinned_cpu, load.cpu)
            for name, amount in node.other_resources.items():
                resources[name][position] = amount - load.other_resources[name]
            if (
                "pods" not in node.other_resources
                or node.other_resources["pods"] > load.pods * UNIT
            ):
                self._with_a_slot |= 1 << position
        self._memory = Ranking(free_memory, int)
        deque(chain(self._cpu.finish(len(free_memory)), self._memory.build()), maxlen=0)
        self._resources = {name: ladder_of(amounts) for name, amounts in resources.items()}

    def finding(self, pod: Pod, placement: Placement) -> Finding | None:
        """A warning if the pod fits a live node, but would have to wait for room."""
        memory = memory_demand(pod)
        live = placement.index.live
        if not placement.fitting(memory) & live:
            return None
        possible = placement.schedulable(memory) & live
        free = possible & self._memory.at_least(memory)
        if not free:
            most = show(round_down(self._memory.top(possible), MIB))
            return _no_room(f"it requests {show(memory)} of memory, and at most {most} is free")
        free &= self._cpu.offering(pod.cpu, pinned_cpu(pod))
        if not free:
            return _no_room(f"none with enough free memory has {spell(pod.cpu)} CPU free")
        for name, amount in listed_resources(pod, self._index):
            free &= self._resources[name].at_least(amount) if name in self._resources else 0
            if not free:
                return _no_room(f"none with enough free memory has {spell(amount)} {name} free")
        return None if free & self._with_a_slot else _no_room("each has its full number of pods")


def _no_room(cause: str) -> Finding:
    return Finding("room", f"the pod fits, but no node has room for it right now: {cause}.")
