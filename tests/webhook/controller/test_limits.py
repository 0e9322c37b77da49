"""Counting containers and repairing pods, on a fake API server."""

import json

import msgspec
import pytest

from policies.modes import MODES
from policies.running import STATES
from tests.support.builders import config_map, container, memory_of, namespace, node, quota
from tests.support.stored import running, scheduled, sized, started, using
from webhook.controller.objects import ALL_PODS

UNSIZED, REPAIRED = [("1Gi", None)], [("1Gi", "3Gi")]


class World:
    def __init__(self, api, clock, start):
        self.api, self.clock, self._start = api, clock, start
        api.put(node("4Gi", "small"))

    async def start(self, **options):
        self.metric = await self._start(limits=True, head_room=False, **options)
        await self.clock.until(
            lambda: self.metric("podfit_containers", mode="off", state="limited") == 0
        )

    def missed(self, name="pod", minutes_ago=0):
        return scheduled(
            running(name, container("app", "1Gi")), self.clock.time_of_day() - 60 * minutes_ago
        )

    def memory(self, name="pod"):
        return memory_of(self.api.get("pods", name))

    async def counts(self, **expected):
        """The keywords are like enforce_limited. Every other series must be 0."""

        def found():
            series = {
                f"{m}_{s}": self.metric("podfit_containers", mode=m, state=s)
                for m in MODES
                for s in STATES
            }
            return {key: value for key, value in series.items() if value != 0}

        await self.clock.until(lambda: found() == expected, seconds=10)

    async def settle(self, seconds=5):
        await self.clock.advance(seconds, step=0.25)


@pytest.fixture
def world(api, clock, start):
    return World(api, clock, start)


async def test_young_pods_are_repaired_even_from_before_its_start_and_old_ones_counted(api, world):
    api.put(world.missed("earlier", minutes_ago=9), world.missed("old", minutes_ago=11))
    await world.start()
    api.put(world.missed("later"), scheduled(running("best-effort"), world.clock.time_of_day()))

    await world.counts(enforce_limited=2, enforce_resizable=1, enforce_needs_restart=1)

    assert [world.memory(name) for name in ("earlier", "later", "old")] == [
        REPAIRED,
        REPAIRED,
        UNSIZED,
    ]
    assert world.metric("podfit_repairs_total", outcome="resized") == len(api.patches) == 2


async def test_the_counts_follow_the_policy_namespaces_nodes_and_pods(api, world):
    api.put(sized("web"), running("dns", space="kube-system"), running("waiting", on=""))
    api.put(running("elsewhere", container("app", "1Gi", "1Gi"), on="new"))
    await world.start()
    await world.counts(enforce_limited=1, enforce_left_alone=1)

    api.put(config_map({"cluster.node.extra.mem.min.mib": "1024"}))
    await world.counts(enforce_resizable=1, enforce_left_alone=1)
    api.put(namespace("shop", mode="audit"), node("16Gi", "new"))
    await world.counts(audit_resizable=1, audit_limited=1, enforce_left_alone=1)
    api.put(sized("web") | {"status": {"phase": "Succeeded"}})
    api.delete(running("dns", space="kube-system"))
    await world.counts(audit_limited=1)


@pytest.mark.parametrize(
    ("things", "options"),
    [
        ([config_map({"podfit.mode": "audit"})], {}),
        ([config_map({"podfit.mode": "enforcing"})], {}),
        ([], {"require_policy": True}),
        ([config_map({"podfit.limit.basis": "largest"})], {}),
        ([quota(hard={"limits.memory": "1Ti"})], {}),
        ([using("pod", "2500Mi")], {}),
        ([node("4Gi", "small", nodeInfo={"kubeletVersion": "v1.33.4-eks"})], {}),
    ],
)
async def test_it_writes_nothing_where_it_must_not(api, world, things, options):
    api.put(world.missed(), *things)
    await world.start(**options)

    await world.settle()

    assert not api.patches


async def test_before_kubernetes_can_resize_it_only_counts(api, world):
    api.version = "33"
    api.put(world.missed())
    await world.start()

    await world.counts(enforce_needs_restart=1)


async def test_a_started_container_gets_no_limit_that_its_heap_could_exceed(api, world):
    api.put(
        config_map({"podfit.limit.max": "2Gi"}), world.missed(), started(world.missed("started"))
    )
    await world.start()

    await world.counts(enforce_limited=1, enforce_resizable=1)
    await world.settle()

    assert (world.memory(), world.memory("started")) == ([("1Gi", "2Gi")], UNSIZED)


async def test_a_refused_resize_is_not_tried_again_but_a_conflict_or_an_outage_is(api, world):
    await world.start()
    api.before_patch = [422]
    api.put(world.missed("refused"))
    await world.settle(1)
    api.put(started(api.get("pods", "refused")), config_map({"podfit.limit.floor": "1Gi"}))
    await world.settle(15)
    assert api.calls["pods"].count("patch") == 1

    api.before_patch = [409, 500]
    api.put(world.missed())

    await world.clock.until(lambda: world.memory() == REPAIRED, seconds=15)
    assert world.metric("podfit_repairs_total", outcome="failed") == 2


async def test_while_it_cannot_see_the_pods_it_shows_no_counts(api, world):
    await world.start()

    api.faults["pods"] = 500

    await world.clock.until(
        lambda: world.metric("podfit_containers", mode="off", state="limited") is None
    )


def test_it_keeps_nothing_private_of_a_pod():
    thing = running(
        "pod", container(env=[{"name": "TOKEN", "value": "private"}]), annotations={"a": "private"}
    )

    kept = ALL_PODS.read(msgspec.json.decode(json.dumps(thing), type=ALL_PODS.wire))

    assert kept.pod().containers[0].name == "app"
    assert "private" not in repr((kept, kept.pod()))
