"""The watches and the cached view, in this process, with minutes passing in moments."""

import asyncio
from datetime import timedelta

import pytest

from certs.rotation import Lifetimes
from tests.support.builders import (
    POLICY,
    config_map,
    container,
    daemon_set,
    lease,
    limit_range,
    namespace,
    node,
    node_pool,
    pod,
    quota,
)
from tests.support.offline import Admitting
from webhook.cache.live import ClusterCache
from webhook.objects import kinds
from webhook.registration.configurations import Registration
from webhook.registration.identities import SelfIssued
from webhook.registration.reconciler import CertificateReconciler
from webhook.server.replica import Address, InCluster, Replica

FORTY = pod(container(request="40Gi"))
SMALL, LARGE = node("16Gi"), node("64Gi")


@pytest.fixture
async def start(api, client, clock):
    """Starts a replica on the fake API server, and gives a way to send it pods."""
    api.put(SMALL)
    cache = ClusterCache(client, kinds.DEFAULT_NAMESPACE)
    day = timedelta(days=1)
    certificates = CertificateReconciler(SelfIssued(["podfit"], Lifetimes(day, day), None))
    cluster = InCluster(
        client,
        cache,
        Registration(kinds.DEFAULT_NAMESPACE),
        registers=False,
        register_delay=0,
        owns_secret=False,
    )
    async with Replica(cache.view, certificates, Address(), cluster) as service:

        async def started():
            await asyncio.wait_for(service.start(), 30)
            replica = Admitting(cache.view)
            replica.cache, replica.probes = cache, service.probes
            return replica

        yield started


def rejects(replica, thing=FORTY):
    return bool(replica.admit(thing).refusal)


def live_nodes(replica):
    return replica.view.cluster.index.live.bit_count()


async def test_a_deleted_node_counts_for_15_minutes_and_no_longer(api, start, clock):
    api.put(LARGE)
    replica = await start()

    api.delete(LARGE)

    await clock.until(lambda: live_nodes(replica) == 1, 5)
    await clock.advance(14 * 60)
    assert replica.admit(FORTY).memory == [("40Gi", "60211Mi")]
    await clock.advance(60)
    await clock.until(lambda: rejects(replica), 30)


async def test_a_heartbeat_or_a_new_offer_of_head_room_rebuilds_no_index(api, start, clock):
    api.put(node("16Gi", resources={"podfit.io/head-room": "1Gi"}))
    replica = await start()
    index = replica.view.cluster.index

    api.put(node("16Gi", resources={"podfit.io/head-room": "9Gi"}, conditions=[{"type": "Ready"}]))
    api.put(namespace(mode="off"))

    await clock.until(lambda: replica.view.cluster.namespaces)
    await clock.advance(5, step=1)
    assert replica.view.cluster.index is index


async def test_objects_in_a_namespace_come_and_go_without_a_trace(api, start, clock):
    replica = await start()
    things = limit_range(defaultRequest="1Gi"), quota(hard={"limits.memory": "1Gi"})

    api.put(*things)
    await clock.until(lambda: replica.admit(pod()).memory == [(None, None)], 5)

    api.delete(things[1])
    await clock.until(lambda: replica.admit(pod()).memory == [("1Gi", "14744Mi")], 5)
    api.delete(things[0])
    await clock.until(lambda: replica.view.cluster.namespaces == {}, 5)


async def test_after_a_410_it_lists_again_and_drops_what_went_meanwhile(api, start, clock):
    api.put(LARGE)
    replica = await start()

    api.delete(LARGE, unseen=True)
    api.send("nodes", "ERROR", {"code": 410, "message": "too old resource version"})

    await clock.until(lambda: live_nodes(replica) == 1, 5)
    assert api.calls["nodes"].count("list") == 2
    assert replica.cache.watches[kinds.NODES].failures == 0


async def test_a_watch_that_goes_silent_is_replaced(api, start, clock):
    replica = await start()
    api.faults["nodes"] = "silent"
    api.put(LARGE)

    await clock.until(lambda: replica.cache.watches[kinds.NODES].failures, 40)

    await clock.until(lambda: live_nodes(replica) == 2, 10)


async def test_a_quiet_cluster_is_never_taken_for_a_stale_one(start, clock):
    replica = await start()

    for _ in range(100):
        await clock.advance(1)
        assert rejects(replica)


@pytest.mark.parametrize("status", [403, 429, 500])
async def test_after_30_s_without_news_of_nodes_it_only_warns(api, start, clock, status):
    replica = await start()
    api.faults["nodes"] = status
    api.put(LARGE)

    await clock.advance(25, step=1)
    assert rejects(replica)
    await clock.advance(30, step=1)
    assert "list of nodes is out of date" in replica.admit(FORTY).warning
    assert len(api.calls["nodes"]) < 15

    del api.faults["nodes"]
    await clock.until(lambda: rejects(replica) or not replica.view.cluster.stale, 30)
    assert replica.admit(FORTY).memory == [("40Gi", "60211Mi")]


async def test_pools_that_cannot_be_read_count_as_an_autoscaler(api, start, clock):
    api.put(node_pool(limits={"memory": "16Gi"}))
    api.faults["nodepools"] = 403
    replica = await start()
    assert "an autoscaler may add" in replica.admit(FORTY).warning

    del api.faults["nodepools"]
    await clock.until(lambda: rejects(replica), 30)

    api.put(node_pool(limits={"memory": "1Ti"}))
    await clock.until(lambda: not rejects(replica), 5)


async def test_cluster_autoscaler_counts_for_an_hour_after_its_status_is_gone(api, start, clock):
    status = config_map({}, "cluster-autoscaler-status", "autoscaling")
    api.put(status)
    replica = await start()

    api.delete(status)

    await clock.until(lambda: not replica.cache.watches[kinds.AUTOSCALER_STATUS].facts, 5)
    await clock.advance(59 * 60, step=60)
    await clock.until(lambda: not replica.view.cluster.stale, 40)
    assert "an autoscaler may add" in replica.admit(FORTY).warning
    await clock.until(lambda: rejects(replica), 120)


async def test_with_an_invalid_policy_at_start_up_it_only_audits(api, start, clock):
    api.put(config_map({POLICY: "NDOE"}), namespace(mode="enforce"))
    replica = await start()

    assert not replica.admit(pod()).patched
    assert "enforce mode would reject it" in replica.admit(FORTY).warning
    assert "NDOE" in (await clock.until(lambda: api.events))[0]["message"]

    api.put(config_map({}))
    await clock.until(lambda: rejects(replica), 5)


async def test_when_a_background_task_dies_liveness_fails_and_it_only_warns(
    api, start, clock, monkeypatch
):
    replica = await start()

    # A watch outlives any reply, so this takes a fault in its recovery too.
    monkeypatch.setattr("webhook.client.backoff.Backoff.wait", None)
    replica.cache.watches[kinds.NODES].facts = None
    api.put(LARGE)

    assert (
        await clock.until(lambda: replica.probes.unhealthy, 5)
        == "background task died: watch nodes"
    )
    await clock.advance(5, step=1)
    assert not rejects(replica)


async def test_a_lease_counts_until_an_hour_after_its_last_renewal(api, start, clock, capfd):
    api.put(lease(clock.time_of_day() - 3000))
    replica = await start()
    index = replica.view.cluster.index
    capfd.readouterr()

    api.put(lease(clock.time_of_day() - 2000))

    await clock.advance(5, step=1)
    assert replica.view.cluster.index is index
    assert capfd.readouterr().err == ""
    await clock.advance(1500, step=60)
    await clock.until(lambda: not replica.view.cluster.stale, 40)
    assert "an autoscaler may add" in replica.admit(FORTY).warning
    await clock.until(lambda: rejects(replica), 180)


async def test_only_a_change_in_what_a_daemon_set_takes_rebuilds_the_index(api, start, clock):
    replica = await start()
    large = pod(container(request="14Gi"))

    api.put(daemon_set("3Gi"))
    await clock.until(lambda: "DaemonSets leave" in replica.admit(large).warning, 5)
    index = replica.view.cluster.index
    api.put(daemon_set("3Gi") | {"status": {"numberReady": 1}})
    await clock.advance(5, step=1)
    assert replica.view.cluster.index is index

    api.delete(daemon_set("3Gi"))
    await clock.until(lambda: not replica.admit(large).warnings, 5)


async def test_without_the_right_to_leases_and_daemon_sets_it_still_rejects(api, start):
    api.put(lease())
    api.faults.update(leases=403, daemonsets=403)

    assert rejects(await start())
