"""What the chart renders. Installing it is tested in e2e/."""

import json
import re
from pathlib import Path

import pytest
import yaml

from policies.quantity import MIB
from policies.settings import KEYS
from tests.support.builders import REQUEST
from tests.support.chart import EVERYTHING, render, template
from tests.support.programs import CHART, ROOT, run
from webhook.cli.commands import serve
from webhook.files.policy import read_policy_file, settings_from
from webhook.version import __version__

EXAMPLES = sorted((ROOT / "deploy/policies").iterdir())


def policy(*flags, values=None):
    return settings_from(render(*flags, values=values)["ConfigMap", "podfit-policy"]["data"])


def test_rendering_twice_gives_the_same_bytes():
    assert template(*EVERYTHING).stdout == template(*EVERYTHING).stdout
    assert "0 chart(s) failed" in run("helm", "lint", "--strict", CHART, *EVERYTHING).stdout


def test_by_default_two_spread_replicas_audit_and_podfit_has_empty_objects_to_fill():
    objects = render()
    spec = objects["Deployment", "podfit"]["spec"]

    assert (spec["replicas"], policy().mode) == (2, "audit")
    assert (
        spec["template"]["spec"]["topologySpreadConstraints"][0]["topologyKey"]
        == "kubernetes.io/hostname"
    )
    assert objects["PodDisruptionBudget", "podfit"]["spec"]["selector"] == spec["selector"]
    assert "data" not in objects["Secret", "podfit-tls"]
    assert "webhooks" not in objects["MutatingWebhookConfiguration", "podfit"]
    assert spec["template"]["spec"]["containers"][0]["image"] == f"podfit:{__version__}"


@pytest.mark.parametrize("values", ["", "ports: {https: 10250, metrics: 10251}"])
def test_the_service_and_the_probes_point_at_the_ports_that_serve_opens(values):
    objects = render(values=values)
    template = objects["Deployment", "podfit"]["spec"]["template"]
    service = objects["Service", "podfit"]["spec"]
    (container,) = template["spec"]["containers"]
    flags = serve.command.make_context("serve", container["args"][1:]).params

    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert service["selector"].items() <= template["metadata"]["labels"].items()
    assert {each["port"]: ports[each["targetPort"]] for each in service["ports"]} == {
        443: flags["port"],
        8080: flags["metrics_port"],
    }
    assert ports[container["readinessProbe"]["httpGet"]["port"]] == flags["metrics_port"]


def test_settings_pass_through_values_whatever_type_yaml_gives_them():
    settings = policy(
        values=f"""
        podfit: {{mode: off}}
        policy:
          {REQUEST}: 0.5
          cluster.node.kube.mem.max.mib: 2147483647
          podfit.pod.overrides: [NODE, NO_LIMIT]
          podfit.node.shapes: [{{name: big, memory: 64Gi, cpu: 16}}]
        """
    )

    assert (settings.mode, settings.pod_overrides) == ("off", ("NODE", "NO_LIMIT"))
    assert (settings.request, settings.kube_max) == (512 * MIB, 2147483647 * MIB)
    assert [shape.cpu for shape in settings.shapes] == [16000]


def test_a_value_that_is_typed_as_a_number_keeps_its_digits():
    values = """
        image: {tag: 20270102}
        resources: {limits: {memory: 1073741824}}
        controller: {resources: {limits: {memory: 1073741824}}}
        extraEnv: [{name: BUILD, value: 20270102}, {name: NONE, value: 0}]
        policy:
          podfit.limit.floor: 1073741824
          podfit.node.shapes: [{name: big, memory: 68719476736, cpu: 16}]
        """
    objects = render(values=values)

    assert "e+" not in template(values=values).stdout
    assert policy(values=values).shapes[0].memory == 65536 * MIB
    for name in ("podfit", "podfit-controller"):
        (container,) = objects["Deployment", name]["spec"]["template"]["spec"]["containers"]
        assert container["image"] == "podfit:20270102"
        assert container["resources"]["limits"]["memory"] == 2**30
        assert [each["value"] for each in container["env"]] == ["20270102", "0"]


@pytest.mark.parametrize(
    ("flags", "name", "writes"),
    [
        ([], "podfit-controller", {"pods/resize"}),
        (["--kube-version=1.33.4"], "podfit-controller", set()),
        ([r"--set=policy.podfit\.limit\.basis=largest"], "podfit-controller", set()),
        (["--set=headRoom.enabled=true"], "podfit-controller", {"pods/resize", "nodes/status"}),
        (
            ["--set=headRoom.enabled=true,controller.enabled=false"],
            "podfit-head-room",
            {"nodes/status"},
        ),
    ],
)
def test_the_controller_may_write_only_what_its_jobs_need(flags, name, writes):
    objects = render("--kube-version=1.34.0", *flags)
    rules = objects["ClusterRole", name]["rules"] + objects["Role", name]["rules"]
    reads = {"get", "list", "watch"}

    assert {r for rule in rules for r in rule["resources"] if set(rule["verbs"]) - reads} == writes
    assert {name for kind, name in objects if kind == "Deployment"} == {"podfit", name}
    assert objects["ClusterRoleBinding", "podfit"]["subjects"][0]["name"] == "podfit"


def test_the_controller_and_the_priority_level_can_be_left_out():
    off = "--set=alerts.enabled=true,controller.enabled=false,flowControl.enabled=false"

    left_out = render("--set=alerts.enabled=true").keys() - render(off).keys()

    assert {each for each in left_out if each[1] != "podfit-controller"} == {
        ("FlowSchema", "podfit"),
        ("PriorityLevelConfiguration", "podfit"),
    }
    assert ("Deployment", "podfit-controller") in left_out
    assert "PodfitControllerDown" not in template(off).stdout


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_each_example_policy_means_the_same_to_the_chart_and_the_command_line(example):
    installed = policy(f"--set-file=policyFile={example}", "--set=podfit.mode=enforce")

    assert installed == read_policy_file(str(example)).settings()


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ("podfit: {mode: enforcing}", "/podfit/mode"),
        ("replica: 3", "replica"),
        ("policy: {podfit.mising: reject}", "podfit.mising"),
        ("policyFile: 'podfit.mising: reject'", "podfit.mising"),
        ("ports: {https: 8080}", "must differ"),
        ("image: {tag: 1.10}", "/image/tag"),
        ("headRoom: {nodeSelector: {pool: 1}}", "/headRoom/nodeSelector"),
        ("policy: {podfit.mode: enforce}", "use --set podfit.mode="),
        ("tls: {existingSecret: a, certManager: {enabled: true}}", "not both"),
    ],
)
def test_a_mistake_in_the_values_stops_the_install(values, cause):
    assert cause in template(values=values, check=False).stderr


def test_the_chart_knows_every_setting():
    assert (CHART / "files/policy-keys.txt").read_text().split() == list(KEYS)


@pytest.mark.parametrize(
    ("flag", "secret"),
    [("tls.existingSecret=mine", "mine"), ("tls.certManager.enabled=true", "podfit-serving-cert")],
)
def test_with_someone_elses_certificate_podfit_mounts_it_and_may_touch_no_secret(flag, secret):
    objects = render(f"--set={flag}")
    spec = objects["Deployment", "podfit"]["spec"]["template"]["spec"]

    assert {"name": "tls", "secret": {"secretName": secret}} in spec["volumes"]
    assert "--tls-cert=/etc/podfit/tls/tls.crt" in spec["containers"][0]["args"]
    assert "secrets" not in json.dumps(objects["Role", "podfit"])
    assert ("Secret", "podfit-tls") not in objects


def test_the_monitoring_options_ship_the_files_as_they_are():
    objects = render(*EVERYTHING)

    assert objects["PrometheusRule", "podfit"]["spec"] == yaml.safe_load(
        (CHART / "files/alerts.yaml").read_text()
    )
    assert json.loads(objects["ConfigMap", "podfit-dashboard"]["data"]["podfit.json"])["panels"]
    assert objects["ServiceMonitor", "podfit"]["spec"]["endpoints"][0]["port"] == "metrics"


def test_each_alert_has_a_case_that_fires_it():
    cases = Path(__file__).with_name("alert_cases.yaml")
    groups = yaml.safe_load((CHART / "files/alerts.yaml").read_text())["groups"]
    checks = [
        check
        for case in yaml.safe_load(cases.read_text())["tests"]
        for check in case["alert_rule_test"]
    ]

    assert "SUCCESS" in run("promtool", "test", "rules", cases).stdout
    assert {c["alertname"] for c in checks if "exp_alerts" in c} == {
        rule["alert"] for group in groups for rule in group["rules"]
    }


def test_the_manual_explains_every_alert():
    alerts = re.findall(r"alert: (\w+)", (CHART / "files/alerts.yaml").read_text())
    page = (ROOT / "docs/operations.md").read_text()

    assert set(re.findall(r"`(Podfit\w+)`", page)) == set(alerts)
