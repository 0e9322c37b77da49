"""Which of Karpenter's NodePools serve a pod, and which could start the largest node for it."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

from policies.nodes.nodeset import Groups, NodeSet, ladder_of, node_set, positions
from policies.nodes.pool_bounds import (
    SIZE_LABELS,
    InstanceTypes,
    Labels,
    Pool,
    PoolNode,
    largest_node,
)
from policies.nodes.requirements import by_key
from policies.nodes.taints import TaintIndex
from policies.nodes.well_known import karpenter_may_set
from policies.pod import Pod
from policies.selectors import Requirement, Term
from policies.settings import Settings

# Comparing more keys and values than this with every pool would hold other pods up. Such a pod is
# taken to suit any labels, which can only admit more.
_MOST_ASKED = 200
_ANY_POOL = Pool("")


class PoolIndex:
    """Sets of pools narrow the search as sets of nodes do, so few are ever looked at one by one."""

    def __init__(self, pools: Iterable[Pool], settings: Settings, types: InstanceTypes) -> None:
        self.settings, self.types = settings, types
        self._largest_node = partial(largest_node, types=types, settings=settings)
        # Searches start from the end: with pools that have a bound, and of those with the largest.
        self.nodes = sorted(
            (self._largest_node(pool, {}) for pool in pools if pool.grows),
            key=lambda each: (bool(each.size.cause), each.size.amount, each.pool.name),
        )
        pool_nodes = dict(enumerate(self.nodes))
        self._taints = TaintIndex(settings.passing_taints)
        self._pairs: Groups[tuple[str, str]] = Groups()
        self._listing: Groups[str] = Groups()  # the pools that list every value for a key
        self._stating: Groups[str] = Groups()
        for position, pool_node in pool_nodes.items():
            self._taints.add(pool_node.pool.taints, position)
            for key, allowed in (pool_node.pool.labels or {}).items():
                self._stating.add(key, position)
                if allowed.only is not None:
                    self._listing.add(key, position)
                    for value in allowed.only:
                        self._pairs.add((key, value), position)
        for part in (self._taints, self._pairs, self._listing, self._stating):
            deque(part.finish(len(pool_nodes)), maxlen=0)
        self._unknown = node_set(
            [at for at, each in pool_nodes.items() if each.pool.labels is None]
        )
        self._cpu = ladder_of({at: each.cpu.amount for at, each in pool_nodes.items()})
        self._size = ladder_of({at: each.size.amount for at, each in pool_nodes.items()})

    def serving(self, pod: Pod, size: int = 0, cpu: int = 0) -> Iterator[PoolNode]:
        """The largest node of each pool that serves the pod, unless the pool is too small."""
        if pod.node_name or not self.nodes:
            return
        pools = self._size.at_least(size) & self._cpu.at_least(cpu)
        if not pod.gated:
            pools = self._taints.open_to(pod.tolerations, pools)
        for wanted in _alternatives(pod):
            if not all(each.is_possible() for each in wanted.values()):
                continue
            # The pod's own selectors bound every pool alike.
            own = (
                None
                if wanted.keys().isdisjoint(SIZE_LABELS)
                else self._largest_node(_ANY_POOL, wanted)
            )
            if own and (own.size.amount < size or own.cpu.amount < cpu):
                continue
            for position in positions(pools & self._candidates(wanted)):
                pool = self.nodes[position].pool
                if all((pool.allows(key) & each).is_possible() for key, each in wanted.items()):
                    yield self._largest_node(pool, wanted) if own else self.nodes[position]

    def fitting(self, pod: Pod, memory: int, cpu: int) -> PoolNode | None:
        pool_nodes = self._reaching(pod, memory, cpu)
        return next((each for each in pool_nodes if each.memory.allocatable >= memory), None)

    def largest(self, pod: Pod, cpu: int = 0) -> PoolNode | None:
        largest, size = None, 0
        # Each round asks only for pools above the best so far, and nearly always finds none.
        while larger := next(self._reaching(pod, size, cpu), None):
            largest, size = larger, larger.size.amount + 1
        return largest

    def _reaching(self, pod: Pod, size: int, cpu: int) -> Iterator[PoolNode]:
        pool_nodes = self.serving(pod, size, cpu)
        return (each for each in pool_nodes if each.size.amount >= size and each.cpu.amount >= cpu)

    def _candidates(self, wanted: Labels) -> NodeSet:
        pools = -1
        for key, allowed in wanted.items():
            if allowed.may_be_absent:
                continue
            suiting = -1 if karpenter_may_set(key) else self._stating.get(key) | self._unknown
            if allowed.only is not None:
                suiting &= ~self._listing.get(key)
                for value in allowed.only:
                    suiting |= self._pairs.get((key, value))
            pools &= suiting
        return pools


def _alternatives(pod: Pod) -> Iterator[Labels]:
    """What the pod asks of a node's labels: its selector, with each affinity term in turn."""
    requirements = (each for term in pod.affinity or () for each in term.match_expressions)
    size = len(pod.node_selector) + len(pod.affinity or ())
    if size + sum(1 + len(each.values) for each in islice(requirements, _MOST_ASKED)) > _MOST_ASKED:
        yield {}
        return
    selector = [Requirement(key, "In", (value,)) for key, value in pod.node_selector.items()]
    if pod.affinity is None:
        yield by_key(selector)
    for term in pod.affinity or ():
        if _suits_a_new_node(term):
            yield by_key([*selector, *term.match_expressions])


def _suits_a_new_node(term: Term) -> bool:
    names_a_node = any(field.operator == "In" for field in term.match_fields)
    return bool(term.match_expressions or term.match_fields) and not names_a_node
