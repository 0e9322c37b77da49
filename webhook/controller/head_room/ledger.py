"""Each node's bookings and latest sample, and the writes that follow from them. No I/O."""

from collections.abc import Callable, Mapping, Sequence

from policies import head_room
from policies.head_room import Booking, Sample
from policies.nodes.reserves import breakdown
from webhook.controller.head_room.objects import OfferingNode
from webhook.files.policy import settings_from
from webhook.objects.meta import Key

# When a pod leaves or an offer rises, the scheduler may be sending the next pod there already. The
# kubelet would fail that pod if the offer fell meanwhile, so it does not fall for this long.
QUIET_SECONDS = 3


class Ledger:
    def __init__(self, settle: float, clock: Callable[[], float]) -> None:
        self.settings = settings_from({})
        self.nodes: dict[Key, OfferingNode] = {}
        # Nodes that offer less than is booked. A kubelet may fail pods there, so they go first.
        self.short: set[str] = set()
        self._settle = settle
        self._clock = clock
        self._bookings: dict[str, list[Booking]] = {}
        self._samples: dict[str, Sample] = {}
        self._opened_at: dict[str, float] = {}

    def node_changed(self, key: Key, old: OfferingNode | None, new: OfferingNode | None) -> None:
        _, name = key
        if old and new and (new.offer or 0) > (old.offer or 0):
            self._opened_at[name] = self._clock()
        self._check(name)

    def booking_changed(self, _: Key, old: Booking | None, new: Booking | None) -> None:
        if old:
            self._bookings[old.node].remove(old)
            if not self._bookings[old.node]:
                del self._bookings[old.node]
            if not new:
                self._opened_at[old.node] = self._clock()
        if new:
            self._bookings.setdefault(new.node, []).append(new)
            self._check(new.node)

    def _check(self, name: str) -> None:
        node = self.nodes.get(("", name))
        if node and (node.offer or 0) < self.booked(name):
            self.short.add(name)

    def take_samples(self, samples: Mapping[str, Sample]) -> None:
        """A node that is missing from these keeps its last sample, for as long as that is fresh."""
        for name, sample in samples.items():
            # Replicas of metrics-server scrape at different times.
            if name not in self._samples or sample.taken >= self._samples[name].taken:
                self._samples[name] = sample
        now = self._clock()
        self._samples = {name: each for name, each in self._samples.items() if each.is_fresh(now)}
        self._opened_at = {n: at for n, at in self._opened_at.items() if now - at < QUIET_SECONDS}

    def bookings(self, name: str) -> Sequence[Booking]:
        return self._bookings.get(name, ())

    def booked(self, name: str) -> int:
        return head_room.booked(self.bookings(name))

    def is_measured(self, name: str) -> bool:
        return name in self._samples and self._samples[name].is_fresh(self._clock())

    def new_offer(self, name: str) -> int | None:
        """What to write on the node right now, if anything."""
        node, now = self.nodes.get(("", name)), self._clock()
        if node is None:
            return None
        allocatable = breakdown(node.memory, self.settings).allocatable
        sample = self._samples.get(name)
        wanted = head_room.offer(allocatable, self.bookings(name), sample, now, self._settle)
        if node.offer is None:
            return wanted
        if wanted < node.offer and now - self._opened_at.get(name, 0) < QUIET_SECONDS:
            return None
        matters = head_room.worth_writing(node.offer, wanted, self.booked(name), allocatable)
        return wanted if matters else None

    def due(self) -> list[str]:
        """The nodes to write, the most pressing last: falls before rises, and large before small.

        An offer that is too high can cost a node, while one that is too low only delays a pod.
        """
        moves = {
            name: offer - (node.offer or 0)
            for (_, name), node in self.nodes.items()
            if (offer := self.new_offer(name)) is not None
        }
        return sorted(moves, key=lambda name: (moves[name] < 0, abs(moves[name])))
