"""A burst from an add-on scheduler, whose bindings share podfit's seats unless it has its own."""

from concurrent.futures import ThreadPoolExecutor

from tests.e2e.site import Site
from tests.support.builders import container, memory_of, node, pod
from tests.support.control_plane import ControlPlane
from tests.support.programs import eventually


def test_a_scheduler_that_runs_as_a_service_account_leaves_no_wrong_limit(tmp_path):
    # A control plane that has been busy has lent seats out, so this takes a fresh one.
    with ControlPlane(tmp_path) as plane:
        plane.submit(
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}
        )
        with Site(plane, tmp_path) as site:
            limits = burst(site)

    assert limits == ["3Gi"] * 400


def burst(site):
    # The first limits are for the large node, which the scheduler then avoids.
    site.add(node("64Gi", taints=["full:PreferNoSchedule"]))
    site.add(*(node("4Gi", f"small-{n}", cpu="64", resources={"pods": "500"}) for n in range(4)))
    site.serve()
    pods = [pod(container(request="1Mi"), name=f"pod-{n}") for n in range(400)]
    with ThreadPoolExecutor(4) as pool:
        assert {memory_of(each)[0][1] for (each,) in pool.map(site.add, pods)} == {"60211Mi"}

    rights = f"--serviceaccount={site.namespace}:default", "--clusterrole=cluster-admin"
    site.plane.run("kubectl", "create", "clusterrolebinding", "scheduler", *rights)
    site.plane.start_scheduler(site.kubeconfig(account="default", namespace=site.namespace), 200)

    path = f"/api/v1/namespaces/{site.namespace}/pods"
    eventually(lambda: not site.plane.get(path, fieldSelector="spec.nodeName=", limit=1)["items"])
    return [memory_of(each)[0][1] for each in site.pods()]
