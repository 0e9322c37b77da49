"""An operator's whole job, by the manual's own commands, on mixed nodes with running workloads."""

import re
import shutil
from contextlib import suppress

import pytest

from tests.e2e.site import MUTATING_PATH
from tests.support.builders import container, memory_of, namespace, node, pod, workload
from tests.support.manual import blocks, shell
from tests.support.programs import ROOT, eventually, find

# A reader waits for the commands before an audit or a fix to take effect.
STEPS = re.compile(r"(?<=\n)(?=podfit (?:audit|fix))")


@pytest.fixture
def follow(site):
    """Runs a page's blocks in order, as far as they need no container engine and no make."""
    find("kubectl")
    site.uninstall()
    site.callback(site.uninstall)
    # With no kubelet no new pod gets ready, so a restart must not wait for that.
    at_once = {"rollingUpdate": {"maxUnavailable": "100%"}}
    site.add(
        node("4Gi"),
        node("16Gi"),
        workload("Deployment", pod(), replicas=3, strategy=at_once),
        pod(container(request="5Gi"), name="worker"),
    )
    site.plane.submit(namespace("shop"))
    site.plane.merge("/api/v1/namespaces/shop", {"metadata": {"labels": {"podfit.io/mode": None}}})
    eventually(lambda: site.dry_run(pod(), "shop").ok and len(bound_pods(site)) == 4)

    def run(page, folder=ROOT):
        def attempt(commands):
            return shell(
                commands, folder, KUBECONFIG=str(site.plane.kubeconfig), HOME=str(site.folder)
            )

        ran = []
        for block, output in blocks(ROOT / page, "sh", "console"):
            if block.startswith(("pipx", "make")):
                continue
            if output is not None:
                with suppress(AssertionError):  # the next line shows the difference
                    eventually(lambda block=block, output=output: attempt(block).stdout == output)
                assert attempt(block).stdout == output
                continue
            for commands in STEPS.split(block):
                done = attempt(commands)
                assert done.returncode == 0, commands + done.stdout
                ran.append(done.stdout)
                if "helm install" in commands:
                    site.run_the_charts_pod()
                if "podfit.mode=enforce" in commands:
                    eventually(lambda: site.sized() != [(None, None)])
                if "fix --apply" in commands:
                    restarts = re.findall(r"^  kubectl .*", done.stdout, re.MULTILINE)
                    assert attempt("\n".join(restarts)).returncode == 0
                    eventually(lambda: are_replaced(bound_pods(site)))
        return ran

    return run


def bound_pods(site):
    return [
        each
        for each in site.pods()
        if "nodeName" in each["spec"] and "deletionTimestamp" not in each["metadata"]
    ]


def are_replaced(pods):
    return len(pods) == 4 and all(limit for each in pods for _, limit in memory_of(each))


def count_of(state, audit):
    return int(re.search(rf"^  {state} +(\d+)", audit, re.MULTILINE)[1])


def test_the_readme(site, follow):
    *_, last_audit = follow("README.md")

    assert "limited (100%)" in last_audit
    assert memory_of(site.plane.get(site.pod_path("worker"))) == [("5Gi", "14744Mi")]


def test_the_rollout_and_then_the_operations_page(site, follow):
    _, first_audit, *between, last_audit = follow("docs/rollout.md")

    assert [count_of(each, first_audit) for each in ("resizable", "needs_restart")] == [1, 3]
    for expected in ("kubeReserved", "1 pod to resize; 3 to restart", "1 pod resized"):
        assert expected in "".join(between)
    assert "limited (100%)" in last_audit
    assert site.sized() == [("64Mi", "3686Mi")]

    assert "The emergency brake is on" in "".join(follow("docs/operations.md"))
    assert site.plane.call("GET", MUTATING_PATH).status == 404
    assert "webhooks are not registered" in site.podfit("audit").stderr


def test_the_commands_page(site, follow):
    project = site.folder / "project"
    shutil.copytree(ROOT / "docs/examples", project / "docs/examples")
    for name in ("manifests", "chart/templates"):
        (project / name).mkdir(parents=True)
        shutil.copy(ROOT / "docs/examples/web.yaml", project / name)
    (project / "chart/Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}")

    shown = "".join(follow("docs/commands.md", project))

    assert "1 workload: 1 admitted" in shown
    assert '"version": "2.1.0"' in (project / "podfit.sarif").read_text()
