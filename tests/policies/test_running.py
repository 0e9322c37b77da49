"""The state of each container of a pod that has a node."""

import pytest
from hypothesis import assume, given

from policies.context import Request
from policies.decide import size_for_node
from policies.pod import flaw, qos_class
from policies.running import assess
from tests.policies.test_properties import cases
from tests.support.builders import (
    POLICY,
    container,
    hpa,
    limit_range,
    node,
    quota,
    runtime_class,
    sidecar,
)
from tests.support.offline import Cluster, read
from tests.support.stored import resized, running, sized, started, with_condition
from webhook.running.mending import context_on, mended

SMALL = node("4Gi", "small")
ASKS = container("app", "1Gi")
RESTARTS = {"resizePolicy": [{"resourceName": "memory", "restartPolicy": "RestartContainer"}]}
VPA = {"vpaObservedContainers": "app"}


def context(thing, cluster, name="small"):
    namespace = thing["metadata"].get("namespace", "shop")
    return context_on(cluster.view.nodes["", name], read(thing), namespace, cluster.view.cluster)


def held_back(thing, shown=None):
    if shown is None:
        return with_condition(thing, "PodResizeInProgress", reason="Error")
    thing["status"]["containerStatuses"] = [
        {"name": "app", "resources": {"limits": {"memory": shown}}}
    ]
    return with_condition(thing, "PodResizePending", reason="Deferred")


def for_a_large_node(thing):
    annotations = thing["metadata"]["annotations"]
    annotations["podfit.io/sized"] = annotations["podfit.io/sized"].replace("null", '"64Gi"')
    return thing


CASES = {
    "no limit": (running("p", ASKS), [], "resizable"),
    "only a CPU request": (running("p", container(cpu="1")), [], "resizable"),
    "podfit's, for a larger node": (sized("p", limit="9Gi"), [], "resizable"),
    "podfit's, above a new maximum": (sized("p"), [{"podfit.limit.max": "1Gi"}], "resizable"),
    "podfit's, under a quota": (
        sized("p", limit="9Gi"),
        [quota(hard={"limits.memory": "1Ti"})],
        "resizable",
    ),
    "in audit mode": (running("p", ASKS), [{"podfit.mode": "audit"}], "resizable"),
    "BestEffort": (running("p"), [], "needs_restart"),
    "RestartContainer": (running("p", ASKS | RESTARTS), [], "needs_restart"),
    "started": (started(running("p", ASKS)), [], "resizable"),
    "resizing is off": (
        started(running("p", ASKS), by_a_kubelet_that_resizes=False),
        [],
        "needs_restart",
    ),
    "held back": (held_back(sized("p")), [], "needs_restart"),
    "deferred": (held_back(sized("p"), shown="9Gi"), [], "needs_restart"),
    "under VPA": (running("p", ASKS, annotations=VPA), [], "needs_restart"),
    "of Strimzi": (running("p", ASKS, owner=("StrimziPodSet", "kafka")), [], "needs_restart"),
    "a later LimitRange": (running("p", ASKS), [limit_range(default="1Gi")], "needs_restart"),
    "not by node, with no limit": (
        running("p", ASKS),
        [{"podfit.limit.basis": "largest"}],
        "needs_restart",
    ),
    "not by node, with new reserves": (
        sized("p"),
        [{"podfit.limit.basis": "largest", "cluster.node.extra.mem.min.mib": "600"}],
        "needs_restart",
    ),
    "podfit's": (sized("p"), [], "limited"),
    "podfit's, below what it would get": (sized("p", limit="1Gi"), [], "limited"),
    "podfit's by a resize": (
        resized(running("p", container("app", "1Gi", "3Gi")), "podfit"),
        [],
        "limited",
    ),
    "someone else's resize is deferred": (held_back(sized("p"), shown="3Gi"), [], "limited"),
    "a resize under way": (with_condition(sized("p"), "PodResizeInProgress"), [], "limited"),
    "the author's": (running("p", container("app", "1Gi", "3Gi")), [], "limited"),
    "the pod's own": (running("p", resources={"limits": {"memory": "1Gi"}}), [], "limited"),
    "exempt, with a limit": (
        running("p", container(limit="1Gi"), space="kube-system"),
        [],
        "limited",
    ),
    "the author's, too high": (running("p", container("app", "1Gi", "9Gi")), [], "left_alone"),
    "someone else's resize, too high": (resized(sized("p"), "kubectl", "9Gi"), [], "left_alone"),
    "exempt": (running("p", ASKS, space="kube-system"), [], "left_alone"),
    "NO_LIMIT": (running("p", ASKS), [{POLICY: "NO_LIMIT"}], "left_alone"),
    "under a quota": (running("p", ASKS), [quota(hard={"limits.memory": "1Ti"})], "left_alone"),
    "Kata": (
        running("p", ASKS, runtimeClassName="sandbox"),
        [runtime_class(handler="kata")],
        "left_alone",
    ),
    "KubeBlocks": (running("p", ASKS, owner=("InstanceSet", "db")), [], "left_alone"),
    "Windows, sized for a larger node": (
        for_a_large_node(sized("p", limit="60211Mi", os={"name": "windows"})),
        [],
        "left_alone",
    ),
}


@pytest.mark.parametrize(("thing", "around", "state"), CASES.values(), ids=CASES)
def test_the_state(thing, around, state):
    settings = next((each for each in around if "kind" not in each), None)
    cluster = Cluster(SMALL, *(each for each in around if "kind" in each), settings=settings)

    (found,) = assess(read(thing), context(thing, cluster))

    assert found.state == state
    assert (found.remedy is None) == (state == "limited")


def test_each_container_has_its_own_state_and_init_containers_have_none():
    containers = (
        container("bare"),
        container("own", "1Gi", "1Gi"),
        container("fragile", "1Gi") | RESTARTS,
    )
    thing = running(
        "p",
        *containers,
        init=[container("setup"), sidecar("proxy", "1Mi")],
        owner=("ReplicaSet", "web-7d9"),
    )

    found = assess(read(thing), context(thing, Cluster(SMALL, hpa(namespace="shop"))))

    assert {each.container.name: each.state for each in found} == {
        "proxy": "resizable",
        "bare": "left_alone",
        "own": "limited",
        "fragile": "needs_restart",
    }
    assert "an HPA would divide" in found[1].reason


@given(cases())
def test_a_resize_mends_all_that_is_resizable_and_changes_nothing_else(case):
    nodes, settings, written = case
    assume(not flaw(pod := read(written)))
    cluster = Cluster(*nodes, settings=settings)

    for _, name in cluster.view.nodes:
        there = context(written, cluster, name)
        names = [each.container.name for each in assess(pod, there) if each.state == "resizable"]
        after = mended(pod, names, there)

        assert "resizable" not in {each.state for each in assess(after, there)}
        assert (qos_class(after), flaw(after)) == (qos_class(pod), None)
        for old, new in zip(pod.containers, after.containers, strict=True):
            assert old == new or (
                old.name in names and not old.limit and new.request == (old.request or 0)
            )


@given(cases())
def test_a_pod_that_podfit_has_just_sized_and_bound_needs_nothing(case):
    nodes, settings, written = case
    cluster = Cluster(*nodes, settings=settings | {"podfit.limit.basis": "node"})
    request = Request(read(cluster.mutate(written).pod), "shop")
    assume(qos_class(request.pod) == "Burstable" and not flaw(request.pod))

    for (_, name), target in cluster.view.nodes.items():
        bound = size_for_node(request, target, cluster.view.cluster).pod

        assert {each.state for each in assess(bound, context(written, cluster, name))} <= {
            "limited",
            "left_alone",
        }
