"""From objects as the API server sends them to the offers that the controller would write."""

import json
from datetime import UTC, datetime

import msgspec
import pytest

from policies.head_room import Booking, Sample
from policies.pod import HEAD_ROOM
from policies.quantity import GIB, MIB, spell
from tests.support.builders import container, node, pod, sidecar
from tests.support.metrics_server import node_metrics
from webhook.controller.head_room.ledger import QUIET_SECONDS, Ledger
from webhook.controller.head_room.objects import BOOKINGS, NODES
from webhook.files.policy import settings_from
from webhook.objects.kinds import NODE_USAGE

WAITING, ENDED = {"waiting": {"reason": "CrashLoopBackOff"}}, {"terminated": {"exitCode": 0}}


def read(kind, thing):
    return kind.read(msgspec.json.decode(json.dumps(thing), type=kind.wire))


def asking(size, name="app", make=container):
    return make(name, limits={HEAD_ROOM: size})


def running(since):
    return {"running": {"startedAt": datetime.fromtimestamp(since, UTC).isoformat()}}


def test_a_pod_books_what_the_scheduler_counts():
    init = [asking("1Gi", "proxy", sidecar), asking("5Gi", "fetch")]

    assert read(BOOKINGS, pod(asking("2Gi"), asking("1Gi", "b"), nodeName="a")).asked == 3 * GIB
    assert read(BOOKINGS, pod(asking("2Gi"), init=init, nodeName="a")).asked == 6 * GIB


@pytest.mark.parametrize(
    "thing",
    [
        pod(nodeName="a"),
        pod(container(args=[HEAD_ROOM]), nodeName="a"),
        pod(asking("0"), nodeName="a"),
        pod(asking("2Gi")),
        pod(asking("2Gi"), nodeName="a") | {"status": {"phase": "Succeeded"}},
        pod(asking("2Gi"), nodeName="a") | {"status": {"phase": "Failed"}},
    ],
)
def test_a_pod_that_asks_for_none_or_holds_none_is_not_kept(thing):
    assert read(BOOKINGS, thing) is None


@pytest.mark.parametrize(
    ("init", "containers", "since"),
    [
        ([], [], None),
        ([], [running(10), running(30)], 30),
        ([], [running(10), WAITING], None),
        ([], [running(10), ENDED], 10),
        ([], [ENDED], None),
        ([running(10)], [WAITING], None),
        ([ENDED, running(40)], [running(30)], 40),
    ],
)
def test_a_pod_runs_since_its_last_container_started(init, containers, since):
    status = {
        "initContainerStatuses": [{"state": state} for state in init],
        "containerStatuses": [{"state": state} for state in containers],
    }

    booking = read(BOOKINGS, pod(asking("2Gi"), nodeName="a") | {"status": status})

    assert booking.running_since == since


def test_a_sample_with_a_figure_missing_is_none():
    whole = node_metrics("a", "1024Ki", "1970-01-01T00:01:00Z")

    assert read(NODE_USAGE, whole) == Sample(MIB, 60, "15s")
    for gap in ({"usage": {}}, {"usage": {"memory": "0"}}, {"timestamp": None}):
        assert read(NODE_USAGE, whole | gap) is None


def test_a_virtual_node_gets_no_offer():
    assert read(NODES, node(labels={"type": "virtual-kubelet"})) is None


class Books(Ledger):
    """A ledger of 16Gi nodes, whose computed allocatable is 14744Mi."""

    def __init__(self):
        self.now = 1000
        super().__init__(120, lambda: self.now)

    def node(self, name, offer, used=None):
        key, resources = ("", name), {HEAD_ROOM: offer} if offer else {}
        old, self.nodes[key] = self.nodes.get(key), read(NODES, node(resources=resources))
        self.node_changed(key, old, self.nodes[key])
        if used:
            self.take_samples({name: Sample(used * MIB, self.now)})

    def writes(self):
        return [(name, spell(self.new_offer(name))) for name in reversed(self.due())]


@pytest.fixture
def books():
    return Books()


def test_falls_are_written_before_rises_and_small_moves_not_at_all(books):
    books.node("rises", "1Gi", used=4744)
    books.node("steady", "10100Mi", used=4744)
    books.node("falls", "11000Mi", used=4744)
    books.node("plunges", "14000Mi", used=13744)
    books.node("new", None)

    assert books.writes() == [
        ("plunges", "1000Mi"),
        ("falls", "10000Mi"),
        ("rises", "10000Mi"),
        ("new", "0"),
    ]


def test_the_offer_follows_the_policys_reserves(books):
    books.node("a", None, used=4744)
    books.settings = settings_from({"cluster.node.extra.mem.min.mib": "1820"})

    assert books.writes() == [("a", "9000Mi")]


def test_a_node_that_offers_less_than_is_booked_is_urgent(books):
    books.node("a", "2Gi")
    books.booking_changed(("shop", "first"), None, Booking("a", 2 * GIB, None))
    assert not books.short

    books.booking_changed(("shop", "second"), None, Booking("a", 2 * GIB, None))
    assert (books.short.pop(), books.new_offer("a")) == ("a", 4 * GIB)

    books.node("a", "0")  # as a kubelet leaves it on a machine that was made anew
    assert books.short == {"a"}


@pytest.mark.parametrize("opening", ["a pod leaves", "the offer rises"])
def test_an_offer_does_not_fall_while_a_pod_may_be_on_its_way(books, opening):
    booking = Booking("a", 2 * GIB, 0)
    books.node("a", "2Gi", used=14744)
    if opening == "a pod leaves":
        books.booking_changed(("shop", "job"), None, booking)
        books.booking_changed(("shop", "job"), booking, None)
    else:
        books.node("a", "4Gi")
    assert books.writes() == []

    books.now += QUIET_SECONDS
    assert books.writes() == [("a", "0")]


def test_the_newest_sample_stands_for_three_minutes(books):
    books.node("a", "10000Mi", used=4744)
    books.take_samples({"a": Sample(MIB, books.now - 1)})
    books.now += 180
    books.take_samples({})
    assert (books.is_measured("a"), books.writes()) == (True, [])

    books.now += 1
    assert (books.is_measured("a"), books.writes()) == (False, [("a", "0")])
