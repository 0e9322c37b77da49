"""An operator's whole job, by the manual's own commands, on mixed nodes with running workloads."""

import shutil

import pytest

from tests.e2e.site import HOME, MUTATING_PATH
from tests.support.builders import namespace, node, pod, workload
from tests.support.manual import blocks, shell
from tests.support.programs import ROOT, eventually, find


@pytest.fixture
def follow(site):
    """Runs a page's blocks in order, as far as they need no container engine and no make."""
    find("kubectl")
    site.plane.run("helm", "uninstall", "podfit", "-n", HOME)
    site.callback(site.plane.run, "helm", "uninstall", "podfit", "-n", HOME, check=False)
    site.add(node("4Gi"), node("16Gi"), workload("Deployment", pod(), replicas=3))
    site.plane.submit(namespace("shop"))
    site.plane.merge("/api/v1/namespaces/shop", {"metadata": {"labels": {"podfit.io/mode": None}}})
    eventually(lambda: site.dry_run(pod(), "shop").ok and len(site.pods()) == 3)

    def run(page, folder=ROOT):
        ran = []
        for commands, output in blocks(ROOT / page, "sh", "console"):
            if commands.startswith(("docker", "make")):
                continue

            def attempt(commands=commands):
                return shell(
                    commands, folder, KUBECONFIG=str(site.plane.kubeconfig), HOME=str(site.folder)
                )

            if output is None:
                done = attempt()
                assert done.returncode == 0, commands + done.stdout
                ran.append(done.stdout)
            else:
                eventually(lambda output=output, attempt=attempt: attempt().stdout == output)
            if commands.startswith("helm install"):
                site.run_the_charts_pod()
        return "".join(ran)

    return run


def test_the_readme(site, follow):
    assert "3 pods" in follow("README.md")
    eventually(lambda: site.sized() == [("64Mi", "14744Mi")])


def test_the_operations_page(site, follow):
    shown = follow("docs/operations.md")

    assert "request none -> 64Mi" in shown
    assert "request none -> 1Gi" in shown
    assert site.plane.call("GET", MUTATING_PATH).status == 404


def test_the_commands_page(site, follow):
    project = site.folder / "project"
    for name in ("docs/examples", "manifests", "chart/templates"):
        shutil.copytree(
            ROOT / "docs/examples",
            project / name,
            ignore=None if "docs" in name else lambda *_: ["cache.yaml"],
        )
    (project / "chart/Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}")

    shown = follow("docs/commands.md", project)

    assert "1 workload: 1 admitted" in shown
    assert '"version": "2.1.0"' in (project / "podfit.sarif").read_text()
