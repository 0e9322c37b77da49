"""The limits that a container could never reach, because its node would run out first."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Literal

from policies.nodes.node import Node
from policies.nodes.reserves import MemoryBreakdown, reserves_too_little
from policies.pod import Pod

# What ends a runaway on a full node. With nothing, the kernel may kill the kubelet as well.
Stop = Literal["reservation", "nothing"]


class Reach:
    def __init__(self) -> None:
        # By node: how far each limit lies above its container's request, and above its use.
        self._growth: dict[str, list[tuple[int, int]]] = defaultdict(list)
        self.limits = 0
        self.beyond: Counter[Stop] = Counter({"reservation": 0, "nothing": 0})

    def add(self, node_name: str, pod: Pod, working_sets: Mapping[str, int]) -> None:
        for each in pod.containers:
            if each.limit and each.role != "init":
                request = each.request or 0
                used = working_sets.get(each.name, request)
                self._growth[node_name].append((each.limit - request, each.limit - used))

    def judge(self, node: Node, memory: MemoryBreakdown, requested: int, used: int) -> None:
        """A node has left what is neither requested nor, if that is known, in use."""
        unrequested = (node.memory.allocatable or memory.schedulable) - requested
        unused = (node.memory.capacity or memory.size) - memory.huge_pages - used
        stop: Stop = "nothing" if reserves_too_little(node, memory) else "reservation"
        for above_request, above_use in self._growth.pop(node.name, ()):
            self.limits += 1
            self.beyond[stop] += above_request > max(0, unrequested) or above_use > unused
