"""Pods that fit a node, but not beside its DaemonSets."""

import random

import pytest

from tests.support.builders import container, daemon_set, node, node_pool, pod, sidecar
from tests.support.offline import Cluster

NODE = node("7734Mi", "a", cpu="4", allocatable="6818Mi", labels={"pool": "a"})
AGENT = daemon_set("912Mi", cpu="500m")
BIG = pod(container("app", "6500Mi"))


def test_the_warning_has_both_figures():
    cluster = Cluster(NODE, AGENT)

    assert cluster.admit(BIG).warnings == [
        "podfit: pod requests 6500Mi of memory, but DaemonSets leave at most 5906Mi on a node it "
        "can use: they request 912Mi of its 6818Mi. Admitted, because DaemonSets can change."
    ]
    assert "they request 500m of its 4" in cluster.admit(pod(container(cpu="3501m"))).warning
    assert cluster.admit(pod(container("app", "5906Mi", cpu="3500m"))).warnings == []


@pytest.mark.parametrize(
    "objects",
    [
        [daemon_set("912Mi", nodeSelector={"pool": "b"})],
        [daemon_set("9Gi")],
        [AGENT, node("16Gi")],
        [AGENT, node_pool(limits={"memory": "16Gi"})],
    ],
)
def test_there_is_none_while_some_node_has_room(objects):
    assert Cluster(NODE, *objects).admit(BIG).warnings == []


def test_a_pool_of_the_same_nodes_is_no_way_out():
    pool = node_pool(labels={"karpenter.k8s.aws/instance-memory": "8192"})

    assert "DaemonSets leave" in Cluster(NODE, AGENT, pool).admit(BIG).warning


def test_requests_add_up_as_for_any_pod():
    limited = daemon_set(None, "b", initContainers=[sidecar("proxy", None, "100Mi")])

    assert "they request 1012Mi" in Cluster(NODE, AGENT, limited).admit(BIG).warning


def test_a_daemon_set_is_not_counted_against_itself():
    large = daemon_set("4Gi")

    assert Cluster(NODE, large).validate(large).warnings == []


def test_a_default_request_is_never_what_crowds_a_pod_out():
    outcome = Cluster(NODE, AGENT).admit(pod(container("app", "5900Mi"), container("log")))

    assert outcome.memory[1][0] == "0"
    assert "DaemonSets" not in outcome.warning


def test_the_index_answers_as_adding_up_each_node_would():
    rng = random.Random(7)
    places = [(rng.choice("abc"), rng.random() < 0.5) for _ in range(9)]
    daemons = [(rng.randint(300, 900), rng.choice("abc"), rng.random() < 0.5) for _ in range(12)]
    tolerant = [{"operator": "Exists"}]
    cluster = Cluster(
        *(
            node("8Gi", f"n{n}", labels={"pool": pool}, taints=["t:NoSchedule"] * tainted)
            for n, (pool, tainted) in enumerate(places)
        ),
        *(
            daemon_set(
                f"{size}Mi", f"d{n}", nodeSelector={"pool": pool}, tolerations=tolerant * any_
            )
            for n, (size, pool, any_) in enumerate(daemons)
        ),
    )

    for n, (pool, tainted) in enumerate(places):
        taken = sum(size for size, to, any_ in daemons if to == pool and (any_ or not tainted))
        warning = cluster.admit(pod(container("app", "7Gi"), nodeName=f"n{n}")).warning
        assert f"they request {taken}Mi" in warning if taken > 1024 else not warning
