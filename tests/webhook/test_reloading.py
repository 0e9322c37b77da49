import pytest

from webhook.cache.reloading import PolicyReloader
from webhook.objects.config_maps import PolicyObject
from webhook.objects.meta import Metadata


def stored(data):
    return PolicyObject(Metadata("podfit-policy", "podfit-system"), data)


LOSSES = [None, stored(None), stored({"podfit.limit.floor": "1Gi"})]


@pytest.mark.parametrize("lost", LOSSES)
def test_losing_a_required_policy_or_its_mode_never_enforces(lost):
    running, restarted = (PolicyReloader("podfit-system") for _ in range(2))
    running.load(stored({"podfit.mode": "audit"}))

    running.load(lost)
    restarted.load(lost)

    assert (running.valid, running.settings.mode) == (False, "audit")
    assert (restarted.valid, restarted.ever_valid) == (False, False)
    restarted.load(stored({"podfit.mode": "warn"}))
    assert (restarted.valid, restarted.settings.mode) == (True, "warn")


@pytest.mark.parametrize("absent", LOSSES)
def test_unless_it_is_required_the_defaults_apply(absent):
    reloader = PolicyReloader()

    reloader.load(absent)

    assert (reloader.valid, reloader.settings.mode) == (True, "enforce")


def test_a_policy_that_has_been_seen_is_kept_when_it_is_deleted():
    complaints = []
    reloader = PolicyReloader(on_invalid=lambda _, message: complaints.append(message))
    reloader.load(stored({"podfit.mode": "audit"}))

    reloader.load(None)

    assert (reloader.valid, reloader.settings.mode) == (False, "audit")
    assert "is missing; for the defaults, apply an empty one" in complaints[0]
