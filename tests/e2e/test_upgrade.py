"""From each earlier release to this one and back, under load, with replicas of both side by side."""

import os
import subprocess

import pytest

from policies.pod import HEAD_ROOM
from tests.e2e.site import CONFIGURATIONS, DEPLOYMENT_PATH, HOME, MUTATING_PATH, POLICY_PATH
from tests.support.builders import container, memory_of, node, pod
from tests.support.metrics_server import MetricsServer, node_metrics
from tests.support.programs import ROOT, eventually, stop
from tests.support.release import release
from tests.support.replica import PODFIT
from tests.support.stand_ins import Balancer
from webhook.version import __version__

SMALL = {"nodeSelector": {"size": "small"}}
DEFAULT_REQUESTS = {"0.1.0": "1Gi", "0.2.0": "64Mi"}


class Rollout:
    """Does the work of the kubelet and kube-proxy for the Deployment, as helm has left it."""

    def __init__(self, site):
        self.site, self.replicas = site, []
        self.balancer = site.enter_context(Balancer())

    def start(self, root, version):
        flags = [flag for flag in self.site.chart_flags() if not flag.startswith("--service")]
        quick = ["--register-delay=0", "--shutdown-delay=1s"]
        replica = self.site.launch(*flags, *quick, url=self.balancer.url, **within(root)).ready()
        assert replica.metric("podfit_build_info", version=version) == 1
        self.replicas.append(replica)
        self.balancer.ports = [each.port for each in self.replicas]

    def stop_oldest(self):
        oldest = self.replicas.pop(0)
        self.balancer.ports = [each.port for each in self.replicas]
        oldest.process.terminate()
        assert oldest.process.wait(30) == 0
        assert [line for line in oldest.logged() if line["level"] == "error"] == []

    def call_each(self):
        """The API server keeps its connections, so cut them until every replica has answered."""
        before = [each.metric("podfit_requests_total") for each in self.replicas]

        def all_called():
            self.balancer.cut_connections()
            assert self.site.dry_run(pod()).ok
            assert self.site.dry_run(pod(container(request="40Gi"))).status == 403
            now = [each.metric("podfit_requests_total") for each in self.replicas]
            return all(new > old for new, old in zip(now, before, strict=True))

        eventually(all_called)


def within(root):
    return {"cwd": root, "env": os.environ | {"PYTHONPATH": str(root)}}


def registered(site):
    return {each["name"] for path in CONFIGURATIONS for each in site.plane.get(path)["webhooks"]}


def scheduled(site, thing):
    path = site.pod_path(site.add(thing)[0]["metadata"]["name"])
    eventually(lambda: site.plane.get(path)["spec"].get("nodeName"))
    return site.plane.get(path)


def copy_of(stored):
    """For any node. podfit raises its limit only if the record shows that the limit is its own."""
    resources = stored["spec"]["containers"][0]["resources"]
    return pod(container(resources=resources), annotations=stored["metadata"]["annotations"])


def install(site, version, *flags):
    """Returns the files of that release."""
    root = release(version, site.folder)
    site.uninstall()
    site.callback(site.uninstall)
    site.add(node("4Gi", labels=SMALL["nodeSelector"]), node("16Gi"))
    values = r"--set=podfit.mode=enforce,failurePolicy=Fail,policy.podfit\.limit\.floor=1Gi"
    site.plane.run("helm", "install", "podfit", root / "deploy/chart", "-n", HOME, values, *flags)
    return root


def offer(site):
    return site.plane.get("/api/v1/nodes/node-16gi")["status"]["allocatable"].get(HEAD_ROOM)


def test_head_room_moves_into_the_controller_and_back(site):
    old = install(site, "0.2.0", "--set=headRoom.enabled=true,headRoom.settle=1m")
    used = ["2Gi"]
    site.enter_context(MetricsServer(site.plane, lambda: [node_metrics("node-16gi", used[0])]))

    def offers(amount, name, root):
        controller = site.run_controller("--interval=200ms", name=name, **within(root))
        eventually(lambda: offer(site) == amount)
        stop(controller.process)

    offers("12696Mi", "podfit-head-room", old)
    site.helm("upgrade", "--reuse-values")
    assert not site.plane.call("GET", f"{DEPLOYMENT_PATH}-head-room").ok
    used[0] = "3Gi"
    offers("11672Mi", "podfit-controller", ROOT)

    site.plane.run("helm", "rollback", "podfit", "-n", HOME)
    assert not site.plane.call("GET", f"{DEPLOYMENT_PATH}-controller").ok
    used[0] = "4Gi"
    offers("10648Mi", "podfit-head-room", old)


@pytest.mark.parametrize(
    ("version", "reuse", "head_room"),
    [
        ("0.1.0", "--reuse-values", []),
        ("0.2.0", "--reset-then-reuse-values", ["--set=headRoom.enabled=true"]),
    ],
)
def test_upgrading_and_rolling_back_fail_no_admission_and_keep_what_is_stored(
    site, version, reuse, head_room
):
    old, request = install(site, version, *head_room), DEFAULT_REQUESTS[version]
    rollout = Rollout(site)
    rollout.start(old, version)
    site.wait_until_called(*rollout.replicas)
    secret, policy = site.secret(), site.plane.get(POLICY_PATH)["data"]
    old_webhooks = registered(site)
    before = scheduled(site, pod(name="before", **SMALL))
    assert memory_of(before) == [(request, "3Gi")]
    snapshot = site.folder / "snapshot.json"
    command = [*PODFIT, "snapshot", f"--kubeconfig={site.plane.kubeconfig}"]
    snapshot.write_bytes(subprocess.check_output(command, **within(old)))

    with site.steady_load() as upgrading:
        site.helm("upgrade", reuse)
        rollout.start(ROOT, __version__)
        eventually(
            lambda: registered(site) >= old_webhooks | {"bind.podfit.io", "resize.podfit.io"}
        )
    rollout.call_each()
    with site.steady_load() as beside:
        scheduled(site, pod(name="beside"))
        rollout.stop_oldest()

    after = scheduled(site, pod(name="after", **SMALL))
    assert memory_of(after) == [("64Mi", "3Gi")]
    assert site.sized(copy_of(before)) == [(request, "14744Mi")]
    explain = [*PODFIT, "explain", "before", "-n", site.namespace, f"--snapshot={snapshot}"]
    explained = subprocess.check_output(explain, text=True)
    assert "node-4gi (4Gi)" in explained
    assert "3Gi, set by podfit" in explained
    controller = site.run_controller()
    eventually(lambda: controller.metric("podfit_containers", state="limited") >= 3)
    assert controller.metric("podfit_repairs_total", outcome="failed") == 0
    stop(controller.process)
    # A repaired caBundle has a second field manager, which must not keep the new entry alive.
    site.plane.json_patch(
        MUTATING_PATH, {"op": "remove", "path": "/webhooks/1/clientConfig/caBundle"}
    )
    eventually(lambda: site.bundles() == {secret["ca.crt"]})

    with site.steady_load() as rolling_back:
        site.plane.run("helm", "rollback", "podfit", "-n", HOME)
        rollout.start(old, version)
        eventually(lambda: registered(site) == old_webhooks)
    rollout.call_each()
    with site.steady_load() as back:
        rollout.stop_oldest()

    assert site.sized(copy_of(after))[0][1] == "14744Mi"
    for answers in (upgrading, beside, rolling_back, back):
        assert answers
        assert [answer.message for answer in answers if not answer.ok] == []
        assert all(memory_of(answer.body)[0][1] == "14744Mi" for answer in answers)
    assert (site.secret(), site.bundles()) == (secret, {secret["ca.crt"]})
    assert site.plane.get(POLICY_PATH)["data"] == policy
