"""The values that platforms, parent charts and earlier releases need."""

import json
import shutil

import pytest
import yaml

from tests.support.chart import EVERYTHING, render, template
from tests.support.programs import CHART, run
from tests.support.release import COMMITS, release

HEAD_ROOM = "--set=headRoom.enabled=true"


def pod_spec(objects):
    return objects["Deployment", "podfit"]["spec"]["template"]["spec"]


def test_no_user_or_group_is_named_so_that_openshift_can_choose_them():
    rendered = template(*EVERYTHING, HEAD_ROOM).stdout

    assert not any(field in rendered for field in ("runAsUser", "runAsGroup", "fsGroup"))
    assert pod_spec(render())["securityContext"]["runAsNonRoot"]


def test_on_the_hosts_network_a_rollout_needs_no_spare_node():
    objects = render("--set=hostNetwork=true")

    assert pod_spec(objects)["hostNetwork"]
    assert objects["Deployment", "podfit"]["spec"]["strategy"]["rollingUpdate"]["maxSurge"] == 0


def test_a_system_priority_comes_with_the_quota_that_gke_needs():
    objects, key = render(), ("ResourceQuota", "podfit-critical-pods")

    (scope,) = objects[key]["spec"]["scopeSelector"]["matchExpressions"]
    assert (
        scope["values"] == [pod_spec(objects)["priorityClassName"]] == ["system-cluster-critical"]
    )
    assert key not in render("--set=priorityClassName=mine")
    assert key not in render("--set=resourceQuota=false")


def test_extras_are_added_to_what_podfit_needs():
    objects = render(
        *EVERYTHING,
        values="""
        podSecurityContext: {runAsUser: 1000}
        securityContext: {procMount: Default}
        commonLabels: {team: "1", app.kubernetes.io/name: other}
        extraEnv: [{name: NO_PROXY, value: "*"}]
        extraVolumes: [{name: more, emptyDir: {}}]
        extraVolumeMounts: [{name: more, mountPath: /more}]
        """,
    )
    spec = pod_spec(objects)
    (container,) = spec["containers"]

    assert spec["securityContext"].keys() == {"runAsUser", "runAsNonRoot", "seccompProfile"}
    assert container["securityContext"].keys() >= {"procMount", "readOnlyRootFilesystem"}
    assert container["env"] == [{"name": "NO_PROXY", "value": "*"}]
    for listed in (spec["volumes"], container["volumeMounts"]):
        assert [each["name"] for each in listed] == ["tmp", "tls", "more"]
    for thing in objects.values():
        labels = thing["metadata"]["labels"]
        assert labels["team"] == "1"
        assert labels["app.kubernetes.io/name"] in ("podfit", "podfit-controller")


@pytest.mark.parametrize(
    ("values", "binds"),
    [
        ("", True),
        ("policy: {podfit.limit.basis: node}", True),
        ("policy: {podfit.limit.basis: largest}", False),
        ("policyFile: 'podfit.limit.basis: Smallest'", False),
    ],
)
def test_only_sizing_by_node_gets_rights_on_pods(values, binds):
    objects = render(values=values)

    on_pods = [
        (rule["resources"], rule["verbs"])
        for kind in ("ClusterRole", "Role")
        for rule in objects[kind, "podfit"]["rules"]
        if "pods" in json.dumps(rule["resources"])
    ]
    assert on_pods == [(["pods/resize"], ["get", "patch"])] * binds
    assert ("--no-bind" in pod_spec(objects)["containers"][0]["args"]) != binds


def test_the_brake_takes_away_the_webhook_configurations_and_the_controller_and_restarts_nothing():
    braked = render("--set=webhooks.enabled=false")

    assert braked == {
        (kind, name): each
        for (kind, name), each in render().items()
        if "Webhook" not in kind and name != "podfit-controller"
    }


def test_it_can_be_a_subchart_and_can_be_turned_off(tmp_path):
    dependency = {"name": "podfit", "version": "*", "condition": "podfit.enabled"}
    parent = {"apiVersion": "v2", "name": "all", "version": "1.0.0", "dependencies": [dependency]}
    (tmp_path / "Chart.yaml").write_text(json.dumps(parent))
    shutil.copytree(CHART, tmp_path / "charts/podfit")

    def rendered(flags):
        return run("helm", "template", "all", tmp_path, f"--set={flags}").stdout

    assert 'podfit.mode: "warn"' in rendered("podfit.enabled=true,podfit.podfit.mode=warn")
    assert "kind:" not in rendered("podfit.enabled=false")
    assert render(*EVERYTHING, HEAD_ROOM, "--set=enabled=false") == {}


@pytest.mark.parametrize("flags", [[], [HEAD_ROOM]])
@pytest.mark.parametrize("version", COMMITS)
def test_values_that_a_release_lacked_have_the_same_default_when_absent(tmp_path, flags, version):
    """This is what `helm upgrade --reuse-values` renders."""
    chart = shutil.copytree(CHART, tmp_path / "chart")
    shutil.copy(release(version, tmp_path) / "deploy/chart/values.yaml", chart)

    reused = run("helm", "template", "podfit", chart, "-n", "podfit-system", *flags).stdout

    # 0.1.0 had the value, with another default.
    kept = ["--set=priorityClassName="] if version == "0.1.0" else []
    today = template(*kept, *flags).stdout
    assert list(yaml.safe_load_all(reused)) == list(yaml.safe_load_all(today))
