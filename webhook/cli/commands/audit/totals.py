"""What the pods add up to: by workload, on the nodes of each size, and under each quota."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from policies.judging.quotas import Quota
from policies.nodes.reserves import MemoryBreakdown
from policies.pod import Pod, memory_limit
from policies.special_cases.table import Match
from webhook.cli.output.containers import Change


@dataclass
class SizeTotal:
    size: int
    nodes: int = 0
    free: int = 0
    added: int = 0
    overfull: int = 0  # nodes whose own pods would no longer all fit them


@dataclass(order=True)
class QuotaTotal:
    namespace: str
    name: str
    allowed: int
    used: int = 0
    by_podfit: int = 0


class NodeTotals:
    """Memory requests, by the name of their node."""

    def __init__(self, breakdowns: Mapping[str, MemoryBreakdown]) -> None:
        self._breakdowns = breakdowns
        self.requested: Counter[str] = Counter()
        self.added: Counter[str] = Counter()

    def by_size(self) -> list[SizeTotal]:
        sizes: dict[int, SizeTotal] = {}
        for name, breakdown in self._breakdowns.items():
            total = sizes.setdefault(breakdown.size, SizeTotal(breakdown.size))
            free = max(0, breakdown.schedulable - self.requested[name])
            total.nodes += 1
            total.free += free
            total.added += self.added[name]
            total.overfull += self.added[name] > free
        return [sizes[size] for size in sorted(sizes)]

    @property
    def added_unscheduled(self) -> int:
        return sum(added for name, added in self.added.items() if name not in self._breakdowns)


class QuotaTotals:
    def __init__(self) -> None:
        self._totals: dict[tuple[str, str], QuotaTotal] = {}

    def add(self, namespace: str, quotas: Iterable[Quota], pod: Pod, written: Pod) -> None:
        for quota in quotas:
            if quota.limits is not None and quota.counts(pod):
                fresh = QuotaTotal(namespace, quota.name, quota.limits)
                total = self._totals.setdefault((namespace, quota.name), fresh)
                total.used += memory_limit(pod)
                total.by_podfit += memory_limit(pod) - memory_limit(written)

    def used_up(self) -> list[QuotaTotal]:
        """Those that admit no more pods, in part because of limits that podfit set."""
        return sorted(t for t in self._totals.values() if t.by_podfit and t.used >= t.allowed)


Concern = Literal[
    # As the pods are now:
    "aboveCeiling",
    "noLimit",
    "defaultRequest",
    # If they were created again:
    "rejected",
    "refusedByOthers",
    "changed",
    "aboveLimit",
    "scaledOnMemory",
]


class Excess(Struct, frozen=True, gc=False):
    """A limit, and the figure that it is at odds with: a ceiling or a working set."""

    subject: str
    limit: int
    other: int


class Tally(Struct, gc=False):
    """The fields that have no default are those of one pod, the example."""

    example: str
    messages: Sequence[str]
    first: Sequence[Change]
    special_cases: Sequence[Match]
    pods: int = 0
    # What differs among the pods, each value once. A dict keeps their order.
    changes: dict[Change, None] = {}
    excesses: dict[Excess, None] = {}

    def add(self, changes: Iterable[Change], excesses: Iterable[Excess]) -> None:
        self.pods += 1
        self.changes.update(dict.fromkeys(changes))
        self.excesses.update(dict.fromkeys(excesses))
