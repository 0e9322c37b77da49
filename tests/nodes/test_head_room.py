"""A burst of jobs that request little and all grow at once, on the 4Gi node."""

import json
from collections import Counter

import pytest

from policies.pod import HEAD_ROOM
from policies.quantity import MIB, parse
from tests.nodes.cluster import wait
from tests.nodes.workloads import Namespace, holding, outcome, shell_pod
from tests.support.metrics_server import MetricsServer, node_metrics, pod_metrics

JOBS, USES, ASKS = 6, 750, 800  # in MiB; together they need more than the node has
ALLOCATABLE = 3072  # in MiB, as podfit computes it
SLACK = 100  # in MiB; the node's use drifts, and a small rise of the offer is not written
ON_LARGE = {"nodeSelector": {"kubernetes.io/hostname": "large"}}


@pytest.fixture(scope="module")
def metrics_server(installed, large):
    """It relays the kubelet's own figures, from which the chart's controller makes its offers."""

    def summary():
        try:
            return json.loads(large.ask_kubelet("/stats/summary?only_cpu_and_memory=true"))
        except OSError:
            return {}  # as metrics-server leaves out a node that does not answer

    def read():
        memory = summary().get("node", {}).get("memory")
        return (
            [node_metrics(large.name, memory["workingSetBytes"], memory["time"])] if memory else []
        )

    def read_pods():
        return [
            pod_metrics({"metadata": pod["podRef"]}, memory["time"], app=str(used))
            for pod in summary().get("pods", ())
            for container in pod["containers"] or ()
            if (used := (memory := container.get("memory", {})).get("workingSetBytes"))
        ]

    with MetricsServer(installed.plane, read, read_pods) as server:
        yield server


def offer(cluster, guest):
    return parse(cluster.plane.get(guest.path)["status"]["allocatable"].get(HEAD_ROOM)) // MIB


@pytest.fixture
def burst(installed, record_property):
    def run(guest, **limits):
        installed.node(guest.name)  # until it has recovered from the test before
        with Namespace(installed) as namespace:
            guest.oom_kills()
            for number in range(JOBS):
                script = holding(USES, seconds=15)
                namespace.create(shell_pod(f"job-{number}", script, limits=limits, **ON_LARGE))
            outcomes = Counter(outcome(namespace.ended(f"job-{n}")) for n in range(JOBS))
            kills = guest.oom_kills()
        record_property("jobs", dict(outcomes))
        record_property("kills", kills)
        return outcomes, kills

    return run


def test_without_head_room_the_burst_ends_in_oom_kills(large, burst):
    outcomes, kills = burst(large)

    assert set(kills) == {"node"}
    assert outcomes["Succeeded"] < JOBS


def test_with_head_room_the_same_burst_finishes(large, metrics_server, burst):
    assert burst(large, **{HEAD_ROOM: f"{ASKS}Mi"}) == ({"Succeeded": JOBS}, [])


@pytest.fixture(scope="module")
def two_jobs(installed, large, metrics_server):
    """Their namespace. They stay to the end of this file, since they are slow to start."""
    with Namespace(installed) as namespace:
        for name in ("first", "second"):
            limits = {HEAD_ROOM: f"{ASKS}Mi"}
            namespace.create(shell_pod(name, holding(USES), limits=limits, **ON_LARGE))
        wait(lambda: all("held" in namespace.log(name) for name in ("first", "second")))
        wait(lambda: [outcome(pod) for pod in namespace.pods()] == ["Running"] * 2)
        yield namespace


@pytest.fixture
def unmeasured_jobs(installed, large, metrics_server, two_jobs, monkeypatch):
    """Without samples of their own, the two jobs leave the node less free than is booked."""
    monkeypatch.setattr(metrics_server, "read_pods", list)
    wait(lambda: offer(installed, large) == 2 * ASKS)
    return two_jobs


def test_a_kubelet_restart_fails_no_pod_on_a_node_with_less_free_than_is_booked(
    installed, large, unmeasured_jobs
):
    large.sh("pid=$(pidof kubelet); kill $pid; while kill -0 $pid; do sleep 1; done")
    # The new kubelet judges the pods that it finds before it starts a later one.
    unmeasured_jobs.create(shell_pod("later", "true", **ON_LARGE))
    assert outcome(unmeasured_jobs.ended("later")) == "Succeeded"

    assert [
        (outcome(pod), pod["status"]["containerStatuses"][0]["restartCount"])
        for pod in unmeasured_jobs.pods()
    ] == [("Running", 0), ("Succeeded", 0), ("Running", 0)]
    assert offer(installed, large) == 2 * ASKS


def test_what_a_job_uses_of_its_booking_counts_only_once(
    installed, large, metrics_server, unmeasured_jobs, monkeypatch, record_property
):
    def free():
        (node,) = wait(metrics_server.read)
        return ALLOCATABLE - parse(node["usage"]["memory"]) // MIB

    monkeypatch.undo()  # The pods' samples are back.

    wait(lambda: offer(installed, large) > max(2 * ASKS, free() + 2 * USES - SLACK))
    offered, left = offer(installed, large), free()
    record_property("free and offered, in MiB", (left, offered))
    assert offered == pytest.approx(left + 2 * USES, abs=2 * SLACK)
