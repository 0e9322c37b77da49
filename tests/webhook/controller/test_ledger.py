"""From objects as the API server sends them to the offers that the controller would write."""

import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from policies.head_room import Sample
from policies.pod import HEAD_ROOM
from policies.quantity import GIB, MIB, spell
from tests.support.builders import container, node, pod, sidecar
from tests.support.metrics_server import node_metrics
from webhook.controller import objects
from webhook.controller.head_room.ledger import LONGEST_WAIT_SECONDS, QUIET_SECONDS, Ledger
from webhook.controller.objects import BOOKING_PODS, WatchedPod
from webhook.files.policy import settings_from
from webhook.objects.kinds import NODE_USAGE


def read(kind, thing):
    return kind.read(msgspec.json.decode(json.dumps(thing), type=kind.wire))


def asking(size, name="app", make=container):
    return make(name, limits={HEAD_ROOM: size})


def test_a_pod_books_what_the_scheduler_counts():
    init = [asking("1Gi", "proxy", sidecar), asking("5Gi", "fetch")]

    assert (
        read(BOOKING_PODS, pod(asking("2Gi"), asking("1Gi", "b"), nodeName="a")).head_room
        == 3 * GIB
    )
    assert read(BOOKING_PODS, pod(asking("2Gi"), init=init, nodeName="a")).head_room == 6 * GIB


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
    assert read(BOOKING_PODS, thing) is None


def test_a_sample_with_a_figure_missing_is_none():
    whole = node_metrics("a", "1024Ki", "1970-01-01T00:01:00Z")

    assert read(NODE_USAGE, whole) == Sample(MIB, 60, "15s")
    for gap in ({"usage": {}}, {"usage": {"memory": "0"}}, {"timestamp": None}):
        assert read(NODE_USAGE, whole | gap) is None


class Books(Ledger):
    """A ledger of 16Gi nodes, whose computed allocatable is 14744Mi."""

    def __init__(self):
        self.now, self.nodes, self.settings = 1000, {}, settings_from({})
        super().__init__(self.nodes, lambda: self.settings, lambda: self.now)

    def node(self, name, offer, used=None):
        key, resources = ("", name), {HEAD_ROOM: offer} if offer else {}
        new = read(objects.nodes(()), node(resources=resources))
        old, self.nodes[key] = self.nodes.get(key), new
        self.node_changed(key, old, new)
        if used:
            self.take_samples({name: Sample(used * MIB, self.now)}, {})

    def start(self, name, asked=2 * GIB):
        self.pod_changed(("shop", name), None, WatchedPod("a", asked))

    def end(self, name, asked=2 * GIB):
        self.pod_changed(("shop", name), WatchedPod("a", asked), None)

    def writes(self):
        return [(name, spell(self.wanted(name))) for name in reversed(self.due())]


@pytest.fixture
def books():
    return Books()


def test_falls_are_written_before_rises_and_small_rises_not_at_all(books):
    books.node("rises", "1Gi", used=4744)
    books.node("steady", "9900Mi", used=4744)
    books.node("falls", "10001Mi", used=4744)
    books.node("plunges", "14000Mi", used=13744)
    books.node("new", None)

    assert books.writes() == [
        ("plunges", "1000Mi"),
        ("falls", "10000Mi"),
        ("rises", "10000Mi"),
        ("new", "0"),
    ]


def test_a_node_that_offers_less_than_is_booked_is_urgent(books):
    books.node("a", "2Gi")
    books.start("first")
    assert not books.short

    books.start("second")
    assert (books.short.pop(), books.wanted("a")) == ("a", 4 * GIB)

    books.node("a", "0")  # as a kubelet leaves it on a machine that was made anew
    assert books.short == {"a"}


@pytest.mark.parametrize("opening", ["a pod leaves", "the offer rises"])
def test_an_offer_does_not_fall_while_a_pod_may_be_on_its_way(books, opening):
    books.node("a", "2Gi", used=14744)
    if opening == "a pod leaves":
        books.start("job")
        books.end("job")
    else:
        books.node("a", "4Gi")
    assert books.writes() == []

    books.now += QUIET_SECONDS
    assert books.writes() == [("a", "0")]


def test_jobs_that_keep_ending_delay_a_fall_by_a_few_seconds_in_all(books):
    books.node("a", "8Gi", used=14744)

    for second in range(LONGEST_WAIT_SECONDS + 2):
        books.start("job")
        books.end("job")
        assert books.writes() == [("a", "0")] * (second >= LONGEST_WAIT_SECONDS)
        books.now += 1


def test_the_newest_sample_stands_for_three_minutes(books):
    books.node("a", "10000Mi", used=4744)
    books.take_samples({"a": Sample(MIB, books.now - 1)}, {})
    books.now += 180
    books.take_samples({}, {})
    assert books.writes() == []

    books.now += 1
    assert books.writes() == [("a", "0")]


def test_a_sample_from_the_future_shuts_out_no_later_one(books):
    books.node("a", "10000Mi")
    books.take_samples({"a": Sample(4744 * MIB, books.now + 86400)}, {})

    books.now += 15
    books.take_samples({"a": Sample(13744 * MIB, books.now - 10)}, {})

    assert books.writes() == [("a", "1000Mi")]


@given(st.randoms(use_true_random=True))
def test_whenever_a_pod_starts_every_pod_could_still_grow_to_what_it_asked_for(rng):
    """As for the scheduler, a pod starts if the offer has space. None takes over a booking."""
    books, pods, started = Books(), {}, 0  # each pod's ask and use
    books.node("a", None)
    for turn in range(40):
        for name, (asked, _) in list(pods.items()):
            pods[name] = asked, rng.choice([0, asked, rng.randrange(2 * asked)])
            if rng.random() < 0.15:
                books.end(name, pods.pop(name)[0])
        used = rng.choice([1, 2, 6]) * GIB + sum(use for _, use in pods.values())
        books.now += 15
        skew = rng.choice([0, 0, 5])
        sampled = {name: use for name, (_, use) in pods.items() if rng.random() < 0.9}
        samples = {("shop", name): Sample(use, books.now - skew) for name, use in sampled.items()}
        books.take_samples({"a": Sample(used, books.now)}, samples)
        for _ in range(2):
            for _, offer in books.writes():
                books.node("a", offer)
            books.now += LONGEST_WAIT_SECONDS

        for number in range(rng.randrange(6)):
            asked = rng.randint(1, 4000) * MIB
            if books.booked("a") + asked <= books.nodes["", "a"].offer:
                pods[name := f"{turn}-{number}"] = asked, 0
                books.start(name, asked)
                started += 1
                growth = sum(max(0, ask - sampled.get(n, 0)) for n, (ask, _) in pods.items())
                assert used + growth <= 14744 * MIB
    assert started > 5
