"""Folders as repositories have them: with kustomizations and Helm charts."""

import json
import os
import shlex
from pathlib import Path

import pytest
import yaml

from tests.support.builders import container, pod, workload
from tests.support.command import podfit, report, write
from tests.support.programs import find

NODE = "--node-memory=16Gi"
WEB = workload("Deployment", pod(container("app", "1Gi"), container("cache", "8Gi")))
HEADER = {key: WEB[key] for key in ("apiVersion", "kind", "metadata")}
MORE = {"containers": [{"name": "app", "resources": {"requests": {"memory": "8Gi"}}}]}


@pytest.fixture(autouse=True)
def _repository(_own_folder):
    write("base/kustomization.yaml", {"resources": ["web.yaml"]})
    write("base/web.yaml", WEB)
    overlay = {"resources": ["../base", "job.yaml"], "components": ["../scaled"]}
    write("my prod/kustomization.yml", overlay | {"patches": [{"path": "patches/memory.yaml"}]})
    write("my prod/patches/memory.yaml", HEADER | {"spec": {"template": {"spec": MORE}}})
    write("my prod/job.yaml", workload("Job", pod(), "job"))
    write("scaled/Kustomization", {"kind": "Component", "patches": [{"path": "replicas.yaml"}]})
    write("scaled/replicas.yaml", HEADER | {"spec": {"replicas": 3}})
    write("chart/Chart.yaml", {"name": "shop"})
    write("chart/values.yaml", {"kind": "Deployment"})
    write("chart/templates/web.yaml", "name: {{ .Values.name }}")


@pytest.fixture
def _kubectl(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(find("kubectl")).parent), prepend=os.pathsep)


def sources(found, key="results"):
    return [each["source"] for each in found.get(key, ())]


def test_what_must_be_built_first_is_listed_once_and_fails_only_a_strict_check():
    found = report("check", ".", NODE)

    assert (sources(found), "errors" in found) == ([], False)
    assert {each["source"]: each["command"] for each in found["notChecked"]} == {
        "chart/Chart.yaml": "helm template chart | podfit check -",
        "my prod/kustomization.yml": "podfit check -k 'my prod'",
        "scaled/Kustomization": "podfit check -k 'my prod'",
    }
    assert [podfit("check", ".", NODE, *more).exit_code for more in ([], ["--strict"])] == [0, 1]
    assert sources(report("check", "chart/templates", "chart"), "notChecked") == [
        "chart/Chart.yaml"
    ]


def test_a_kustomization_with_resources_that_are_not_read_is_not_checked():
    write("thin/kustomization.yaml", {"resources": ["../base"]})

    assert sources(report("check", "thin"), "notChecked") == ["thin/kustomization.yaml"]
    assert "notChecked" not in report("check", "thin", "base", NODE)


@pytest.mark.usefixtures("_kubectl")
def test_the_command_that_is_named_checks_what_kubectl_would_apply():
    command = shlex.split(report("check", "my prod")["notChecked"][0]["command"])[1:]

    found = report(*command, ".", "--exclude=chart", NODE)

    assert [(each["name"], each["allowed"]) for each in found["results"]] == [
        ("web", False),
        ("job", True),
    ]
    assert found["results"][0]["generatedFrom"] == "my prod/kustomization.yml"
    assert found.keys() == {"results"}


@pytest.mark.usefixtures("_kubectl")
def test_a_build_that_fails_says_why(monkeypatch):
    Path("base/web.yaml").unlink()

    failed = podfit("check", "-k", "base", NODE)

    assert (failed.exit_code, "web.yaml: no such file" in failed.stderr) == (2, True)
    assert "holds a kustomization.yaml" in podfit("check", "-k", "chart", NODE).stderr
    monkeypatch.setenv("PATH", "")
    assert "needs kubectl or kustomize" in podfit("check", "-k", "base", NODE).stderr


@pytest.mark.parametrize("pattern", ["old", "./base/old/", "**/old", "base/*/*.yaml", "a.y*"])
def test_exclude_leaves_out_files_and_folders(pattern):
    file = write("base/old/a.yaml", "\t")

    assert podfit("check", "base", file, NODE, "--strict", "--exclude", pattern).exit_code == 0


def test_sarif_takes_a_rendered_charts_file_from_its_source_line():
    huge = yaml.safe_dump(pod(container("app", "64Gi")))
    rendered = f"---\n# Source: shop/templates/web.yaml\n{huge}---\n{huge}"

    (run,) = json.loads(podfit("check", "-", "chart", NODE, "-osarif", stdin=rendered).stdout)[
        "runs"
    ]

    places = [each["locations"][0]["physicalLocation"] for each in run["results"]]
    assert [each["artifactLocation"]["uri"] for each in places] == [
        "shop/templates/web.yaml",
        "%3Cstdin%3E",
        "chart/Chart.yaml",
    ]


@pytest.mark.parametrize("pattern", ["base/old", "base/old/", "*/old/*.yaml", "chart/../base/old"])
def test_exclude_takes_an_absolute_path(pattern):
    file = write("base/old/a.yaml", pod(container("app", "64Gi")))

    for paths in (["base", file], [Path("base").absolute(), Path(file).absolute()]):
        found = report("check", *paths, NODE, f"--exclude={Path.cwd()}/{pattern}")
        assert [each["name"] for each in found["results"]] == ["web"]


def test_a_base_is_judged_only_if_something_takes_it_as_it_stands():
    write("middle/kustomization.yaml", {"resources": ["../base"]})
    write("top/kustomization.yaml", {"resources": ["../middle"], "namespace": "shop"})
    assert sources(report("check", ".", NODE)) == []

    write("thin/kustomization.yaml", {"resources": ["../middle"]})
    assert sources(report("check", ".", NODE)) == ["base/web.yaml"]


UNUSED = {
    "no containers": {"replicas": 3},
    "no image": {"selector": {}, "template": {"spec": MORE}},
    "no selector": {"template": WEB["spec"]["template"]},
}


@pytest.mark.parametrize("spec", UNUSED.values(), ids=UNUSED)
def test_a_patch_that_is_switched_off_is_not_judged_but_a_whole_workload_beside_it_is(spec):
    patch = write("base/patches/off.yaml", HEADER | {"spec": spec})
    whole = write("base/job.yaml", workload("Job", pod()))

    found = report("check", "base", NODE)

    assert (sources(found), sources(found, "notChecked")) == ([whole, "base/web.yaml"], [patch])
    assert "errors" not in found
    assert "notChecked" not in report("check", "base", patch, NODE)


def test_a_kustomization_beside_a_chart_keeps_its_patches():
    write("chart/kustomization.yaml", {"patches": [{"path": "overlays/web.yaml"}]})
    write("chart/overlays/web.yaml", WEB)

    found = report("check", "chart", NODE)

    assert sources(found) == []
    assert sources(found, "notChecked") == ["chart/Chart.yaml", "chart/kustomization.yaml"]


def test_a_helm_release_is_not_checked():
    release = {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease"}

    found = report("check", write("a.yaml", release | {"spec": {"values": MORE}}), NODE)

    assert (sources(found), sources(found, "notChecked")) == ([], ["a.yaml"])
