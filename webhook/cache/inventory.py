"""The facts read so far, and the `Cluster` that they add up to.

Watches, one-off lists and snapshots all fill an Inventory, so they cannot disagree.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from policies.cluster import Cluster
from policies.nodes.index import NodeIndex, index_nodes
from policies.nodes.node import Node, hypothetical_node, shape_node
from policies.nodes.placement import count_daemons
from policies.nodes.pools import PoolIndex
from policies.nodes.well_known import AUTOSCALER_LABELS, KARPENTER_LABEL
from policies.settings import Settings
from webhook.cache import namespaces
from webhook.objects import kinds
from webhook.objects.config_maps import PolicyObject
from webhook.objects.kind import AnyKind, FactT, Kind, WireT
from webhook.objects.meta import Key, key_of
from webhook.runtime import clock

# cluster-autoscaler counts for this long after its last sign, since it may only be restarting.
AUTOSCALER_SECONDS = 60 * 60


class Inventory:
    def __init__(self, own_namespace: str) -> None:
        self.own_namespace = own_namespace
        # An autoscaler may be there, though no object here shows it.
        self.autoscaler_suspected = False
        self.taken_at: datetime | None = None  # of a snapshot, in which nothing grows older
        self._facts: dict[AnyKind, dict[Key, Any]] = defaultdict(dict)
        self._namespaces = namespaces.Namespaces()
        self._pools: PoolIndex | None = None

    def __getitem__(self, kind: Kind[Any, FactT]) -> dict[Key, FactT]:
        return self._facts[kind]

    def add(self, kind: Kind[WireT, Any], wire: WireT) -> None:
        self.put(kind, key_of(wire), kind.read(wire))

    def put(self, kind: Kind[Any, FactT], key: Key, fact: FactT | None) -> None:
        if fact is None:
            self[kind].pop(key, None)
        else:
            self[kind][key] = fact
        if kind in namespaces.KINDS:
            self._namespaces.put(kind, key, fact)
        elif kind is kinds.NODE_POOLS:
            self._pools = None

    @property
    def policy(self) -> PolicyObject | None:
        return self[kinds.POLICY].get((self.own_namespace, str(kinds.POLICY.name)))

    def nodes(self, settings: Settings, others: Iterable[Node] = ()) -> Iterator[Node]:
        """All that belongs in the index: live nodes, the caller's others, and declared shapes."""
        managers = self[kinds.NODE_RESOURCES]
        # A copy, since a watch may add a node while the caller is still on its way through them.
        for node in list(self[kinds.NODES].values()):
            if node.overcommit and ("", node.name) in managers:
                cpu, memory = managers["", node.name]
                overcommit = replace(node.overcommit, cpu_manager=cpu, memory_manager=memory)
                node = replace(node, overcommit=overcommit)
            yield node
        yield from others
        yield from map(shape_node, settings.shapes)

    def device_resources(self) -> set[str]:
        return set(self[kinds.DEVICE_CLASSES].values())

    def index(self, settings: Settings, any_node_sizes: Iterable[int] = ()) -> NodeIndex:
        nodes = self.nodes(settings, map(hypothetical_node, any_node_sizes))
        index = index_nodes(nodes, settings, self.device_resources())
        deque(self.count_daemons(index), maxlen=0)
        return index

    def count_daemons(self, index: NodeIndex) -> Iterator[None]:
        return count_daemons(list(self[kinds.DAEMON_SETS].values()), index)

    def cluster(self, settings: Settings, index: NodeIndex) -> Cluster:
        types = index.instance_types
        if not self._pools or self._pools.settings is not settings or self._pools.types != types:
            pools = () if settings.autoscaler == "none" else self[kinds.NODE_POOLS].values()
            self._pools = PoolIndex(pools, settings, types)
        if settings.autoscaler == "detect":
            autoscaler = self._has_unreadable_autoscaler(index)
        else:
            autoscaler = settings.autoscaler == "present"
        runtimes = self[kinds.RUNTIME_CLASSES]
        return Cluster(
            settings=settings,
            index=index,
            pools=self._pools,
            namespaces=self._namespaces.current(),
            own_namespace=self.own_namespace,
            autoscaler=autoscaler,
            runtime_classes={name: each for (_, name), each in runtimes.items()},
        )

    def _has_unreadable_autoscaler(self, index: NodeIndex) -> bool:
        labels = [*AUTOSCALER_LABELS, *([] if self[kinds.NODE_POOLS] else [KARPENTER_LABEL])]
        now = self.taken_at.timestamp() if self.taken_at else clock.time_of_day()
        return (
            self.autoscaler_suspected
            or bool(self[kinds.AUTOSCALER_STATUS])
            or any(now - at <= AUTOSCALER_SECONDS for at in self[kinds.AUTOSCALER_LEASE].values())
            or any(index.labels.labelled(key) & index.live for key in labels)
        )
