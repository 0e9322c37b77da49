"""The webhook for bindings, against an API server that fails on cue."""

import asyncio
import base64
import json
from time import perf_counter

import jsonpatch
import pytest

from tests.support.builders import POLICY, binding, memory_of, node, pod, review
from tests.support.offline import Cluster
from webhook.admission.dispatch import Dispatcher
from webhook.admission.slots import DEADLINE_SECONDS, SLOTS, Slots
from webhook.errors import ApiError

NODES = node("4Gi", "small"), node("64Gi", "large")
FIRST, RESIZED = [("64Mi", "60211Mi")], [("64Mi", "3Gi")]


@pytest.fixture
def bind(api, client):
    """Binds the stored pod, and returns the outcome that was counted and the Binding's record."""
    api.put(Cluster(*NODES).admit(pod(metadata={"namespace": "shop", "uid": "1"})).pod)

    async def bind(to="small", uid="1", settings=None, stale=False, **request):
        cluster, sent = Cluster(*NODES, settings=settings, stale=stale), binding("pod", to, uid)
        body = json.dumps(review(sent, subResource="binding", **request)).encode()
        dispatcher = Dispatcher(cluster.view, cluster.traffic, client)
        status, answer = await dispatcher.answer("/bind", body, perf_counter())
        response = json.loads(answer)["response"]
        assert (status, response["allowed"]) == (200, True)
        patch = json.loads(base64.b64decode(response.get("patch", "W10=")))
        annotations = jsonpatch.apply_patch(sent, patch)["metadata"].get("annotations", {})
        (outcome,) = (name for name, count in cluster.traffic.bindings.items() if count)
        return outcome, json.loads(annotations.get("podfit.io/sized", "{}")).get("node")

    return bind


def memory(api):
    return memory_of(api.get("pods", "pod"))


def change(api, **spec):
    stored = api.get("pods", "pod")
    api.put(stored | {"spec": stored["spec"] | spec})


async def test_it_resizes_with_two_calls_and_puts_the_record_on_the_binding(api, bind):
    assert await bind() == ("resized", "4Gi")
    assert memory(api) == RESIZED
    assert api.calls == {"pods": ["get", "patch"]}
    assert api.patches == ["/api/v1/namespaces/shop/pods/pod/resize"]


async def test_a_limit_that_is_right_already_is_not_written(api, bind):
    assert await bind("large") == ("unchanged", None)
    assert api.patches == []


async def test_after_a_conflict_it_reads_the_pod_again(api, bind):
    api.before_patch = [lambda: change(api, priority=1)] * 2

    assert await bind() == ("resized", "4Gi")
    assert memory(api) == RESIZED
    assert api.calls["pods"] == ["get", "patch"] * 3


async def test_a_pod_that_is_bound_elsewhere_meanwhile_is_not_touched(api, bind):
    api.before_patch = [lambda: change(api, nodeName="large")]

    assert await bind() == ("skipped", None)
    assert memory(api) == FIRST


async def test_a_new_pod_under_the_old_name_is_not_touched(api, bind):
    assert await bind(uid="0") == ("skipped", None)
    assert memory(api) == FIRST


@pytest.mark.parametrize("answers", [[409] * 9, [403], [404], [422], [429], [500]])
async def test_a_resize_that_fails_is_counted_and_leaves_the_record_as_it_was(api, bind, answers):
    api.before_patch = answers

    assert await bind() == ("failed", None)
    assert memory(api) == FIRST


async def test_a_node_that_is_too_new_for_the_cache_is_fetched(api, bind):
    api.put(node("16Gi", "new"))

    assert await bind("new") == ("resized", "16Gi")


@pytest.mark.parametrize(
    "how",
    [
        {"dryRun": True},
        {"settings": {"podfit.mode": "audit"}},
        {"settings": {POLICY: "NO_LIMIT"}},
        {"settings": {"podfit.limit.basis": "largest"}},
    ],
)
async def test_where_podfit_would_write_nothing_it_makes_no_call(api, bind, how):
    assert await bind(**how) == ("skipped", None)
    assert not api.calls


async def test_under_no_limit_a_pod_that_chose_a_policy_is_still_resized(api, bind):
    stored = api.get("pods", "pod")
    stored["metadata"]["annotations"]["podfit.io/policy"] = "DEFAULT"
    api.put(stored)

    await bind(settings={POLICY: "NO_LIMIT", "podfit.pod.overrides": "DEFAULT"})

    assert memory(api) == RESIZED


async def test_a_pod_that_is_being_deleted_is_not_touched(api, bind):
    stored = api.get("pods", "pod")
    stored["metadata"]["deletionTimestamp"] = "2027-01-01T00:00:00Z"
    api.put(stored)

    assert await bind() == ("skipped", None)


async def test_a_stale_cache_is_not_trusted_for_the_nodes_size(api, bind):
    api.put(node("16Gi", "small"))

    assert await bind(stale=True) == ("resized", "16Gi")


async def test_a_call_that_comes_after_the_pod_was_bound_with_a_wrong_limit_has_failed(
    api, bind, caplog
):
    change(api, nodeName="small")

    assert await bind() == ("failed", None)
    assert "bound the pod already" in caplog.records[-1].fields["cause"]
    change(api, nodeName="large")
    assert await bind("large") == ("unchanged", None)


async def test_an_unknown_node_is_a_failure_but_a_pod_that_is_gone_needed_nothing(api, bind):
    assert await bind("unknown") == ("failed", None)
    api.delete(api.get("pods", "pod"))
    assert await bind() == ("skipped", None)


async def test_a_429_is_logged_as_what_it_is(api, bind, caplog):
    api.faults["pods"] = 429

    assert await bind() == ("failed", None)
    assert "answered 429" in caplog.records[-1].fields["cause"]


async def test_past_its_capacity_it_finishes_those_that_it_starts_and_gives_the_rest_up(clock):
    slots, finished, given_up = Slots(), [], []

    async def one(number):
        try:
            async with asyncio.timeout(DEADLINE_SECONDS), slots.take():
                await asyncio.sleep(0.6)
            finished.append(number)
        except ApiError:
            given_up.append(number)

    burst = asyncio.gather(*map(one, range(5 * SLOTS)))
    await clock.advance(3, step=0.1)
    await burst

    assert sorted(finished) == list(range(2 * SLOTS))
    assert len(given_up) == 3 * SLOTS
