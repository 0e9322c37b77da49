"""Each row of the table of special cases, and limits that VPA scales."""

import copy

import pytest

from tests.support.builders import (
    container,
    hpa,
    limit_range,
    namespace,
    node,
    owned_by,
    pod,
    quota,
)
from tests.support.offline import Cluster
from tests.support.stand_ins import change, scale

NODES = node("16Gi", "small"), node("64Gi", "large")
MIXED, SCALED = Cluster(*NODES), Cluster(*NODES, hpa(namespace="shop"))
OF_WEB = owned_by("ReplicaSet", "web-7d9")
FIRST, RESIZED, UNTOUCHED = [("64Mi", "60211Mi")], [("64Mi", "14744Mi")], [(None, None)]
KUEUE = {"kueue.x-k8s.io/managed": "true"}
BATCH = {"labels": {"koordinator.sh/qosClass": "BE"}}
OVERRIDDEN = namespace()
OVERRIDDEN["metadata"]["labels"][
    "clusterresourceoverrides.admission.autoscaling.openshift.io/enabled"
] = "true"
CLAIMING = pod(
    container() | {"resources": {"claims": [{"name": "gpu"}]}}, resourceClaims=[{"name": "gpu"}]
)


@pytest.mark.parametrize(
    ("thing", "cluster", "created", "bound"),
    [
        (pod(metadata={"labels": KUEUE}), MIXED, FIRST, FIRST),
        (pod(metadata={"labels": {"kueue.x-k8s.io/queue-name": "q"}}), MIXED, FIRST, FIRST),
        (
            pod(metadata={"labels": KUEUE | {"kueue.x-k8s.io/pod-group-name": "g"}}),
            MIXED,
            FIRST,
            RESIZED,
        ),
        (
            pod(metadata={"labels": {"kueue.x-k8s.io/queue-name": "q"}, **owned_by("Job")}),
            MIXED,
            FIRST,
            RESIZED,
        ),
        (pod(metadata=owned_by("InstanceSet")), MIXED, UNTOUCHED, UNTOUCHED),
        (pod(metadata=BATCH), MIXED, UNTOUCHED, UNTOUCHED),
        (pod(metadata={"labels": {"koordinator.sh/qosClass": "LS"}}), MIXED, FIRST, RESIZED),
        (pod(container(cpu="1")), Cluster(*NODES, OVERRIDDEN), UNTOUCHED, UNTOUCHED),
        (pod(os={"name": "windows"}), MIXED, FIRST, FIRST),
        (CLAIMING, Cluster(*NODES, version=(1, 36)), FIRST, FIRST),
        (CLAIMING, Cluster(*NODES, version=(1, 37)), FIRST, RESIZED),
        (pod(), Cluster(*NODES, version=(1, 33)), FIRST, FIRST),
        (pod(init=[container("a")]), Cluster(*NODES, version=(1, 35)), FIRST * 2, FIRST + RESIZED),
        (pod(init=[container("a")]), Cluster(*NODES, version=(1, 36)), FIRST * 2, RESIZED * 2),
    ],
)
def test_what_is_written_at_creation_and_at_binding(thing, cluster, created, bound):
    outcome = cluster.admit(thing)

    assert (outcome.memory, outcome.warnings) == (created, [])
    assert cluster.bind(outcome.pod, "small") == bound


def test_podfit_takes_its_values_back_if_a_later_webhook_makes_the_pod_a_special_case():
    def make_it_batch(sized):
        return sized | {"metadata": sized["metadata"] | BATCH}

    under_a_quota = Cluster(*NODES, quota(hard={"requests.memory": "1Gi"}))

    assert MIXED.admit(pod(), make_it_batch).memory == UNTOUCHED
    assert under_a_quota.admit(pod(), make_it_batch).memory == [("64Mi", None)]


@pytest.mark.parametrize(
    ("defaults", "bound"),
    [({"cpu": "1"}, FIRST), ({"ephemeral-storage": "1Gi"}, FIRST), ({"memory": "1Gi"}, RESIZED)],
)
def test_a_later_limit_range_stops_a_resize_only_if_it_would_add_something(defaults, bound):
    later = limit_range(default="1Gi")
    later["spec"]["limits"][0]["default"] = defaults

    assert Cluster(*NODES, later).bind(MIXED.admit(pod()).pod, "small") == bound


def test_beside_a_request_a_container_under_an_hpa_gets_nothing():
    meshed = pod(container("mesh", "128Mi"), container(), metadata=OF_WEB)
    early = SCALED.admit(meshed)
    late = SCALED.admit(pod(metadata=OF_WEB), lambda sized: change(sized, "sidecar=128Mi"))

    assert early.memory == late.memory == [("128Mi", "60211Mi"), (None, None)]
    assert 'no memory limit is set for container "app": an HPA would divide' in early.warning
    assert SCALED.bind(early.pod, "small") == [("128Mi", "14744Mi"), (None, None)]


def test_if_the_hpa_came_later_binding_keeps_podfits_request_beside_another():
    sized = MIXED.admit(pod(container("mesh", "128Mi"), container(), metadata=OF_WEB)).pod

    assert SCALED.bind(sized, "small") == [("128Mi", "14680Mi"), ("64Mi", "14616Mi")]


def test_request_0_stays_where_it_leaves_the_hpa_nothing_to_divide_by():
    by_container = hpa(namespace="shop")
    (metric,) = by_container["spec"]["metrics"]
    metric["containerResource"] = metric.pop("resource") | {"container": "app"}
    meshed = pod(container("mesh", "128Mi"), container(), metadata=OF_WEB)
    with_init = pod(container(), init=[container("setup", "1Gi")], metadata=OF_WEB)

    assert Cluster(*NODES, by_container).admit(meshed).memory[1] == ("0", "60083Mi")
    assert SCALED.admit(with_init).memory[1] == ("0", "60211Mi")


@pytest.mark.parametrize("written", ["8Gi", "333Mi", "0", None])
@pytest.mark.parametrize("target", ["250Mi", "262144k", "12Gi"])
def test_a_limit_that_was_only_scaled_is_sized_afresh(written, target):
    outcome = MIXED.admit(pod(container("app", written)), lambda p: change(p, f"vpa={target}"))

    assert (outcome.memory, outcome.warnings) == ([(target, "60211Mi")], [])


@pytest.mark.parametrize(
    ("written", "request_", "limit"),
    [
        ("8Gi", "250Mi", "1Gi"),
        ("1Gi", "512Mi", "30107Mi"),
        ("0", "250Mi", "250Mi"),
        ("1Gi", "1Gi", "60210Mi"),
    ],
)
def test_a_limit_that_another_webhook_chose_outright_is_kept(written, request_, limit):
    def later(sized):
        return change(change(sized, f"requests={request_}"), f"limits={limit}")

    assert MIXED.admit(pod(container("app", written)), later).memory == [(request_, limit)]


def resized(cluster, stored, request):
    new = copy.deepcopy(stored)
    scale(new["spec"]["containers"][0]["resources"], request)
    return cluster.resize(stored, new)


def running(*containers, cluster=MIXED):
    return cluster.admit(pod(*containers, nodeName="small")).pod


@pytest.mark.parametrize(
    ("cluster", "shrunk", "grown"),
    [
        (MIXED, "14744Mi", "14744Mi"),
        (Cluster(*NODES, limit_range(maxLimitRequestRatio="20")), "7372Mi", "14744Mi"),
        (Cluster(*NODES, settings={"podfit.mode": "audit"}), "7372Mi", "29488Mi"),
        (Cluster(*NODES, namespace(mode="off")), "7372Mi", "29488Mi"),
    ],
)
def test_in_a_resize_podfit_holds_its_limit_as_far_as_it_may(cluster, shrunk, grown):
    stored = running(container("app", "1Gi"))

    assert resized(cluster, stored, "512Mi").memory == [("512Mi", shrunk)]
    assert resized(cluster, stored, "2Gi").memory == [("2Gi", grown)]


def test_a_resize_of_the_authors_limit_or_to_a_chosen_one_is_left_alone():
    stored = running(container("app", "1Gi"))

    assert resized(MIXED, running(container("app", "1Gi", "2Gi")), "2Gi").memory == [("2Gi", "4Gi")]
    assert MIXED.resize(stored, change(stored, "limits=3Gi")).memory == [("1Gi", "3Gi")]


def test_holding_a_limit_never_changes_the_qos_class():
    capped = Cluster(*NODES, settings={"podfit.limit.max": "2Gi"})
    whole_core = {"cpu": "1", "limits": {"cpu": "1"}}
    burstable = running(container("app", "1Gi", **whole_core), cluster=capped)
    guaranteed = running(container("app", "2Gi", **whole_core), cluster=capped)

    assert resized(capped, burstable, "3Gi").memory == [("3Gi", "3073Mi")]
    assert resized(capped, guaranteed, "1Gi").memory == [("1Gi", "1Gi")]


def test_a_workload_can_be_exempt_in_every_namespace():
    cluster = Cluster(*NODES, settings={"podfit.exempt": '[{namespace: "*", labels: {by: them}}]'})

    assert (
        cluster.admit(pod(metadata={"labels": {"by": "them"}}), namespace="lab").memory == UNTOUCHED
    )
    assert cluster.admit(pod(), namespace="lab").memory == FIRST
    with pytest.raises(ValueError, match='namespace "\\*" needs labels'):
        Cluster(settings={"podfit.exempt": '[{namespace: "*"}]'})
