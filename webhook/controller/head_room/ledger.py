"""Each node's bookings and samples, and the writes that follow from them. No I/O."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping

from msgspec.structs import replace

from policies import head_room
from policies.head_room import Booking, Sample, Usage
from policies.nodes.reserves import breakdown
from policies.settings import Settings
from webhook.controller.objects import WatchedNode, WatchedPod
from webhook.objects.meta import Key

# When a pod leaves or an offer rises, the scheduler may be sending the next pod there already. The
# kubelet would fail that pod if the offer fell meanwhile, so a fall waits for this much quiet.
QUIET_SECONDS = 3
# But not for longer than this in all, or a full node would go on taking short jobs.
LONGEST_WAIT_SECONDS = 5


class Ledger:
    def __init__(
        self,
        nodes: Mapping[Key, WatchedNode],
        settings: Callable[[], Settings],
        clock: Callable[[], float],
    ) -> None:
        # Nodes that offer less than is booked. A kubelet may fail pods there, so they go first.
        self.short: set[str] = set()
        self.falls_waiting: dict[str, float] = {}  # and since when
        # These totals are kept as things change, so that a scrape need not visit every node.
        self.offered_in_all = self.booked_in_all = 0
        self.measured: Counter[bool] = Counter()  # nodes, as of the last samples
        self._nodes, self._settings, self._clock = nodes, settings, clock
        self._bookings: dict[str, dict[Key, Booking]] = {}
        self._usage: dict[str, Usage] = {}
        self._opened_at: dict[str, float] = {}

    def node_changed(self, key: Key, old: WatchedNode | None, new: WatchedNode | None) -> None:
        _, name = key
        self.offered_in_all += _offer_of(new) - _offer_of(old)
        if old and _offer_of(new) > _offer_of(old):
            self._opened_at[name] = self._clock()
        self._check(name)

    def pod_changed(self, key: Key, old: WatchedPod | None, new: WatchedPod | None) -> None:
        if old and new and (old.node, old.head_room) == (new.node, new.head_room):
            return
        if old and old.head_room:
            self.booked_in_all -= old.head_room
            del self._bookings[old.node][key]
            if not self._bookings[old.node]:
                del self._bookings[old.node]
            self._opened_at[old.node] = self._clock()
        if new and new.head_room:
            self.booked_in_all += new.head_room
            self._bookings.setdefault(new.node, {})[key] = Booking(new.head_room)
            self._check(new.node)

    def _check(self, name: str) -> None:
        node = self._nodes.get(("", name))
        if node and (node.offer or 0) < self.booked(name):
            self.short.add(name)

    def namespaces(self) -> set[str]:
        """Those in which some pod asks for head room."""
        return {namespace for bookings in self._bookings.values() for namespace, _ in bookings}

    def take_samples(self, nodes: Mapping[str, Sample], pods: Mapping[Key, Sample]) -> None:
        """A node that is missing here keeps its last sample. A pod counts as using nothing."""
        now = self._clock()
        for name, sample in nodes.items():
            self._usage[name] = _updated(self._usage.get(name), sample, now)
        for bookings in self._bookings.values():
            for key, booking in bookings.items():
                usage = _updated(booking.usage, pods[key], now) if key in pods else None
                bookings[key] = Booking(booking.asked, usage)
        self._usage = {name: u for name, u in self._usage.items() if u.latest.is_fresh(now)}
        self._opened_at = {n: at for n, at in self._opened_at.items() if now - at < QUIET_SECONDS}
        # A node that is down has no sample either, but that is another alert's business.
        self.measured = Counter(
            name in self._usage
            for (_, name), node in self._nodes.items()
            if node.ready and node.takes_part
        )

    def booked(self, name: str) -> int:
        return head_room.booked(self._bookings_on(name))

    def wanted(self, name: str) -> int | None:
        """What the node should offer. None takes the resource off it."""
        node = self._nodes["", name]
        if not node.takes_part:
            return None if node.offer is None else self.booked(name) or None
        bookings, usage = self._bookings_on(name), self._usage.get(name)
        return head_room.offer(self._allocatable(node), bookings, usage, self._clock())

    def is_due(self, name: str) -> bool:
        """Whether to write that right now."""
        node, now = self._nodes.get(("", name)), self._clock()
        since = self.falls_waiting.pop(name, now)
        if node is None or (wanted := self.wanted(name)) == node.offer:
            return False
        if node.offer is None:
            return True
        if (wanted or 0) < node.offer:
            # It stays on the list until it is written, so that its wait never starts again.
            self.falls_waiting[name] = since
            is_quiet = now - self._opened_at.get(name, 0) >= QUIET_SECONDS
            return is_quiet or now - since >= LONGEST_WAIT_SECONDS
        return wanted is None or head_room.worth_writing(
            node.offer, wanted, self.booked(name), self._allocatable(node)
        )

    def due(self) -> list[str]:
        """The nodes to write, the most pressing last: falls before rises, and large before small.

        An offer that is too high can cost a node, while one that is too low only delays a pod.
        """
        moves = {
            name: (self.wanted(name) or 0) - (node.offer or 0)
            for (_, name), node in self._nodes.items()
            if self.is_due(name)
        }
        return sorted(moves, key=lambda name: (moves[name] < 0, abs(moves[name])))

    def _bookings_on(self, name: str) -> Collection[Booking]:
        return self._bookings.get(name, {}).values()

    def _allocatable(self, watched: WatchedNode) -> int:
        return breakdown(watched.node.memory, self._settings()).allocatable


def _offer_of(node: WatchedNode | None) -> int:
    return (node.offer or 0) if node else 0


def _updated(usage: Usage | None, sample: Sample, now: float) -> Usage:
    # A sample that is dated in the future would stay fresh, and shut out every later one.
    sample = replace(sample, taken=min(sample.taken, now))
    return usage.then(sample) if usage else Usage(sample)
