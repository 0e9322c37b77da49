"""A manifest as people really save it reads like a clean one, or gets a message with the cause."""

import json

import pytest

from tests.support.builders import container, pod, workload
from tests.support.command import podfit, report, write
from webhook.objects.pods import WORKLOADS

NODE = "--node-memory=16Gi"
CLEAN = """\
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: app
      resources:
        requests: {memory: 4Gi}
    - name: log
"""
SIZED = [(4 * 2**30, 14680 * 2**20), (64 * 2**20, 10648 * 2**20)]
THE_POD = pod(container("app", "4Gi"), container("log"), annotations={"note": "😀 \\ud83d"})


def memory(*paths):
    results = report("check", *paths, NODE)["results"]
    return [
        [(each["request"], each["limit"]) for each in result["containers"]] for result in results
    ]


SAME = {
    "clean": CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "two files with a BOM, joined": "\ufeffkind: Service\n---\n\ufeff" + CLEAN,
    "empty documents": f"---\n# nothing\n---\n{CLEAN}---\n...\n",
    "other kinds": f"kind: Service\n---\n[1, 2]\n---\ntext\n---\n{CLEAN}",
    "a key given twice": f"kind: ConfigMap\ndata: {{a: b, a: c}}\n---\n{CLEAN}",
    "a namesake kind": f"apiVersion: batch.volcano.sh/v1\nkind: Job\n---\n{CLEAN}",
    "null resources": CLEAN + "      resources:\n      env:\n",
    "null maps": CLEAN + "      resources: {requests: null, limits: ~}\n  nodeSelector:\n",
    "a number": CLEAN.replace("4Gi", "4294967296"),
    "a number with underscores": CLEAN.replace("4Gi", "4_294_967_296"),
    "a hexadecimal number": CLEAN.replace("4Gi", "0x100000000"),
    "an octal number": CLEAN.replace("4Gi", "040000000000"),
    "a JSON stream on one line": json.dumps({"kind": "A", "a": '"}{'}) + json.dumps(THE_POD),
    "a float": CLEAN.replace("4Gi", "4.294967296e+9"),
    "odd scalars": CLEAN.replace(
        "web", "web\n  annotations: {a: 2024-13-45, b: =, c: 1:30, d: on}"
    ),
    "anchors": "x: &base {name: x, resources: {}}\n"
    + CLEAN.replace("- name: log", "- {<<: *base, name: log}"),
    "an anchor's name used twice": "x: &size {memory: 1Gi}\n"
    + CLEAN.replace("requests: {", "x: &size {").replace("4Gi}", "4Gi}\n        requests: *size"),
    "JSON with a raw control character": json.dumps(THE_POD).replace("note", "\x9b"),
    "JSON": json.dumps(THE_POD),
    "JSON with tabs": json.dumps(THE_POD, indent="\t"),
    "a JSON stream": json.dumps({"kind": "Service"}, indent=1) + "\n" + json.dumps(THE_POD),
    "a List": json.dumps({"kind": "List", "items": [{"kind": "Service"}, THE_POD]}),
    "a PodList": json.dumps({"kind": "PodList", "items": [{"spec": THE_POD["spec"]}]}),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_it_reads_like_the_clean_file(content):
    assert memory(write("web.yaml", content)) == [SIZED]


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
CHAIN = "- &a0 []\n" + "".join(f"- &a{n + 1} [*a{n}]\n" for n in range(2000))
FAULTY = {
    "1GB": (CLEAN.replace("4Gi", "1GB"), ':9: requests.memory: "1GB" is not a Kubernetes quantity'),
    "negative": (CLEAN.replace("4Gi", "-1"), ':9: requests.memory: "-1" is negative'),
    "a tab": (CLEAN.replace("    - name: log", "\t- name: log"), ":10: indented with a tab"),
    "a template value": (
        CLEAN.replace("web", "{{ .Name }}"),
        ":4: looks like an unrendered template",
    ),
    "a template block": ("{{- if .On }}\n" + CLEAN, ":1: looks like an unrendered template"),
    "a missing ---": (
        CLEAN + CLEAN.replace("web", "api"),
        ':13: "metadata" is given twice; is a `---`',
    ),
    "a wrong type": (
        CLEAN + "      resources: 1Gi\n",
        ":11: spec.containers[1].resources: expected a mapping",
    ),
    "twin containers": (CLEAN.replace("log", "app"), 'two containers are named "app"'),
    "no template": ("kind: Deployment\nspec: {}", ":1: the API server would refuse"),
    "a fence": (f"```yaml\n{CLEAN}```", ":1: a Markdown fence"),
    "a // comment": ('{\n// web\n"kind": "Pod"}', ":2: a comment that neither"),
    "a no-break space": (CLEAN.replace(": v1", ":\xa0v1"), ":1: holds a no-break space"),
    "a no-break indent": (
        CLEAN.replace("  name: web", "\xa0\xa0name: web"),
        ":4: holds a no-break",
    ),
    "a kind in lower case": (
        CLEAN.replace("Pod", "pod"),
        ':2: Kubernetes has no kind "pod"; write Pod',
    ),
    "a mistyped kind": ("kind: Limitrange.", 'no kind "Limitrange."; write LimitRange'),
    "only no-break spaces": ("kind:\xa0Pod\nspec:\xa0{}", ":1: holds a no-break space"),
    "a // comment on top": ('// web\n{\n"kind": "Pod"}', ":1: a comment that neither"),
    "Latin-1": (CLEAN.encode() + b"# caf\xe9\n", ":11: not UTF-8"),
    "a control character": (CLEAN + "# \x1b[0m\n", ":11: holds a control character"),
    "cut short": (CLEAN[:-22], "not valid YAML"),
    "deep": ("- " * 100_000, ":1: nested more than 200 levels"),
    "deep brackets": ("[" * 100_000, "nest"),
    "laughs": (LAUGHS, "aliases expand to over 4 times"),
    "deep by aliases": (CHAIN, "nested more than 200 levels"),
    "no anchor": ("- &a 1\n---\n- *a", ':3: no anchor "a" comes before'),
    "a loop": ("&a [*a]", "an alias refers to itself"),
    "too large": (b"#" * (64 * 2**20 + 1), "larger than the limit of 64 MiB"),
}


@pytest.mark.parametrize(("content", "message"), FAULTY.values(), ids=FAULTY)
def test_a_fault_gets_file_line_and_cause_after_the_other_files_are_reported(content, message):
    done = podfit("check", write("bad.yaml", content), write("good.yaml", CLEAN), NODE)

    assert done.exit_code == 2
    assert done.stderr.startswith("podfit: error: bad.yaml")
    assert message in done.stderr
    assert "good.yaml\nadmitted  Pod default/web" in done.stdout


@pytest.mark.parametrize("name", ["a tab", "a template block", "a // comment", "Latin-1"])
def test_a_broken_manifest_in_a_folder_is_an_error(name):
    write("in/bad.yaml", FAULTY[name][0])

    assert [each["source"] for each in report("check", "in")["errors"]] == ["in/bad.yaml"]


@pytest.mark.parametrize("content", ['{\n// strict\n"kind": "build"}', b"a: caf\xe9", "a: {{ b }}"])
def test_a_file_that_is_no_manifest_is_passed_over_unless_it_is_named(content):
    other, _ = write("in/other.json", content), write("in/web.yaml", CLEAN)

    assert podfit("check", "in", NODE, "--strict").exit_code == 0
    assert podfit("check", "in", other, NODE).exit_code == 2


PLACEHOLDERS = {
    **{
        text: CLEAN.replace("4Gi", f"'{text}'")
        for text in ("${MEMORY:=1Gi}", "$(MEMORY)", "2${UNIT}", "{{ size }}", "<size>", "__SIZE__")
    },
    "a number": CLEAN + "  activeDeadlineSeconds: $SECONDS",
    "a mapping": CLEAN + "      resources: ${RESOURCES}",
    "a quota": "kind: ResourceQuota\nmetadata: {}\nspec:\n  hard:\n    limits.memory: ${QUOTA}",
}


@pytest.mark.parametrize("content", PLACEHOLDERS.values(), ids=PLACEHOLDERS)
def test_a_placeholder_is_not_checked_and_fails_only_a_strict_check(content):
    files = write("a.yaml", content), write("b.yaml", CLEAN)

    assert [each["source"] for each in report("check", *files, NODE)["notChecked"]] == ["a.yaml"]
    assert [podfit("check", *files, NODE, *more).exit_code for more in ([], ["--strict"])] == [0, 1]


def test_an_object_without_a_kind_is_not_checked():
    (found,) = report("check", write("a.yaml", CLEAN.replace("kind: Pod", "kind:")))["notChecked"]

    assert found["reason"] == "this object has no kind"


def test_a_faulty_object_does_not_hide_the_others_in_its_file():
    found = report("check", write("a.yaml", pod(container("app", "1GB")), pod(name="next")), NODE)

    assert [result["name"] for result in found["results"]] == ["next"]
    assert [(error["source"], error["line"]) for error in found["errors"]] == [("a.yaml", 11)]


def test_it_finds_the_pod_in_every_kind_of_workload():
    file = write("all.yaml", *(workload(kind, THE_POD) for kind in WORKLOADS))

    daemon = [(4 * 2**30, 14744 * 2**20), (0, 10648 * 2**20)]
    assert memory(file) == [daemon if kind == "DaemonSet" else SIZED for kind in WORKLOADS]


def test_it_reads_folders_and_stdin():
    for name in ("in/b.yml", "in/deep/a.JSON", "in/.git/c.yaml", "in/README.md"):
        write(name, CLEAN)

    done = podfit("check", "in", "-", "in/b.yml", NODE, "-o", "json", stdin=CLEAN)

    sources = [result["source"] for result in json.loads(done.stdout)["results"]]
    assert sources == ["in/b.yml", "in/deep/a.JSON", "<stdin>"]
    assert "missing.yaml: No such file" in podfit("check", "missing.yaml", NODE).stderr


def test_finding_no_workload_is_said_plainly_and_fails_only_a_strict_check():
    done = podfit("check", write("empty.yaml", ""))

    assert (done.exit_code, done.stdout) == (0, "")
    assert done.stderr == "podfit: found no pod or workload to check in empty.yaml\n"
    assert podfit("check", "empty.yaml", "--strict").exit_code == 1


def test_a_document_with_too_many_values_is_refused_but_many_documents_are_not(monkeypatch):
    monkeypatch.setattr("webhook.files.tree.MAX_VALUES", 100)

    assert "over 100 values" in podfit("check", write("a.yaml", "- x\n" * 100), NODE).stderr
    assert memory(write("b.yaml", f"---\n{CLEAN}" * 20)) == [SIZED] * 20
