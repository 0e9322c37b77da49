"""A real API server sends podfit pods, and it sizes them or rejects them."""

import json

import pytest
import yaml

from tests.e2e.site import HOME, POLICY_PATH
from tests.support.builders import POLICY, config_map, container, memory_of, node, pod, workload
from tests.support.programs import eventually, stop
from webhook.objects.pods import WORKLOADS

TOO_LARGE = pod(container(request="15Gi"))


@pytest.fixture
def replica(site):
    site.add(node("16Gi"))
    return site.serve()


def test_a_deployments_bare_pod_is_sized_and_bound(site, replica):
    site.add(workload("Deployment", pod()))

    (bound,) = eventually(lambda: [each for each in site.pods() if each["spec"].get("nodeName")])

    assert memory_of(bound) == [("64Mi", "14744Mi")]


def test_a_pod_that_fits_no_node_is_refused_with_the_numbers(site, replica):
    answer = site.submit(TOO_LARGE)

    assert (answer.status, answer.body["reason"]) == (403, "Forbidden")
    assert answer.message == (
        'admission webhook "validate.podfit.io" denied the request: pod requests 15Gi of memory, '
        "but the largest node it can use (16Gi, 1 node) has 14744Mi allocatable after reserving "
        "410Mi kube, 410Mi system and 820Mi extra. Lower the request or select larger nodes."
    )
    assert [line["name"] for line in replica.logged("pod rejected")] == ["pod"]


def test_a_dry_run_gets_the_real_answer_and_stores_nothing(site, replica):
    def apply(thing):
        flags = ["-n", site.namespace, "--dry-run=server", "-o", "json", "-f", "-"]
        return site.plane.run("kubectl", "apply", *flags, input=json.dumps(thing), check=False)

    assert memory_of(json.loads(apply(pod()).stdout)) == [("64Mi", "14744Mi")]
    assert "has 14744Mi allocatable" in apply(TOO_LARGE).stderr
    assert site.pods() == []


def test_a_new_policy_takes_effect_and_a_mistyped_one_changes_nothing(site, replica):
    site.set_policy({POLICY: "NODE"})
    eventually(lambda: site.sized() == [("64Mi", "15Gi")])

    site.set_policy({POLICY: "NDOE"})

    version = site.plane.get(POLICY_PATH)["metadata"]["resourceVersion"]
    path = f"/api/v1/namespaces/{HOME}/events/podfit-policy.{version}"
    eventually(lambda: site.plane.call("GET", path).ok)
    described = site.plane.run("kubectl", "describe", "configmap", "podfit-policy", "-n", HOME)
    assert '"NDOE" is not one of DEFAULT, NODE' in described.stdout
    assert '"NDOE"' in replica.logged("policy invalid")[0]["cause"]
    assert site.sized() == [("64Mi", "15Gi")]
    assert replica.metric("podfit_policy_valid") == 0


def test_with_an_invalid_policy_at_start_up_it_only_audits_until_that_is_mended(site):
    site.add(node("16Gi"))
    enforced = site.new_namespace(mode="enforce")
    site.set_policy({POLICY: "NDOE"})
    site.serve()

    assert site.sized(namespace=enforced) == [(None, None)]
    assert "enforce mode would reject it" in site.dry_run(TOO_LARGE, enforced).warnings[-1]

    site.set_policy({})
    eventually(lambda: site.sized() == [("64Mi", "14744Mi")])


def test_a_deleted_policy_is_kept_but_with_none_at_the_start_the_defaults_apply(site):
    site.add(node("16Gi"))
    site.set_policy({POLICY: "NODE"})
    first = site.serve()
    stored = site.plane.get(POLICY_PATH)["metadata"]
    restored = config_map({})
    restored["metadata"] |= {key: stored[key] for key in ("labels", "annotations")}

    site.plane.delete(POLICY_PATH)
    site.callback(site.plane.create, restored)

    eventually(lambda: first.metric("podfit_policy_valid") == 0)
    assert site.sized() == [("64Mi", "15Gi")]
    stop(first.process)
    site.serve()
    assert site.sized() == [("64Mi", "14744Mi")]


def test_new_nodes_and_namespace_labels_take_effect(site, replica):
    site.add(node("64Gi"))
    eventually(lambda: site.sized() == [("64Mi", "60211Mi")])

    labels = {"podfit.io/request": "64Mi", "podfit.io/policy": "NODE"}
    site.plane.merge(f"/api/v1/namespaces/{site.namespace}", {"metadata": {"labels": labels}})
    eventually(lambda: site.sized() == [("64Mi", "63Gi")])


def test_every_kind_of_workload_is_warned_about_but_never_changed_or_rejected(site, replica):
    for kind in WORKLOADS:
        answer = site.dry_run(workload(kind, TOO_LARGE))

        assert answer.ok, answer.message
        assert ["has 14744Mi allocatable" in warning for warning in answer.warnings] == [True], kind
        assert "14744Mi" not in json.dumps(answer.body)


def test_a_workload_is_warned_about_again_only_when_its_template_changes(site, replica):
    site.add(workload("Deployment", TOO_LARGE, replicas=0))

    def warnings(operation):
        path = f"/apis/apps/v1/namespaces/{site.namespace}/deployments/web"
        return site.plane.call("PATCH", path, [operation], "application/json-patch+json").warnings

    assert not warnings({"op": "add", "path": "/spec/minReadySeconds", "value": 5})
    assert warnings({"op": "add", "path": "/spec/template/spec/containers/0/image", "value": "v2"})


def test_register_prints_and_applies_what_serve_would(site):
    site.add(node("16Gi"))
    replica = site.launch("--no-register").ready()
    assert site.bundles() == {b""}

    printed = site.podfit("register", "--dry-run", "--url", replica.url).stdout
    assert site.bundles() == {b""}
    assert site.podfit("register", "--url", replica.url).returncode == 0

    assert site.bundles() == {site.secret()["ca.crt"]}
    eventually(lambda: site.sized() == [("64Mi", "14744Mi")])
    for document in yaml.safe_load_all(printed):
        path = f"/apis/{document['apiVersion']}/{document['kind'].lower()}s/podfit"
        stored = site.plane.get(path)["webhooks"]
        for shown, live in zip(document["webhooks"], stored, strict=True):
            assert shown.items() <= live.items()
