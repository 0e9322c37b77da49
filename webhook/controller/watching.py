"""The controller's watches, which both of its jobs share."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from policies.selectors import Requirement
from webhook.cache.reloading import PolicyReloader
from webhook.client.api import Api
from webhook.client.watch import WATCH_SECONDS, Watch
from webhook.controller import objects
from webhook.controller.objects import WatchedNode, WatchedPod
from webhook.objects import kinds
from webhook.objects.kind import AnyKind
from webhook.objects.meta import Key
from webhook.runtime import clock

# A healthy watch is confirmed at least each time that it ends.
_UNCONFIRMED_SECONDS = WATCH_SECONDS + 10

# It is told an object's key, what was known of the object, and what is known now.
Listener = Callable[[Key, Any, Any], None]


class Watches:
    def __init__(
        self,
        api: Api,
        namespace: str,
        policy: PolicyReloader,
        pods: AnyKind,
        head_room_selector: Sequence[Requirement] = (),
    ) -> None:
        self.api, self.namespace, self.policy = api, namespace, policy
        self.nodes: dict[Key, WatchedNode] = {}
        self.pods: dict[Key, WatchedPod] = {}
        self._listeners: dict[str, list[Listener]] = defaultdict(list)
        self.by_kind: dict[str, Watch[Any, Any]] = {}
        self._add(kinds.POLICY, {}, namespace)
        self._add(objects.nodes(head_room_selector), self.nodes)
        self._add(pods, self.pods)
        self.listen(kinds.POLICY, lambda _key, _old, new: policy.load(new))

    def listen(self, kind: AnyKind, listener: Listener) -> None:
        """Before the watches run."""
        if kind.kind not in self.by_kind:
            self._add(kind, {})
        self._listeners[kind.kind].append(listener)

    async def settle(self) -> None:
        for watch in self.by_kind.values():
            await watch.settled.wait()
        if not self.by_kind[kinds.POLICY.kind].facts:
            self.policy.load(None)

    @property
    def current(self) -> bool:
        """A write that goes by stale facts could do harm, and a count by them would mislead."""
        oldest = clock.now() - _UNCONFIRMED_SECONDS
        needed = (watch for watch in self.by_kind.values() if not watch.kind.optional)
        return all(
            not w.failing and w.confirmed is not None and w.confirmed >= oldest for w in needed
        )

    def _add(self, kind: AnyKind, facts: dict[Key, Any], namespace: str | None = None) -> None:
        self.by_kind[kind.kind] = Watch(self.api, kind, namespace, facts, partial(self._tell, kind))

    def _tell(self, kind: AnyKind, key: Key, old: object, new: object) -> None:
        for listener in self._listeners[kind.kind]:
            listener(key, old, new)
