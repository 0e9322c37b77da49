from tests.support.builders import (
    REQUEST,
    config_map,
    container,
    limit_range,
    namespace,
    node,
    quota,
)
from tests.support.command import podfit, report, write
from tests.support.metrics_server import node_metrics
from tests.support.programs import ROOT
from tests.support.stored import hpa, running, sized, using

NODES = node("4Gi", "small"), node("16Gi", "large")
WEB = "ReplicaSet", "web-7d9"
CLUSTER = [
    config_map({"podfit.mode": "audit", REQUEST: "1Gi"}),
    namespace("shop", mode="warn"),
    namespace("lab", mode="off"),
    *NODES,
    *(running(f"web-{n}", owner=("ReplicaSet", "web-7d9")) for n in range(5)),
    running("db-0", container("app", "15Gi"), on="large", owner=("StatefulSet", "db")),
    running("report-x", container("app", "0"), on="large", owner=("Job", "report-29980800")),
    running("sized", container(limit="1Gi"), on="large"),
    running("dns", space="kube-system"),
    running("trial", container("app", "99Gi"), on="", space="lab"),
    running("static", owner=("Node", "small"), annotations={"kubernetes.io/config.mirror": "1"}),
    using("report-x", "15Gi"),
    using("sized", "900Mi"),
]


def workloads(found, concern):
    return [f"{each['kind']} {each['name']} x{each['pods']}" for each in found[concern]]


def test_it_judges_as_if_enforcing_and_groups_by_workload():
    found = report("audit", "--snapshot", write("cluster.yaml", *CLUSTER))

    assert (found["pods"], found["exempt"]) == (11, 3)
    assert workloads(found, "rejected") == ["StatefulSet db x1"]
    assert workloads(found, "changed") == ["CronJob report x1", "Deployment web x5"]
    assert workloads(found, "aboveLimit") == ["CronJob report x1"]
    assert workloads(found, "aboveCeiling") == []
    assert workloads(found, "noLimit") == [
        "CronJob report x1",
        "Deployment web x5",
        "StatefulSet db x1",
    ]
    assert found["sizes"][0] == {
        "size": 4 * 2**30,
        "nodes": 1,
        "free": 4 * 2**30,
        "added": 5 * 2**30,
        "overfullNodes": 1,
    }


def test_the_table_foresees_stranded_pods():
    done = podfit("audit", "--snapshot", write("cluster.yaml", *CLUSTER))

    assert done.exit_code == 1
    assert (
        "  Deployment shop/web  5 pods\n    app  request none -> 1Gi  limit none -> 3Gi"
        in done.stdout
    )
    assert 'container "app" would get a limit of 14744Mi, but it uses 15Gi.' in done.stdout
    assert "the pods on 4Gi nodes would request 1Gi more than is free there" in done.stdout
    lines = done.stdout.splitlines()
    lines = lines[lines.index("") + 1 :]
    assert (
        lines[0]
        == "NAMESPACE    PODS  ABOVE CEILING  NO LIMIT  REJECTED  CHANGED  OUTGROWN  EXEMPT"
    )
    assert lines[3].split() == ["shop", "9", "0", "7", "1", "6", "1", "1"]
    assert lines[-1] == (
        "11 pods: 0 above the ceiling, 7 with no limit, 0 scaled on a default request, "
        "1 would be rejected, 0 would be refused by another policy, 6 would be changed, "
        "1 would outgrow the new limit, 0 with request 0 for an HPA, 3 exempt; 0 quotas used up"
    )


def test_other_settings_and_a_single_namespace_can_be_tried():
    cluster = "--snapshot", write("cluster.yaml", *CLUSTER)

    found = report("audit", *cluster, "--policy", write("small.yaml", {REQUEST: "64Mi"}))

    assert found["sizes"][0]["added"] == 5 * 64 * 2**20
    assert podfit("audit", *cluster, "-n", "lab").exit_code == 0
    assert "found no running pod" in podfit("audit", *cluster, "-n", "typo").stderr


def audit(*things):
    return report("audit", "--snapshot", write("cluster.yaml", *NODES, *things))


def test_it_lists_the_limits_that_are_unsafe_now_with_a_range_where_pods_differ():
    found = audit(
        sized("web-a", limit="60Gi", owner=WEB),
        sized("web-b", limit="15Gi", owner=WEB, on="large"),
        sized("exact"),
        running("refused", container("app", "1Gi", "99Gi")),
        running("ended", container(limit="1Gi"), init=[container("setup", "0", "9Gi")]),
    )

    assert workloads(found, "aboveCeiling") == ["Deployment web x2", "Pod refused x1"]
    assert found["aboveCeiling"][0]["messages"] == [
        'container "app" has a limit of 15Gi to 60Gi, but its node allows 3Gi to 14744Mi.'
    ]
    (changed,) = found["changed"]
    assert changed["ranges"][0]["limit"] == {"min": 3 * 2**30, "max": 14744 * 2**20}
    shown = podfit("audit", "--snapshot", "cluster.yaml").stdout
    assert "app  request 64Mi  limit 15Gi to 60Gi -> 3Gi to 14744Mi" in shown


def test_a_limit_for_the_largest_node_would_be_above_a_small_nodes_ceiling():
    found = audit(config_map({"podfit.limit.basis": "largest"}), running("bare"))

    assert found["aboveCeiling"][0]["messages"] == [
        'container "app" would get a limit of 14744Mi, but its node allows 3Gi.'
    ]


def test_under_an_hpa_it_says_why_the_request_is_0_and_finds_an_older_default():
    found = audit(
        *(hpa(name) for name in ("web", "api", "own")),
        sized("web-a", "1Gi", owner=WEB),
        sized("api-a", "0", owner=("ReplicaSet", "api-7d9")),
        running("own-a", container("app", "1Gi"), owner=("ReplicaSet", "own-7d9")),
    )

    assert workloads(found, "defaultRequest") == ["Deployment web x1"]
    assert workloads(found, "scaledOnMemory") == ["Deployment api x1"]
    assert "request 0, because an HPA" in found["scaledOnMemory"][0]["messages"][0]


def test_it_lists_a_late_quota_that_podfits_limits_use_up():
    late = quota(hard={"limits.memory": "4Gi"}), limit_range(default="512Mi")
    own = running("own", container(limit="2Gi"))

    found = audit(*late, own, sized("web-a", owner=WEB))

    (listed,) = found["quotas"]
    assert [listed[key] // 2**30 for key in ("allowed", "used", "usedByPodfit")] == [4, 5, 3]
    assert found["changed"][0]["containers"][0]["limit"] == 512 * 2**20
    assert audit(*late, sized("web-a"))["quotas"] == []
    assert audit(*late, running("own", container(limit="4Gi")))["quotas"] == []


def test_it_names_the_special_case_and_lists_a_request_that_misleads_an_hpa():
    meshed = sized("web-1", request="0", owner=WEB)
    meshed["spec"]["containers"].append(container("mesh", "128Mi", "1Gi"))
    cluster = write(
        "cluster.yaml",
        *NODES,
        hpa(),
        meshed,
        running("db", container(cpu="1"), owner=("InstanceSet", "db")),
    )

    found = report("audit", "--snapshot", cluster)

    assert workloads(found, "defaultRequest") == ["Deployment web x1"]
    assert [each["name"] for each in found["noLimit"][0]["specialCases"]] == ["kubeblocks"]
    assert "special case kubeblocks: KubeBlocks" in podfit("audit", "--snapshot", cluster).stdout


def test_it_counts_the_limits_that_their_node_cannot_honour_and_says_what_stops_a_runaway():
    nodes = node("16Gi", "bare"), node("16Gi", "kept", allocatable="15Gi"), node("16Gi", "own")
    pods = [
        running(f"{on}-{n}", container("app", "4Gi"), on=on)
        for on, many in (("bare", 2), ("kept", 3), ("own", 1))
        for n in range(many)
    ]
    audit = "audit", "--snapshot", write("cluster.yaml", *nodes, *pods, using("kept-0", "4Gi"))

    found, text = report(*audit), " ".join(podfit(*audit).stdout.split())
    shared = report(*audit, "--policy", str(ROOT / "deploy/policies/shared-nodes.yaml"))

    assert (found["limits"], found["limitsBeyondNode"]) == (6, {"reservation": 3, "nothing": 2})
    assert "5 of 6 limits could not be reached" in text
    assert "For 2 of them, nothing stops a runaway" in text
    assert shared["limitsBeyondNode"] == {"reservation": 0, "nothing": 0}


def test_what_a_node_really_uses_counts_too_and_a_share_shows_who_would_outgrow_it():
    used = node_metrics("large", "13Gi") | {"apiVersion": "metrics.k8s.io/v1beta1"}
    things = *NODES, running("web", on="large"), using("web", "5Gi"), used
    audit = "audit", "--snapshot", write("cluster.yaml", *things)

    shared = report(*audit, "--policy", str(ROOT / "deploy/policies/shared-nodes.yaml"))

    assert report(*audit)["limitsBeyondNode"]["nothing"] == 1
    assert shared["aboveLimit"][0]["messages"] == [
        'container "app" would get a limit of 3686Mi, but it uses 5Gi.'
    ]


def test_on_a_node_that_the_reserves_fill_a_written_limit_is_within_the_ceiling():
    things = node("1Gi", "small"), running("own", container("app", "1Mi", "256Mi")), running("bare")

    found = report("audit", "--snapshot", write("cluster.yaml", *things))

    assert (found["aboveCeiling"], found["containers"]["limited"]) == ([], 1)
    assert found["containers"]["left_alone"] == 1
