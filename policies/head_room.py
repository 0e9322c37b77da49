"""How much head room a node offers.

A pod asks for head room as an extended resource, so the scheduler does the booking: it starts a
pod only where the node's offer, less what the pods there have asked for, is enough. This module
sets the offer so that the difference is the memory that is really free:

    free  = max(0, computed allocatable - the node's working set)
    offer = max(asked by all its pods, asked by its settled pods + free)

A settled pod has run long enough for the working set to show what it uses, so its booking is
added back. Any other pod's booking still counts against what is free. Times are in seconds.
"""

from collections.abc import Collection

from msgspec import Struct

from policies.quantity import MIB, round_down

SAMPLE_SECONDS = 180
# Every watcher of nodes is sent each write, so smaller moves than this are not worth one.
_LEAST_STEP = 64 * MIB
_STEPS_A_NODE = 50


class Booking(Struct, frozen=True, gc=False):
    """A pod that asks for head room, and has a node."""

    node: str
    asked: int
    running_since: float | None  # None until all its containers run


class Sample(Struct, frozen=True, gc=False):
    """What a node uses."""

    working_set: int
    taken: float
    window: str = ""  # the time that it covers, as metrics-server writes it

    def is_fresh(self, now: float) -> bool:
        return now - self.taken <= SAMPLE_SECONDS


def booked(bookings: Collection[Booking]) -> int:
    return sum(each.asked for each in bookings)


def offer(
    allocatable: int,
    bookings: Collection[Booking],
    sample: Sample | None,
    now: float,
    settle: float,
) -> int:
    """It is never below what is booked, or a kubelet that restarts would fail running pods."""
    if sample is None or not sample.is_fresh(now):
        return booked(bookings)
    free = round_down(max(0, allocatable - sample.working_set), MIB)
    settled = [
        each
        for each in bookings
        if each.running_since is not None and sample.taken - each.running_since >= settle
    ]
    return max(booked(bookings), booked(settled) + free)


def worth_writing(current: int, wanted: int, floor: int, allocatable: int) -> bool:
    """`floor` is what is booked. A node with nothing to spare gets exactly that, however near."""
    if current < floor or wanted == floor:
        return wanted != current
    return abs(wanted - current) >= max(_LEAST_STEP, allocatable // _STEPS_A_NODE)
