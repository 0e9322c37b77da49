"""What holds for every pod on every cluster."""

import copy
import re

from hypothesis import assume, given
from hypothesis import strategies as st

from policies.cluster import Namespace
from policies.judging import limit_ranges, quotas
from policies.modes import POLICIES
from policies.nodes.placement import place
from policies.pod import flaw, memory_demand, qos_class
from policies.quantity import parse
from tests.support.builders import (
    POLICY,
    REQUEST,
    config_map,
    containers_of,
    hpa,
    limit_range,
    memory_of,
    node_pool,
    owned_by,
    quota,
)
from tests.support.offline import Cluster, defaulted, read
from tests.support.random_cases import random_node, random_pod
from tests.support.stand_ins import change

NAMES = [f"node-{number}" for number in range(8)]
SETTINGS = st.fixed_dictionaries(
    {
        POLICY: st.sampled_from(POLICIES),
        REQUEST: st.sampled_from(["1", "0", "0.1", "64Mi", "8"]),
        "podfit.limit.basis": st.sampled_from(["node", "largest", "smallest"]),
        "podfit.limit.floor": st.sampled_from(["512Mi", "100M", "64Gi"]),
        "podfit.limit.max": st.sampled_from(["none", "1Mi", "2G"]),
        "podfit.limit.ratio": st.sampled_from(["none", "1", "2.5"]),
        "cluster.node.swap.ratio": st.sampled_from(["0", "0.3"]),
    }
)
LATER = st.sampled_from(
    [
        "",
        "sidecar",
        "sidecar=2Gi",
        "requests=6Gi",
        "limits=256Mi",
        "limits=7Gi",
        "selector=a",
        "vpa=250Mi",
    ]
)


@st.composite
def cases(draw):
    rng = draw(st.randoms(use_true_random=True))
    nodes = [random_node(rng, name) for name in NAMES[: rng.randint(0, len(NAMES))]]
    for each in nodes:
        each["status"]["nodeInfo"] = {"swap": {"capacity": rng.choice([None, 2**30, 2**35])}}
        each["metadata"]["labels"]["podfit.io/instance-memory"] = rng.choice(["", "", "32768"])
    return nodes, draw(SETTINGS), defaulted(random_pod(rng, "pod", NAMES))


def admitted(case, instruction):
    """The pod as it would be without podfit, and podfit's outcome."""
    nodes, settings, written = case
    cluster, without = Cluster(*nodes, settings=settings), defaulted(change(written, instruction))
    assume(not flaw(read(without)))
    return cluster, without, cluster.admit(written, lambda sized: change(sized, instruction))


@given(cases(), LATER)
def test_a_valid_pod_stays_valid(case, instruction):
    _, _, outcome = admitted(case, instruction)

    for request, limit in outcome.memory:
        assert limit is None or parse(request) <= parse(limit)


@given(cases(), LATER)
def test_a_pod_is_never_rejected_over_a_value_that_podfit_wrote(case, instruction):
    cluster, without, outcome = admitted(case, instruction)

    assert not outcome.refusal or cluster.validate(without).refusal
    assert "podfit itself wrote" not in outcome.warning


RULES = [
    limit_range("Pod", min="1Mi"),
    limit_range("Pod", max="1Ti"),
    quota(hard={"requests.memory": "1Ti"}),
    quota(hard={"limits.memory": "1Ti"}),
    hpa(namespace="shop"),
]
MARKS = [{}, owned_by("ReplicaSet", "web-7d9"), {"labels": {"koordinator.sh/qosClass": "BE"}}]


@given(
    cases(),
    cases(),
    st.sampled_from(["inject", "reject"]),
    st.lists(st.sampled_from(RULES)),
    st.sampled_from(MARKS),
)
def test_a_copy_is_refused_only_if_it_would_be_as_it_came(first, second, missing, rules, marks):
    """The copy meets other nodes, other settings and other rules than its original did."""
    original = Cluster(*first[0], settings=first[1]).mutate(first[2]).pod
    original["metadata"] |= marks
    cluster = Cluster(*second[0], *rules, settings=second[1] | {"podfit.missing": missing})
    there = cluster.view.cluster.namespaces.get("shop", Namespace())

    def is_refused(thing):
        return bool(
            cluster.validate(thing).refusal
            or list(limit_ranges.violations(read(thing), there.limit_ranges))
            or list(quotas.violations(read(thing), there.quotas))
        )

    assert is_refused(original) or not is_refused(cluster.mutate(original).pod)


@given(cases(), st.sampled_from(["stale", "autoscaler", "unread pool", "no nodes"]))
def test_a_pod_is_never_rejected_on_a_guess(case, doubt):
    nodes, settings, written = case
    objects = {
        "stale": nodes,
        "autoscaler": [*nodes, config_map({}, "cluster-autoscaler-status")],
        "unread pool": [*nodes, node_pool() | {"spec": None}],
        "no nodes": [],
    }[doubt]

    assert (
        Cluster(*objects, settings=settings, stale=doubt == "stale").admit(written).refusal is None
    )


@given(cases())
def test_all_that_the_author_wrote_is_kept(case):
    nodes, settings, written = case

    sized = copy.deepcopy(Cluster(*nodes, settings=settings).mutate(written).pod)

    sized["metadata"].pop("annotations", None)
    for each, values in zip(containers_of(sized), memory_of(written), strict=True):
        for part, value in zip(("requests", "limits"), values, strict=True):
            if value is None and part in each["resources"]:
                each["resources"][part].pop("memory", None)
                each["resources"] = {key: kept for key, kept in each["resources"].items() if kept}
    assert sized == written


@given(cases(), LATER)
def test_a_second_call_returns_no_patch(case, instruction):
    cluster, _, outcome = admitted(case, instruction)

    assert not cluster.mutate(outcome.pod).patched


@given(cases())
def test_binding_gives_what_sizing_would_on_that_node_alone(case):
    nodes, settings, written = case
    settings = settings | {"podfit.limit.basis": "node", REQUEST: "0"}
    cluster = Cluster(*nodes, settings=settings)
    stored = cluster.mutate(written).pod
    before = read(stored)

    for target in nodes if qos_class(before) == "Burstable" else ():
        alone = read(Cluster(target, settings=settings).mutate(written).pod)
        bound = cluster.bind(stored, target["metadata"]["name"])
        for old, wanted, (request, limit) in zip(
            before.containers, alone.containers, bound, strict=True
        ):
            assert parse(request) == (old.request or 0)
            if old.role == "init":
                assert parse(limit) == (old.limit or 0)
            elif wanted.limit and qos_class(alone) == "Burstable":
                assert parse(limit) == wanted.limit


@given(cases())
def test_the_index_answers_as_a_plain_loop_over_the_nodes_would(case):
    nodes, settings, written = case
    cluster, pod = Cluster(*nodes, settings=settings), read(written)
    index, demand = cluster.index, memory_demand(pod)

    placement = place(pod, index, None)

    def among(found):
        return [
            pair
            for at, pair in enumerate(zip(index.nodes, index.breakdowns, strict=True))
            if found >> at & 1
        ]

    eligible = [
        (node, breakdown) for node, breakdown in among(index.everything) if suits(node, pod)
    ]
    with_cpu = [(node, breakdown) for node, breakdown in eligible if pod.cpu <= node.cpu]
    assert among(placement.eligible) == eligible
    assert among(placement.fitting(demand)) == [p for p in with_cpu if demand <= p[1].allocatable]
    assert among(placement.schedulable(demand)) == [
        p for p in with_cpu if demand <= p[1].schedulable
    ]
    for policy, ranking in index.ceilings.items() if eligible else ():
        ceilings = [breakdown.ceilings[policy] for _, breakdown in eligible]
        assert ranking.top(placement.eligible).ceilings[policy] == max(ceilings)
        assert ranking.bottom(placement.eligible).ceilings[policy] == min(ceilings)


def suits(node, pod):
    return (
        pod.node_selector.items() <= node.labels.items()
        and (pod.affinity is None or any(matches(node, term) for term in pod.affinity))
        and all(
            taint.effect == "PreferNoSchedule"
            or any(tolerates(each, taint) for each in pod.tolerations)
            for taint in node.taints
        )
        and all(
            amount <= node.other_resources.get(name, 0)
            for name, amount in pod.other_resources.items()
        )
    )


def matches(node, term):
    checks = [holds(each, node.labels.get(each.key)) for each in term.match_expressions]
    checks += [holds(each, node.name) for each in term.match_fields]
    return bool(checks) and all(checks)


def holds(requirement, value):
    operator, values = requirement.operator, requirement.values
    if operator in ("Gt", "Lt"):
        if not all(re.fullmatch("[0-9]+", text or "") for text in (value, *values)):
            return False
        return int(value) > int(values[0]) if operator == "Gt" else int(value) < int(values[0])
    found = value in values if "In" in operator else value is not None
    return found != ("Not" in operator)


def tolerates(toleration, taint):
    return (
        toleration.effect in ("", taint.effect)
        and toleration.key in ("", taint.key)
        and (toleration.operator == "Exists" or toleration.value == taint.value)
    )
