"""Containers that ran before podfit came to their namespace, on the 2Gi node."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.nodes.cluster import HOME, wait
from tests.nodes.workloads import Namespace, holding, outcome, shell_pod

LIMIT = str(1024 * 2**20)
USES = {"modest": 16, "greedy": 1100}  # in MiB


@pytest.fixture
def namespace(installed, small):
    installed.node(small.name)  # until it has recovered from the test before
    small.oom_kills()
    with Namespace(installed, mode="off") as namespace:
        yield namespace


@pytest.fixture
def run_before_podfit(installed, small, namespace):
    def run(age):
        """Returns the containers' IDs, once they hold their memory and podfit enforces."""
        at = f"{datetime.now(UTC) - age:%FT%TZ}"
        scheduled = {"type": "PodScheduled", "status": "True", "lastTransitionTime": at}
        for name, used in USES.items():
            path = f"{namespace.path}/{name}"
            namespace.create(shell_pod(name, holding(used), "64Mi", schedulerName="none"))
            # The binding and the kubelet both keep the time of a condition that is true already.
            installed.plane.merge(f"{path}/status", {"status": {"conditions": [scheduled]}})
            binding = {"metadata": {"name": name}, "target": {"name": small.name}}
            assert installed.plane.call("POST", f"{path}/binding", binding).ok
        wait(lambda: all("held" in namespace.log(name) for name in USES))
        wait(lambda: [outcome(pod) for pod in namespace.pods()] == ["Running"] * len(USES))
        assert [memory_max(small, pod) for pod in namespace.pods()] == ["max"] * len(USES)

        before = running_containers(namespace)
        enforce = {"metadata": {"labels": {"podfit.io/mode": "enforce"}}}
        installed.plane.merge(f"/api/v1/namespaces/{namespace.name}", enforce)
        return before

    return run


def running_containers(namespace):
    statuses = (pod["status"]["containerStatuses"][0] for pod in namespace.pods())
    return {each["containerID"] for each in statuses if "running" in each["state"]}


def memory_max(guest, pod):
    container = pod["status"]["containerStatuses"][0]["containerID"].removeprefix("containerd://")
    cgroup = f"/sys/fs/cgroup/kubepods/burstable/pod{pod['metadata']['uid']}/{container}"
    return guest.sh(f"cat {cgroup}/memory.max").strip()


def resize_reasons(pod):
    conditions = pod["status"]["conditions"]
    return [each.get("reason") for each in conditions if each["type"].startswith("PodResize")]


def wait_for_the_kubelets_verdicts(guest, namespace, record_property):
    began = time.monotonic()
    wait(lambda: memory_max(guest, namespace.pod("modest")) == LIMIT)
    record_property("seconds until memory.max", round(time.monotonic() - began, 1))
    wait(lambda: resize_reasons(namespace.pod("greedy")) == ["Error"])
    record_property("seconds until held back", round(time.monotonic() - began, 1))
    wait(lambda: not resize_reasons(namespace.pod("modest")))


def audited(cluster, namespace):
    report = json.loads(cluster.podfit("audit", "-n", namespace.name, "-o", "json"))
    return {state: number for state, number in report["containers"].items() if number}


def fix(cluster, namespace):
    report = json.loads(cluster.podfit("fix", "-n", namespace.name, "--apply", "-o", "json"))
    return {each["name"]: each for each in report["workloads"]}


def controller_metrics(cluster):
    service = cluster.plane.get(f"/api/v1/namespaces/{HOME}/services/podfit-controller")
    url = f"http://{service['spec']['clusterIP']}:8080/metrics"
    lines = cluster.node("system").sh(f"wget -qO- {url}").splitlines()
    pairs = (line.rsplit(" ", 1) for line in lines if line.startswith("podfit_"))
    return {series: float(value) for series, value in pairs}


def test_the_controller_limits_a_young_pod_in_place_and_kills_none_that_uses_more(
    installed, small, namespace, run_before_podfit, record_property
):
    before = run_before_podfit(age=timedelta(0))

    wait_for_the_kubelets_verdicts(small, namespace, record_property)

    assert memory_max(small, namespace.pod("greedy")) == "max"
    assert audited(installed, namespace) == {"limited": 1, "needs_restart": 1}
    gauge = 'podfit_containers{mode="enforce",state="needs_restart"}'
    wait(lambda: controller_metrics(installed)[gauge] == 1)

    # Once it uses less, the kubelet applies the limit after all. The container outlives its dd.
    small.sh("kill $(pidof dd)")
    wait(lambda: memory_max(small, namespace.pod("greedy")) == LIMIT)
    wait(lambda: controller_metrics(installed)[gauge] == 0)
    assert audited(installed, namespace) == {"limited": 2}
    assert (running_containers(namespace), small.oom_kills()) == (before, [])


def test_fix_limits_an_old_pod_in_place_and_kills_none_that_uses_more(
    installed, small, namespace, run_before_podfit, record_property
):
    before = run_before_podfit(age=timedelta(hours=1))
    assert audited(installed, namespace) == {"resizable": 2}

    outcomes = {name: w["resize"][0]["outcome"] for name, w in fix(installed, namespace).items()}
    record_property("outcomes", outcomes)
    wait_for_the_kubelets_verdicts(small, namespace, record_property)

    # An emulated kubelet may need longer than the few seconds that `fix` waits.
    assert outcomes["modest"] in ("applied", "written")
    assert outcomes["greedy"] in ("heldBack", "written")
    assert memory_max(small, namespace.pod("greedy")) == "max"
    assert audited(installed, namespace) == {"limited": 1, "needs_restart": 1}
    assert {name: (w["resize"], w["restart"]) for name, w in fix(installed, namespace).items()} == {
        "greedy": (
            [],
            [
                {
                    "reason": 'container "app": the kubelet is holding a resize back',
                    "pods": ["greedy"],
                }
            ],
        )
    }
    assert (running_containers(namespace), small.oom_kills()) == (before, [])
