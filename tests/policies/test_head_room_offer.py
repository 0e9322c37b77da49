import pytest

from policies.head_room import Booking, Sample, Usage, offer, worth_writing
from policies.quantity import GIB, MIB

NOW, ALLOCATABLE = 1000, 14 * GIB


def usage(*gibibytes, taken=NOW):
    """The last samples, the latest last."""
    before = gibibytes[0] * GIB if len(gibibytes) > 1 else None
    return Usage(Sample(gibibytes[-1] * GIB, taken), before)


def offered(node, *pods):
    """In GiB, on a node whose pods each ask for 2."""
    return offer(ALLOCATABLE, [Booking(2 * GIB, each) for each in pods], node, NOW) / GIB


@pytest.mark.parametrize(
    ("used", "pods", "expected"),
    [
        (2, [], 12),
        (15, [], 0),
        (2, [None, usage(0)], 12),  # quiet pods keep their whole claim
        (4, [usage(1), usage(1)], 12),  # what they use does not count twice
        (7, [usage(5)], 9),  # and what one uses beyond its ask is simply gone
        (13, [usage(1), None, None], 6),  # what is booked always stands
    ],
)
def test_the_formula(used, pods, expected):
    assert offered(usage(used), *pods) == expected


@pytest.mark.parametrize(
    ("node", "pod", "expected"),
    [
        (usage(4, 4), usage(2, 2, taken=NOW - 5), 12),
        (usage(2, 2, taken=NOW - 5), usage(0, 2), 12),  # it grew after the node's sample
        (usage(4, 2), usage(2, 2, taken=NOW - 5), 12),  # it shrank after its own
        (usage(4, 4), usage(2, taken=NOW - 5), 10),  # one sample alone is not enough
    ],
)
def test_samples_of_different_moments_err_toward_waiting(node, pod, expected):
    assert offered(node, pod) == expected


def test_a_sample_counts_for_three_minutes():
    assert offered(usage(4, taken=NOW - 180), None) == 10
    assert offered(usage(4, taken=NOW - 181), None) == offered(None, None) == 2
    assert offered(usage(4, 4), usage(2, 2, taken=NOW - 181)) == 10


@pytest.mark.parametrize(
    ("current", "wanted", "allocatable", "worth"),
    [
        (5000, 5999, 50_000, False),
        (5000, 6000, 50_000, True),
        (5000, 5063, 1000, False),
        (5000, 5064, 1000, True),
        (2047, 2049, 50_000, True),  # below what is booked
        (2048, 2049, 50_000, False),
    ],
)
def test_only_a_rise_that_matters_is_written(current, wanted, allocatable, worth):
    assert worth_writing(current * MIB, wanted * MIB, 2 * GIB, allocatable * MIB) is worth
