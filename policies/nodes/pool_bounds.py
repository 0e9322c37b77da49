"""A Karpenter NodePool, and the largest node that it could start.

Without a cloud's catalogue, a pool gives only an upper bound. That can justify a rejection, but
never size a limit.
"""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from policies.nodes.node import Memory, Node, Taint
from policies.nodes.requirements import ABSENT, ANY, Allowed
from policies.nodes.reserves import MemoryBreakdown, breakdown
from policies.nodes.well_known import (
    CPU_LABELS,
    KARPENTER_LABEL,
    MEMORY_LABELS,
    TYPE_LABEL,
    karpenter_may_set,
)
from policies.quantity import GIB, MAX, MIB, UNIT, round_down, round_up, spell
from policies.settings import Settings

Labels = Mapping[str, Allowed]
# The memory and the CPU of each instance type that a node shows.
InstanceTypes = dict[str, dict[str, int]]

SIZE_LABELS = (*MEMORY_LABELS, *CPU_LABELS, TYPE_LABEL)
# For each resource: the labels that give it, their unit, and the least that any cloud's node has.
_RESOURCES = {"memory": (MEMORY_LABELS, MIB, 512 * MIB), "cpu": (CPU_LABELS, UNIT, UNIT)}


class Pool(Struct, frozen=True):
    name: str
    labels: Labels | None = None  # None where its spec is not known, so that it may serve any pod
    taints: tuple[Taint, ...] = ()
    limits: Mapping[str, int] = {}
    grows: bool = True  # it starts nodes for Pending pods

    def allows(self, key: str) -> Allowed:
        if self.labels is None:
            return ANY
        return self.labels.get(key) or (ANY if karpenter_may_set(key) else ABSENT)


class UpperBound(Struct, frozen=True, order=True):
    amount: int = MAX
    cause: str = ""  # empty if there is no bound


class PoolNode(Struct, frozen=True):
    """The largest node that one pool could start for one pod."""

    pool: Pool
    size: UpperBound
    cpu: UpperBound
    memory: MemoryBreakdown  # of a node of that size

    @property
    def capacity(self) -> int:
        """What Karpenter reckons that it has: by default, it takes 7.5% off for the hypervisor."""
        return round_down(self.size.amount * 925 // 1000, MIB)


def note_instance_type(node: Node, types: InstanceTypes) -> None:
    if name := node.labels.get(TYPE_LABEL):
        size, cpu = node.memory.size, node.cpu
        if KARPENTER_LABEL not in node.labels:
            # A node of this type may report more when Karpenter starts it.
            size, cpu = _padded(size), _padded(cpu)
        most = types.setdefault(name, {"memory": 0, "cpu": 0})
        most.update(memory=max(most["memory"], size), cpu=max(most["cpu"], round_up(cpu, UNIT)))


def largest_node(pool: Pool, wanted: Labels, types: InstanceTypes, settings: Settings) -> PoolNode:
    # Limits that allow no node at all are a pause, and say nothing of the nodes that will follow.
    if any(_padded(most) < _smallest(pool, types, name) for name, most in pool.limits.items()):
        pool = replace(pool, limits={})
    size, cpu = _bound(pool, wanted, types, "memory"), _bound(pool, wanted, types, "cpu")
    memory = breakdown(Memory(round_up(size.amount, GIB)), settings)
    return PoolNode(pool, UpperBound(memory.size, size.cause), cpu, memory)


def _smallest(pool: Pool, types: InstanceTypes, resource: str) -> int:
    keys, unit, anywhere = _RESOURCES[resource]
    by_type = min(_amounts(pool.allows(TYPE_LABEL), types, resource), default=0)
    return max(anywhere, by_type, *(pool.allows(key).smallest() * unit for key in keys))


def _bound(pool: Pool, wanted: Labels, types: InstanceTypes, resource: str) -> UpperBound:
    keys, unit, _ = _RESOURCES[resource]
    bounds = [UpperBound()]
    if limit := pool.limits.get(resource):
        cause = f"its limits.{resource} of {spell(limit)}, plus 10%"
        bounds.append(UpperBound(_padded(limit), cause))
    for key in keys:
        own = pool.allows(key)
        if (most := (own & wanted.get(key, ANY)).greatest()) is not None:
            whose = "its" if most == own.greatest() else "the pod's"
            bounds.append(UpperBound(max(0, most) * unit, f"{whose} requirement on {key}"))
    if amounts := _amounts(pool.allows(TYPE_LABEL) & wanted.get(TYPE_LABEL, ANY), types, resource):
        bounds.append(UpperBound(max(amounts), "the live nodes of the instance types allowed"))
    return min(bounds)


def _amounts(allowed: Allowed, types: InstanceTypes, resource: str) -> list[int]:
    """What each of the allowed types has; nothing, unless live nodes show every one of them."""
    names = allowed.listed()
    return [types[name][resource] for name in names] if types.keys() >= set(names) else []


def _padded(amount: int) -> int:
    """A pool's `limits` and a node's status count capacity, which is less than the size as sold."""
    return amount * 11 // 10
