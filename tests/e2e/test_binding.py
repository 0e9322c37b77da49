"""Each limit is exact for the pod's own node by the time that the pod has one."""

import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.builders import (
    binding,
    container,
    containers_of,
    memory_of,
    node,
    pod,
    sidecar,
)
from tests.support.programs import eventually
from tests.support.random_cases import maybe
from tests.support.stand_ins import Balancer, FaultyApi

# Computed allocatable in MiB, worked out by hand from the default reserves.
CEILINGS = {"node-4gi": 3072, "node-16gi": 14744, "node-64gi": 60211}
MEBIBYTES = {"Mi": 1, "Gi": 1024}


@pytest.fixture(autouse=True)
def _mixed_nodes(site):
    site.add(*(node(size, cpu="64", resources={"pods": "500"}) for size in ("4Gi", "16Gi", "64Gi")))


def waiting(*containers, **more):
    """A pod that no scheduler takes, so that a test can bind it."""
    return pod(*containers, schedulerName="none", **more)


def bind(site, node_name, name="pod", uid=None, **query):
    return site.plane.call(
        "POST", f"{site.pod_path(name)}/binding", binding(name, node_name, uid), **query
    )


def bound(site, node_name, name="pod"):
    assert bind(site, node_name, name).ok
    stored = site.plane.get(site.pod_path(name))
    assert stored["spec"]["nodeName"] == node_name
    return memory_of(stored)


def record(site, name="pod"):
    stored = site.plane.get(site.pod_path(name))
    return json.loads(stored["metadata"]["annotations"]["podfit.io/sized"])


def mebibytes(quantity):
    return 0 if quantity == "0" else int(quantity[:-2]) * MEBIBYTES[quantity[-2:]]


def random_container(rng, name, make=container):
    request = maybe(rng, 0.5, ["0", "8Mi", "32Mi"])
    limit = maybe(rng, 0.2, ["100Mi", "1Gi"]) if request else None
    return make(name, request, limit, cpu=maybe(rng, 0.3, ["10m"]))


def test_under_the_real_scheduler_every_pod_has_its_own_nodes_limit_from_the_start(site):
    rng = random.Random(3)
    balancer = site.enter_context(Balancer())
    replicas = [site.launch(url=balancer.url) for _ in range(2)]
    balancer.ports = [each.ready().port for each in replicas]
    site.wait_until_called(*replicas)
    site.add(
        *(
            node(size, f"{name}.{n}", cpu="64")
            for n in range(3)
            for size, name in (("4Gi", "node-4gi"), ("16Gi", "node-16gi"))
        )
    )
    written = {}
    for name in (f"pod-{number}" for number in range(320)):
        containers = [random_container(rng, f"app-{n}") for n in range(rng.randint(1, 3))]
        containers[0]["resources"].setdefault("requests", {})["cpu"] = "1"  # to spread them out
        init = [
            random_container(rng, f"init-{n}", rng.choice([container, sidecar]))
            for n in range(rng.randint(0, 2))
        ]
        written[name] = pod(*containers, name=name, init=init)
    path = f"/api/v1/namespaces/{site.namespace}/pods"
    query = {
        "watch": "true",
        "resourceVersion": site.plane.get(path)["metadata"]["resourceVersion"],
        "timeoutSeconds": 120,
    }

    first = {}
    with site.plane.session.get(site.plane.url + path, params=query, stream=True) as events:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(site.add, written.values()))
        for line in events.iter_lines(chunk_size=None):
            stored = json.loads(line)["object"]
            if "nodeName" in stored["spec"]:
                first.setdefault(stored["metadata"]["name"], stored)
            if len(first) == len(written):
                break

    assert len(first) == 320
    sizes = Counter()
    for name, stored in first.items():
        size = stored["spec"]["nodeName"].partition(".")[0]
        sizes[size] += 1
        running = [
            (mebibytes(request), limit, own_limit)
            for each, (request, limit), (_, own_limit) in zip(
                containers_of(stored), memory_of(stored), memory_of(written[name]), strict=True
            )
            if each["name"].startswith("app") or "restartPolicy" in each
        ]
        total = sum(request for request, _, _ in running)
        for request, limit, own_limit in running:
            expected = mebibytes(own_limit) if own_limit else CEILINGS[size] - (total - request)
            assert mebibytes(limit) == expected, name
    assert min(sizes[size] for size in CEILINGS) >= 20, sizes
    assert all(each.metric("podfit_bindings_total", outcome="resized") for each in replicas)


def test_the_record_follows_and_the_older_resource_for_bindings_works_too(site):
    site.serve()
    site.add(waiting())

    site.add(binding("pod", "node-16gi"))

    assert memory_of(site.plane.get(site.pod_path())) == [("64Mi", "14744Mi")]
    assert record(site) == {
        "v": 1,
        "policy": "DEFAULT",
        "node": "16Gi",
        "containers": {"app": {"request": "64Mi", "limit": "14744Mi"}},
    }


@pytest.mark.parametrize("registers", [True, False])
def test_a_node_that_no_replica_has_heard_of_is_fetched_and_the_validator_lets_it_be(
    site, registers
):
    deaf = site.enter_context(FaultyApi(site.plane, "/api/v1/nodes"))
    replica = site.launch(*([] if registers else ["--no-register"]), api=deaf.url).ready()
    if not registers:
        # This command does not know podfit's user, and so cannot have the call skipped.
        assert site.podfit("register", "--url", replica.url).returncode == 0
    site.wait_until_called(replica)
    site.add(waiting())
    deaf.fault = "silent"

    site.add(node("256Gi"))

    assert bound(site, "node-256gi") == [("64Mi", "246988Mi")]
    assert replica.metric("podfit_nodes", size="256Gi") == 0
    calls = replica.metric(
        "podfit_webhook_admission_duration_seconds_count",
        operation="UPDATE",
        name="validate.podfit.io",
    )
    assert calls == (0 if registers else 1)


def test_after_a_refused_binding_the_next_one_is_exact(site):
    site.serve()
    site.add(waiting())
    rule = {
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "resources": ["pods/binding"],
        "operations": ["CREATE"],
    }
    for kind, spec in {
        "ValidatingAdmissionPolicy": {
            "matchConstraints": {"resourceRules": [rule]},
            "validations": [{"expression": "object.target.name != 'node-4gi'"}],
        },
        "ValidatingAdmissionPolicyBinding": {"policyName": "veto", "validationActions": ["Deny"]},
    }.items():
        path = (
            "/apis/admissionregistration.k8s.io/v1/"
            + kind.lower().replace("policy", "policie", kind.endswith("y"))
            + "s"
        )
        assert site.plane.call("POST", path, {"metadata": {"name": "veto"}, "spec": spec}).ok
        site.callback(site.plane.delete, f"{path}/veto")
    eventually(lambda: not bind(site, "node-4gi", dryRun="All").ok)

    assert not bind(site, "node-4gi").ok
    assert memory_of(site.plane.get(site.pod_path())) == [("64Mi", "3Gi")]

    assert bound(site, "node-16gi") == [("64Mi", "14744Mi")]
    assert record(site)["containers"]["app"]["limit"] == "14744Mi"
    # The API server forgets a policy only a moment after it is deleted.
    site.add(waiting(name="next"))
    site.plane.delete(f"{path}/veto")
    eventually(lambda: bind(site, "node-4gi", "next", dryRun="All").ok)


def test_a_pod_that_podfit_missed_gets_its_limit_now_unless_it_is_best_effort(site):
    site.add(waiting(container(cpu="1"), container("log", "1Gi"), container("zero", "0", "0")))
    site.add(waiting(name="best-effort"))
    site.serve()
    site.add(waiting(name="early", nodeSelector={"pool": "to-come"}))
    assert memory_of(site.plane.get(site.pod_path("early"))) == [("64Mi", None)]

    assert bound(site, "node-4gi") == [("0", "2Gi"), ("1Gi", "3Gi"), ("0", "2Gi")]
    assert bound(site, "node-4gi", "early") == [("64Mi", "3Gi")]
    assert bound(site, "node-4gi", "best-effort") == [(None, None)]


def test_what_cannot_be_resized_costs_the_rest_nothing(site):
    replica = site.serve()
    whole_core = {"cpu": "1", "limits": {"cpu": "1"}}
    site.add(
        waiting(init=[container("setup"), sidecar()]),
        waiting(name="windows", os={"name": "windows"}),
        waiting(name="pod-level", resources={"limits": {"cpu": "1"}}),
        waiting(container("app", "3Gi", **whole_core), name="burstable"),
    )

    assert bound(site, "node-4gi") == [("64Mi", "60211Mi"), ("64Mi", "3008Mi"), ("64Mi", "3008Mi")]
    assert bound(site, "node-4gi", "windows") == [("64Mi", "60211Mi")]
    assert bound(site, "node-4gi", "pod-level") == [(None, None)]
    assert bound(site, "node-4gi", "burstable") == [("3Gi", "3073Mi")]
    assert replica.metric("podfit_bindings_total", outcome="failed") == 0


def test_a_limit_that_someone_else_resized_is_kept_unless_it_is_as_recorded(site):
    site.serve()
    site.add(waiting(container("a"), container("b"), container("c")))
    for name, limit in (("a", "9Gi"), ("b", "1Gi"), ("b", "60083Mi")):
        patch = {
            "spec": {"containers": [{"name": name, "resources": {"limits": {"memory": limit}}}]}
        }
        assert site.plane.call(
            "PATCH", f"{site.pod_path()}/resize", patch, "application/strategic-merge-patch+json"
        ).ok

    assert [limit for _, limit in bound(site, "node-4gi")] == ["9Gi", "2944Mi", "2944Mi"]


def test_a_binding_that_cannot_succeed_touches_no_pod(site):
    site.serve()
    (old,) = site.add(waiting())
    site.plane.delete(site.pod_path())
    assert bind(site, "node-4gi").status == 404
    (new,) = site.add(waiting())

    assert not bind(site, "node-4gi", uid=old["metadata"]["uid"]).ok
    assert site.plane.get(site.pod_path()) == new

    assert bound(site, "node-16gi") == [("64Mi", "14744Mi")]
    assert bind(site, "node-4gi").status == 409
    assert memory_of(site.plane.get(site.pod_path())) == [("64Mi", "14744Mi")]


def test_a_debugging_copy_on_the_same_node_is_admitted(site):
    site.serve()
    site.add(waiting(init=[container("setup")]))
    assert bound(site, "node-4gi") == [("64Mi", "60211Mi"), ("64Mi", "3Gi")]

    flags = [
        "--copy-to=x",
        "--same-node",
        "--set-image=*=example.invalid/debug",
        "-n",
        site.namespace,
    ]
    site.plane.run("kubectl", "debug", "pod", *flags)

    assert site.plane.get(site.pod_path("x"))["spec"]["nodeName"] == "node-4gi"


def test_nothing_is_written_on_a_dry_run_or_in_audit_mode(site):
    replica = site.serve()
    (created,) = site.add(waiting())

    assert bind(site, "node-4gi", dryRun="All").ok
    assert site.plane.get(site.pod_path()) == created

    site.set_policy({"podfit.mode": "audit"})
    eventually(lambda: replica.metric("podfit_mode", mode="audit"))
    assert bound(site, "node-4gi") == [("64Mi", "60211Mi")]
    assert record(site)["node"] == "64Gi"


def test_whatever_the_api_server_answers_the_pod_is_bound(site):
    api = site.enter_context(FaultyApi(site.plane, None))
    replica = site.serve(api=api.url)

    for number, api.fault in enumerate(["slow", 429, 403], 1):
        name = f"pod-{number}"
        site.add(waiting(name=name))
        api.path = f"{site.pod_path(name)}/resize"

        assert bound(site, "node-4gi", name) == [("64Mi", "60211Mi")]
        assert record(site, name)["node"] == "64Gi"
        assert replica.metric("podfit_bindings_total", outcome="failed") == number
        assert (
            eventually(lambda n=number: replica.logged("limits not sized for the node")[n - 1 :])[
                0
            ]["name"]
            == name
        )


def test_on_sigterm_a_binding_under_way_is_answered(site):
    api = site.enter_context(FaultyApi(site.plane, f"{site.pod_path()}/resize"))
    replica = site.serve("--shutdown-delay=0", api=api.url)
    site.add(waiting())
    api.fault = "slow"

    with ThreadPoolExecutor(1) as pool:
        memory = pool.submit(bound, site, "node-4gi")
        eventually(lambda: api.calls)
        replica.process.terminate()

        assert memory.result() == [("64Mi", "60211Mi")]
    assert replica.process.wait(30) == 0
    assert replica.logged("limits not sized for the node")
