"""A node's memory, reserves and ceiling."""

import csv

import pytest

from policies.quantity import GIB, MIB, parse
from tests.support.builders import NO_RESERVES, POLICY, container, node, pod
from tests.support.offline import Cluster
from tests.support.programs import DATA

# EPAM Cloud Pipeline's own expected figures.
INSTANCE_TYPES = list(csv.DictReader((DATA / "instance-types.csv").read_text().splitlines()))


def breakdown(thing, **settings):
    (only,) = Cluster(thing, settings=settings).index.breakdowns
    return only


@pytest.mark.parametrize("row", INSTANCE_TYPES, ids=lambda row: row["instance_type"])
def test_reserves_and_limits_are_cloud_pipelines(row):
    machine = node(f"{row['memory_gib']}Gi")

    figures = breakdown(machine)
    ((_, limit),) = Cluster(machine).admit(pod()).memory

    expected = [int(row[f"{reserve}_mib"]) * MIB for reserve in ("kube", "system", "extra")]
    assert [figures.kube, figures.system, figures.extra] == expected
    assert (str(parse(limit) // MIB) if limit else "") == row["default_limit_mib"]


@pytest.mark.parametrize(
    ("labels", "gibibytes"),
    [
        ({}, 15),
        ({"karpenter.k8s.aws/instance-memory": "16384"}, 16),
        ({"eks.amazonaws.com/instance-memory": "16000"}, 16),
        ({"karpenter.azure.com/sku-memory": "32768"}, 32),
        ({"karpenter.k8s.aws/instance-memory": "16384", "podfit.io/instance-memory": "20480"}, 20),
        ({"podfit.io/instance-memory": "16Gi", "karpenter.k8s.aws/instance-memory": "17408"}, 17),
        ({"podfit.io/instance-memory": "0"}, 15),
    ],
)
def test_node_memory_is_the_size_as_sold_in_whole_gibibytes(labels, gibibytes):
    assert breakdown(node("14500Mi", labels=labels)).size == gibibytes * GIB


def test_without_a_capacity_the_allocatable_gives_the_size():
    machine = node("7900Mi")
    del machine["status"]["capacity"]

    assert breakdown(machine).size == 8 * GIB


def test_a_node_that_can_hold_no_pod_is_left_out():
    cluster = Cluster(
        node(allocatable="0"), node("8Gi", resources={"pods": "0"}), node("4Gi") | {"status": {}}
    )

    assert cluster.index.nodes == []


def test_computed_allocatable_is_whole_mebibytes_and_never_above_the_kubelets():
    assert breakdown(node("16Gi", allocatable="14000500Ki")).allocatable == 13672 * MIB
    assert breakdown(node("16Gi"), **NO_RESERVES).allocatable == 16 * GIB


def test_reserves_are_exact_where_a_float_would_round_up():
    assert breakdown(node("25Gi"), **{"cluster.node.extra.mem.ratio": "0.07"}).extra == 1792 * MIB


@pytest.mark.parametrize(
    ("policy", "swap", "limit"),
    [
        ("DEFAULT", None, "14744Mi"),
        ("NODE", "8Gi", "15Gi"),
        ("NODE_SWAP", None, "19Gi"),
        ("NODE_SWAP", 8 * 2**30 + 5, "23Gi"),
        ("NODE_SWAP", 0, "15Gi"),
        ("NO_LIMIT", None, None),
    ],
)
def test_each_policy_has_its_ceiling(policy, swap, limit):
    machine = node("16Gi", nodeInfo={"swap": {"capacity": swap}})
    cluster = Cluster(machine, settings={POLICY: policy, "cluster.node.swap.ratio": "25%"})

    assert cluster.admit(pod()).memory == [(limit and "64Mi", limit)]


@pytest.mark.parametrize("policy", ["DEFAULT", "NODE"])
def test_where_the_reserves_leave_nothing_the_rules_go_by_the_kubelet(policy):
    cluster = Cluster(node("950Mi"), settings={POLICY: policy})

    def admit(*values):
        return cluster.admit(pod(container("app", *values)))

    assert (admit("950Mi").refusal, admit("950Mi").memory) == (None, [("950Mi", None)])
    assert admit("32Mi", "950Mi").refusal is None
    assert "950Mi allocatable, which is all that its kubelet offers" in admit("951Mi").refusal
    assert "allows at most 950Mi" in admit("32Mi", "951Mi").refusal


def test_a_filled_node_may_allow_more_than_a_larger_one():
    cluster = Cluster(node("2Gi"), node("3Gi"), settings={"cluster.node.extra.mem.min.mib": "2048"})

    assert cluster.admit(pod(container("app", "32Mi", "2Gi"))).refusal is None


def test_huge_pages_come_off_the_size_before_the_reserves():
    pages = {"hugepages-1Gi": "30Gi", "hugepages-2Mi": "2Gi"}
    shapes = f"[{{name: a, memory: 64Gi, cpu: 1, resources: {pages}}}]"

    for cluster in (
        Cluster(node("64Gi", allocatable="32668Mi", resources=pages)),
        Cluster(settings={"podfit.node.shapes": shapes}),
        Cluster(node("32Gi")),
    ):
        assert cluster.admit(pod()).memory == [("64Mi", "29489Mi")]


def test_huge_pages_that_a_node_still_offers_as_memory_stay_in_its_size():
    machine = node("2Gi", resources={"hugepages-2Mi": "4Mi"})

    assert breakdown(machine, **NO_RESERVES).allocatable == 2 * GIB
