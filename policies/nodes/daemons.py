"""What DaemonSets leave of each node, for good. A pod that needs more would stay Pending."""

from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter

from msgspec import Struct

from policies.nodes.nodeset import NodeSet, Ranking, positions
from policies.quantity import MAX


class Room(Struct, gc=False):
    """One resource of one node."""

    allocatable: int
    requested: int = 0  # by DaemonSets

    @property
    def left(self) -> int:
        return max(0, self.allocatable - self.requested)


class DaemonIndex:
    """Answers for one resource."""

    def __init__(self) -> None:
        self._rooms: list[Room] = []
        self._left = Ranking(self._rooms, attrgetter("left"))
        self.left_everywhere = MAX  # most pods ask for less, and need no search

    def build(self, allocatable: Sequence[int], requests: Mapping[NodeSet, int]) -> Iterator[None]:
        """`requests` has what is requested on every node of a set."""
        if not any(requests.values()):
            return
        self._rooms += map(Room, allocatable)
        for nodes, amount in requests.items():
            for position in positions(nodes):
                self._rooms[position].requested += amount
                yield
        yield from self._left.build()
        self.left_everywhere = self._left.bottom((1 << len(allocatable)) - 1).left

    def leaving(self, amount: int, nodes: NodeSet) -> NodeSet:
        if amount <= self.left_everywhere or not self._rooms:
            return nodes
        return nodes & self._left.at_least(amount)

    def roomiest(self, nodes: NodeSet) -> Room:
        """Without DaemonSets, there is no bound to tell of."""
        return self._left.top(nodes) if self._rooms else Room(MAX)
