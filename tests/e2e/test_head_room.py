"""The controller under the chart's RBAC, with the real scheduler doing the booking."""

import time
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from policies.pod import HEAD_ROOM
from tests.e2e.site import HOME
from tests.support.builders import container, node, pod
from tests.support.control_plane import path_of
from tests.support.metrics_server import MetricsServer, node_metrics, pod_metrics
from tests.support.programs import CHART, ROOT, eventually
from tests.support.stand_ins import FaultyApi

NAME = "podfit-head-room"


@pytest.fixture
def farm(site):
    return Farm(site)


class Farm:
    """Two 16Gi nodes, `busy` and `idle`, with the chart's objects for head room alone."""

    def __init__(self, site):
        self.site, self.plane = site, site.plane
        self.used, self.taken = {"busy": "13Gi", "idle": "2Gi"}, None
        self.used_by_pods = {}
        only = [
            "--set=headRoom.enabled=true,controller.enabled=false",
            "--show-only=templates/controller.yaml",
        ]
        rendered = self.plane.run("helm", "template", "podfit", CHART, "-n", HOME, *only).stdout
        for thing in yaml.safe_load_all(rendered):
            if thing["kind"] == "Deployment":
                thing["spec"]["replicas"] = 0
            self.plane.create(thing)
            site.callback(self.plane.delete, f"{path_of(thing)}/{NAME}")
        site.add(node("16Gi", "busy"), node("16Gi", "idle"))
        site.enter_context(MetricsServer(self.plane, self._node_samples, self._pod_samples))

    def _node_samples(self):
        return [node_metrics(name, used, self.taken) for name, used in self.used.items()]

    def _pod_samples(self):
        return [
            pod_metrics({"metadata": {"name": name, "namespace": self.site.namespace}}, app=used)
            for name, used in self.used_by_pods.items()
        ]

    def run_controller(self, *flags, api=None):
        return self.site.run_controller("--interval=200ms", *flags, name=NAME, api=api)

    def offers(self):
        nodes = self.plane.get("/api/v1/nodes")["items"]
        return {n["metadata"]["name"]: n["status"]["allocatable"].get(HEAD_ROOM) for n in nodes}

    def add_jobs(self, count, **spec):
        asking = container(limits={HEAD_ROOM: "2Gi"})
        self.site.add(*(pod(asking, name=f"job-{n}", **spec) for n in range(count)))

    def placed(self):
        return {
            each["metadata"]["name"]: each["spec"]["nodeName"]
            for each in self.site.pods()
            if "nodeName" in each["spec"]
        }

    def waiting(self):
        reasons = [
            c.get("reason") for p in self.site.pods() for c in p["status"].get("conditions", ())
        ]
        return reasons.count("Unschedulable")

    def finish(self, name):
        """What a kubelet would do."""
        self.plane.merge(f"{self.site.pod_path(name)}/status", {"status": {"phase": "Succeeded"}})

    def running(self):
        ended = {
            p["metadata"]["name"] for p in self.site.pods() if p["status"]["phase"] != "Pending"
        }
        return [name for name in self.placed() if name not in ended]


def ago(minutes):
    return f"{datetime.now(UTC) - timedelta(minutes=minutes):%Y-%m-%dT%H:%M:%SZ}"


def test_a_node_never_runs_more_jobs_than_could_all_grow_to_what_they_asked_for(farm):
    copies = [farm.run_controller(), farm.run_controller()]  # as during a rollout

    def writes():
        return [each.metric("podfit_head_room_writes_total", result="ok") for each in copies]

    def six_run_and_stay(waiting):
        eventually(lambda: farm.waiting() == waiting)
        time.sleep(1)
        assert [farm.placed()[name] for name in farm.running()] == ["idle"] * 6

    eventually(lambda: farm.offers() == {"busy": "1432Mi", "idle": "12696Mi"})
    farm.add_jobs(14)
    six_run_and_stay(waiting=8)

    # They are quiet, and then one grows. Each keeps its claim to the rest of what it asked for.
    first = farm.running()
    farm.used_by_pods = dict.fromkeys(first, "1Mi")
    six_run_and_stay(waiting=8)
    farm.used["idle"], farm.used_by_pods[first[0]] = "4Gi", "2Gi"
    six_run_and_stay(waiting=8)

    for name in first[1:4]:
        farm.finish(name)
    six_run_and_stay(waiting=5)

    # With nothing new to say, neither copy writes.
    before = writes()
    time.sleep(1)
    assert writes() == before
    assert copies[0].metric("podfit_head_room_bytes", state="booked") == 12 * 2**30
    assert "warning" not in copies[0].log_path.read_text()


def test_only_selected_nodes_take_part_and_one_that_leaves_keeps_what_is_booked(farm):
    farm.plane.merge("/api/v1/nodes/idle", {"metadata": {"labels": {"pool": "batch"}}})
    farm.run_controller("--node-selector=pool=batch")
    farm.add_jobs(1, nodeName="idle")
    eventually(lambda: farm.offers() == {"busy": None, "idle": "12696Mi"})

    farm.plane.merge("/api/v1/nodes/idle", {"metadata": {"labels": {"pool": None}}})
    eventually(lambda: farm.offers()["idle"] == "2Gi")
    farm.finish("job-0")
    eventually(lambda: farm.offers() == {"busy": None, "idle": None})


def test_without_fresh_samples_the_offer_is_what_is_booked_and_other_pods_start(farm):
    farm.taken = ago(4)
    controller = farm.run_controller()
    eventually(lambda: farm.offers() == {"busy": "0", "idle": "0"})

    farm.add_jobs(2, nodeName="busy")
    farm.site.add(pod(name="plain"))

    eventually(lambda: farm.offers() == {"busy": "4Gi", "idle": "0"} and "plain" in farm.placed())
    assert controller.metric("podfit_head_room_nodes", measured="false") == 2
    documented = yaml.safe_load((ROOT / "docs/metrics.yaml").read_text())
    assert {
        (family.samples[0].name, family.documentation, *family.samples[0].labels)
        for family in controller.families()
        if family.name.startswith("podfit")
    } == {
        (each["name"], each["help"], *each.get("labels", ()))
        for each in documented
        if each["name"].startswith("podfit_head_room_")
    }


def test_nothing_is_written_while_the_pods_cannot_be_seen(farm):
    api = farm.site.enter_context(FaultyApi(farm.plane, "/api/v1/pods"))
    controller = farm.run_controller(api=api.url)
    eventually(lambda: farm.offers()["busy"] == "1432Mi")

    api.fault = 500
    eventually(lambda: controller.metric("podfit_head_room_paused"))
    farm.used["busy"] = "2Gi"
    time.sleep(1)
    assert farm.offers()["busy"] == "1432Mi"

    api.fault = None
    eventually(lambda: farm.offers()["busy"] == "12696Mi")


def test_nodes_shows_the_offers_until_they_are_removed(farm):
    controller = farm.run_controller()
    eventually(lambda: all(farm.offers().values()))
    assert "head room offered       12696Mi" in farm.site.podfit("nodes", "idle").stdout
    controller.process.terminate()
    assert controller.process.wait(10) == 0

    assert "from 2 nodes" in farm.site.podfit("head-room", "--remove").stdout
    assert HEAD_ROOM not in str([n["status"] for n in farm.plane.get("/api/v1/nodes")["items"]])
    assert "from 0 nodes" in farm.site.podfit("head-room", "--remove").stdout
