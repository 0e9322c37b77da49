"""A pod's demand, and the nodes that it can use."""

import pytest

from policies.nodes.placement import place
from policies.pod import memory_demand
from policies.quantity import parse
from tests.support.builders import affinity, container, node, on_node, pod, sidecar
from tests.support.offline import Cluster, read

ZONE = "topology.kubernetes.io/zone"
GPU = {"nvidia.com/gpu": "1"}


def eligible(cluster, *containers, **spec):
    nodes = place(read(pod(*containers, **spec)), cluster.index, None).eligible
    return "".join(
        sorted(each.name for at, each in enumerate(cluster.index.nodes) if nodes >> at & 1)
    )


@pytest.mark.parametrize(
    ("thing", "demand"),
    [
        (pod(container("app", "1Gi"), init=[sidecar("a", "1Gi"), container("b", "2Gi")]), "3Gi"),
        (pod(container("app", "1Gi"), init=[container("b", "2Gi"), sidecar("a", "1Gi")]), "2Gi"),
        (pod(container("a", "0.3Gi"), container("b", "0.7Gi")), "1Gi"),
        (pod(container(limit="2Gi")), "2Gi"),
        (pod(container("app", "0", "2Gi")), "0"),
        (pod(container("app", "1Gi"), overhead={"memory": "1Gi"}), "2Gi"),
        (pod(container("app", "1Gi"), resources={"requests": {"memory": "4Gi"}}), "4Gi"),
        (pod(container("app", "1Gi"), resources={"limits": {"memory": "4Gi"}}), "1Gi"),
        (pod(resources={"limits": {"memory": "4Gi"}}, overhead={"memory": "1Gi"}), "5Gi"),
    ],
)
def test_demand_is_the_schedulers(thing, demand):
    assert memory_demand(read(thing)) == parse(demand)


LABELLED = Cluster(
    node(name="a", labels={"tier": "007", "pool": ""}),
    node(name="b", labels={"tier": "10", "pool": "x"}),
    node(name="c", labels={"tier": "1_0"}),
)


@pytest.mark.parametrize(
    ("terms", "nodes"),
    [
        ([[("pool", "In", "x", "y")]], "b"),
        ([[("pool", "NotIn", "x")]], "ac"),
        ([[("pool", "Exists")]], "ab"),
        ([[("pool", "DoesNotExist")]], "c"),
        ([[("tier", "Gt", "7")]], "b"),
        ([[("tier", "Lt", "10")]], "a"),
        ([[("absent", "Lt", "10")]], ""),
        ([[("pool", "Exists"), ("tier", "Gt", "6")]], "ab"),
        ([[("pool", "In", "x")], [("pool", "DoesNotExist")]], "bc"),
        ([on_node("a")], "a"),
        ([on_node("a", "NotIn")], "bc"),
        ([[]], ""),
        ([], ""),
        ([[("tier", "Gt", "1_0")], [("pool", "In", "x")]], "b"),
        ([[("tier", "Lt", str(2**63))]], ""),
        ([[("pool", "NotIn", "not a value")]], ""),
        ([[("pool", "Near", "x")]], ""),
    ],
)
def test_affinity_terms_match_as_in_the_scheduler(terms, nodes):
    assert eligible(LABELLED, affinity=affinity(*terms)) == nodes


def test_a_selector_needs_the_label_even_for_an_empty_value():
    assert eligible(LABELLED, nodeSelector={"pool": ""}) == "a"


def test_an_empty_node_affinity_matches_everything():
    assert eligible(LABELLED, affinity={"nodeAffinity": {}}) == "abc"


TAINTED = Cluster(
    node(name="a", taints=["team=x:NoSchedule"]),
    node(name="b", taints=["spot:NoSchedule", "team=y:NoExecute"]),
    node(name="c", taints=["team=x:PreferNoSchedule"]),
)


@pytest.mark.parametrize(
    ("tolerations", "nodes"),
    [
        ([], "c"),
        ([{"key": "team", "value": "x"}], "ac"),
        ([{"key": "team", "value": "x", "effect": "NoExecute"}], "c"),
        ([{"key": "team", "operator": "Exists"}], "ac"),
        ([{"key": "team", "operator": "Exists"}, {"key": "spot"}], "abc"),
        ([{"operator": "Exists", "effect": "NoSchedule"}], "ac"),
        ([{"operator": "Exists"}], "abc"),
    ],
)
def test_every_lasting_taint_must_be_tolerated(tolerations, nodes):
    assert eligible(TAINTED, tolerations=tolerations) == nodes


def test_a_gated_pod_tolerates_everything_and_a_named_node_is_the_only_one():
    assert eligible(TAINTED, schedulingGates=[{"name": "queue"}]) == "abc"
    assert eligible(TAINTED, nodeName="b") == "b"
    assert eligible(TAINTED, nodeName="gone") == ""


@pytest.mark.parametrize(
    "key",
    [
        "node.kubernetes.io/not-ready",
        "node.cloudprovider.kubernetes.io/uninitialized",
        "karpenter.sh/disrupted",
        "ToBeDeletedByClusterAutoscaler",
        "startup-taint.cluster-autoscaler.kubernetes.io/gpu",
        "readiness.k8s.io/gpu-driver",
        "cloud.google.com/impending-node-termination",
        "NodeWithImpairedVolumes",
        "node.cilium.io/agent-not-ready",
        "example.com/warming",
    ],
)
def test_temporary_taints_rule_nothing_out(key):
    settings = {"podfit.node.passing.taints": "example.com/warming"}

    assert eligible(Cluster(node(name="a", taints=[f"{key}:NoSchedule"]), settings=settings)) == "a"


def test_a_node_must_have_each_other_resource_unless_none_of_it_is_requested():
    cluster = Cluster(node(name="a", resources=GPU), node(name="b"))

    assert eligible(cluster, container(limits=GPU)) == "a"
    assert eligible(cluster, container("x", limits=GPU), init=[container("y", limits=GPU)]) == "a"
    assert eligible(cluster, container("x", limits=GPU), container("y", limits=GPU)) == ""
    assert eligible(cluster, container(limits={"nvidia.com/gpu": "0"})) == "ab"


def test_a_shape_suits_any_platform_zone_and_disk_that_it_does_not_state():
    shapes = f"""
    - {{name: a, memory: 8Gi, cpu: 2}}
    - {{name: b, memory: 8Gi, cpu: 2, labels: {{{ZONE}: one}}, resources: {{ephemeral-storage: 1Gi}}}}
    """
    cluster = Cluster(settings={"podfit.node.shapes": shapes})

    assert eligible(cluster, nodeSelector={"kubernetes.io/arch": "arm64"}) == "ab"
    assert eligible(cluster, nodeSelector={ZONE: "two"}) == "a"
    assert eligible(cluster, affinity=affinity([(ZONE, "NotIn", "one")])) == "a"
    assert eligible(cluster, container(requests={"ephemeral-storage": "1Ti"})) == "a"
    assert eligible(cluster, nodeSelector={"pool": "x"}) == ""
    assert eligible(cluster, container(limits=GPU)) == ""
    assert eligible(cluster, nodeName="a") == ""


def test_a_hypothetical_node_suits_every_pod():
    spec = {"nodeSelector": {"a": "b"}, "nodeName": "elsewhere"}

    assert eligible(Cluster(hypothetical=["8Gi"]), container(limits=GPU), **spec) == "any-8Gi"
