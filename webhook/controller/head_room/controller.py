"""Fills the ledger from the API server, and writes the offers that it asks for.

Two copies may run at once, as during a rollout. Both work from the same objects, and each write
names the version of the node that it was worked out from, so neither overwrites what it has not
seen.
"""

import asyncio
from collections import Counter
from collections.abc import Callable
from typing import Any

import msgspec

from policies.pod import HEAD_ROOM
from policies.quantity import QuantityError
from webhook.cache.reloading import PolicyReloader
from webhook.client.api import Api
from webhook.client.backoff import Backoff, woken
from webhook.client.watch import WATCH_SECONDS, Watch
from webhook.controller.head_room.ledger import Ledger
from webhook.controller.head_room.objects import BOOKINGS, NODES, write_offer
from webhook.errors import ApiError
from webhook.objects.config_maps import PolicyObject
from webhook.objects.kinds import NODE_USAGE, POLICY
from webhook.objects.meta import Key
from webhook.runtime import clock, logs

WRITES_A_SECOND = 20
# A healthy watch is confirmed at least each time that it ends.
_UNCONFIRMED_SECONDS = WATCH_SECONDS + 10


class Controller:
    def __init__(self, api: Api, namespace: str, interval: float, settle: float) -> None:
        self.ledger = ledger = Ledger(settle, clock.time_of_day)
        self.writes = Counter(ok=0, error=0)
        self._api = api
        self._policy = PolicyReloader()
        self._interval = interval
        self._due: list[str] = []
        self._work = asyncio.Event()
        self._complaints: dict[str, str] = {}
        self._watches: list[Watch[Any, Any]] = [
            Watch(api, POLICY, namespace, {}, self._policy_changed),
            Watch(api, NODES, None, ledger.nodes, self._and_wake(ledger.node_changed)),
            Watch(api, BOOKINGS, None, {}, self._and_wake(ledger.booking_changed)),
        ]

    @property
    def paused(self) -> bool:
        """Without knowing what is booked, any write could take an offer below it."""
        oldest = clock.now() - _UNCONFIRMED_SECONDS
        return any(w.failing or w.confirmed is None or w.confirmed < oldest for w in self._watches)

    async def run(self, on_ready: Callable[[], None]) -> None:
        async with asyncio.TaskGroup() as tasks:
            for watch in self._watches:
                tasks.create_task(watch.run())
            for watch in self._watches:
                await watch.settled.wait()
            logs.info("offering head room", nodes=len(self.ledger.nodes))
            on_ready()
            await self._sample()  # or the first writes would offer nothing on every node
            tasks.create_task(self._keep_writing())
            while True:
                self._due = self.ledger.due()
                self._work.set()
                await asyncio.sleep(self._interval)
                await self._sample()

    def _and_wake(self, record: Callable[[Key, Any, Any], None]) -> Callable[[Key, Any, Any], None]:
        def changed(key: Key, old: Any, new: Any) -> None:
            record(key, old, new)
            if self.ledger.short:
                self._work.set()

        return changed

    def _policy_changed(self, _: Key, __: PolicyObject | None, new: PolicyObject | None) -> None:
        self._policy.load(new)
        self.ledger.settings = self._policy.settings

    async def _sample(self) -> None:
        samples = {}
        try:
            async for wire in self._api.objects(NODE_USAGE):
                if sample := NODE_USAGE.read(wire):
                    samples[wire.metadata.name] = sample
        except (ApiError, msgspec.ValidationError, QuantityError) as error:
            self._complain("no samples from metrics-server", error)
        else:
            self._complaints.pop("no samples from metrics-server", None)
        self.ledger.take_samples(samples)

    async def _keep_writing(self) -> None:
        backoff, short = Backoff(), self.ledger.short
        while True:
            if self.paused or not (short or self._due):
                await woken(self._work, seconds=1)
                continue
            name = short.pop() if short else self._due.pop()
            # It is worked out afresh, since a node may have waited long for its turn.
            if (offer := self.ledger.new_offer(name)) is None:
                continue
            try:
                await write_offer(self._api, name, offer, self.ledger.nodes["", name].version)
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
        if self._complaints.get(event) != str(error):
            self._complaints[event] = str(error)
            logs.warning(event, cause=str(error))


async def remove_offers(api: Api) -> int:
    async with api:
        names = [
            node.metadata.name
            async for node in api.objects(NODES)
            if HEAD_ROOM in (node.status.capacity or {}) | (node.status.allocatable or {})
        ]
        for name in names:
            try:
                await write_offer(api, name, None)
            except ApiError as error:
                if error.status != 404:
                    raise
            await asyncio.sleep(1 / WRITES_A_SECOND)
    return len(names)
