"""The requests and limits that a pod is given."""

import json

import pytest

from tests.support.builders import (
    POLICY,
    REQUEST,
    container,
    limit_range,
    namespace,
    node,
    node_pool,
    owned_by,
    pod,
    quota,
    sidecar,
)
from tests.support.offline import Cluster
from tests.support.stand_ins import change

# A large default request makes its part in each sum easy to see.
ONE_NODE = Cluster(node("16Gi"), settings={REQUEST: "1Gi"})
SIZED = "podfit.io/sized"


def later(instruction):
    return lambda sized: change(sized, instruction)


@pytest.mark.parametrize(
    ("thing", "memory"),
    [
        (pod(), [("1Gi", "14744Mi")]),
        (pod(container("app", "4Gi"), container("log")), [("4Gi", "13720Mi"), ("1Gi", "10648Mi")]),
        (pod(container("app", "128Mi"), init=[container("setup")]), [("128Mi", "14744Mi")] * 2),
        (pod(container("app", "14Gi"), container("log")), [("14Gi", "14744Mi"), ("0", "512Mi")]),
        (pod(container(limit="2Gi")), [("2Gi", "2Gi")]),
        (pod(container(limit="0")), [("0", "14744Mi")]),
        (pod(overhead={"memory": "744Mi"}), [("1Gi", "14000Mi")]),
        (pod(container("a", "100M"), container("b", "0")), [("100M", "14744Mi"), ("0", "14648Mi")]),
        (
            pod(container("app", "100M"), init=[sidecar("proxy", "1Gi"), container("setup")]),
            [("1Gi", "14648Mi"), ("95Mi", "13720Mi"), ("100M", "13720Mi")],
        ),
    ],
)
def test_on_one_16_gibibyte_node(thing, memory):
    assert ONE_NODE.admit(thing).memory == memory


def test_a_default_that_would_not_fit_becomes_0_with_a_warning():
    assert ONE_NODE.admit(pod(container("app", "14Gi"), container("log"))).warnings == [
        'podfit: memory request 0 is set for container "log": the default would bring the '
        "pod to 15Gi, and its largest node can take 14744Mi. Set a request."
    ]


def test_defaults_leave_the_extra_reserve_free_within_the_kubelets_allocatable():
    cluster = Cluster(node("2Gi", allocatable="1500Mi"), settings={REQUEST: "1Gi"})

    assert cluster.admit(pod()).memory == [("0", "1Gi")]


def test_a_default_must_fit_a_node_with_enough_cpu():
    cluster = Cluster(node("2Gi", cpu="8"), node("64Gi", cpu="1"), settings={REQUEST: "2"})

    assert cluster.admit(pod(container(cpu="4"))).memory == [("0", "1Gi")]


def test_a_daemon_sets_pod_requests_nothing():
    controller = "system:serviceaccount:kube-system:daemon-set-controller"
    outcome = ONE_NODE.admit(pod(metadata=owned_by("DaemonSet")), username=controller)

    assert (outcome.memory, outcome.warnings) == ([("0", "14744Mi")], [])


@pytest.mark.parametrize(
    ("settings", "request_", "limit"),
    [
        ({}, "1Gi", "60211Mi"),
        ({"podfit.limit.basis": "smallest"}, "1Gi", "3Gi"),
        # The scheduler may put it on the small node, though it fits only the large one.
        ({"podfit.limit.basis": "smallest"}, "3500Mi", "3500Mi"),
        ({"podfit.limit.basis": "smallest"}, "5Gi", "60211Mi"),
        ({"podfit.limit.basis": "smallest", "podfit.limit.floor": "8Gi"}, "1Gi", "8Gi"),
        ({"podfit.limit.floor": "1Ti"}, "1Gi", "60211Mi"),
        ({"podfit.limit.max": "8Gi"}, "1Gi", "8Gi"),
        ({"podfit.limit.max": "8Gi"}, "9Gi", "9Gi"),
    ],
)
def test_on_a_small_and_a_large_node(settings, request_, limit):
    cluster = Cluster(node("4Gi"), node("64Gi"), settings=settings)

    assert cluster.admit(pod(container("app", request_))).memory == [(request_, limit)]


@pytest.mark.parametrize(
    "nodes",
    [
        [],
        [node("1Gi")],
        [node("1Ti", labels={"type": "virtual-kubelet"})],
        [node("16Gi", labels={"eks.amazonaws.com/compute-type": "fargate"})],
    ],
)
def test_with_no_node_to_size_by_there_is_no_limit_but_a_warning(nodes):
    outcome = Cluster(*nodes).admit(pod(container("app", "0")))

    assert (outcome.memory, outcome.refusal) == ([("0", None)], None)
    assert 'no memory limit is set for container "app": no known node' in outcome.warning


def test_the_node_memory_annotation_stands_in_only_when_no_node_is_eligible():
    own_node = pod(annotations={"podfit.io/node-memory": "64Gi"}, nodeSelector={"run": "7"})
    garbled = pod(annotations={"podfit.io/node-memory": "64"}, nodeSelector={"run": "7"})

    assert ONE_NODE.admit(own_node).memory == [("1Gi", "60211Mi")]
    assert ONE_NODE.admit(own_node | {"spec": pod()["spec"]}).memory == [("1Gi", "14744Mi")]
    assert "annotation podfit.io/node-memory is ignored" in ONE_NODE.admit(garbled).warning


@pytest.mark.parametrize(
    ("governor", "left_alone"),
    [
        (limit_range("Pod", max="2Gi"), True),
        (limit_range("Container", maxLimitRequestRatio="2"), True),
        (limit_range("Pod", max="2Gi", min="-1"), True),
        (quota(hard={"limits.memory": "8Gi"}), True),
        (quota(scopes=["BestEffort"]), True),
        (quota(scopeSelector={"matchExpressions": [{"scopeName": "NotBestEffort"}]}), True),
        (quota(hard={"requests.memory": "8Gi"}, scopes=["Terminating"]), False),
        (limit_range("Container", min="1Mi"), False),
        (limit_range("Pod", "elsewhere", max="2Gi"), False),
    ],
)
def test_a_namespace_with_its_own_rules_is_left_to_them(governor, left_alone):
    outcome = Cluster(node(), governor).admit(pod())

    assert outcome.patched != left_alone
    assert (governor["kind"] in outcome.warning) == left_alone


def test_a_pod_with_pod_level_resources_is_left_alone_and_warned_only_if_unlimited():
    unlimited = ONE_NODE.admit(pod(resources={"limits": {"cpu": "1"}}))
    limited = ONE_NODE.admit(pod(resources={"limits": {"memory": "1Gi"}}))

    assert (unlimited.patched, limited.patched, limited.warnings) == (False, False, [])
    assert "it has pod-level resources" in unlimited.warning
    assert ONE_NODE.admit(pod(resources={})).patched


def test_the_record_names_the_policy_the_node_and_each_injected_value():
    sized = ONE_NODE.admit(
        pod(container("app", "4Gi"), container("log"), container("db", limit="1Gi"))
    )

    assert json.loads(sized.pod["metadata"]["annotations"][SIZED]) == {
        "v": 1,
        "policy": "DEFAULT",
        "node": "16Gi",
        "containers": {
            "app": {"limit": "12696Mi", "forRequest": "4Gi"},
            "log": {"request": "1Gi", "limit": "9624Mi"},
        },
    }


def test_a_record_in_format_1_is_understood():
    record = (
        '{"v":1,"policy":"NODE","node":"4Gi","containers":{"app":{"request":"2Gi","limit":"3Gi"}}}'
    )

    outcome = ONE_NODE.admit(pod(container("app", "2048Mi", "3072Mi"), annotations={SIZED: record}))

    assert outcome.memory == [("2048Mi", "14744Mi")]


@pytest.mark.parametrize(
    ("instruction", "memory"),
    [
        ("sidecar=1Gi", [("1Gi", "13720Mi")] * 2),
        ("requests=8Gi", [("8Gi", "14744Mi")]),
        ("limits=256Mi", [("256Mi", "256Mi")]),
        ("limits=8Gi", [("1Gi", "8Gi")]),
        ("limits=58Gi", [("1Gi", "14744Mi")]),
        ("selector=none", [("1Gi", None)]),
    ],
)
def test_after_a_later_webhook_podfit_sizes_afresh(instruction, memory):
    outcome = ONE_NODE.admit(pod(), later(instruction))

    assert (outcome.memory, outcome.refusal) == (memory, None)


@pytest.mark.parametrize(
    "record",
    ["", "{", "[" * 5000, '{"v":1,"policy":"","node":null,"containers":{"app":{"limit":"x"}}}'],
    ids=["empty", "cut short", "deep", "bad quantity"],
)
def test_a_garbled_record_is_dropped_and_gains_nothing(record):
    outcome = ONE_NODE.admit(pod(container("app", "1Gi", "20Gi"), annotations={SIZED: record}))

    assert outcome.pod["metadata"]["annotations"] == {}
    assert "allows at most 14744Mi" in outcome.refusal


@pytest.mark.parametrize(
    ("objects", "settings", "memory"),
    [
        ([], {POLICY: "NODE"}, ("1Gi", "15Gi")),
        ([quota(hard={"limits.memory": "1Ti"})], {"podfit.limit.max": "2Gi"}, ("1Gi", "2Gi")),
        ([limit_range(default="256Mi")], {POLICY: "NO_LIMIT"}, ("1Gi", "14744Mi")),
        ([quota(hard={"limits.memory": "1Ti"})], {POLICY: "NODE"}, ("1Gi", "14744Mi")),
        ([limit_range(min="512Mi")], {REQUEST: "64Mi", POLICY: "NODE"}, ("1Gi", "15Gi")),
        ([], {"podfit.missing": "reject"}, ("1Gi", "14744Mi")),
        ([], {POLICY: "NO_LIMIT"}, ("1Gi", None)),
    ],
)
def test_a_copy_of_a_sized_pod_keeps_what_podfit_would_not_write_today(objects, settings, memory):
    outcome = Cluster(node(), *objects, settings=settings).admit(ONE_NODE.admit(pod()).pod)

    assert (outcome.memory, outcome.refusal) == ([memory], None)


def test_a_limit_of_podfits_that_was_raised_too_far_is_replaced_with_a_warning():
    assert (
        "it was raised to 58Gi, above the ceiling"
        in ONE_NODE.admit(pod(), later("limits=58Gi")).warning
    )


def test_overhead_counts_when_podfit_asks_whether_its_requests_keep_a_pod_off_every_node():
    pool = node_pool(requirements=[("karpenter.k8s.aws/instance-memory", "Lte", "65536")])
    needs_the_pool = pod(container("a", "14000Mi"), container("b"), overhead={"memory": "1Gi"})
    too_large_anyway = pod(
        container("a", "15Gi"), init=[container("b")], overhead={"memory": "1Gi"}
    )

    assert Cluster(node("16Gi"), pool).mutate(needs_the_pool).memory[1][0] == "64Mi"
    assert Cluster(node("16Gi")).mutate(too_large_anyway).memory[0][0] == "64Mi"


def test_the_greatest_limit_may_be_a_share_of_each_nodes_ceiling():
    nodes, half = [node("16Gi", "small"), node("64Gi")], {"podfit.limit.max": "50%"}
    cluster = Cluster(*nodes, settings=half)
    labelled = Cluster(*nodes, namespace(**{"limit-max": "25pct"}), settings=half)

    created = cluster.admit(pod(container("app", "8Gi"), container("log")))

    assert created.memory == [("8Gi", "30105Mi"), ("64Mi", "30105Mi")]
    assert cluster.bind(cluster.admit(pod()).pod, "small") == [("64Mi", "7372Mi")]
    assert cluster.bind(created.pod, "small")[0] == ("8Gi", "8Gi")
    assert labelled.admit(pod()).memory == [("64Mi", "15052Mi")]
