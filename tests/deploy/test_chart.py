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
    (group,) = yaml.safe_load((CHART / "files/alerts.yaml").read_text())["groups"]
    checks = [
        check
        for case in yaml.safe_load(cases.read_text())["tests"]
        for check in case["alert_rule_test"]
    ]

    assert "SUCCESS" in run("promtool", "test", "rules", cases).stdout
    assert {c["alertname"] for c in checks if "exp_alerts" in c} == {
        r["alert"] for r in group["rules"]
    }


def test_the_manual_explains_every_alert():
    alerts = re.findall(r"alert: (\w+)", (CHART / "files/alerts.yaml").read_text())
    page = (ROOT / "docs/operations.md").read_text()

    assert set(re.findall(r"`(Podfit\w+)`", page)) == set(alerts)
