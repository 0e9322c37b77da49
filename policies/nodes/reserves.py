"""How a node's memory divides into reserves and what is left for pods."""

from fractions import Fraction

from msgspec import Struct

from policies.modes import Policy
from policies.nodes.node import Memory, Node
from policies.quantity import GIB, MIB, round_down
from policies.settings import Settings


class MemoryBreakdown(Struct, frozen=True, gc=False):
    size: int
    kube: int
    system: int
    extra: int
    allocatable: int  # computed allocatable: a pod fits up to here
    schedulable: int  # the scheduler places pods up to here, knowing nothing of the reserves
    requestable: int  # default requests may take a pod this far, and leave space for DaemonSets
    ceilings: dict[Policy, int]  # NO_LIMIT has none
    huge_pages: int = 0

    @property
    def unreserved(self) -> int:
        """Computed allocatable before the kubelet's own figure caps it."""
        return max(0, self.size - self.huge_pages - self.kube - self.system - self.extra)

    def allows(self, policy: Policy) -> int:
        """The greatest limit that a pod's author may write, even where the ceiling is 0."""
        return self.ceilings[policy] or self.allocatable


def breakdown(memory: Memory, settings: Settings) -> MemoryBreakdown:
    size = memory.size
    usable = round_down(max(0, size - memory.huge_pages), MIB)
    kube = _reserve(usable, settings.kube_ratio, settings.kube_min, settings.kube_max)
    system = _reserve(usable, settings.system_ratio, settings.system_min, settings.system_max)
    extra = _reserve(usable, settings.extra_ratio, settings.extra_min, settings.extra_max)

    offered = usable if memory.allocatable is None else round_down(memory.allocatable, MIB)
    ceiling = min(max(0, usable - kube - system - extra), offered)
    # Pods do run on a node that the reserves fill whole, so there the kubelet's figure counts.
    allocatable = ceiling or offered
    if memory.schedulable is None:
        schedulable, requestable = allocatable, ceiling
    else:
        schedulable = memory.schedulable
        requestable = max(0, min(allocatable, schedulable - extra))

    swap = memory.swap
    if swap is None:
        swap = size * settings.swap_ratio.numerator // settings.swap_ratio.denominator
    ceilings: dict[Policy, int] = {
        "DEFAULT": ceiling,
        "NODE": max(0, size - GIB),
        # Cloud Pipeline rounds to the nearest GiB.
        "NODE_SWAP": max(0, round_down(size + swap + GIB // 2, GIB) - GIB),
    }
    return MemoryBreakdown(
        size=size,
        kube=kube,
        system=system,
        extra=extra,
        allocatable=allocatable,
        schedulable=schedulable,
        requestable=requestable,
        ceilings=ceilings,
        huge_pages=size - usable,
    )


def _reserve(size: int, ratio: Fraction, least: int, most: int) -> int:
    mebibytes = -(-(size // MIB) * ratio.numerator // ratio.denominator)
    return min(max(least, mebibytes * MIB), most)


def kubelet_reserve(node: Node) -> int | None:
    """None where no kubelet on a machine of its own has reported.

    It includes the hard eviction threshold, since a node's status does not tell the two apart.
    """
    capacity, allocatable = node.memory.capacity, node.memory.allocatable
    if capacity is None or allocatable is None or not node.is_machine:
        return None
    return max(0, capacity - node.memory.huge_pages - allocatable)


def reserves_too_little(node: Node, breakdown: MemoryBreakdown) -> bool:
    reserve = kubelet_reserve(node)
    return reserve is not None and reserve < breakdown.kube + breakdown.system
