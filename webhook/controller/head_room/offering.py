"""Gives the ledger its samples, and writes the offers that it asks for.

Two copies may run at once, as during a rollout. Both work from the same objects, and each write
names the version of the node that it was worked out from, so neither overwrites what it has not
seen.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from policies.head_room import Sample
from policies.pod import HEAD_ROOM
from policies.quantity import QuantityError, spell
from webhook.client.api import Api
from webhook.client.backoff import Backoff, woken
from webhook.client.pacing import for_each
from webhook.controller.head_room.ledger import Ledger
from webhook.controller.watching import Watches
from webhook.errors import ApiError
from webhook.objects.kind import Kind, WireT
from webhook.objects.kinds import NODE_USAGE, NODES, POD_USAGE, PODS
from webhook.objects.meta import Key, key_of
from webhook.objects.node_metrics import read_node_usage
from webhook.objects.pod_metrics import read_pod_sample
from webhook.runtime import clock, logs

WRITES_A_SECOND = 20
_SAMPLING_SECONDS = 20


class Offering:
    def __init__(self, watches: Watches, interval: float) -> None:
        self.ledger = Ledger(watches.nodes, lambda: watches.policy.settings, clock.time_of_day)
        self.writes = Counter(ok=0, error=0)
        self._watches, self._interval = watches, interval
        self._due: list[str] = []
        self._work = asyncio.Event()
        self._complaints: dict[str, str] = {}
        watches.listen(NODES, self.ledger.node_changed)
        watches.listen(PODS, self.ledger.pod_changed)
        for kind in (NODES, PODS):
            watches.listen(kind, lambda *_: self._work.set() if self.ledger.short else None)

    async def run(self) -> None:
        await self._sample()  # or the first writes would offer nothing on every node
        await asyncio.gather(self._keep_sampling(), self._keep_writing())

    async def _keep_sampling(self) -> None:
        while True:
            self._due = self.ledger.due()
            self._work.set()
            await asyncio.sleep(self._interval)
            await self._sample()

    async def _sample(self) -> None:
        pods = await self._read(POD_USAGE, read_pod_sample, self.ledger.namespaces())
        nodes = await self._read(NODE_USAGE, read_node_usage, [None])
        self.ledger.take_samples({name: sample for (_, name), sample in nodes.items()}, pods)

    async def _read(
        self,
        kind: Kind[WireT, Any],
        read: Callable[[WireT], Sample | None],
        namespaces: Iterable[str | None],
    ) -> dict[Key, Sample]:
        samples, event = {}, f"no samples of {kind.plural} from metrics-server"
        try:
            async with asyncio.timeout(_SAMPLING_SECONDS):
                for namespace in namespaces:
                    async for wire in self._watches.api.objects(kind, namespace):
                        if sample := read(wire):
                            samples[key_of(wire)] = sample
        except (ApiError, TimeoutError, msgspec.ValidationError, QuantityError) as error:
            self._complain(event, error)
        else:
            self._complaints.pop(event, None)
        return samples

    async def _keep_writing(self) -> None:
        backoff, ledger = Backoff(), self.ledger
        while True:
            # Without knowing what is booked, any write could take an offer below it.
            if not self._watches.current or not (ledger.short or self._due):
                await woken(self._work, seconds=1)
                self._due = self._due or list(ledger.falls_waiting)
                continue
            name = ledger.short.pop() if ledger.short else self._due.pop()
            # It is worked out afresh, since a node may have waited long for its turn.
            if not ledger.is_due(name):
                continue
            try:
                version = self._watches.nodes["", name].version
                await _write(self._watches.api, name, ledger.wanted(name), version)
            except ApiError as error:
                # If the node is gone or has changed, its watch will bring that news.
                if error.status not in (404, 409):
                    self.writes["error"] += 1
                    self._complain("offer not written", error)
                    await backoff.wait(error)
            else:
                self.writes["ok"] += 1
                self._complaints.pop("offer not written", None)
                backoff.reset()
            await asyncio.sleep(1 / WRITES_A_SECOND)

    def _complain(self, event: str, error: Exception) -> None:
        """Log a lasting failure once."""
        if self._complaints.get(event) != (cause := str(error) or "it does not answer"):
            self._complaints[event] = cause
            logs.warning(event, cause=cause)


async def remove_offers(api: Api) -> int:
    async def remove(name: str) -> None:
        try:
            await _write(api, name, None)
        except ApiError as error:
            if error.status != 404:
                raise

    async with api:
        names = [
            node.metadata.name
            async for node in api.objects(NODES)
            if HEAD_ROOM in (node.status.capacity or {}) | (node.status.allocatable or {})
        ]
        await for_each(names, remove)
    return len(names)


async def _write(api: Api, name: str, offer: int | None, version: str | None = None) -> None:
    """None takes the resource off. With a version, a node that has changed since gives a 409."""
    resources = {HEAD_ROOM: None if offer is None else spell(offer)}
    metadata = {"resourceVersion": version} if version else {}
    patch = {"metadata": metadata, "status": {"capacity": resources, "allocatable": resources}}
    await api.patch(NODES.path(name=name) + "/status", patch)
