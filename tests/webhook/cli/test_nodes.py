import yaml

from tests.support.builders import POLICY, container, node, node_pool, pod, taint
from tests.support.command import podfit, report, write

TIMES = {"timestamp": "2030-01-01T00:00:00Z", "window": "20s"}
MACHINE = node("15731Mi", "a", allocatable="14811Mi")
RUNNING = [
    pod(container("app", "4Gi", "20Gi"), name="web", nodeName="a"),
    pod(name="idle", nodeName="a"),
    pod(container("app", "9Gi"), name="pending"),
]
USAGE = {
    "apiVersion": "metrics.k8s.io/v1beta1",
    "kind": "NodeMetrics",
    "metadata": {"name": "a"},
    "usage": {"memory": "6291456Ki"},
    **TIMES,
}


def snapshot(*things):
    return "--snapshot", write("cluster.yaml", *things)


def test_it_draws_where_the_memory_goes_beside_real_use():
    done = podfit("nodes", *snapshot(MACHINE, USAGE, *RUNNING))

    assert done.stderr == ""
    assert done.stdout == (
        """\
16Gi: a
  capacity, rounded up    16384Mi  ██████████████████████████████████████████
  capacity                15731Mi  ████████████████████████████████████████··
  - kube reserve            410Mi  ········································█·
  - system reserve          410Mi  ·······································█··
  - extra reserve           820Mi  ·····································██···
  computed allocatable    14744Mi  ██████████████████████████████████████····
  kubelet allocatable     14811Mi  ██████████████████████████████████████····
  ceiling (DEFAULT)       14744Mi  ██████████████████████████████████████····
  requested                4096Mi  ██████████································
  limits                  20480Mi  ██████████████████████████████████████████>
  working set              6144Mi  ████████████████··························
  2 pods, 1 BestEffort; working set at 2030-01-01T00:00:00Z, window 20s

"""
    )


def test_a_size_is_called_sold_only_where_a_label_gives_it():
    labelled = snapshot(node("15Gi", labels={"podfit.io/instance-memory": "16384"}))

    for flags, row, source in (
        (labelled, "sold as", "label"),
        (["--node-memory=16Gi"], "declared size", "declared"),
    ):
        assert podfit("nodes", *flags).stdout.splitlines()[1].startswith(f"  {row:24}16384Mi")
        assert report("nodes", *flags)["groups"][0]["sizeFrom"] == source


def test_it_shows_the_head_room_that_is_offered_and_booked():
    cluster = snapshot(
        node("16Gi", "a", resources={"podfit.io/head-room": "6Gi"}),
        node("16Gi", "b", resources={"podfit.io/head-room": "0"}),
        pod(container(limits={"podfit.io/head-room": "2Gi"}), nodeName="a"),
    )

    (group,) = report("nodes", *cluster)["groups"]
    shown = podfit("nodes", *cluster).stdout

    assert (group["headRoomOffered"], group["headRoomBooked"]) == (6 * 2**30, 2 * 2**30)
    assert "head room offered        3072Mi" in shown
    assert "head room booked         1024Mi" in shown
    assert "head-room" not in podfit("nodes", *cluster, "-o", "shapes").stdout


def test_it_shows_each_node_pool_and_what_bounds_it():
    memory = {"key": "karpenter.k8s.aws/instance-memory", "operator": "Lt", "values": ["65537"]}
    template = {"spec": {"requirements": [memory], "taints": [taint("gpu=a:NoSchedule")]}}
    specs = {
        "open": {"template": {"spec": {}}},
        "gpu": {"template": template, "limits": {"cpu": "100"}},
        "old": None,
    }
    pools = [node_pool() | {"metadata": {"name": name}, "spec": specs[name]} for name in specs]
    cluster = snapshot(MACHINE, *pools)

    shown = podfit("nodes", *cluster).stdout
    gpu, _, unbounded = report("nodes", *cluster)["nodePools"]

    assert shown[shown.index("NodePool") :] == (
        """\
NodePool gpu
  memory: nodes of at most 64Gi, by its requirement on karpenter.k8s.aws/instance-memory
  computed allocatable: at most 60211Mi
  CPU: at most 110, by its limits.cpu of 100, plus 10%
  taints: gpu=a:NoSchedule

NodePool old
  its spec is not known, so it may start any node

NodePool open
  memory: no bound
  CPU: no bound

"""
    )
    assert (gpu["size"], gpu["computedAllocatable"], gpu["cpu"]) == (2**36, 60211 * 2**20, 110)
    assert (unbounded["size"], unbounded["cpu"]) == (None, None)
    assert report("nodes", *cluster, "a")["nodePools"] == []


def test_without_metrics_server_the_usage_is_left_out_with_one_line():
    done = podfit("nodes", *snapshot(MACHINE, *RUNNING))

    assert "working set" not in done.stdout
    assert done.stderr.count("\n") == done.stderr.count("metrics-server") == 1


def test_nodes_are_grouped_by_size_or_shown_one_by_one():
    cluster = snapshot(node("16Gi", "b"), MACHINE, node("4Gi", "c"), USAGE)

    def groups(*flags):
        return [group["nodes"] for group in report("nodes", *cluster, *flags)["groups"]]

    assert groups() == [["c"], ["a", "b"]]
    assert groups("--each") == [["c"], ["a"], ["b"]]
    assert (
        report("nodes", *cluster, "a")["groups"][0].items()
        >= {"workingSet": 6 * 2**30, **TIMES}.items()
    )
    assert 'there is no node "d"' in podfit("nodes", *cluster, "d").stderr


def test_it_flags_a_lax_kubelet_and_a_ceiling_above_real_memory():
    policy = write("policy.yaml", {POLICY: "NODE_SWAP", "cluster.node.swap.ratio": "0.5"})

    (group,) = report(
        "nodes", *snapshot(node("16Gi", "a", allocatable="16284Mi")), "--policy", policy
    )["groups"]

    lax, overdrawn = group["flags"]
    assert lax.startswith(
        "a: the kubelet reserves 100Mi, less than the 820Mi that the policy assumes"
    )
    assert overdrawn.startswith("a: the ceiling of 23Gi is above the real memory of 16Gi")
    assert "grants no swap" in overdrawn


def test_a_node_with_no_kubelet_of_its_own_is_not_asked_to_reserve():
    virtual = node("16Gi", labels={"type": "virtual-kubelet"})

    assert [each["flags"] for each in report("nodes", *snapshot(virtual))["groups"]] == [[]]


def test_it_prints_the_matching_kubelet_configuration():
    printed = podfit("nodes", "--node-memory=16Gi", "--node-memory=64 GiB", "-o", "kubelet").stdout

    assert [
        (each["kubeReserved"], each["systemReserved"]) for each in yaml.safe_load_all(printed)
    ] == [({"memory": size}, {"memory": size}) for size in ("410Mi", "1Gi")]


def test_printed_shapes_decide_as_the_nodes_did():
    gpu = {
        "taints": ["gpu:NoSchedule", "node.kubernetes.io/not-ready:NoSchedule"],
        "resources": {"a.io/gpu": "1"},
    }
    nodes = [
        node(
            "64Gi",
            f"n{n}",
            labels={"pool": "on", "id": f"i{n}", "topology.kubernetes.io/zone": str(n % 3)},
            **gpu,
        )
        for n in range(20)
    ]
    shapes = podfit("nodes", *snapshot(*nodes, node("8Gi")), "-o", "shapes").stdout
    spec = {"nodeSelector": {"pool": "on"}, "tolerations": [{"key": "gpu"}]}
    file = write("a.yaml", pod(container(limits={"a.io/gpu": "1"}), **spec), pod())

    live = report("check", file, "--snapshot", "cluster.yaml")
    declared = report(
        "check", file, *snapshot({"kind": "List", "items": []}), "--policy", write("p.yaml", shapes)
    )

    assert declared == live
    assert shapes.count("- name:") == 2


def test_it_prints_kubelet_settings_only_for_nodes_that_reserve_too_little():
    managed = node("16Gi", allocatable="12000Mi")
    lax = node("64Gi", allocatable="32668Mi", resources={"hugepages-1Gi": "32Gi"})

    def printed(*nodes):
        return podfit("nodes", *snapshot(*nodes), "-o", "kubelet").stdout

    assert printed(managed) == "# No kubelet reserves too little, so there is nothing to set.\n"
    assert "# for nodes of 64Gi with 32Gi of huge pages\n" in printed(managed, lax)
    assert yaml.safe_load(printed(managed, lax))["kubeReserved"] == {"memory": "820Mi"}
