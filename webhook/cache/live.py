"""Keeps a View in step with a live cluster."""

import asyncio
import math
import time
from collections.abc import Callable, Coroutine, Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from policies.nodes.index import NodeIndex
from policies.nodes.node import Node
from webhook.cache.inventory import AUTOSCALER_SECONDS, Inventory
from webhook.cache.reloading import PolicyEvents, PolicyReloader
from webhook.cache.view import View
from webhook.client.api import Api
from webhook.client.backoff import woken
from webhook.client.watch import Watch
from webhook.objects import kinds
from webhook.objects.kind import AnyKind
from webhook.objects.meta import Key
from webhook.runtime import clock

# So that replacing the only large node rejects nothing.
DELETED_NODE_SECONDS = 15 * 60
# A healthy watch is confirmed every 20 s. After this long, a larger node may have joined unseen.
STALE_SECONDS = 30
# Less than a request takes, so that a rebuild barely shows in the latency.
_SLICE_SECONDS = 50e-6

Job = Callable[[], Coroutine[Any, Any, None]]


class ClusterCache:
    def __init__(self, api: Api, own_namespace: str, *, policy_required: bool = False) -> None:
        self._inventory = Inventory(own_namespace)
        self._events = PolicyEvents(api)
        self._policy = PolicyReloader(own_namespace if policy_required else None, self._events.add)
        self._settings = self._policy.settings  # those that the index was built with
        self._settings_unknown = True
        self._index = self._inventory.index(self._settings)
        self._deleted: dict[Key, tuple[float, Node]] = {}  # the oldest first
        self._autoscaler_gone_at = -math.inf
        self._stale = True
        self._index_outdated = asyncio.Event()
        self._view_outdated = asyncio.Event()
        self.watches = {
            kind: Watch(
                api,
                kind,
                own_namespace if kind is kinds.POLICY else None,
                self._inventory[kind],
                partial(self._changed, kind),
            )
            for kind in kinds.DECISIVE
        }
        self.view = View(
            self._inventory.cluster(self._settings, self._index), self._inventory[kinds.NODES]
        )
        self.ready = asyncio.Event()

    def jobs(self) -> dict[str, Job]:
        return {"index": self._keep_index, "view": self._keep_view, "events": self._events.report}

    def _changed(self, kind: AnyKind, key: Key, old: Any, new: Any) -> None:
        self._inventory.put(kind, key, new)
        if kind is kinds.NODES:
            self._remember(key, old, new)
        elif kind is kinds.AUTOSCALER_STATUS and new is None:
            # cluster-autoscaler deletes its status ConfigMap at each restart.
            self._autoscaler_gone_at = clock.now()
        elif kind is kinds.AUTOSCALER_LEASE and old and new:
            return  # a mere renewal can wait for the view's next turn
        if kind in kinds.INDEXED:
            self._index_outdated.set()
        else:
            self._view_outdated.set()

    def _remember(self, key: Key, old: Node | None, new: Node | None) -> None:
        """Keep a node as it was if it goes, or loses its GPUs, as when their plugin restarts."""
        if old and not (new and _keeps_resources(old, new)):
            self._deleted.pop(key, None)
            self._deleted[key] = clock.now(), replace(old, origin="deleted")
        elif new and key in self._deleted and _keeps_resources(self._deleted[key][1], new):
            del self._deleted[key]

    async def _keep_index(self) -> None:
        for watch in self.watches.values():
            await watch.settled.wait()
        while True:
            self._index_outdated.clear()
            current = self._nodes_confirmed()
            self._policy.load(self._inventory.policy)
            settings = self._policy.settings
            deleted = [node for _, node in self._deleted.values()]
            index = NodeIndex(settings, self._inventory.device_resources())
            busy = await _in_slices(
                index.build(self._inventory.nodes(settings, deleted), self._index)
            )
            busy += await _in_slices(self._inventory.count_daemons(index))
            self._settings, self._index = settings, index
            self._stale &= not current
            self._settings_unknown = not self._policy.ever_valid
            self._publish()
            self.ready.set()
            # Changes pile up meanwhile, so churn in a large cluster takes a bounded share of CPU.
            await asyncio.sleep(min(busy * 20, 1))
            await self._index_outdated.wait()

    async def _keep_view(self) -> None:
        await self.ready.wait()
        while True:
            await woken(self._view_outdated, seconds=1)
            now = clock.now()
            for key, (since, _) in list(self._deleted.items()):
                if now - since < DELETED_NODE_SECONDS:
                    break
                del self._deleted[key]
                self._index_outdated.set()
            if not self._nodes_confirmed():
                self._stale = True
            elif self._stale:
                # What was missed meanwhile counts only once it is in the index.
                self._index_outdated.set()
            self._publish()

    def _nodes_confirmed(self) -> bool:
        confirmed = self.watches[kinds.NODES].confirmed
        return confirmed is not None and clock.now() - confirmed <= STALE_SECONDS

    def _publish(self) -> None:
        nodes = self.watches[kinds.NODES]
        signs = [self.watches[sign] for sign in kinds.AUTOSCALER_SIGNS]
        # If podfit cannot read the signs of an autoscaler, it must assume that there is one. When
        # the whole API is away, though, the last answer stands, as the node list does.
        blind = any(sign.failing and not (sign.confirmed and nodes.failing) for sign in signs)
        restarting = clock.now() - self._autoscaler_gone_at < AUTOSCALER_SECONDS
        self._inventory.autoscaler_suspected = blind or restarting

        self.view.cluster = replace(
            self._inventory.cluster(self._settings, self._index),
            stale=self.view.abandoned or self._stale,
            version=self.view.cluster.version,
            can_resize=self.view.cluster.can_resize,
            settings_unknown=self._settings_unknown,
        )
        self.view.policy_valid = self._policy.valid


def _keeps_resources(old: Node, new: Node) -> bool:
    return all(new.other_resources.get(name) for name, had in old.other_resources.items() if had)


async def _in_slices(steps: Iterator[None]) -> float:
    """Run the steps between requests, and return the time that they took."""
    busy, allowed = 0.0, _SLICE_SECONDS
    began = time.perf_counter()
    for _ in steps:
        now = time.perf_counter()
        if now - began >= allowed:
            busy += now - began
            await asyncio.sleep(0)
            began = time.perf_counter()
            # On a saturated server, take a fifth of the time, or a change would be long in coming.
            allowed = max(_SLICE_SECONDS, (began - now) / 4)
    return busy
