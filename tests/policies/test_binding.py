"""The limits that a pod gets for its own node."""

import pytest

from tests.support.builders import (
    POLICY,
    container,
    hpa,
    limit_range,
    namespace,
    node,
    owned_by,
    pod,
    quota,
    runtime_class,
)
from tests.support.offline import Cluster

NODES = [node("4Gi", "small"), node("16Gi", "medium"), node("64Gi", "large")]
MIXED = Cluster(*NODES)
SIZED = MIXED.admit(pod()).pod


def test_a_limit_is_lowered_raised_or_added_and_the_authors_is_kept():
    on_medium = Cluster(NODES[1]).admit(pod(container("a"), container("b", limit="1Gi"))).pod

    assert MIXED.bind(on_medium, "small") == [("64Mi", "2Gi"), ("1Gi", "1Gi")]
    assert MIXED.bind(on_medium, "large") == [("64Mi", "59187Mi"), ("1Gi", "1Gi")]
    assert MIXED.bind(pod(container("a", "1Gi")), "small") == [("1Gi", "3Gi")]


@pytest.mark.parametrize(
    ("objects", "settings", "limit"),
    [
        ([], {}, "3Gi"),
        ([], {"podfit.mode": "warn"}, "3Gi"),
        ([], {"podfit.limit.floor": "8Gi"}, "3Gi"),
        ([namespace(**{"limit-max": "1Gi"})], {}, "1Gi"),
        ([], {POLICY: "NODE_SWAP", "cluster.node.swap.ratio": "1"}, "7Gi"),
        ([], {"podfit.mode": "audit"}, "60211Mi"),
        ([namespace(mode="off")], {}, "60211Mi"),
        ([], {"podfit.exempt": "[{namespace: shop}]"}, "60211Mi"),
        ([], {POLICY: "NO_LIMIT"}, "60211Mi"),
        ([], {"podfit.limit.basis": "largest"}, "60211Mi"),
        ([], {"podfit.limit.basis": "smallest"}, "60211Mi"),
    ],
)
def test_the_same_modes_overrides_and_exemptions_apply(objects, settings, limit):
    assert Cluster(*NODES, *objects, settings=settings).bind(SIZED, "small") == [("64Mi", limit)]


@pytest.mark.parametrize(
    "target",
    [
        node("1Gi", "target"),
        node("4Gi", "target", labels={"type": "virtual-kubelet"}),
        node("4Gi", "target", labels={"eks.amazonaws.com/compute-type": "fargate"}),
    ],
)
def test_a_node_whose_size_says_nothing_changes_nothing(target):
    assert Cluster(target).bind(SIZED, "target") == [("64Mi", "60211Mi")]


@pytest.mark.parametrize(
    "rules", [quota(hard={"limits.memory": "20Gi"}), limit_range("Pod", max="20Gi")]
)
def test_under_a_quota_or_a_cap_a_limit_is_only_ever_lowered(rules):
    cluster, sized = Cluster(*NODES, rules), Cluster(NODES[1]).admit(pod()).pod

    assert cluster.bind(sized, "small") == [("64Mi", "3Gi")]
    assert cluster.bind(sized, "large") == [("64Mi", "14744Mi")]
    assert cluster.bind(pod(container("a", "1Gi")), "large") == [("1Gi", None)]


def test_a_guaranteed_pod_stays_so_and_a_virtual_machine_gets_no_limit():
    whole_core = container("a", "3Gi", cpu="1", limits={"cpu": "1"})
    guaranteed = Cluster(NODES[0]).admit(pod(whole_core)).pod
    in_a_vm = pod(container("a", "1Gi"), runtimeClassName="sandbox")

    assert MIXED.bind(guaranteed, "large") == [("3Gi", "3Gi")]
    assert Cluster(*NODES, runtime_class(handler="kata-qemu")).bind(in_a_vm, "small") == [
        ("1Gi", None)
    ]


def test_a_pod_that_waits_for_a_node_is_warned_of_its_missing_limit_only_if_it_will_get_none():
    def warned(thing, **options):
        return "no memory limit is set" in Cluster(*NODES, **options).admit(thing).warning

    waiting = pod(nodeSelector={"pool": "new"})

    assert not warned(waiting)
    assert warned(waiting, can_resize=False)
    assert warned(waiting, settings={"podfit.limit.basis": "largest"})
    assert warned(pod(container("app", "0"), nodeSelector={"pool": "new"}))


def test_a_new_pod_on_a_named_node_may_have_limits_that_were_sized_before_it_had_one():
    def refusal(limit, **spec):
        return MIXED.admit(pod(container("app", "1Gi", limit), nodeName="small", **spec)).refusal

    assert refusal("60211Mi") is None
    assert "the largest node it can use (64Gi, 1 node) allows at most 60211Mi" in refusal("60Gi")
    assert 'its node "small" (4Gi) allows at most 3Gi' in refusal("4Gi", nodeSelector={"a": "b"})


def test_a_default_request_goes_if_an_hpa_on_memory_came_since_the_pod_was_created():
    first = pod(container("a"), container("b"), metadata=owned_by("ReplicaSet", "web-7d9"))
    sized = MIXED.admit(first).pod

    assert Cluster(*NODES, hpa(namespace="shop")).bind(sized, "small") == [("0", "3Gi")] * 2


def test_a_default_request_stays_under_an_hpa_where_a_limit_range_may_need_it():
    sized = MIXED.admit(pod(metadata=owned_by("ReplicaSet", "web-7d9"))).pod
    later = Cluster(*NODES, hpa(namespace="shop"), limit_range("Pod", min="32Mi"))

    assert later.bind(sized, "small") == [("64Mi", "3Gi")]


def test_a_missing_request_is_written_as_0_and_a_burstable_pod_stays_so():
    whole_core = container("a", "3Gi", cpu="1", limits={"cpu": "1"})

    assert MIXED.bind(pod(container(cpu="1")), "small") == [("0", "3Gi")]
    assert MIXED.bind(pod(whole_core), "small") == [("3Gi", "3073Mi")]
