"""One list-and-watch for any kind: it keeps a table of facts equal to the cluster, for ever."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Generic

import msgspec
from msgspec import Raw

from policies.quantity import QuantityError
from webhook.client.api import Api, Status, selecting
from webhook.client.backoff import Backoff
from webhook.errors import ApiError
from webhook.objects.kind import FactT, Kind, WireT
from webhook.objects.meta import Key, Metadata, Object, Wire, key_of
from webhook.runtime import clock, logs

# The API server ends each watch after this long. That is the only heartbeat that it gives.
WATCH_SECONDS = 20
_GRACE_SECONDS = 5
# How often to look whether a kind's CRD has been installed.
_ABSENT_SECONDS = 5


class Event(Wire):
    type: str
    object: Raw


class Watch(Generic[WireT, FactT]):
    def __init__(
        self,
        api: Api,
        kind: Kind[WireT, FactT],
        namespace: str | None,
        facts: dict[Key, FactT],
        on_change: Callable[[Key, FactT | None, FactT | None], None],
    ) -> None:
        self.kind = kind
        self.facts = facts
        self.confirmed: float | None = None  # when the facts were last known to be current
        self.failing = False
        self.failures = 0
        self.settled = asyncio.Event()  # listed once; or tried once, for an optional kind
        self._api = api
        self._namespace = namespace
        self._on_change = on_change
        self._decode = msgspec.json.Decoder(kind.wire).decode
        self._decode_event = msgspec.json.Decoder(Event).decode

    async def run(self) -> None:
        backoff, reported = Backoff(), None
        while True:
            try:
                version = await self._list()
                while True:
                    # A proxy that ends each watch at once must not make this a busy loop.
                    soonest = clock.now() + 1
                    version = await self._follow(version, backoff)
                    reported = None
                    await asyncio.sleep(max(0, soonest - clock.now()))
            except Exception as fault:
                # No reply may end a watch. An unknown error's text is left out: it may quote a pod.
                error = (
                    fault
                    if isinstance(fault, ApiError)
                    else ApiError(0, f"a reply could not be read: {type(fault).__name__}")
                )
                if error.status == 404 and self.kind.optional:
                    self.failing = False
                    self._listed(set(self.facts))
                    await asyncio.sleep(_ABSENT_SECONDS)
                    continue
                # A 410 only says that our place in the history is gone, so list again.
                if error.status != 410:
                    self.failing = True
                    self.failures += 1
                    if str(error) != reported:
                        reported = str(error)
                        logs.warning("watch failed", resource=self.kind.resource, cause=reported)
                if self.kind.optional:
                    self.settled.set()
                await backoff.wait(error)

    async def _list(self) -> str:
        gone = set(self.facts)
        async for page in self._api.pages(self.kind, self._namespace):
            for item in page.items or ():
                gone.discard(key_of(self._store(item)))
                await asyncio.sleep(0)  # admissions go first
        self._listed(gone)
        return page.metadata.resource_version

    async def _follow(self, version: str, backoff: Backoff) -> str:
        query = {
            **selecting(self.kind),
            "watch": "true",
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(WATCH_SECONDS),
        }
        path, silence = self.kind.path(self._namespace), WATCH_SECONDS + _GRACE_SECONDS
        async with self._api.open("GET", path, query, silence) as response:
            if self.failing:
                self.failing = False
                logs.info("watch recovered", resource=self.kind.resource)
            async for line in response.content:
                version = self._apply(self._decode_event(line)).metadata.resource_version or version
                self.confirmed = clock.now()
                backoff.reset()
                await asyncio.sleep(0)
        self.confirmed = clock.now()
        backoff.reset()
        return version

    def _apply(self, event: Event) -> Object:
        if event.type in ("ADDED", "MODIFIED"):
            return self._store(event.object)
        if event.type == "ERROR":
            status = msgspec.json.decode(event.object, type=Status)
            raise ApiError(status.code, f"the watch ended with {status.code}: {status.message}")
        named = msgspec.json.decode(event.object, type=Object)
        if event.type == "DELETED":
            self._set(key_of(named), None)
        return named

    def _store(self, item: Raw) -> Object:
        try:
            wire = self._decode(item)
            fact = self.kind.read(wire)
        except (msgspec.ValidationError, QuantityError) as error:
            named = Object(Metadata())
            with suppress(msgspec.ValidationError):
                named = msgspec.json.decode(item, type=Object)
            name = named.metadata.name
            logs.warning("object skipped", resource=self.kind.resource, name=name, cause=error)
            return named
        self._set(key_of(wire), fact)
        return wire

    def _listed(self, gone: set[Key]) -> None:
        for key in gone:
            self._set(key, None)
        self.confirmed = clock.now()
        self.settled.set()

    def _set(self, key: Key, fact: FactT | None) -> None:
        old = self.facts.get(key)
        if fact == old:  # as after a heartbeat
            return
        if fact is None:
            del self.facts[key]
        else:
            self.facts[key] = fact
        self._on_change(key, old, fact)
