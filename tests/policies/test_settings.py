from fractions import Fraction

import pytest

from policies.parsing import Share
from policies.quantity import GIB, MIB, UNIT
from policies.settings import KEYS, SettingsError
from tests.support.builders import POLICY, REQUEST
from webhook.files.policy import settings_from

RATIO, MIN, MAX = (f"cluster.node.kube.mem.{key}" for key in ("ratio", "min.mib", "max.mib"))
SHAPES = "podfit.node.shapes"


def problems(data):
    with pytest.raises(SettingsError) as caught:
        settings_from(data)
    return caught.value.problems


@pytest.mark.parametrize(
    ("key", "spellings", "value"),
    [
        (POLICY, ["NODE_SWAP", "node_swap", " Node-Swap\n"], "NODE_SWAP"),
        (RATIO, ["0.025", "2.5%", "2.5 %", ".025", "2.5e-2"], Fraction(1, 40)),
        (RATIO, ["0", "0%"], 0),
        (MIN, ["256", "256Mi", "256 MiB", "256mi", "0.25Gi", "256.0"], 256 * MIB),
        (REQUEST, ["1", "1 GiB", "1Gi", "1024Mi"], GIB),
        (REQUEST, ["0.5", "512Mi"], 512 * MIB),
        (REQUEST, ["500M"], 500_000_000 * UNIT),
        (REQUEST, ["64"], 64 * GIB),
        ("cluster.node.swap.ratio", ["2", "200%"], 2),
        ("podfit.limit.max", ["", "none", "None"], None),
        ("podfit.limit.max", ["8Gi", "8589934592"], 8 * GIB),
        ("podfit.limit.max", ["50%", "50 %", "50pct", "50Percent"], Share(50)),
        ("podfit.pod.overrides", ["node, no_limit", "NODE,NO_LIMIT,"], ("NODE", "NO_LIMIT")),
        ("podfit.node.passing.taints", ["", "none"], ()),
        (SHAPES, ["", "none", "[]", "# soon\n"], ()),
    ],
)
def test_values_are_read_as_people_type_them(key, spellings, value):
    for text in spellings:
        assert getattr(settings_from({key: text}), KEYS[key]) == value, text


@pytest.mark.parametrize(
    ("key", "text", "cause"),
    [
        ("podfit.mod", "audit", "unknown key; did you mean podfit.mode?"),
        (POLICY, "NDOE", '"NDOE" is not one of DEFAULT, NODE, NODE_SWAP, NO_LIMIT'),
        (RATIO, "2.5", '"2.5" would reserve the whole node; write a share like 0.025 or 2.5%'),
        (RATIO, "1", "would reserve the whole node"),
        (RATIO, "0,025", "has a comma"),
        (RATIO, "-1%", "is not a number of 0 or more"),
        (RATIO, "1e999999999", "is not a number"),
        (MIN, "2048", "min (2048 MiB) is above max (1024 MiB)"),
        (MAX, "100", "min (256 MiB) is above max (100 MiB)"),
        (REQUEST, "256", '"256" has no unit, so it would mean GiB; add a unit'),
        (REQUEST, "256m", "is in thousandths of a byte; you probably mean Mi"),
        (REQUEST, "1GB", "has an unclear unit"),
        (REQUEST, "", "is not a number"),
        ("podfit.limit.max", "0%", "is not a share above 0% and up to 100%"),
        ("podfit.limit.max", "101%", "is not a share"),
        ("podfit.limit.max", "half", "write it like 8Gi, or 50% (in a label, 50pct)"),
        ("podfit.limit.floor", "512", "is less than 1Mi; give a size with a unit"),
        ("podfit.pod.overrides", "NODE, ALL", 'item 2: "ALL" is not one of'),
        ("podfit.node.passing.taints", "a=b:NoSchedule", "is not a taint key"),
        (SHAPES, "- {name: a, memory: 8Gi}", 'item 1, "cpu": is required'),
        (SHAPES, "- {name: a, memory: 8, cpu: 1}", "give a size with a unit"),
        (SHAPES, "- {name: a, memory: 8Gi, cpu: 1, label: {}}", '"label": unknown key'),
        (SHAPES, "name: a", "must be a list"),
        (SHAPES, "- name: a\n\tcpu: 1", "line 2: indented with a tab"),
    ],
)
def test_a_bad_value_is_refused_with_its_key_and_the_cause(key, text, cause):
    ((named, said),) = problems({key: text})

    assert named == key
    assert cause in said


def test_every_problem_is_reported_at_once():
    data = {POLICY: "x", "nonsense": "1", MIN: "9999", SHAPES: "[", REQUEST: "1"}

    assert {key for key, _ in problems(data)} == data.keys() - {REQUEST}
