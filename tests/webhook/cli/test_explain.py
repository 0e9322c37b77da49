import pytest

from tests.support.builders import config_map, container, node, runtime_class, taint
from tests.support.command import podfit, report, write
from tests.support.stored import hpa, killed, pool, resized, running, sized, using

NODES = node("4Gi", "small"), node("16Gi", "large", taints=["batch:NoSchedule"])
FROM_A_LIMIT_RANGE = {
    "kubernetes.io/limit-ranger": "LimitRanger plugin set: cpu request for container app; cpu, memory limit for container app"
}


def arguments(*things):
    return "explain", "pod/web", "-n", "shop", "--snapshot", write("cluster.yaml", *NODES, *things)


def test_it_tells_why_this_limit_and_why_the_kill():
    done = podfit(*arguments(killed(sized("web")), using("web", "2900Mi")))

    assert done.exit_code == 0
    assert done.stdout.splitlines()[:14] == [
        "Pod shop/web",
        "  state          Running, QoS class Burstable",
        "  podfit         mode enforce, policy DEFAULT",
        "  node           small (4Gi)",
        "  node's ceiling 4Gi - 256Mi kube - 256Mi system - 512Mi extra = 3Gi",
        "",
        "Container app",
        "  protection     limited: its limit is within its node's ceiling",
        "  request        64Mi, set by podfit",
        "  limit          3Gi, set by podfit",
        "  arithmetic     3Gi ceiling of a 4Gi node - 0 requested beside it = 3Gi",
        "  working set    2900Mi, 94% of its limit",
        "  last OOM kill  2026-05-04T03:12:09Z (3 restarts)",
        "  -> podfit's limit is all that the node can spare. To give it more, set its request to the memory that it needs, so that the scheduler picks a larger node. If it should need less, look for a leak.",
    ]
    assert "Set its request to at least 2900Mi." in done.stdout


OWN = container("app", "1Gi", "2Gi")
KILLS = {
    "the author's": ([running("web", OWN)], "spec", "podfit did not set this limit"),
    "a LimitRange's": (
        [running("web", OWN, annotations=FROM_A_LIMIT_RANGE)],
        "limitRange",
        "set one of your own, up to 3Gi",
    ),
    "another's resize": ([resized(sized("web"), "vpa", "2Gi")], "resize", "podfit did not set"),
    "podfit's resize": ([resized(running("web", OWN), "podfit")], "podfit", "a higher limit"),
    "for a larger node": ([sized("web", limit="9Gi")], "podfit", "above its node's ceiling of 3Gi"),
    "capped": (
        [sized("web", limit="1Gi"), config_map({"podfit.limit.max": "1Gi"})],
        "podfit",
        "raise podfit.limit.max",
    ),
    "none": ([running("web")], None, "killed because its node ran out of memory"),
}


@pytest.mark.parametrize(("things", "setter", "advice"), KILLS.values(), ids=KILLS)
def test_the_advice_depends_on_who_set_the_limit(things, setter, advice):
    (found,) = report(*arguments(killed(things[0]), *things[1:]))["containers"]

    assert found["limitSetBy"] == setter
    assert found["requestSetBy"] != "limitRange"
    assert advice in found["advice"][0]


def test_a_healthy_pod_gets_no_advice_unless_an_hpa_scales_by_podfits_request():
    healthy = sized("web", owner=("StatefulSet", "web")), using("web", "10Mi")

    assert report(*arguments(*healthy))["containers"][0]["advice"] == []
    assert "An HPA scales" in podfit(*arguments(*healthy, hpa(kind="StatefulSet"))).stdout


def test_for_a_pending_pod_it_shows_what_rules_out_each_node_and_pool():
    pools = pool("tiny", 2), pool("big", 64), pool("gpu", taints=[taint("gpu:NoSchedule")])

    found = report(*arguments(running("web", container("app", "8Gi"), on=""), *pools))

    by = "by its requirement on karpenter.k8s.aws/instance-memory"
    assert found["placement"][1:-1] == [
        'ruled out by untolerated taint "batch:NoSchedule": 1 node (large)',
        "too little computed allocatable: 1 node (small)",
        "largest computed allocatable: 4Gi - 256Mi kube - 256Mi system - 512Mi extra = 3Gi",
        "ruled out by labels or taints: 1 NodePool (gpu)",
        f'fits: the largest node that NodePool "big" can start for it (64Gi, {by}) has 60211Mi',
        f'too little computed allocatable: the largest node that NodePool "tiny" can start for it (2Gi, {by}) has 1Gi',
    ]


def test_a_pending_pod_that_fits_is_told_that_its_nodes_are_full():
    pods = running("web", container("app", "2Gi"), on=""), running("big", container("app", "3Gi"))

    assert "at most 1Gi is free" in report(*arguments(*pods))["placement"][-1]


def test_a_missing_pod_is_an_error():
    done = podfit(*arguments(sized("other")))

    assert done.exit_code == 2
    assert done.stderr == 'podfit: error: there is no pod "web" in namespace "shop"\n'


IN_A_VM = running("web", container("app", "1Gi"), runtimeClassName="sandbox")
WHOLE = running("web", resources={"requests": {"memory": "1Gi"}, "limits": {"memory": "10Gi"}})


@pytest.mark.parametrize(
    ("things", "no_limit", "above_ceiling"),
    [
        ([running("web")], True, False),
        ([sized("web", limit="9Gi")], False, True),
        ([IN_A_VM, runtime_class(handler="kata-qemu")], False, False),
        ([WHOLE], False, True),
        (
            [running("web", on="far"), node("4Gi", "far", labels={"type": "virtual-kubelet"})],
            False,
            False,
        ),
    ],
)
def test_it_finds_a_pod_unsafe_exactly_when_audit_does(things, no_limit, above_ceiling):
    explained = podfit(*arguments(*things)).stdout
    audited = report("audit", "--snapshot", "cluster.yaml")

    assert ("It has no limit" in explained) == bool(audited["noLimit"]) == no_limit
    assert (
        ("above its node's ceiling" in explained) == bool(audited["aboveCeiling"]) == above_ceiling
    )
