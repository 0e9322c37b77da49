"""A snapshot gives every command the answers that its cluster would."""

import json

import pytest

from tests.support.builders import (
    config_map,
    container,
    daemon_set,
    lease,
    node,
    pod,
    quota,
    taint,
    workload,
)
from tests.support.command import podfit, report, write
from tests.support.stored import hpa, killed, pool, resized, running, sized, using

ELSEWHERE = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": ["private"]}}
HIGH = {"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}
CLUSTER = [
    node("4Gi", "small"),
    config_map({"podfit.exempt": "[{namespace: shop, labels: {pod-template-hash: 7d9, a: b}}]"}),
    pool("big", 64, taints=[taint("a=b:NoSchedule")]),
    hpa(),
    {
        "apiVersion": "resource.k8s.io/v1",
        "kind": "DeviceClass",
        "metadata": {"name": "gpu"},
        "spec": {"extendedResourceName": "example.com/gpu"},
    },
    quota(hard={"limits.memory": "1Gi"}, scopeSelector={"matchExpressions": [HIGH]}),
    killed(resized(sized("db", priorityClassName="high", affinity=ELSEWHERE), "podfit")),
    resized(sized("web-a", owner=("ReplicaSet", "web-7d9")), "vpa", "2Gi"),
    running("listed", container(env=[{"name": "A", "value": "private"}])),
    using("db", "1Gi"),
]
CLUSTER[-2]["metadata"]["labels"]["a"] = "b"
MANIFESTS = [
    workload("Deployment", pod(container(limits={"example.com/gpu": "1"}))),
    pod(container("app", "99Gi"), tolerations=[{"operator": "Exists"}]),
]


@pytest.mark.parametrize("output", ["json", "yaml"])
def test_every_kind_and_field_survives_and_nothing_private_does(output):
    cluster = write("cluster.yaml", *CLUSTER)
    taken = podfit("snapshot", "--snapshot", cluster, "-o", output).stdout
    commands = [
        ("check", write("a.yaml", *MANIFESTS), "-n", "shop", "--explain"),
        ("audit",),
        ("explain", "db", "-n", "shop"),
        ("explain", "web-a", "-n", "shop"),
        ("nodes",),
    ]

    answers = [report(*each, "--snapshot", write("taken", taken)) for each in commands]

    assert "private" not in taken
    assert answers == [report(*each, "--snapshot", cluster) for each in commands]
    check, audit, db, web, _ = answers
    gpu, huge = check["results"]
    assert (gpu["findings"], gpu["containers"][0]["request"]) == ([], 0)
    assert 'NodePool "big"' in huge["findings"][-1]["message"]
    assert (audit["exempt"], audit["quotas"][0]["used"]) == (1, 3 * 2**30)
    assert db["containers"][0]["lastOomKill"] == {"at": "2026-05-04T03:12:09Z"}
    assert web["containers"][0]["limitSetBy"] == "resize"


def test_where_kubernetes_cannot_resize_a_limit_suits_the_largest_node():
    note = {"apiVersion": "podfit.io/v1", "kind": "Snapshot", "metadata": {}, "cannotResize": True}
    cluster = write("cluster.yaml", node("4Gi", "small"), node("16Gi"), running("bare"), note)

    taken = write("taken", podfit("snapshot", "--snapshot", cluster).stdout)

    (changed,) = report("audit", "--snapshot", taken)["changed"]
    assert changed["containers"][0]["limit"] == 14744 * 2**20


@pytest.mark.parametrize("as_json", [True, False])
def test_a_null_is_an_absent_key_and_a_mistyped_kind_is_an_error(as_json):
    def audit(*items):
        listed = {"kind": "List", "items": list(items)}
        return podfit("audit", "--snapshot", write("c", json.dumps(listed) if as_json else listed))

    assert "1 pod: 0 above" in audit(node(), running("a", schedulerName=None)).stdout
    assert 'no kind "node"; write Node' in audit(node() | {"kind": "node"}).stderr


@pytest.mark.parametrize("output", ["json", "yaml"])
def test_daemon_sets_survive_without_env_and_a_lease_grows_no_older(output):
    taken_at = {"takenAt": "2001-09-09T01:50:00Z"}
    note = {"apiVersion": "podfit.io/v1", "kind": "Snapshot", "metadata": {}, **taken_at}
    cluster = write("cluster.yaml", node("4Gi"), daemon_set("2Gi"), lease(10**9), note)
    pods = write("a.yaml", pod(container("app", "3Gi")), pod(container("app", "9Gi"), name="b"))

    taken = podfit("snapshot", "--snapshot", cluster, "-o", output).stdout

    crowded, large = report("check", pods, "--snapshot", write("taken", taken))["results"]
    assert "private" not in taken
    assert "TOKEN" not in taken
    assert "they request 2Gi of its 4Gi" in crowded["findings"][0]["message"]
    assert "an autoscaler may add" in large["findings"][0]["message"]
