"""Clusters that grow: what a NodePool could start, and pods that could run though no node shows it."""

import random
import time

import pytest

from policies.nodes.well_known import MEMORY_LABELS
from policies.quantity import GIB
from tests.support.builders import (
    affinity,
    config_map,
    container,
    lease,
    node,
    node_pool,
    on_node,
    pod,
)
from tests.support.offline import Cluster, read, sample

MEMORY, CPU = "karpenter.k8s.aws/instance-memory", "karpenter.k8s.aws/instance-cpu"
TYPE = "node.kubernetes.io/instance-type"
CAPACITY = "karpenter.sh/capacity-type"
UP_TO_64 = [(MEMORY, "Lt", "65537")]
FORTY_EIGHT = pod(container("app", "48Gi"))


def bound(pools, **spec):
    """In GiB; None for no bound, and 0 if no pool serves the pod."""
    offer = Cluster(*pools).view.cluster.pools.largest(read(pod(**spec)))
    return (offer.size.amount // GIB if offer.size.cause else None) if offer else 0


@pytest.mark.parametrize("key", MEMORY_LABELS)
@pytest.mark.parametrize(
    ("requirements", "gibibytes"),
    [
        ([("In", "8192", "65536", "16384")], 64),
        ([("Lte", "32768")], 32),
        ([("Lt", "32769")], 32),
        ([("In", "8192", "65536"), ("Lt", "65536")], 8),
        ([("In", "8192", "65536"), ("NotIn", "65536")], 8),
        ([("Gt", "8192")], None),
        ([("Gte", "8192")], None),
        ([("NotIn", "8192")], None),
        ([("Exists",)], None),
    ],
)
def test_requirements_bound_a_pool(key, requirements, gibibytes):
    assert bound([node_pool(requirements=[(key, *each) for each in requirements])]) == gibibytes


def test_limits_and_the_pods_own_selectors_bound_it_too():
    listing = node_pool(requirements=[(MEMORY, "In", "16384", "65536")])

    assert bound([node_pool(limits={"memory": "100Gi", "cpu": 1000})]) == 110
    assert bound([node_pool(requirements=UP_TO_64, limits={"memory": "10Gi"})]) == 11
    assert bound([node_pool(labels={MEMORY: "4096"})]) == 4
    assert bound([node_pool()], nodeSelector={MEMORY: "8192"}) == 8
    assert bound([listing], affinity=affinity([(MEMORY, "Lt", "40000")])) == 16
    assert bound([listing], affinity=affinity([(MEMORY, "Lt", "40000")], [(CPU, "Exists")])) == 64
    assert bound([listing], affinity=affinity([(MEMORY, "Gt", "65536")])) == 0


TEAM = node_pool(
    "team",
    labels={"team": "a"},
    requirements=[
        *UP_TO_64,
        (CAPACITY, "In", "spot"),
        ("tier", "Exists"),
        ("disk", "NotIn", "hdd"),
    ],
    taints=["soft:PreferNoSchedule"],
)


@pytest.mark.parametrize(
    ("requirement", "serves"),
    [
        (("team", "In", "a", "b"), True),
        (("team", "In", "b"), False),
        (("team", "NotIn", "a"), False),
        (("team", "DoesNotExist"), False),
        (("tier", "In", "anything"), True),
        (("tier", "Gt", "5"), True),
        (("disk", "In", "ssd"), True),
        (("disk", "In", "hdd"), False),
        ((CAPACITY, "In", "on-demand"), False),
        (("karpenter.sh/nodepool", "In", "team"), True),
        (("karpenter.sh/nodepool", "In", "other"), False),
        (("topology.kubernetes.io/zone", "In", "a"), True),
        (("karpenter.k8s.aws/instance-family", "In", "r7g"), True),
        (("nvidia.com/gpu.present", "In", "true"), True),
        (("eks.amazonaws.com/compute-type", "In", "auto"), True),
        (("eks.amazonaws.com/nodegroup", "In", "small"), False),
        (("eks.amazonaws.com/nodegroup", "DoesNotExist"), True),
        (("eks.amazonaws.com/capacityType", "In", "SPOT"), False),
        (("kubernetes.azure.com/agentpool", "Exists"), False),
        (("agentpool", "In", "system"), False),
        (("cloud.google.com/gke-nodepool", "In", "a"), False),
        (("custom", "In", "x"), False),
        (("custom", "Exists"), False),
        (("custom", "NotIn", "x"), True),
        (("custom", "DoesNotExist"), True),
        (("kubernetes.io/hostname", "In", "a"), False),
    ],
)
def test_a_pool_serves_a_pod_whose_requirements_it_could_meet(requirement, serves):
    assert bound([TEAM], affinity=affinity([requirement])) == 64 * serves


def test_a_pool_serves_no_pod_that_its_taints_or_a_nodes_name_keep_out():
    tainted = node_pool(requirements=UP_TO_64, taints=["gpu:NoSchedule"])

    assert bound([tainted]) == bound([TEAM], nodeName="a") == 0
    assert bound([TEAM], affinity=affinity(on_node("a"))) == 0
    assert bound([tainted], tolerations=[{"key": "gpu", "operator": "Exists"}]) == 64


def test_a_pool_from_a_snapshot_with_no_spec_may_serve_any_pod():
    bare = node_pool()
    del bare["spec"]

    assert bound([bare], nodeSelector={"custom": "x"}) is None


def test_among_200_pools_the_search_finds_what_asking_each_would():
    rng = random.Random(4)

    def requirements():
        choices = [
            (MEMORY, "Lte", str(1024 * rng.randint(1, 999))),
            (MEMORY, "In", *(str(2 ** rng.randint(12, 20)) for _ in range(2))),
            ("team", rng.choice(["In", "In", "NotIn"]), rng.choice("abcdefgh")),
            (CAPACITY, "In", rng.choice(["spot", "on-demand"])),
            ("tier", rng.choice(["Exists", "DoesNotExist"])),
        ]
        return rng.sample(choices, rng.randint(1, 3))

    pools = [
        node_pool(f"p{n}", requirements=requirements(), limits={"memory": f"{n + 1}Gi"})
        for n in range(200)
    ]
    together = Cluster(*pools).view.cluster.pools
    apart = [Cluster(each).view.cluster.pools for each in pools]
    for _ in range(40):
        thing = read(pod(affinity=affinity(requirements(), requirements())))
        sizes = [offer.size.amount for each in apart for offer in each.serving(thing)]
        assert together.largest(thing).size.amount == max(sizes)


@pytest.mark.parametrize("nodes", [[], [node("16Gi")]])
@pytest.mark.parametrize("shapes", ["none", "[{name: small, memory: 8Gi, cpu: 2}]"])
def test_an_ordinary_scale_up_is_no_news_and_gets_its_limit_at_binding(nodes, shapes):
    cluster = Cluster(
        *nodes, node_pool(requirements=UP_TO_64), settings={"podfit.node.shapes": shapes}
    )

    outcome = cluster.admit(pod(container("app", "48Gi", cpu="12"), container("log")))

    assert outcome.memory == [("48Gi", None), ("64Mi", None)]
    assert (outcome.refusal, outcome.warnings) == (None, [])
    assert cluster.admit(pod(container("app", "1Gi", "60211Mi"))).warnings == []


def test_a_default_request_never_takes_a_pod_past_the_pools_bound():
    outcome = Cluster(node_pool(requirements=UP_TO_64)).admit(
        pod(container("app", "60211Mi"), container("log"))
    )

    assert (outcome.memory[1][0], outcome.refusal) == ("0", None)


@pytest.mark.parametrize(
    ("thing", "message"),
    [
        (
            pod(container("app", "2Ti")),
            "pod requests 2Ti of memory, but the largest node it can use (16Gi, 1 node) has 14744Mi "
            "allocatable after reserving 410Mi kube, 410Mi system and 820Mi extra, and the largest "
            'node that NodePool "big" can start for it (64Gi, by its requirement on '
            "karpenter.k8s.aws/instance-memory) has 60211Mi allocatable after reserving 1Gi kube, "
            "1Gi system and 3277Mi extra. Lower the request or select larger nodes.",
        ),
        (
            pod(container("app", "1Gi", "61Gi"), nodeSelector={"karpenter.sh/nodepool": "small"}),
            'container "app" has a memory limit of 61Gi, but the largest node that NodePool "small" '
            "can start for it (11Gi, by its limits.memory of 10Gi, plus 10%) allows at most 10136Mi "
            "under policy DEFAULT. Lower the limit or select larger nodes.",
        ),
        (
            pod(container(cpu="64"), nodeSelector={"karpenter.sh/nodepool": "big"}),
            'pod requests 64 CPUs, but no node it can use can give it that many; NodePool "big" '
            "allows at most 32 CPUs, by its requirement on karpenter.k8s.aws/instance-cpu. "
            "Lower the request or select larger nodes.",
        ),
    ],
)
def test_a_rejection_names_the_pool_and_what_bounds_it(thing, message):
    big = node_pool("big", requirements=[*UP_TO_64, (CPU, "In", "8", "32")])

    assert (
        Cluster(node(), big, node_pool("small", limits={"memory": "10Gi"})).admit(thing).refusal
        == message
    )


def test_an_unbounded_pool_warns_only_of_a_pod_larger_than_any_node_seen():
    cluster = Cluster(node("16Gi"), node("64Gi", taints=["batch:NoSchedule"]), node_pool())

    assert cluster.admit(FORTY_EIGHT).warnings == []
    assert cluster.admit(pod(container("app", "2Ti"))).warnings == [
        "podfit: pod requests 2Ti of memory, more than any known node could give it. "
        'Admitted, because NodePool "default" states no bound for memory.'
    ]
    assert "no bound for CPU" in cluster.admit(pod(container(cpu="500"))).warning


@pytest.mark.parametrize(
    "sign",
    [
        config_map({}, "cluster-autoscaler-status", "openshift-machine-api"),
        lease(),
        node("8Gi", labels={"provisioner.cast.ai/managed-by": "cast.ai"}),
        node("8Gi", labels={"spotinst.io/node-lifecycle": "od"}),
    ],
)
def test_beside_another_autoscaler_a_pools_bound_rejects_nothing(sign):
    outcome = Cluster(node(), node_pool(limits={"memory": "8Gi"}), sign).admit(FORTY_EIGHT)

    assert outcome.refusal is None
    assert "an autoscaler may add" in outcome.warning


@pytest.mark.parametrize(
    ("thing", "cluster", "policy", "limit", "warning"),
    [
        ("dra-pod", "dra-cluster", None, "246988Mi", ""),
        ("pod-64Gi", "readiness-taint-cluster", None, "246988Mi", ""),
        ("pod-64Gi", "vcluster-cluster", None, None, "a virtual node"),
        ("karpenter-pod", "karpenter-cluster", "karpenter-policy", "246988Mi", ""),
        ("gt-pod", "gt-cluster", None, "14744Mi", ""),
    ],
)
def test_a_pod_that_could_run_is_admitted(thing, cluster, policy, limit, warning):
    outcome = Cluster(*sample(cluster), settings=policy and sample(policy)[0]).admit(*sample(thing))

    assert (outcome.refusal, outcome.memory[0][1], bool(outcome.warnings)) == (
        None,
        limit,
        bool(warning),
    )
    assert warning in outcome.warning


@pytest.mark.parametrize(
    ("operator", "value", "tolerates"),
    [
        ("Gt", "799", True),
        ("Gt", "800", False),
        ("Lt", "801", True),
        ("Lt", "800", False),
        ("Gt", "-1", True),
        ("Gt", "07", False),
    ],
)
def test_a_numeric_toleration_compares_the_taints_value_with_its_own(operator, value, tolerates):
    toleration = {"key": "example.com/sla", "operator": operator, "value": value}

    outcome = Cluster(*sample("gt-cluster")).admit(
        pod(container("app", "48Gi"), tolerations=[toleration])
    )

    assert (outcome.refusal is None) == tolerates


@pytest.mark.parametrize(
    ("objects", "state", "rejected"),
    [
        ([node()], {}, True),
        ([node(), TEAM], {}, True),
        ([node(), node_pool(labels={"pool": "gpus"})], {}, False),
        ([node()], {"autoscaler": True}, False),
        ([node()], {"stale": True}, False),
        ([], {}, False),
    ],
)
def test_a_pod_with_nowhere_to_go_may_be_refused_where_podfit_is_sure(objects, state, rejected):
    mistyped = pod(nodeSelector={"pool": "gpus"})

    refusal = (
        Cluster(*objects, settings={"podfit.unplaceable": "reject"}, **state)
        .admit(mistyped)
        .refusal
    )

    assert bool(refusal) == rejected
    assert not refusal or 'nodeSelector "pool=gpus" rules out 1 node' in refusal
    assert Cluster(*objects, **state).admit(mistyped).refusal is None


def test_head_room_rules_out_no_node_but_must_be_possible_on_one():
    def admit(cluster, amount):
        return cluster.admit(pod(container(limits={"podfit.io/head-room": amount})))

    offering = Cluster(node(resources={"podfit.io/head-room": "0"}))

    assert (admit(offering, "2Gi").memory, admit(offering, "2Gi").warnings) == (
        [("64Mi", "14744Mi")],
        [],
    )
    assert "pod requests 15Gi of podfit.io/head-room, but" in admit(offering, "15Gi").refusal
    assert "set headRoom.enabled=true" in admit(Cluster(node()), "2Gi").warning


def test_a_pod_that_asks_too_much_to_compare_is_taken_to_suit_any_pool():
    def served(terms):
        return bound([TEAM], affinity=affinity(*[[("team", "In", "b")]] * terms))

    assert (served(50), served(5000)) == (0, 64)


@pytest.mark.parametrize(
    ("key", "value", "largest", "too_large"),
    [
        ("karpenter.k8s.aws/instance-cpu", "16", {"cpu": "16"}, {"cpu": "16001m"}),
        (MEMORY_LABELS[0], "65536", {"request": "60211Mi"}, {"request": "60212Mi"}),
    ],
)
def test_a_pod_may_take_all_of_the_node_that_it_selects(key, value, largest, too_large):
    cluster = Cluster(node("4Gi"), node_pool())

    def refusal(resources):
        return cluster.admit(pod(container(**resources), nodeSelector={key: value})).refusal

    assert refusal(largest) is None
    assert refusal(too_large)


@pytest.mark.parametrize(
    ("limits", "requirements"),
    [
        ({"cpu": "0"}, []),
        ({"memory": 0}, []),
        ({"cpu": "1m"}, []),
        ({"memory": "1Mi"}, []),
        ({"cpu": "0", "memory": "1Gi"}, []),
        ({"cpu": "2"}, [(CPU, "Gt", "3")]),
        ({"memory": "1Gi"}, [(MEMORY, "In", "8192", "65536")]),
    ],
)
def test_limits_that_allow_no_node_are_a_pause_and_the_other_bounds_stay(limits, requirements):
    cluster = Cluster(node("4Gi"), node_pool(requirements=UP_TO_64 + requirements, limits=limits))

    outcome = cluster.admit(pod(container("app", "48Gi", cpu="12")))

    assert (outcome.refusal, outcome.warnings) == (None, [])
    assert "(64Gi, by its requirement" in cluster.admit(pod(container("app", "99Gi"))).refusal


@pytest.mark.parametrize(
    "pool",
    [
        node_pool(replicas=1),
        node_pool(replicas=0),
        node_pool()
        | {"metadata": {"name": "default", "deletionTimestamp": "2030-01-01T00:00:00Z"}},
    ],
)
def test_of_a_pool_that_starts_nothing_only_the_live_nodes_count(pool):
    cluster = Cluster(node("8Gi", labels={"karpenter.sh/nodepool": "default"}), pool)

    assert "(8Gi, 1 node)" in cluster.admit(FORTY_EIGHT).refusal


def test_a_pool_that_states_a_node_groups_label_has_it():
    label = {"eks.amazonaws.com/nodegroup": "small"}

    assert bound([node_pool(requirements=UP_TO_64, labels=label)], nodeSelector=label) == 64


def test_live_nodes_bound_a_pool_if_they_show_all_of_its_types():
    nodes = [
        node("16Gi", labels={TYPE: "small", "karpenter.sh/nodepool": "other"}),
        node("32Gi", labels={TYPE: "medium", "karpenter.sh/nodepool": "default"}),
        node("61Gi", labels={TYPE: "not-karpenters"}),
    ]

    def of(*types, limits=None, **spec):
        return bound(
            [*nodes, node_pool(requirements=[(TYPE, "In", *types)], limits=limits)], **spec
        )

    assert of("small", "medium") == 32
    assert of("small", "unseen") is None
    assert of("small", "unseen", nodeSelector={TYPE: "small"}) == 16
    assert of("not-karpenters") == 68
    assert of("medium", limits={"memory": "2Gi"}) == 32


def test_above_what_karpenter_reckons_a_node_has_there_is_a_warning():
    pool = node_pool(requirements=[(MEMORY, "In", "262144")])
    larger = node_pool("larger", requirements=[(MEMORY, "In", "524288")])

    def admit(request, *others):
        return Cluster(pool, *others).admit(pod(container("app", request), container("log")))

    assert admit("240Gi").refusal is None
    assert "has at most 242483Mi. Admitted" in admit("240Gi").warning
    assert admit("240Gi", larger).warnings == admit("240Gi", node("256Gi")).warnings == []
    assert "Karpenter" not in admit("242483Mi").warning
    assert admit("242483Mi").memory[1][0] == "0"


@pytest.mark.parametrize(("minutes", "rejected"), [(59, False), (61, True)])
def test_cluster_autoscalers_lease_counts_for_an_hour(minutes, rejected):
    outcome = Cluster(node(), lease(time.time() - minutes * 60)).admit(FORTY_EIGHT)

    assert bool(outcome.refusal) == rejected


@pytest.mark.parametrize(
    ("key", "matches"),
    [
        ("cloud.google.com/gke-spot", True),
        ("iam.gke.io/gke-metadata-server-enabled", True),
        ("eks.amazonaws.com/capacityType", True),
        ("alpha.eksctl.io/nodegroup-name", True),
        ("kubernetes.azure.com/scalesetpriority", True),
        ("agentpool", True),
        ("agentpool-of-ours", False),
    ],
)
def test_a_shape_may_have_any_label_that_a_cloud_sets(key, matches):
    shapes = {"podfit.node.shapes": "[{name: large, memory: 128Gi, cpu: 32}]"}
    cluster = Cluster(node(labels={key: "a"}), settings=shapes)

    outcome = cluster.admit(pod(container("app", "100Gi"), nodeSelector={key: "a"}))

    assert (outcome.refusal is None) == matches
