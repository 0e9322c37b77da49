"""How many of the cluster's containers are in each state, kept current one pod at a time."""

import asyncio
from collections import Counter
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from msgspec.structs import replace

from policies.cluster import Cluster, Version
from policies.context import PodContext
from policies.modes import Mode
from policies.nodes.index import index_nodes
from policies.pod import Pod
from policies.running import State, assess
from webhook.cache.inventory import Inventory
from webhook.controller.objects import WatchedNode, WatchedPod
from webhook.controller.watching import Watches
from webhook.objects import kinds
from webhook.objects.kind import AnyKind
from webhook.objects.meta import Key
from webhook.running.mending import ACTIVE_MODES, context_on

# Between two passes over the pods, however many nodes and namespaces change meanwhile.
_PAUSE_SECONDS = 0.5

_Counted = tuple[tuple[Mode, State], ...]  # for each of a pod's containers


class Census:
    def __init__(self, watches: Watches, version: Version) -> None:
        self.containers: Counter[tuple[Mode, State]] = Counter()
        self.complete = False
        self.on_resizable: Callable[[Key, WatchedPod], None] = lambda *_: None
        self._watches, self._version = watches, version
        self._inventory = Inventory(watches.namespace)
        self._no_nodes = index_nodes((), watches.policy.settings)
        self._cluster: Cluster | None = None
        self._counted: dict[Key, _Counted] = {}
        # The namespaces and nodes whose pods must be counted anew. "" stands for all pods.
        self._changed_namespaces, self._changed_nodes = {""}, set[str]()
        self._work = asyncio.Event()
        self._started = False
        watches.listen(kinds.PODS, self._pod_changed)
        watches.listen(kinds.NODES, self._node_changed)
        for kind in (kinds.POLICY, *kinds.IN_MANIFESTS):
            watches.listen(kind, partial(self._rules_changed, kind))

    def context_of(self, pod: Pod, namespace: str) -> PodContext:
        if self._cluster is None:
            policy = self._watches.policy
            # Each pod has its node already, so no index of nodes is needed.
            cluster = self._inventory.cluster(policy.settings, self._no_nodes)
            self._cluster = replace(
                cluster, version=self._version, settings_unknown=not policy.ever_valid
            )
        watched = self._watches.nodes.get(("", pod.node_name))
        return context_on(watched.node if watched else None, pod, namespace, self._cluster)

    async def run(self) -> None:
        self._started = True
        while True:
            namespaces, self._changed_namespaces = self._changed_namespaces, set()
            nodes, self._changed_nodes = self._changed_nodes, set()
            # Young pods go first, since those are the ones to be repaired.
            due = sorted(
                (
                    key
                    for key, pod in self._watches.pods.items()
                    if "" in namespaces or key[0] in namespaces or pod.node in nodes
                ),
                key=lambda key: -self._watches.pods[key].scheduled_at,
            )
            for key in due:
                self._count(key)
                await asyncio.sleep(0)
            self.complete = True
            await asyncio.sleep(_PAUSE_SECONDS)
            await self._work.wait()
            self._work.clear()

    def _pod_changed(self, key: Key, old: WatchedPod | None, new: WatchedPod | None) -> None:
        if self._started:
            self._count(key)

    def _node_changed(self, key: Key, old: WatchedNode | None, new: WatchedNode | None) -> None:
        if not (old and new and old.node == new.node):
            self._changed_nodes.add(key[1])
            self._work.set()

    def _rules_changed(self, kind: AnyKind, key: Key, old: Any, new: Any) -> None:
        self._inventory.put(kind, key, new)
        self._cluster = None
        # The policy bears on every pod, as does a RuntimeClass, whose key has no namespace.
        self._changed_namespaces.add({kinds.NAMESPACES: key[1], kinds.POLICY: ""}.get(kind, key[0]))
        self._work.set()

    def _count(self, key: Key) -> None:
        self.containers.subtract(self._counted.pop(key, ()))
        watched = self._watches.pods.get(key)
        if not watched or not watched.encoded:
            return
        context = self.context_of(pod := watched.pod(), key[0])
        if context.node:
            counted = _shared(tuple((context.mode, each.state) for each in assess(pod, context)))
            self._counted[key] = counted
            self.containers.update(counted)
            if context.mode in ACTIVE_MODES and (context.mode, "resizable") in counted:
                self.on_resizable(key, watched)


@lru_cache(maxsize=1024)
def _shared(counted: _Counted) -> _Counted:
    """Most pods count alike, and can hold one copy between them."""
    return counted
