"""Reviews as a real API server sent them, and bodies that it never would."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.builders import container, hpa, limit_range, node, pod, quota, review, workload
from tests.support.offline import Cluster
from tests.support.programs import DATA, eventually
from webhook.runtime import logs

CLUSTER = Cluster(node("16Gi", "n1", labels={"kubernetes.io/os": "linux"}))
UNTOUCHED = {"uid": review(pod())["request"]["uid"], "allowed": True}


def recorded(name):
    return json.loads((DATA / "reviews" / f"{name}.json").read_text())


@pytest.mark.parametrize(
    ("name", "memory"),
    [
        ("small-pod", [("64Mi", "14744Mi")]),
        ("daemonset-pod", [("50Mi", "14744Mi")]),
        (
            "deployment-pod",
            [("64Mi", "14744Mi"), ("64Mi", "128Mi"), ("64Mi", "14424Mi"), ("256Mi", "256Mi")],
        ),
    ],
)
def test_a_recorded_pod_is_sized(name, memory):
    outcome = CLUSTER.admit(recorded(name)["request"]["object"])

    assert (outcome.memory, outcome.refusal, outcome.warnings) == (memory, None, [])


def test_a_recorded_resize_is_judged_and_never_patched():
    asked = recorded("resize")
    asked["request"]["object"]["spec"]["nodeName"] = "n1"
    asked["request"]["object"]["spec"]["containers"][0]["resources"] = {
        "limits": {"memory": "500Gi"}
    }

    assert CLUSTER.ask("/validate", asked)["status"]["code"] == 403
    assert "patch" not in CLUSTER.ask("/mutate", asked)


@pytest.mark.parametrize("path", ["/mutate", "/validate"])
@pytest.mark.parametrize(
    "asked",
    [
        review(pod(containers=None)),
        review(pod(container("a", "99Gi"), container("a"))),
        review(pod(container(""))),
        review(pod(container("app", "-1Gi"))),
        review(pod(container("app", "1GB"))),
        review(pod(container("app", "99Gi", "1Gi"))),
        review(pod(container("app", "99Gi"), resources={"limits": {"memory": "1Gi"}})),
        review(pod(containers="many")),
        review(pod(container(env="CP_CONTAINER_MEMORY_RESOURCE_POLICY"))),
        review(pod(), object=None),
        review(pod(container("app", "99Gi")), old=pod()),
        review(pod(container("app", "99Gi")), old=pod(), subResource="ephemeralcontainers"),
        review(pod(container("app", "99Gi")), operation="DELETE"),
        review(pod(container("app", "99Gi")) | {"apiVersion": "example.com/v1"}),
        review(workload("Deployment", pod(container("app", "1GB")))),
    ],
)
def test_what_is_invalid_anyway_or_none_of_podfits_business_passes_untouched(path, asked):
    assert CLUSTER.ask(path, asked) == UNTOUCHED


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"{}",
        b'{"kind":"AdmissionReview"}',
        b'{"kind":"AdmissionReview","request":{}}',
        b'{"kind":"Pod","request":{"uid":"1"}}',
        b'{"kind":"AdmissionReview","request":{"uid":"\xff"}}',
        pytest.param(b'{"x":' + b"[" * 200_000, id="deep"),
        pytest.param(
            b'{"kind":"AdmissionReview","request":{"object":' + b'{"spec":{"template":' * 100_000,
            id="deep templates",
        ),
    ],
)
def test_a_body_that_is_no_review_gets_a_400(body):
    status, answer = CLUSTER.answer("/mutate", body)

    assert status == 400
    assert answer.startswith(b"not an AdmissionReview: ")


def test_a_crash_is_logged_without_the_pod_and_answered_with_a_500(capfd):
    class Broken(dict):
        def get(self, *_):
            raise ValueError(body)

    logs.configure()
    body = json.dumps(review(pod(annotations={"token": "hunter2"}))).encode()

    status, answer = Cluster(namespaces=Broken()).answer("/mutate", body)

    logged = eventually(lambda: capfd.readouterr().err)
    assert (status, json.loads(logged)["exception"]) == (500, "ValueError")
    assert "hunter2" not in logged + answer.decode()


def test_warnings_stay_short_and_printable_whatever_the_pod_is_called():
    names = [f"{number}\x1b[2J\n" + "x" * 500 for number in range(2000)]

    (warning,) = Cluster(node("1Gi")).admit(pod(*map(container, names))).warnings

    assert warning.isprintable()
    assert len(warning) < 600


def paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for step in value if isinstance(value, dict) else range(len(value)):
            if step != "managedFields":
                yield from paths(value[step], (*path, step))


@given(
    st.sampled_from(["daemonset-pod", "deployment-pod", "resize"]),
    st.randoms(use_true_random=True),
    st.sampled_from([None, "", "0", "1e999999999", "9" * 5000, -1, 1e308, True, [], [None], {}]),
)
def test_no_single_odd_value_crashes_a_decision(name, rng, value):
    asked = inner = recorded(name)
    *steps, last = rng.choice(list(paths(asked))[1:])
    for step in steps:
        inner = inner[step]
    inner[last] = value

    for path in ("/mutate", "/validate"):
        assert CLUSTER.answer(path, json.dumps(asked).encode())[0] != 500


def test_a_recorded_binding_goes_on_untouched_where_there_is_no_cluster_to_call():
    asked, cluster = recorded("binding"), Cluster(node())

    assert cluster.ask("/bind", asked) == {"uid": asked["request"]["uid"], "allowed": True}
    assert cluster.traffic.bindings["skipped"] == 1


def test_a_workload_is_warned_about_again_only_when_its_template_changes():
    old = workload("Deployment", pod(container("app", "99Gi")))
    scaled = workload("Deployment", pod(container("app", "99Gi")), replicas=3)
    new_image = workload("Deployment", pod(container("app", "99Gi", image="v2")))

    assert CLUSTER.validate(scaled, old=old).warnings == []
    assert "its pods will be rejected" in CLUSTER.validate(new_image, old=old).warning


def test_a_container_from_an_earlier_webhook_gets_its_limit_ranges_defaults():
    cluster = Cluster(node(), limit_range(defaultRequest="2Gi"))

    assert cluster.admit(pod()).memory == [("2Gi", "14744Mi")]


@pytest.mark.parametrize(
    ("old", "new", "mode", "warned"),
    [
        (None, quota(hard={"limits.memory": "16Gi"}), "enforce", True),
        (quota(hard={"pods": "1"}), quota(hard={"limits.memory": "16Gi"}), "warn", True),
        (
            quota(hard={"limits.memory": "1Gi"}),
            quota(hard={"limits.memory": "2Gi"}),
            "enforce",
            False,
        ),
        (None, quota(hard={"requests.memory": "16Gi"}), "enforce", False),
        (None, quota(hard={"limits.memory": "16Gi"}), "audit", False),
        (None, hpa(), "enforce", True),
        (hpa(resource="cpu"), hpa(), "enforce", True),
        (hpa(), hpa(), "enforce", False),
        (None, hpa(type="AverageValue"), "enforce", False),
        (None, hpa(), "off", False),
    ],
)
def test_a_quota_or_an_hpa_that_sized_pods_could_upset_gets_a_warning(old, new, mode, warned):
    outcome = Cluster(node(), settings={"podfit.mode": mode}).validate(new, old=old)

    assert (outcome.refusal, bool(outcome.warnings)) == (None, warned)
    assert all(len(each) <= 256 for each in outcome.warnings)


def test_only_podfits_own_resize_of_an_unbound_pod_goes_unjudged():
    cluster = Cluster(node(name="a"))
    cluster.view.own_username = "podfit"

    def refused(username, **spec):
        old, new = (pod(container("app", "1Gi", limit), **spec) for limit in ("2Gi", "60Gi"))
        return bool(cluster.validate(new, old=old, subResource="resize", username=username).refusal)

    assert [refused("podfit"), refused("alice"), refused("podfit", nodeName="a")] == [
        False,
        True,
        True,
    ]
