"""What is rejected, in which words, and when it is only a warning."""

import copy

import pytest

from tests.support.builders import POLICY, REQUEST, container, node, node_pool, owned_by, pod
from tests.support.offline import Cluster

TOO_LARGE = pod(container("app", "20Gi"))
UNBOUNDED = pod(container("app", "1Gi", "20Gi"))
STRICT = {"podfit.missing": "reject"}
THREE_NODES = [node("16Gi", name) for name in "abc"]


@pytest.mark.parametrize(
    ("nodes", "thing", "message"),
    [
        (
            [*THREE_NODES, node("8Gi")],
            TOO_LARGE,
            "pod requests 20Gi of memory, but the largest node it can use (16Gi, 3 nodes) has "
            "14744Mi allocatable after reserving 410Mi kube, 410Mi system and 820Mi extra. "
            "Lower the request or select larger nodes.",
        ),
        (
            [node("16Gi", allocatable="13Gi")],
            pod(container("app", "14Gi")),
            "pod requests 14Gi of memory, but the largest node it can use (16Gi, 1 node) has 13Gi "
            "allocatable, which is all that its kubelet offers. "
            "Lower the request or select larger nodes.",
        ),
        (
            [node(cpu="8")],
            pod(container(cpu="9")),
            "pod requests 9 CPUs, but no node it can use can give it that many. "
            "Lower the request or select larger nodes.",
        ),
        (
            [node("8Gi", cpu="8"), node("64Gi", cpu="2")],
            pod(container("app", "20Gi", cpu="4")),
            "pod requests 20Gi of memory, but the largest node it can use with 4 CPUs (8Gi, 1 node) "
            "has 7Gi allocatable after reserving 256Mi kube, 256Mi system and 512Mi extra. "
            "Lower the request or select larger nodes.",
        ),
        (
            THREE_NODES,
            UNBOUNDED,
            'container "app" has a memory limit of 20Gi, but the largest node it can use (16Gi, '
            "3 nodes) allows at most 14744Mi under policy DEFAULT. "
            "Lower the limit or select larger nodes.",
        ),
        (
            [node("16Gi", "a")],
            pod(
                resources={"requests": {"memory": "1Gi"}, "limits": {"memory": "20Gi"}},
                nodeName="a",
            ),
            'the pod has a memory limit of 20Gi, but its node "a" (16Gi) allows at most 14744Mi '
            "under policy DEFAULT. Lower the limit.",
        ),
    ],
)
def test_a_rejection_says_what_to_do(nodes, thing, message):
    assert Cluster(*nodes).admit(thing).refusal == message


def test_the_boundary_is_exact():
    cluster = Cluster(node("16Gi"))
    one_byte_more = str(14744 * 2**20 + 1)

    assert cluster.admit(pod(container("app", "14744Mi", "14744Mi"))).refusal is None
    assert cluster.admit(pod(container("app", one_byte_more))).refusal
    assert cluster.admit(pod(container("app", "1Gi", one_byte_more))).refusal


def test_a_rejection_lists_every_broken_rule():
    refusal = (
        Cluster(node(), settings=STRICT)
        .admit(pod(container("a", "20Gi", "30Gi"), container("b")))
        .refusal
    )

    assert "pod requests 20Gi" in refusal
    assert 'container "a" has a memory limit of 30Gi' in refusal
    assert 'container "b" has no memory request or limit' in refusal


def test_no_limit_judges_only_the_fit():
    cluster = Cluster(node(), settings={POLICY: "NO_LIMIT", **STRICT})

    assert cluster.admit(UNBOUNDED).refusal is cluster.admit(pod()).refusal is None
    assert cluster.admit(TOO_LARGE).refusal


@pytest.mark.parametrize(
    ("thing", "missing"),
    [
        (pod(), "request or limit"),
        (pod(container("app", "1Gi")), "limit"),
        (pod(container(limit="0")), "limit"),
        (pod(resources={"requests": {"memory": "1Gi"}}), "limit"),
        (pod(container(limit="1Gi")), None),
        (pod(resources={"limits": {"memory": "1Gi"}}), None),
    ],
)
def test_missing_reject_injects_nothing_and_requires_both_values(thing, missing):
    outcome = Cluster(node(), settings=STRICT, stale=True).admit(thing)

    assert not outcome.patched
    assert outcome.refusal == (
        missing
        and f'container "app" has no memory {missing}. This cluster requires both: '
        "set resources.requests.memory and resources.limits.memory."
    )


def test_an_excessive_limit_may_be_made_a_warning():
    cluster = Cluster(node(), settings={"podfit.limit.excess": "warn"})

    assert "allows at most 14744Mi" in cluster.admit(UNBOUNDED).warning
    assert cluster.admit(TOO_LARGE).refusal


def test_with_no_eligible_node_the_warning_says_what_ruled_them_out():
    cluster = Cluster(
        node(name="a"),
        node(name="b", labels={"pool": "gpu"}, taints=["gpu=yes:NoSchedule"]),
        node(name="c", labels={"pool": "gpu"}),
    )
    thing = pod(
        container(limit="99Gi", limits={"nvidia.com/gpu": "2"}), nodeSelector={"pool": "gpu"}
    )

    assert cluster.admit(thing).warnings == [
        'podfit: no node is eligible: nodeSelector "pool=gpu" rules out 1 node; untolerated taint '
        '"gpu=yes:NoSchedule" rules out 1 node; the request for 2 of "nvidia.com/gpu" rules out '
        "1 node. Admitted, because such a node may join later."
    ]


@pytest.mark.parametrize("thing", [TOO_LARGE, UNBOUNDED], ids=["fit", "limit"])
@pytest.mark.parametrize(
    ("cluster", "reason"),
    [
        (Cluster(node(), node_pool()), 'NodePool "default" states no bound for memory'),
        (Cluster(node(labels={"karpenter.sh/nodepool": "a"})), "an autoscaler may add"),
        (Cluster(node(), settings={"podfit.autoscaler": "present"}), "an autoscaler may add"),
        (Cluster(node(), node("4Gi", labels={"type": "virtual-kubelet"})), "a virtual node"),
        (Cluster(node(), stale=True), "out of date"),
    ],
)
def test_where_podfit_cannot_know_it_only_warns(cluster, reason, thing):
    outcome = cluster.admit(thing)

    assert outcome.refusal is None
    assert reason in outcome.warning


def test_an_autoscaler_changes_nothing_given_shapes_a_named_node_or_the_setting_none():
    shapes = {"podfit.node.shapes": "[{name: big, memory: 32Gi, cpu: 8}]"}
    shaped = Cluster(node(), settings={"podfit.autoscaler": "present", **shapes})

    assert shaped.admit(TOO_LARGE).memory == [("20Gi", "29489Mi")]
    assert shaped.admit(pod(container("app", "30Gi"))).refusal
    assert (
        Cluster(node(name="a"), node_pool())
        .admit(pod(container("app", "20Gi"), nodeName="a"))
        .refusal
    )
    assert (
        Cluster(node(), node_pool(), settings={"podfit.autoscaler": "none"})
        .admit(TOO_LARGE)
        .refusal
    )


@pytest.mark.parametrize(
    ("owner", "username", "rejected"),
    [
        ("DaemonSet", "system:serviceaccount:kube-system:daemon-set-controller", False),
        ("DaemonSet", "system:kube-controller-manager", False),
        ("DaemonSet", "alice", True),
        ("ReplicaSet", "system:kube-controller-manager", True),
    ],
)
def test_only_the_daemon_set_controllers_own_pods_are_spared(owner, username, rejected):
    thing = pod(container("app", "20Gi"), metadata=owned_by(owner))

    outcome = Cluster(node(), settings=STRICT).admit(thing, username=username)

    assert (bool(outcome.refusal), bool(outcome.warnings)) == (rejected, not rejected)


def test_podfits_own_value_only_warns_if_the_world_changed_between_the_two_calls():
    under_node_policy = Cluster(node(), settings={POLICY: "NODE"}).mutate(pod()).pod
    with_a_late_sidecar = Cluster(node("2Gi"), settings={REQUEST: "1Gi"}).mutate(pod()).pod
    with_a_late_sidecar["spec"]["containers"].append(container("mesh", "128Mi", "128Mi"))

    for outcome in (
        Cluster(node()).validate(under_node_policy),
        Cluster(node("2Gi")).validate(with_a_late_sidecar),
    ):
        assert outcome.refusal is None
        assert "podfit itself wrote the value" in outcome.warning


def test_a_forged_record_only_gives_its_values_up():
    values = '{"request":"20Gi","limit":"30Gi"}'
    record = f'{{"v":1,"policy":"NODE","node":"1Ti","containers":{{"app":{values}}}}}'
    forged = pod(container("app", "20Gi", "30Gi"), annotations={"podfit.io/sized": record})

    assert Cluster(node()).admit(forged).memory == [("0", "14744Mi")]


@pytest.mark.parametrize(
    ("old", "new", "refusal"),
    [
        (("1Gi", "2Gi", "1"), ("32Gi", "32Gi", "1"), 'but its node "small" (8Gi) has 7Gi'),
        (("1Gi", "2Gi", "1"), ("1Gi", "8Gi", "1"), "allows at most 7Gi"),
        (("1Gi", "2Gi", "1"), ("1Gi", "2Gi", "9"), "but its node cannot give it that many"),
        (("0", "2Gi", "1"), ("0", "0", "1"), "has its memory limit lifted"),
        (("1Gi", "2Gi", "1"), ("7Gi", "7Gi", "8"), None),
        (("30Gi", "40Gi", "20"), ("20Gi", "30Gi", "10"), None),
        (("30Gi", "40Gi", "1"), ("30Gi", "40Gi", "2"), None),
        (("1Gi", "40Gi", "20"), ("2Gi", "40Gi", "20"), None),
        (("1Gi", None, "1"), ("1Gi", "40Gi", "1"), None),
    ],
)
def test_a_resize_is_judged_on_its_own_node_and_only_for_what_it_raises(old, new, refusal):
    cluster = Cluster(node("8Gi", "small"), node("64Gi"), node_pool(), settings=STRICT)
    before, after = (
        pod(container("app", r, top, cpu=cpu), nodeName="small") for r, top, cpu in (old, new)
    )

    outcome = cluster.validate(after, old=before, subResource="resize")

    assert (
        (refusal in outcome.refusal)
        if refusal
        else (outcome.refusal, outcome.warnings) == (None, [])
    )


def test_a_record_counts_for_nothing_on_a_resize():
    cluster = Cluster(node(name="a"), settings={REQUEST: "1Gi"})
    before = cluster.admit(pod(container("app", "1Gi", "14Gi"), container("log"))).pod
    before["spec"]["nodeName"] = "a"

    after = copy.deepcopy(before)
    after["spec"]["containers"][0]["resources"]["requests"]["memory"] = "14Gi"

    assert "pod requests 15Gi" in cluster.validate(after, old=before, subResource="resize").refusal


@pytest.mark.parametrize(
    ("written", "words"),
    [
        (container(limit="256m"), "0.256 bytes of memory, as 256m means thousandths of a byte"),
        (container(request="256m"), "Did you mean 256Mi?"),
        (container(limit="2"), "Did you mean 2000Mi?"),  # as the API server sends 2000m
    ],
)
def test_memory_in_thousandths_of_a_byte_gets_a_warning(written, words):
    outcome = Cluster(node()).admit(pod(written))

    assert outcome.refusal is None
    assert words in outcome.warning


def test_the_api_servers_own_spelling_of_a_fraction_gets_no_warning():
    assert Cluster(node()).admit(pod(container(limit="1288490188800m"))).warnings == []
