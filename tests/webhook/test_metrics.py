import asyncio
import itertools
import sys
from datetime import timedelta

import pytest
import yaml
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from certs.rotation import Lifetimes
from tests.support.builders import POLICY, container, node, pod, review, workload
from tests.support.offline import Cluster
from tests.support.programs import ROOT
from webhook.client.watch import Watch
from webhook.metrics.state import State
from webhook.objects.kinds import NODES
from webhook.registration.identities import SelfIssued
from webhook.registration.reconciler import CertificateReconciler
from webhook.runtime.probes import registry_of

TOO_LARGE = pod(container("app", "99Gi"))


@pytest.fixture(scope="module")
def reconciler():
    reconciler = CertificateReconciler(
        SelfIssued(["podfit"], Lifetimes(timedelta(days=1), timedelta(days=9)), None)
    )
    asyncio.run(reconciler.start())
    return reconciler


@pytest.fixture
def scrape(reconciler):
    def families(cluster):
        state = State(cluster.view, reconciler, [Watch(None, NODES, None, {}, None)])
        exposed = generate_latest(registry_of(cluster.traffic, state)).decode()
        return list(text_string_to_metric_families(exposed))

    return families


def series(families, name):
    """Values by their label values, in the order of the label names."""
    samples = (sample for family in families for sample in family.samples if sample.name == name)
    return {",".join(v for _, v in sorted(s.labels.items())): s.value for s in samples}


def nonzero(families, name):
    return {labels: value for labels, value in series(families, name).items() if value}


def test_the_list_in_the_manual_is_exactly_what_is_exposed(scrape):
    cluster = Cluster(node())
    listed = yaml.safe_load((ROOT / "docs/metrics.yaml").read_text())

    exposed = []
    for family in scrape(cluster):
        labels = {label for sample in family.samples for label in sample.labels}
        bounds = {float(sample.labels.get("le", "inf")) for sample in family.samples}
        name = family.name + "_total" * (family.type == "counter")
        exposed.append(
            (name, family.documentation, family.type, labels - {"le"}, sorted(bounds)[:-1])
        )

    assert exposed == [
        (m["name"], m["help"], m["type"].lower(), set(m.get("labels", ())), m.get("buckets", []))
        for m in listed
        if sys.platform == "linux" or not m["name"].startswith("process_")
        if not m["name"].startswith(("podfit_head_room_", "podfit_containers", "podfit_repairs"))
    ]
    assert {metric["stabilityLevel"] for metric in listed} == {"STABLE", "ALPHA"}


def test_each_request_is_timed_whole_as_a_decision_and_part_by_part(scrape):
    cluster = Cluster(node())
    for _ in range(300):
        cluster.admit(pod())
    cluster.admit(TOO_LARGE, dryRun=True)
    cluster.validate(workload("Job", TOO_LARGE))

    families = scrape(cluster)

    assert nonzero(families, "podfit_webhook_admission_duration_seconds_count") == {
        "mutate.podfit.io,CREATE,false,admit": 301,
        "validate.podfit.io,CREATE,false,validate": 300,
        "validate.podfit.io,CREATE,true,validate": 1,
        "workloads.podfit.io,CREATE,false,validate": 1,
    }
    assert (
        series(families, "podfit_step_admission_duration_seconds_count")["CREATE,true,validate"]
        == 1
    )
    parts = nonzero(families, "podfit_controller_admission_duration_seconds_count")
    assert [labels for labels in parts if "true" in labels] == ["fit,CREATE,true,validate"]
    assert parts["sizing,CREATE,false,admit"] == 301
    sizes = series(families, "podfit_response_size_bytes_bucket")
    assert (sizes["256,admit"], sizes["1024,admit"], sizes["+Inf,admit"]) == (1, 301, 301)
    assert series(families, "podfit_requests_total")["200,true,admit"] == 1
    assert series(families, "podfit_injected_values_total") == {"request": 300, "limit": 300}


def test_findings_show_what_enforcing_would_do(scrape):
    cluster = Cluster(node(), settings={"podfit.mode": "audit"})
    cluster.admit(TOO_LARGE)
    cluster.admit(pod(nodeSelector={"pool": "none"}))
    cluster.admit(pod(), namespace="kube-system")

    families = scrape(cluster)

    assert nonzero(families, "podfit_findings_total") == {
        "warned,fit,true": 1,
        "warned,fit,false": 1,
        "warned,sizing,false": 1,
    }
    assert nonzero(families, "podfit_exemptions_total") == {"namespace": 2}


def test_gauges_show_the_present_alone_with_a_0_for_each_inactive_state(scrape):
    cluster = Cluster(node("16Gi", "a"), node("15900Mi", "b"), node("64Gi"))
    assert series(scrape(cluster), "podfit_nodes") == {"16Gi": 2, "64Gi": 1}

    shapes = {"podfit.node.shapes": "[{name: big, memory: 1Ti, cpu: 1}]"}
    cluster.view.cluster = Cluster(node("16Gi"), settings={POLICY: "NODE", **shapes}).view.cluster
    families = scrape(cluster)

    assert series(families, "podfit_nodes") == {"16Gi": 1}
    assert series(families, "podfit_node_allocatable_bytes") == {"16Gi": 14744 * 2**20}
    assert series(families, "podfit_node_reserved_bytes")["extra,16Gi"] == 820 * 2**20
    assert series(families, "podfit_policy") == {
        "DEFAULT": 0,
        "NODE": 1,
        "NODE_SWAP": 0,
        "NO_LIMIT": 0,
    }
    assert series(families, "podfit_mode") == {"enforce": 1, "warn": 0, "audit": 0, "off": 0}


def test_nodes_whose_kubelet_reserves_too_little_are_counted(scrape):
    cluster = Cluster(node("16Gi", "a"), node("16Gi", "b", allocatable="15Gi"), node("4Gi"))

    assert series(scrape(cluster), "podfit_nodes_underreserved") == {"": 2}


def test_the_series_stay_bounded_under_any_traffic_and_5000_node_sizes(scrape):
    cluster = Cluster(*(node(f"{size}Gi") for size in range(1, 5001)))
    for number in range(500):
        text = f"text-{number}"
        cluster.ask(
            "/validate", review(pod(name=text), namespace=text, operation=text, username=text)
        )

    families = scrape(cluster)

    assert sum(series(families, "podfit_nodes").values()) == 5000
    assert sum(len(family.samples) for family in families) < 1500
    assert "text-" not in repr(families)


def test_each_duration_is_the_time_that_passed(scrape, monkeypatch):
    ticks = itertools.count(100, 0.25)
    for module in (
        "webhook.admission.dispatch",
        "webhook.metrics.traffic",
        "tests.support.offline",
    ):
        monkeypatch.setattr(f"{module}.perf_counter", lambda: next(ticks))
    cluster = Cluster(node())

    cluster.mutate(pod())

    families = scrape(cluster)
    part, step, whole = (
        sum(series(families, f"podfit_{name}_admission_duration_seconds_sum").values())
        for name in ("controller", "step", "webhook")
    )
    assert 0.25 <= part <= step < whole <= 1.25
