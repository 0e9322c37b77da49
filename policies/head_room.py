"""How much head room a node offers.

A pod asks for head room as an extended resource, so the scheduler does the booking: it starts a
pod only where the node's offer, less what the pods there have asked for, is enough. This module
sets the offer so that the difference is the memory that is really free:

    free  = max(0, computed allocatable - the node's working set)
    offer = max(asked by all its pods, free + the sum of min(what a pod asked for, its working set))

What a pod uses is in the node's working set already, so that much of its booking is added back. It
keeps its claim to the rest for as long as it runs. Times are in seconds.
"""

from collections.abc import Collection, Iterable

from msgspec import Struct

from policies.quantity import MIB, round_down

SAMPLE_SECONDS = 180
# Every watcher of nodes is sent each write, so a smaller rise than this is not worth one.
_LEAST_STEP = 64 * MIB
_STEPS_A_NODE = 50


class Sample(Struct, frozen=True, gc=False):
    """What a node or a pod uses."""

    working_set: int
    taken: float
    window: str = ""  # the time that it covers, as metrics-server writes it

    def is_fresh(self, now: float) -> bool:
        return now - self.taken <= SAMPLE_SECONDS


class Usage(Struct, frozen=True, gc=False):
    """The last two samples of one node or pod."""

    latest: Sample
    before: int | None = None

    def then(self, sample: Sample) -> "Usage":
        # Replicas of metrics-server scrape at different times, so an older sample can come later.
        if sample.taken < self.latest.taken:
            return self
        is_new = sample.taken > self.latest.taken
        return Usage(sample, self.latest.working_set if is_new else self.before)


class Booking(Struct, frozen=True, gc=False):
    """A pod that asks for head room, and has a node."""

    asked: int
    usage: Usage | None = None


def booked(bookings: Iterable[Booking]) -> int:
    return sum(each.asked for each in bookings)


def offer(allocatable: int, bookings: Collection[Booking], node: Usage | None, now: float) -> int:
    """It is never below what is booked, or a kubelet that restarts would fail running pods."""
    if node is None or not node.latest.is_fresh(now):
        return booked(bookings)
    measured = [(b.asked, b.usage) for b in bookings if b.usage and b.usage.latest.is_fresh(now)]
    used = node.latest.working_set
    if all(usage.latest.taken == node.latest.taken for _, usage in measured):
        added_back = sum(min(asked, usage.latest.working_set) for asked, usage in measured)
        most = used
    else:
        # Between its sample and the node's, a pod may have grown or shrunk, and the difference
        # would look free. The last two samples of each overlap in time, so the worse ones are safe.
        added_back = sum(min(asked, u.latest.working_set, u.before or 0) for asked, u in measured)
        most = max(used, node.before or 0)
    wanted = max(allocatable - used, max(0, allocatable - most) + added_back)
    return max(booked(bookings), round_down(wanted, MIB))


def worth_writing(current: int, wanted: int, floor: int, allocatable: int) -> bool:
    """For a rise, where `floor` is what is booked. Every fall is written, however small."""
    return current < floor or wanted - current >= max(_LEAST_STEP, allocatable // _STEPS_A_NODE)
