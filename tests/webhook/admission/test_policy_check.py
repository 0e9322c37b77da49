import json

import pytest

from tests.support.builders import config_map, review
from tests.support.offline import Cluster
from webhook.version import __version__

WRONG = {"podfit.limit.floor": "1GB"}


async def write(data, old=None, version=__version__, name="podfit-policy", home="podfit-system"):
    thing = config_map(data, name, home)
    thing["metadata"]["labels"] = version and {"app.kubernetes.io/version": version}
    asked = review(thing, old=old and config_map(old), namespace=home)
    _, body = await Cluster().dispatcher.answer("/validate", json.dumps(asked).encode(), 0)
    response = json.loads(body)["response"]
    return response.get("status", {}).get("message"), response.get("warnings", [])


@pytest.mark.parametrize("data", [None, {}, {"podfit.limit.floor": "1Gi"}])
async def test_a_valid_policy_is_written_in_silence(data):
    assert await write(data, old=WRONG) == (None, [])


@pytest.mark.parametrize("version", [__version__, None])
async def test_every_wrong_value_is_named_even_beside_an_unknown_key(version):
    data = {**WRONG, "podfit.node.shapes": "[", "podfit.later": "1"}

    refusal, _ = await write(data, version=version)

    assert "podfit.limit.floor: " in refusal
    assert "podfit.node.shapes: line " in refusal
    assert "podfit.later: unknown key" in refusal


@pytest.mark.parametrize(
    ("data", "more"),
    [
        ({"podfit.later": "1"}, {"version": "9.0.0"}),
        (
            {"podfit.node.shapes": "[{name: a, memory: 8Gi, cpu: 1, later: 1}]"},
            {"version": "9.0.0"},
        ),
        ({"podfit.limit.basis": "later"}, {"version": "9.0.0"}),
        (WRONG, {"old": WRONG}),
    ],
)
async def test_what_another_release_may_know_or_was_there_already_only_warns(data, more):
    refusal, (warning,) = await write(data, **more)

    assert refusal is None
    assert f"version {__version__} will not load this policy: {next(iter(data))}: " in warning


async def test_thousands_of_unknown_keys_get_a_short_answer_and_hide_no_wrong_value():
    refusal, _ = await write({f"key{number}": "" for number in range(50_000)} | WRONG)

    assert (refusal.partition(":")[0], refusal.count("unknown key")) == ("podfit.limit.floor", 19)


@pytest.mark.parametrize("where", [{"name": "other"}, {"home": "shop"}])
async def test_other_config_maps_are_not_its_business(where):
    assert await write(WRONG, **where) == (None, [])
