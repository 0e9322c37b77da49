"""Gives a pod that the webhook missed its limits, soon after it was scheduled.

Each repair reads the pod afresh and writes with its version, so two copies do no harm.
"""

import asyncio
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import msgspec

from policies.quantity import QuantityError
from policies.running import Assessment, assess
from webhook.client.pacing import PAUSE_SECONDS, WORKERS
from webhook.controller.census import Census
from webhook.controller.objects import WatchedPod
from webhook.controller.watching import Watches
from webhook.errors import ApiError
from webhook.objects.kinds import POD_USAGE, PODS
from webhook.objects.meta import Key
from webhook.objects.pod_metrics import read_pod_usage
from webhook.objects.stored_pods import StoredPod, is_staying, read_stored_pod, status_of
from webhook.running.mending import ACTIVE_MODES, mended, resize, too_full
from webhook.runtime import clock, logs

# A pod that was scheduled longer ago than this is the operator's to decide on.
YOUNG_SECONDS = 10 * 60
_RETRY_SECONDS = 10  # after a failure that may pass
_METRICS_SECONDS = 1

_Turn = tuple[Key, float]  # the time of scheduling tells a pod from a later one of its name


class Repairs:
    def __init__(self, watches: Watches, census: Census) -> None:
        self.outcomes = Counter(resized=0, failed=0)
        self._watches, self._census = watches, census
        self._queue: asyncio.Queue[_Turn] = asyncio.Queue()
        # The pods that are in the queue, will return to it, or were refused.
        self._taken: set[_Turn] = set()
        census.on_resizable = self._add

    async def run(self) -> None:
        await asyncio.gather(*(self._work() for _ in range(WORKERS)))

    def _add(self, key: Key, pod: WatchedPod) -> None:
        if _is_young(pod.scheduled_at) and (turn := (key, pod.scheduled_at)) not in self._taken:
            self._taken.add(turn)
            self._queue.put_nowait(turn)

    async def _work(self) -> None:
        while True:
            turn = await self._queue.get()
            while not self._watches.current:
                await asyncio.sleep(1)
            # From here on, news of the pod gives it a new turn.
            self._taken.discard(turn)
            try:
                await self._repair(*turn[0])
            except ApiError as error:
                self._failed(turn, error)
            except (msgspec.DecodeError, QuantityError):
                self._failed(turn, ApiError(0, "the API server sent what podfit cannot read"))
            await asyncio.sleep(PAUSE_SECONDS)

    def _failed(self, turn: _Turn, error: ApiError) -> None:
        later = asyncio.get_running_loop().call_later
        if error.status == 404:
            return
        self._taken.add(turn)
        if error.status == 409:
            self._queue.put_nowait(turn)
            return
        self.outcomes["failed"] += 1
        (namespace, name), _ = turn
        logs.warning("pod not repaired", namespace=namespace, name=name, cause=error.safe_cause)
        if error.status in (400, 403, 422):
            later(YOUNG_SECONDS, self._taken.discard, turn)
        else:
            later(_RETRY_SECONDS, self._queue.put_nowait, turn)

    async def _repair(self, namespace: str, name: str) -> None:
        working_sets = await self._working_sets(namespace, name)
        api = self._watches.api
        wire = msgspec.json.decode(
            await api.call("GET", PODS.path(namespace, name) + "/resize"), type=StoredPod
        )
        pod = read_stored_pod(wire)
        context = self._census.context_of(pod, namespace)
        if (
            context.mode not in ACTIVE_MODES
            or not is_staying(wire)
            or not _is_young(wire.status.scheduled_at)
        ):
            return
        names = [
            each.container.name
            for each in assess(pod, context)
            if each.state == "resizable"
            and not too_full(each, working_sets)
            and not _may_have_a_larger_heap(each, wire)
        ]
        if names:
            await resize(api, wire, pod, mended(pod, names, context))
            self.outcomes["resized"] += 1
            logs.info("pod repaired", namespace=namespace, name=name, containers=names)

    async def _working_sets(self, namespace: str, name: str) -> dict[str, int]:
        """With none to be had, a repair goes ahead: the kubelet holds back what would kill."""
        with suppress(ApiError, TimeoutError, msgspec.ValidationError, QuantityError):
            async with asyncio.timeout(_METRICS_SECONDS):
                found = self._watches.api.objects(replace(POD_USAGE, name=name), namespace)
                for each in [each async for each in found if each.metadata.name == name]:
                    return read_pod_usage(each)
        return {}


def _is_young(scheduled_at: float) -> bool:
    return clock.time_of_day() - scheduled_at <= YOUNG_SECONDS


def _may_have_a_larger_heap(resizable: Assessment, wire: StoredPod) -> bool:
    """A limit is below what the node leaves only by `podfit.limit.max` or `podfit.limit.ratio`."""
    derivation, status = resizable.derivation, status_of(wire, resizable.container.name)
    return status.has_started and derivation is not None and derivation.limit < derivation.left
