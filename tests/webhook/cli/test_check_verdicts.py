"""What `check` adds to the server's decision, and what it leaves out of its report."""

from typing import get_args

import pytest
import yaml

from policies.findings import Rule
from tests.support.builders import (
    config_map,
    container,
    memory_of,
    namespace,
    node,
    node_pool,
    pod,
    quota,
    workload,
)
from tests.support.command import podfit, report, write
from tests.support.stored import hpa, pool

NODE = "--node-memory=16Gi"
HUGE = pod(container("app", "64Gi"), name="huge")


def check(things, *cluster, flags=()):
    return (
        "check",
        write("a.yaml", *things),
        "--snapshot",
        write("c.yaml", *cluster),
        "-nshop",
        *flags,
    )


@pytest.mark.parametrize(("label", "status"), [("audit", 1), ("warn", 1), ("off", 0)])
def test_it_judges_as_enforce_mode_would_but_off_stays_exempt(label, status):
    cluster = node(), config_map({"podfit.mode": "audit"}), namespace(mode=label)

    assert podfit(*check([HUGE], *cluster)).exit_code == status


def test_a_rejection_comes_with_no_warning_about_limits():
    (result,) = report(*check([HUGE], node(), config_map({"podfit.limit.basis": "largest"})))[
        "results"
    ]

    assert [each["rule"] for each in result["findings"]] == ["fit"]


@pytest.mark.parametrize(
    ("spec", "rules"),
    [
        ({"hard": {"requests.memory": "1Gi"}}, ["quota"]),
        ({"hard": {"limits.memory": "3Gi"}}, ["quota"]),
        ({"hard": {"memory": "2Gi"}}, []),
        ({"hard": {"memory": "1Gi"}, "scopes": ["Terminating"]}, []),
    ],
)
def test_a_pod_that_alone_exceeds_its_quota_is_rejected(spec, rules):
    (result,) = report(*check([pod(container("a", "2Gi", "4Gi")), quota(**spec)], node()))[
        "results"
    ]

    assert ([each["rule"] for each in result["findings"]], result["allowed"]) == (rules, not rules)


def test_where_nodes_differ_it_shows_the_limit_by_their_size():
    nodes = node("4Gi"), node("16Gi"), node("16Gi", "tight", allocatable="14Gi"), node("1Gi")
    command = check([pod(container("app", "2Gi"), container("own", "0", "1Gi"))], *nodes)

    app, own = report(*command)["results"][0]["containers"]

    assert app["limit"] == 14744 * 2**20
    assert app["limitByNodeSize"] == [
        {"size": 4 * 2**30, "min": 3 * 2**30, "max": 3 * 2**30},
        {"size": 16 * 2**30, "min": 14 * 2**30, "max": 14744 * 2**20},
    ]
    assert "limitByNodeSize" not in own
    assert "app by node size: 3Gi on 4Gi, 14Gi to 14744Mi on 16Gi\n" in podfit(*command).stdout


def test_yaml_does_not_pin_a_limit_that_depends_on_the_node():
    done = podfit(*check([pod()], node("4Gi"), node("16Gi"), flags=["-oyaml"]))

    assert memory_of(yaml.safe_load(done.stdout)) == [("64Mi", None)]
    assert "left out, for podfit to set" in done.stderr


def test_of_many_sizes_it_shows_the_smallest_and_the_largest():
    command = check([pod()], *(node(f"{size}Gi") for size in range(2, 30)))

    (result,) = report(*command)["results"]

    sizes = [each["size"] // 2**30 for each in result["containers"][0]["limitByNodeSize"]]
    assert (sizes, result["moreNodeSizes"]) == ([2, 3, 4, 5, 26, 27, 28, 29], True)
    assert "4Gi on 5Gi, ..., " in podfit(*command).stdout


def test_under_an_hpa_a_note_says_why_the_request_is_0_and_is_no_warning():
    done = podfit(*check([workload("Deployment", pod()), hpa()], node(), flags=["--strict"]))

    assert done.exit_code == 0
    assert "note: podfit sets memory request 0, because an HPA" in done.stdout


def test_explain_shows_the_node_pools():
    (result,) = report(*check([HUGE], node(), pool("big", 128), flags=["--explain"]))["results"]

    assert result["allowed"]
    assert 'fits: the largest node that NodePool "big" can start for it (128Gi' in str(
        result["explanation"]
    )


def test_quiet_shows_only_problems():
    assert podfit(*check([pod()], node(), flags=["--quiet"])).output == ""
    command = check([pod(), HUGE], node(), flags=["-q"])

    shown = podfit(*command).stdout

    assert ("shop/pod" in shown, "REJECTED  Pod shop/huge" in shown) == (False, True)
    assert shown.endswith("2 workloads: 1 admitted, 1 rejected, 0 warnings\n")
    assert [each["name"] for each in report(*command)["results"]] == ["huge"]


def test_sarif_describes_every_rule_as_github_asks():
    (run,) = yaml.safe_load(podfit(*check([pod()], node(), flags=["-osarif"])).stdout)["runs"]

    rules = {each["id"]: each for each in run["tool"]["driver"]["rules"]}
    assert rules.keys() >= set(get_args(Rule))
    for key in ("shortDescription", "fullDescription", "help"):
        assert all(0 < len(each[key]["text"]) <= 1024 for each in rules.values())


@pytest.mark.parametrize(
    "command",
    [
        *(f"check c.yaml -o {each}" for each in ("table", "json", "yaml", "sarif")),
        *(f"{name} -o {each}" for name in ("audit", "nodes --each") for each in ("table", "json")),
        *(f"snapshot -o {each}" for each in ("json", "yaml")),
        *(f"explain a -o {each}" for each in ("table", "json")),
    ],
)
def test_no_format_passes_a_control_character_raw(command):
    name = "\x1b[2J\x7f\x85\x9b\u202e\u2028"
    metadata = {"namespace": "default", "labels": {"a": name}}
    things = [
        pod(container(name, "64Gi"), name=n, nodeName=name, metadata=metadata) for n in (name, "a")
    ]

    done = podfit(*command.split(), "--snapshot", write("c.yaml", node(name=name), *things))

    assert "[2J" in done.stdout
    assert done.output.replace("\n", "").isprintable()


def test_the_explanation_of_a_pod_with_too_much_head_room_agrees_with_its_verdict():
    greedy = write("pod.yaml", pod(container("app", "1Gi", limits={"podfit.io/head-room": "20Gi"})))

    (result,) = report("check", greedy, "--node-memory=16Gi", "--explain")["results"]

    assert not result["allowed"]
    assert result["explanation"][1:3] == [
        "demand: 20Gi of podfit.io/head-room, and 0 CPU",
        "too little computed allocatable: 1 node (any-16Gi)",
    ]


@pytest.mark.parametrize(
    ("grower", "limit"),
    [([], "14744Mi"), ([node_pool()], None), ([config_map({}, "cluster-autoscaler-status")], None)],
)
def test_yaml_pins_no_limit_where_another_size_of_node_can_be_started(grower, limit):
    cluster = write("cluster.yaml", node("16Gi"), *grower)

    done = podfit("check", write("pod.yaml", pod()), "--snapshot", cluster, "-o", "yaml")

    assert memory_of(yaml.safe_load(done.stdout)) == [("64Mi", limit)]


def test_no_limit_by_node_is_promised_to_a_pod_that_cannot_be_resized():
    claiming = container() | {"resources": {"claims": [{"name": "gpu"}]}}
    manifest = write("pod.yaml", pod(claiming, resourceClaims=[{"name": "gpu"}]))

    done = podfit("check", manifest, "--node-memory=16Gi", "--node-memory=64Gi", "--strict")

    assert done.exit_code == 0
    assert "by node size" not in done.stdout
    assert "note: its limits are not resized for its node: before 1.37" in done.stdout
