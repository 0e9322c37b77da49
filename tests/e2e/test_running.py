"""Pods that run already: the controller under the chart's RBAC, `fix`, and others' policies."""

import json
import shlex

import pytest
import yaml

from tests.support.builders import binding, container, memory_of, node, pod, workload
from tests.support.control_plane import path_of
from tests.support.programs import DATA, eventually, stop

BURSTABLE = container(request="100Mi")


@pytest.fixture(autouse=True)
def _mixed_nodes(site):
    site.add(node("4Gi", labels={"size": "small"}), node("64Gi", labels={"size": "large"}))


def limit_of(site, name):
    return memory_of(site.plane.get(site.pod_path(name)))[0][1]


def all_scheduled(site, count):
    def scheduled():
        pods = site.pods()
        return len(pods) == count and all("nodeName" in each["spec"] for each in pods)

    eventually(scheduled)


def answer(site, *command, **options):
    done = site.podfit(*command, "-n", site.namespace, "-o", "json", **options)
    return done.returncode, json.loads(done.stdout)


def add_policy(site, name, **labels):
    """Someone else's admission policy, for the test's namespace."""
    for thing in yaml.safe_load_all((DATA / "policies" / f"{name}.yaml").read_text()):
        site.plane.create(thing)
        site.callback(site.plane.delete, f"{path_of(thing)}/{thing['metadata']['name']}")
    site.plane.merge(f"/api/v1/namespaces/{site.namespace}", {"metadata": {"labels": labels}})
    eventually(lambda: not site.dry_run(pod(container("app", "1Mi", "17Gi"))).ok)


def test_the_controller_repairs_what_came_while_every_replica_was_down(site):
    site.add(pod(BURSTABLE, name="unsized", nodeSelector={"size": "small"}))
    site.add(pod(name="best-effort", nodeSelector={"size": "small"}))
    all_scheduled(site, 2)
    site.add(pod(BURSTABLE, name="late", schedulerName="none"))
    replica = site.serve()
    site.add(pod(name="missed", schedulerName="none"))
    stop(replica.process)
    site.add(binding("missed", "node-4gi"))
    assert not site.dry_run(pod()).ok  # podfit's webhooks are under `Fail`
    assert limit_of(site, "missed") == "60211Mi"

    controller = site.run_controller()
    site.add(binding("late", "node-64gi"))

    def counted(state):
        return controller.metric("podfit_containers", mode="enforce", state=state)

    eventually(lambda: controller.metric("podfit_repairs_total", outcome="resized") == 3)
    eventually(lambda: (counted("resizable"), counted("needs_restart")) == (0, 1))
    limits = [limit_of(site, name) for name in ("unsized", "missed", "late", "best-effort")]
    assert limits == ["3Gi", "3Gi", "60211Mi", None]
    assert [line for line in controller.logged() if line["level"] == "error"] == []


def test_fix_and_the_restarts_that_it_prints_leave_nothing_to_mend(site):
    site.add(
        workload("Deployment", pod(BURSTABLE, nodeSelector={"size": "small"}), name="web"),
        workload("Deployment", pod(), name="bare"),
        pod(container("app", "1Gi", "2Gi"), name="own"),
    )
    all_scheduled(site, 3)
    site.serve()
    before = site.pods()

    assert answer(site, "fix")[0] == 0
    assert site.pods() == before
    status, applied = answer(site, "fix", "--apply")

    bare, web = applied["workloads"]
    resized = site.plane.get(site.pod_path(web["resize"][0]["pod"]))
    assert (status, memory_of(resized)) == (0, [("100Mi", "3Gi")])
    assert '"limit":"3Gi"' in resized["metadata"]["annotations"]["podfit.io/sized"]
    assert {p["metadata"]["uid"] for p in site.pods()} == {p["metadata"]["uid"] for p in before}

    site.plane.run(*shlex.split(bare["command"]))
    all_scheduled(site, 4)
    site.plane.delete(site.pod_path(bare["restart"][0]["pods"][0]))
    eventually(lambda: answer(site, "fix", "--apply")[1]["workloads"] == [])
    assert answer(site, "audit")[1]["containers"]["resizable"] == 0


def test_fix_skips_a_workload_that_another_policy_would_refuse_with_its_new_limit(site):
    site.add(
        *(pod(BURSTABLE, name=size, nodeSelector={"size": size}) for size in ("small", "large"))
    )
    all_scheduled(site, 2)
    add_policy(site, "cap", sec="max")
    site.serve()

    status, applied = answer(site, "fix", "--apply")

    assert (status, limit_of(site, "small"), limit_of(site, "large")) == (0, "3Gi", None)
    assert "must be at most 16Gi" in applied["workloads"][0]["skip"][0]["reason"]


@pytest.mark.parametrize(
    ("name", "labels", "message", "setting"),
    [
        ("cap", {"sec": "max"}, "must be at most 16Gi", "podfit.limit.max: 16Gi"),
        ("equal", {"equal": "on"}, "must equal its limit", "No setting"),
    ],
)
def test_audit_foresees_a_refusal_by_another_policy(site, name, labels, message, setting):
    site.set_policy({"podfit.mode": "audit"})
    # The second pod is refused as it is, for the same reason.
    site.add(pod(name="plain"), pod(container("a", "1Mi", "17Gi"), container("b"), name="already"))
    all_scheduled(site, 2)
    add_policy(site, name, **labels)
    site.serve()

    status, report = answer(site, "audit")

    (refused,) = report["refusedByOthers"]
    assert (status, refused["name"]) == (1, "plain")
    assert message in refused["messages"][0]
    assert setting in refused["messages"][1]
    assert len(site.pods()) == 2
    assert answer(site, "audit", "--no-dry-run")[0] == 0


def test_without_the_right_to_create_pods_audit_says_that_it_asked_no_other_policy(site):
    site.add(pod())
    all_scheduled(site, 1)

    status, report = answer(site, "audit", kubeconfig=site.kubeconfig(account="podfit-controller"))

    assert (status, report["refusedByOthers"]) == (0, [])
    assert "other policies" in " ".join(report["notes"])
