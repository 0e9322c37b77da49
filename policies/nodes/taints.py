"""Which nodes a pod's tolerations open to it, counting only taints that last."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from policies.nodes.node import Taint
from policies.nodes.nodeset import Groups, NodeSet
from policies.nodes.well_known import any_of
from policies.selectors import Toleration

# Taints that come and go as a node starts, ails or drains, so that a pod could run there later.
# They include all that Karpenter and cluster-autoscaler look past.
TEMPORARY = (
    "node.kubernetes.io/*",
    "node.cloudprovider.kubernetes.io/*",
    "readiness.k8s.io/*",
    "karpenter.sh/*",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "*.cluster-autoscaler.kubernetes.io/*",
    "cloud.google.com/impending-node-termination",
    "NodeWithImpairedVolumes",
    "*/agent-not-ready",
)
# What `Gt` and `Lt` accept as a number. Unlike in a label, a leading zero makes it none.
_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,18}")

# A toleration as (key, value, effect), where "", None and "" stand for any.
_Pattern = tuple[str, str | None, str]
_ANY_TAINT: _Pattern = ("", None, "")


class TaintIndex:
    """Layer n holds every node's nth taint, so the work is bounded by the taints of one node."""

    def __init__(self, more_temporary: Iterable[str]) -> None:
        self._temporary = any_of(*TEMPORARY, *more_temporary)
        self.tainted: NodeSet = 0
        self._layers: list[Groups[_Pattern]] = []
        self._keys = {""}  # a toleration of any other key makes no difference
        self._numbers: dict[str, set[int]] = defaultdict(set)

    def add(self, taints: Iterable[Taint], position: int) -> None:
        for depth, taint in enumerate(self.lasting(taints)):
            if depth == len(self._layers):
                self._layers.append(Groups())
            for pattern in _patterns_tolerating(taint):
                self._layers[depth].add(pattern, position)
            self._keys.add(taint.key)
            if _NUMBER.fullmatch(taint.value):
                self._numbers[taint.key].add(int(taint.value))

    def finish(self, total: int) -> Iterator[None]:
        for layer in self._layers:
            yield from layer.finish(total)
            self.tainted |= layer.get(_ANY_TAINT)

    def lasting(self, taints: Iterable[Taint]) -> list[Taint]:
        return [
            taint
            for taint in taints
            if taint.effect in ("NoSchedule", "NoExecute") and not self._temporary.match(taint.key)
        ]

    def open_to(self, tolerations: Sequence[Toleration], nodes: NodeSet) -> NodeSet:
        patterns = self._patterns(tolerations)
        for layer in self._layers:
            tolerated = ~layer.get(_ANY_TAINT)
            for pattern in patterns:
                tolerated |= layer.get(pattern)
            nodes &= tolerated
        return nodes

    def untolerated(
        self, taints: Iterable[Taint], tolerations: Sequence[Toleration]
    ) -> list[Taint]:
        patterns = set(self._patterns(tolerations))
        return [t for t in self.lasting(taints) if patterns.isdisjoint(_patterns_tolerating(t))]

    def _patterns(self, tolerations: Sequence[Toleration]) -> list[_Pattern]:
        patterns: list[_Pattern] = []
        bounds: dict[tuple[str, str, str], list[int]] = {}
        for each in tolerations:
            if each.key not in self._keys:
                continue
            operator = each.operator
            if operator != "Gt" and operator != "Lt":
                # An operator newer than podfit counts as Exists, which can only add eligible nodes.
                value = each.value if operator == "Equal" or not operator else None
                patterns.append((each.key, value, each.effect))
            elif _NUMBER.fullmatch(each.value):
                bounds.setdefault((each.key, operator, each.effect), []).append(int(each.value))
        # A comparison tolerates each known value of its key that lies beyond its own.
        for (key, operator, effect), numbers in bounds.items():
            least, most = min(numbers), max(numbers)
            for known in self._numbers.get(key, ()):
                if known > least if operator == "Gt" else known < most:
                    patterns.append((key, str(known), effect))
        return patterns


def _patterns_tolerating(taint: Taint) -> list[_Pattern]:
    return [
        (key, value, effect)
        for key, value in ((taint.key, taint.value), (taint.key, None), ("", None))
        for effect in (taint.effect, "")
    ]
