"""Katalyst's overcommitted nodes. The table holds the results that Katalyst's own tests expect."""

from fractions import Fraction

import pytest

from policies.nodes.free_capacity import FreeCapacity, Load
from policies.nodes.overcommit import read_ratio
from policies.nodes.placement import place
from policies.pod import pinned_cpu
from tests.support.builders import container, node, pod
from tests.support.offline import Cluster, read


def katalyst(**annotations):
    return {f"katalyst.kubewharf.io/{key}": value for key, value in annotations.items()}


def overcommitted(cpu_manager, memory_manager, cpu_ratio, memory_ratio, original_cpu):
    annotations = katalyst(
        cpu_overcommit_ratio=cpu_ratio,
        memory_overcommit_ratio=memory_ratio,
        original_allocatable_cpu=original_cpu,
    )
    managers = katalyst(
        overcommit_cpu_manager=cpu_manager, overcommit_memory_manager=memory_manager
    )
    resource = {"kind": "CustomNodeResource", "metadata": {"name": "a", "annotations": managers}}
    return Cluster(node("32Gi", "a", cpu="32", annotations=annotations), resource)


def burstable(cpu):
    return container("app", "8Gi", cpu=cpu)


def guaranteed(cpu, name="app"):
    return container(name, limit="8Gi", limits={"cpu": cpu})


@pytest.mark.parametrize(
    ("machine", "pinned", "requested", "make", "has_room"),
    [
        (("none", "None", "2", "1", "16000"), 0, 24, burstable, True),
        (("static", "None", "2", "1", "16000"), 4, 24, burstable, True),
        (("static", "None", "3", "1", "16000"), 4, 24, burstable, True),
        (("static", "None", "2", "1", "16000m"), 8, 24, burstable, False),
        (("static", "None", "2", "1", "16000m"), 4, 24, guaranteed, False),
        (("static", "None", "2", "1", "16000m"), 4, 24, burstable, True),
        (("none", "Static", "2", "1.5", "16000"), 0, 0, burstable, False),
    ],
)
def test_room_is_as_katalyst_expects(machine, pinned, requested, make, has_room):
    cluster, thing = overcommitted(*machine), read(pod(make("4")))
    free_capacity = FreeCapacity(
        cluster.index, {"a": Load(cpu=requested * 1000, pinned_cpu=pinned * 1000)}
    )

    placement = place(thing, cluster.index, None)

    assert bool(placement.with_cpu and not free_capacity.finding(thing, placement)) == has_room


@pytest.mark.parametrize(
    ("thing", "cpu", "pinned"),
    [
        (pod(container(limit="8Gi", cpu="2", limits={"cpu": "4"})), 2000, 0),
        (pod(guaranteed("4")), 4000, 4000),
        (pod(guaranteed("2"), init=[guaranteed("4", "setup")]), 4000, 4000),
        (pod(guaranteed("2"), guaranteed("1500m", "log")), 3500, 2000),
        (pod(guaranteed("2"), container("log")), 2000, 0),
    ],
)
def test_only_a_guaranteed_pods_whole_cores_are_pinned(thing, cpu, pinned):
    assert (read(thing).cpu, pinned_cpu(read(thing))) == (cpu, pinned)


def test_at_admission_a_pod_may_share_the_multiplied_cpus_but_pin_only_real_ones():
    cluster = overcommitted("static", "None", "2", "1", "16")

    assert cluster.admit(pod(burstable("32"))).refusal is None
    assert cluster.admit(pod(guaranteed("16"))).refusal is None
    assert "17 CPUs" in cluster.admit(pod(guaranteed("17"))).refusal


def test_a_limit_needs_real_memory():
    real = katalyst(original_capacity_memory="16Gi", original_allocatable_memory="14Gi")
    cluster = Cluster(node("32Gi", annotations=real))

    assert cluster.admit(pod()).memory == [("64Mi", "14Gi")]
    assert cluster.admit(pod(container("app", "20Gi"))).refusal


@pytest.mark.parametrize(
    ("configured", "realtime", "ratio"),
    [
        ("2", None, 2),
        ("2", "1.5", Fraction(3, 2)),
        ("2", "3", 2),
        ("0.5", None, 1),
        ("x", "2", 1),
        (None, "2", 1),
    ],
)
def test_the_realtime_ratio_can_only_lower_the_configured_one(configured, realtime, ratio):
    assert read_ratio(configured, realtime) == ratio
