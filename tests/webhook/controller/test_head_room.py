"""The head room controller on a fake API server, with minutes passing in moments."""

from datetime import UTC, datetime

import pytest

from policies.pod import HEAD_ROOM
from tests.support.builders import config_map, container, node, pod
from tests.support.metrics_server import node_metrics, pod_metrics
from webhook.cli.flags import label_selector


class Farm:
    """Each node is 16Gi, so its computed allocatable is 14744Mi."""

    def __init__(self, api, clock):
        self.api, self.clock = api, clock

    def use(self, memory, name="a"):
        taken = datetime.fromtimestamp(self.clock.time_of_day(), UTC).isoformat()
        self.api.put(node_metrics(name, memory, taken))

    def offer(self, name="a"):
        return self.api.get("nodes", name)["status"]["allocatable"].get(HEAD_ROOM)

    async def offers(self, memory, seconds=10):
        await self.clock.until(lambda: self.offer() == memory, seconds)


@pytest.fixture
async def farm(api, start, clock):
    farm = Farm(api, clock)
    api.put(node("16Gi", "a", labels={"pool": "batch"}))
    farm.use("4744Mi")
    selector = label_selector(
        '{"matchExpressions": [{"key": "spare", "operator": "DoesNotExist"}]}'
    )
    farm.metric = await start(limits=False, head_room=True, interval=1, node_selector=selector)
    await farm.offers("10000Mi")
    return farm


def job(name, asks="2Gi"):
    asking = container(limits={HEAD_ROOM: asks})
    return pod(asking, name=name, nodeName="a", metadata={"namespace": "shop"})


async def test_the_offer_follows_the_nodes_use_and_the_reserves(api, farm):
    farm.use("8744Mi")
    await farm.offers("6000Mi")

    api.put(config_map({"cluster.node.extra.mem.min.mib": "1820"}))
    await farm.offers("5000Mi")

    api.put(config_map({"cluster.node.extra.mem.min.mib": "lots"}))
    await farm.clock.advance(5, step=1)
    assert farm.offer() == "5000Mi"


@pytest.mark.parametrize(
    "labels", [{"type": "virtual-kubelet"}, {"eks.amazonaws.com/compute-type": "fargate"}]
)
async def test_a_node_that_is_no_machine_gets_no_offer(api, farm, labels):
    api.put(node("16Gi", "other", labels=labels))
    farm.use("1Gi", "other")

    await farm.clock.advance(5, step=0.25)

    assert farm.offer("other") is None


async def test_heartbeats_do_not_keep_an_offer_from_falling(api, farm):
    farm.use("13744Mi")

    for _ in range(12):
        api.put(api.get("nodes", "a"))
        await farm.clock.advance(1, step=0.1)

    assert farm.offer() == "1000Mi"


async def test_a_small_rise_from_what_is_booked_is_not_worth_a_write(api, farm):
    farm.use("14744Mi")
    await farm.offers("0")

    farm.use("14740Mi")
    await farm.clock.advance(5, step=0.25)

    assert farm.offer() == "0"


async def test_a_conflict_is_no_error_and_the_write_is_made_again(api, farm):
    api.before_patch = [lambda: api.put(api.get("nodes", "a"))]
    farm.use("744Mi")

    await farm.offers("14000Mi")

    assert api.calls["nodes"].count("patch") == 3
    assert farm.metric("podfit_head_room_writes_total", result="error") == 0


async def test_a_refused_write_is_counted_and_tried_again(api, farm):
    api.before_patch = [403, 500]
    farm.use("744Mi")

    await farm.offers("14000Mi")

    assert farm.metric("podfit_head_room_writes_total", result="error") == 2


async def test_with_no_samples_the_offer_falls_to_what_is_booked(api, farm):
    api.put(job("first"))
    api.faults["nodes.metrics"] = 503

    await farm.clock.advance(175)
    assert farm.offer() == "10000Mi"
    await farm.offers("2Gi", seconds=20)


async def test_the_totals_follow_pods_nodes_and_samples(api, farm):
    def totals():
        return (
            *(
                farm.metric("podfit_head_room_bytes", state=s) / 2**20
                for s in ("offered", "booked")
            ),
            *(farm.metric("podfit_head_room_nodes", measured=m) for m in ("true", "false")),
        )

    api.put(job("first"), job("second", "1Gi"), node("16Gi", "unmeasured"))
    await farm.clock.until(lambda: totals() == (10000, 3072, 1, 1), 10)

    api.delete(job("first"))
    api.delete(api.get("nodes", "a"))
    await farm.clock.until(lambda: totals() == (0, 1024, 0, 1), 10)


async def test_nothing_is_written_while_the_pods_cannot_be_seen(api, farm):
    api.faults["pods"] = 500
    await farm.clock.until(lambda: farm.metric("podfit_head_room_paused"))

    farm.use("13744Mi")
    await farm.clock.advance(10, step=0.5)
    assert farm.offer() == "10000Mi"

    del api.faults["pods"]
    await farm.offers("1000Mi", seconds=30)


async def test_pod_metrics_are_read_only_while_a_pod_asks_and_add_its_use_back(api, farm):
    await farm.clock.advance(3, step=0.25)
    assert not api.calls["pods.metrics"]

    api.put(job("first"))
    for _ in range(8):
        farm.use("5768Mi")
        taken = datetime.fromtimestamp(farm.clock.time_of_day() - 0.5, UTC).isoformat()
        api.put(pod_metrics(job("first"), taken, app="1Gi"))
        await farm.clock.advance(1, step=0.1)

    assert farm.offer() == "10000Mi"


async def test_a_node_that_leaves_the_selector_loses_its_offer_once_nothing_is_booked(api, farm):
    api.put(job("first"), node("16Gi", "never", labels={"spare": ""}))
    stored = api.get("nodes", "a")
    stored["metadata"]["labels"]["spare"] = ""
    api.put(stored)
    await farm.offers("2Gi")

    api.delete(job("first"))

    await farm.offers(None)
    assert farm.offer("never") is None
