"""policy, snapshot, register, demo, and what all commands share."""

import json
import socket

import pytest
import yaml

from tests.support.builders import POLICY, REQUEST, config_map, container, node, pod
from tests.support.command import podfit, report, write
from tests.support.programs import DATA, free_port

SHAPES = [{"name": "big", "memory": "64Gi", "cpu": 16}]
SETTINGS = {
    "a flat mapping": f"{REQUEST}: 0.5\npodfit.mode: off\npodfit.node.shapes: {SHAPES}\n",
    "a ConfigMap": yaml.safe_dump(
        config_map({REQUEST: "0.5", "podfit.mode": "off", "podfit.node.shapes": json.dumps(SHAPES)})
    ),
}


@pytest.mark.parametrize("text", SETTINGS.values(), ids=SETTINGS)
def test_policy_shows_each_effective_value_and_where_it_came_from(text):
    settings = report("policy", write("p.yaml", text.encode("utf-16")))["settings"]

    given = {
        key: each["value"] for key, each in settings.items() if each["source"].startswith("p.yaml:")
    }
    assert given == {
        REQUEST: "512Mi",
        "podfit.mode": "off",
        "podfit.node.shapes": "big (64Gi, 16 CPU)",
    }
    assert settings[POLICY] == {"value": "DEFAULT", "source": "default"}
    assert max(map(len, podfit("policy", "p.yaml").stdout.splitlines())) <= 80


def test_policy_gives_every_error_at_once_by_line():
    done = podfit("policy", write("p.yaml", f"podfit.mod: warn\n\n{REQUEST}: 512\n"))

    assert (done.exit_code, done.stdout) == (2, "")
    assert done.stderr.splitlines() == [
        "podfit: error: p.yaml:1: podfit.mod: unknown key; did you mean podfit.mode?",
        f'podfit: error: p.yaml:3: {REQUEST}: "512" has no unit, so it would mean GiB; add a unit, like 256Mi or 128Gi',
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("podfit.mode: warn\npodfit.mode: off", ':2: "podfit.mode" is given twice'),
        ("kind: ConfigMap\npodfit.mode: warn", ":2: podfit.mode lies outside `data`"),
        ("podfit.mode=warn", "expected one mapping of `key: value` settings"),
        ("podfit.mode:", ':1: podfit.mode: "" is not one of'),
        ("kind: ConfigMap\ndata: {podfit.mode: a, podfit.mode: b}", "is given twice"),
        ("kind: Pod", "or one ConfigMap podfit-policy"),
    ],
)
def test_settings_that_could_be_lost_silently_are_refused(text, cause):
    assert cause in podfit("policy", write("p.yaml", text)).stderr


@pytest.mark.parametrize("output", ["json", "yaml"])
def test_a_snapshot_in_format_1_opens_whole_and_survives_being_taken_again(output):
    stored = DATA / "snapshot-1.json"
    again = write("again", podfit("snapshot", "--snapshot", stored, "-o", output).stdout)
    file = write(
        "a.yaml",
        pod(container("app", "40Gi"), metadata={"namespace": "shop"}, runtimeClassName="sandbox"),
    )

    result = report("check", file, "--snapshot", stored)["results"][0]

    assert "pod requests 41216Mi" in result["findings"][-1]["message"]
    assert "states no bound" in result["findings"][-1]["message"]
    for command in (["check", file], ["nodes"], ["audit"], ["policy"]):
        assert report(*command, "--snapshot", again) == report(*command, "--snapshot", stored)
    assert report("audit", "--snapshot", stored)["aboveLimit"]


def test_a_fault_in_a_snapshot_names_the_object_or_the_line():
    bad = node("16GB")

    as_json = podfit("nodes", "--snapshot", write("a.json", json.dumps({"items": [bad]})))
    as_yaml = podfit("nodes", "--snapshot", write("a.yaml", bad))

    assert (
        'a.json: Node "node-16gb": capacity.memory: "16GB" is not a Kubernetes quantity'
        in as_json.stderr
    )
    assert 'a.yaml:11: capacity.memory: "16GB"' in as_yaml.stderr


def kubeconfig(name, port, context="test"):
    cluster = {"name": context, "cluster": {"server": f"https://127.0.0.1:{port}"}}
    contexts = [{"name": context, "context": {"cluster": context, "user": "me"}}]
    users = [{"name": "me", "user": {"token": "hunter2\n"}}]
    return write(
        name,
        {"clusters": [cluster], "contexts": contexts, "users": users, "current-context": context},
    )


@pytest.mark.parametrize(
    "command", ["check a.yaml", "explain a", "nodes", "audit", "snapshot", "policy"]
)
def test_with_no_cluster_each_command_names_the_ways_to_do_without(command):
    write("a.yaml", pod())
    for flags in (
        [],
        ["--kubeconfig", kubeconfig("dead", free_port())],
        ["--kubeconfig", write("bad", "{a: hunter2")],
    ):
        done = podfit(*command.split(), *flags)

        assert (done.exit_code, done.stdout) == (2, "")
        assert "use --snapshot FILE, or --node-memory 16Gi" in done.stderr
        assert "hunter2" not in done.stderr


def test_a_cluster_that_never_answers_is_given_up_on_and_the_first_kubeconfig_wins(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        files = (
            write("empty", ""),
            kubeconfig("first", port, "mine"),
            kubeconfig("second", free_port()),
        )
        monkeypatch.setenv("KUBECONFIG", ":".join(files))

        assert f"127.0.0.1:{port}: it does not answer" in podfit("nodes").stderr


def test_register_prints_both_configurations_even_without_a_cluster():
    done = podfit("register", "--dry-run", "--failure-policy=Fail", "--namespace=tools")

    mutating, validating = yaml.safe_load_all(done.stdout)
    entry, bind, _ = mutating["webhooks"]
    assert (bind["failurePolicy"], bind["sideEffects"]) == ("Ignore", "NoneOnDryRun")
    assert entry["reinvocationPolicy"] == "IfNeeded"
    assert entry["clientConfig"] == {
        "service": {"namespace": "tools", "name": "podfit", "path": "/mutate", "port": 443}
    }
    assert [term["values"] for term in entry["namespaceSelector"]["matchExpressions"]] == [
        ["kube-system", "tools"],
        ["off"],
    ]
    pods, *others = (each["failurePolicy"] for each in validating["webhooks"])
    assert (pods, set(others)) == ("Fail", {"Ignore"})
    assert "caBundle is left out" in done.stderr


def test_the_demo_sends_its_pods_through_the_real_server():
    outcomes = {each["name"]: each for each in report("demo")["pods"]}

    assert [name for name, each in outcomes.items() if not each["allowed"]] == ["cache", "greedy"]
    assert outcomes["web"]["containers"] == [
        {"name": "app", "request": 64 * 2**20, "limit": 14744 * 2**20}
    ]


@pytest.mark.parametrize(
    "command",
    ["", "demo", "check", "explain", "nodes", "audit", "snapshot", "policy", "serve", "register"],
)
def test_help_has_examples(command):
    assert f"Examples:\n    podfit {command}" in podfit(*command.split(), "--help").stdout
