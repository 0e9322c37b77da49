"""What keeps an operator's slip, or an odd pod, from turning podfit off or on unnoticed."""

import pytest

from tests.e2e.site import CONFIGURATIONS, HOME, POLICY_PATH
from tests.support.builders import config_map, container, node, pod
from tests.support.programs import eventually, stop

TOO_LARGE = pod(container(request="40Gi"))
ONE_GB = r"--set=policy.podfit\.limit\.floor=1GB"


@pytest.fixture
def installed(site):
    """A fresh release in audit mode, and its running pod."""
    site.uninstall()
    site.callback(site.uninstall)
    site.add(node("16Gi"))
    site.helm("install")
    return site.run_the_charts_pod()


def test_an_invalid_policy_is_refused_when_written_and_so_is_an_unknown_key(site, installed):
    (site.folder / "policy.yaml").write_text("podfit.limit.floor: 1GB")
    error = site.podfit("policy", site.folder / "policy.yaml").stderr

    refused = site.helm("upgrade", "--reuse-values", ONE_GB, check=False)

    assert refused.returncode == 1
    assert " ".join(error[error.index("podfit.limit.floor") :].split()) in refused.stderr
    assert site.plane.get(POLICY_PATH)["data"] == {"podfit.mode": "audit"}
    site.helm("upgrade", "--reuse-values")  # the failed upgrade leaves nothing behind
    assert site.dry_run(config_map({"podfit.limit.floor": "1GB"}, "other"), HOME).ok

    later = {"data": {"podfit.later": "1"}}
    written = site.plane.call("PATCH", POLICY_PATH, later, "application/merge-patch+json")
    assert written.status == 403
    assert "podfit.later: unknown key" in written.message

    stop(installed.process)
    site.helm("upgrade", "--reuse-values", ONE_GB)


def test_deleting_the_policy_never_turns_audit_into_enforce(site, installed):
    site.plane.delete(POLICY_PATH)

    eventually(lambda: installed.metric("podfit_policy_valid") == 0)
    assert site.dry_run(TOO_LARGE).ok
    event = f"/api/v1/namespaces/{HOME}/events/podfit-policy.missing"
    eventually(lambda: site.plane.call("GET", event).ok)
    assert "the ConfigMap podfit-policy is missing" in site.plane.get(event)["message"]

    stop(installed.process)
    restarted = site.run_the_charts_pod()
    assert "Admitted in audit mode" in site.dry_run(TOO_LARGE).warnings[-1]
    assert site.sized() == [(None, None)]
    assert restarted.metric("podfit_policy_valid") == 0

    site.helm("upgrade", "--set=podfit.mode=enforce")
    eventually(lambda: site.dry_run(TOO_LARGE).status == 403)


def test_the_brake_lasts_through_upgrades_and_restarts_until_it_is_released(site, installed):
    notes = site.helm("upgrade", "--set=webhooks.enabled=false,failurePolicy=Fail").stdout
    assert "--set webhooks.enabled=true" in notes

    site.helm("upgrade", "--reuse-values", "--set=podfit.mode=enforce")
    stop(installed.process)
    site.run_the_charts_pod(called=False, flags=["--register-delay=0"])
    assert [site.plane.call("GET", path).status for path in CONFIGURATIONS] == [404, 404]
    assert site.dry_run(TOO_LARGE).ok

    site.helm("upgrade", "--reuse-values", "--set=webhooks.enabled=true")
    eventually(lambda: site.dry_run(TOO_LARGE).status == 403)


def test_a_pod_that_is_mostly_braces_cannot_be_resized_past_its_node(site):
    site.add(node("16Gi"))
    site.serve("--failure-policy=Ignore")
    env = [{"name": "TEXT", "value": "{" * 1_400_000}]
    site.add(pod(container("app", "1Gi", "2Gi", env=env), schedulerName="none"))
    larger = {"name": "app", "resources": {"limits": {"memory": "1Ti"}}}

    answer = site.plane.call(
        "PATCH",
        f"{site.pod_path()}/resize",
        {"spec": {"containers": [larger]}},
        "application/strategic-merge-patch+json",
    )

    assert answer.status == 403
    assert "1Ti" in answer.message
