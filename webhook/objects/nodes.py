"""Nodes, with what Katalyst says about them."""

import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

from msgspec import field

from policies.nodes.node import Memory, Node, Taint, huge_pages_in
from policies.nodes.overcommit import Overcommit, read_ratio
from policies.nodes.well_known import MEMORY_LABELS
from policies.pod import HEAD_ROOM
from policies.quantity import AMOUNTS, GIB, MIB, UNIT, Quantity, QuantityError, round_up
from webhook.objects.meta import Metadata, Object, Quantities, Wire, amounts, read_version

# Labels that give a node's size as it was sold, in MiB; the first sound one counts.
_SIZE_LABELS = ("podfit.io/instance-memory", *MEMORY_LABELS)


class Katalyst(Wire, rename=lambda name: f"katalyst.kubewharf.io/{name}"):
    """Annotations: the managers on a CustomNodeResource, and the rest on its node."""

    original_capacity_memory: str | None = None
    original_allocatable_memory: str | None = None
    original_allocatable_cpu: str | None = None
    cpu_overcommit_ratio: str | None = None
    memory_overcommit_ratio: str | None = None
    realtime_cpu_overcommit_ratio: str | None = None
    realtime_memory_overcommit_ratio: str | None = None
    overcommit_cpu_manager: str | None = None
    overcommit_memory_manager: str | None = None


class NodeMetadata(Metadata):
    labels: dict[str, str] | None = None
    annotations: Katalyst | None = None


class NodeSpec(Wire):
    taints: list[Taint] | None = None


class Swap(Wire):
    capacity: Quantity = None


class NodeInfo(Wire):
    swap: Swap | None = None
    kubelet_version: str = ""


class NodeStatus(Wire):
    capacity: Quantities | None = None
    allocatable: Quantities | None = None
    node_info: NodeInfo | None = None


class NodeObject(Object):
    metadata: NodeMetadata
    spec: NodeSpec = field(default_factory=NodeSpec)
    status: NodeStatus = field(default_factory=NodeStatus)


def read_node(node: NodeObject) -> Node | None:
    """None for a node that can hold no pod, such as one whose kubelet has not reported yet."""
    # The scheduler rounds what a node has up to whole units, except for CPU.
    listed = dict(node.status.allocatable or {})
    offers_head_room = listed.pop(HEAD_ROOM, None) is not None
    resources = amounts(listed)
    cpu = resources.pop("cpu", 0)
    resources = {sys.intern(name): round_up(amount, UNIT) for name, amount in resources.items()}
    schedulable = resources.pop("memory", 0)
    if not schedulable or resources.get("pods") == 0:
        return None

    # Thousands of nodes repeat the same few labels.
    labels = {sys.intern(k): sys.intern(v) for k, v in (node.metadata.labels or {}).items()}
    katalyst = node.metadata.annotations or Katalyst()
    allocatable = _readable(katalyst.original_allocatable_memory) or schedulable
    capacity = (
        _readable(katalyst.original_capacity_memory)
        or AMOUNTS[(node.status.capacity or {}).get("memory")]
        or allocatable
    )
    info = node.status.node_info or NodeInfo()
    swap = info.swap
    sold_as = _labelled_size(labels)
    memory = Memory(
        size=round_up(sold_as or capacity, GIB),
        capacity=capacity,
        allocatable=allocatable,
        schedulable=schedulable,
        swap=AMOUNTS[swap.capacity] if swap and swap.capacity is not None else None,
        labelled=sold_as is not None,
        # A kubelet takes them off allocatable. If a node has not, the scheduler goes by its word.
        huge_pages=min(huge_pages_in(resources), max(0, capacity - allocatable)),
    )
    return Node(
        name=node.metadata.name,
        memory=memory,
        cpu=cpu,
        other_resources=_shared(tuple(resources.items())),
        labels=labels,
        taints=tuple(node.spec.taints or ()),
        overcommit=_overcommit(katalyst),
        kubelet_version=read_version(info.kubelet_version),
        offers_head_room=offers_head_room,
    )


@lru_cache(maxsize=256)
def _shared(resources: tuple[tuple[str, int], ...]) -> Mapping[str, int]:
    """Thousands of nodes have the same few resources, and can hold one copy between them."""
    return dict(resources)


def _labelled_size(labels: dict[str, str]) -> int | None:
    for key in _SIZE_LABELS:
        if key in labels and re.fullmatch(r"0*[1-9][0-9]{0,11}", labels[key]):
            return int(labels[key].lstrip("0")) * MIB
    return None


def _overcommit(katalyst: Katalyst) -> Overcommit | None:
    if katalyst.cpu_overcommit_ratio is None and katalyst.memory_overcommit_ratio is None:
        return None
    return Overcommit(
        read_ratio(katalyst.cpu_overcommit_ratio, katalyst.realtime_cpu_overcommit_ratio),
        read_ratio(katalyst.memory_overcommit_ratio, katalyst.realtime_memory_overcommit_ratio),
        _readable(katalyst.original_allocatable_cpu),
    )


def _readable(annotation: str | None) -> int | None:
    with suppress(QuantityError):
        return AMOUNTS[annotation] or None
    return None
