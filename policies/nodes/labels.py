"""Which nodes match a selector or an affinity term, by the scheduler's rules."""

import re
from collections import defaultdict
from collections.abc import Iterator

from policies.nodes.node import Node
from policies.nodes.nodeset import Groups, Ladder, NodeSet
from policies.nodes.well_known import is_well_known
from policies.selectors import Requirement, Term

_LABEL_VALUE = re.compile(r"([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?", re.ASCII)
# Up to this many nodes with a number under one key are compared afresh, and need no ladder.
_FEW_NUMBERS = 8


class LabelIndex:
    def __init__(self) -> None:
        self._everything: NodeSet = 0
        self.shapes: NodeSet = 0
        self._positions: dict[str, int] = {}
        self._keys: Groups[str] = Groups()
        self._pairs: Groups[tuple[str, str]] = Groups()
        self._numeric: dict[str, dict[int, int]] = defaultdict(dict)
        self._numbers: dict[str, Ladder] = {}

    def add(self, node: Node, position: int) -> None:
        if node.origin == "shape":
            self.shapes |= 1 << position
        elif node.origin == "live" or node.name not in self._positions:
            self._positions[node.name] = position
        for pair in node.labels.items():
            key, value = pair
            self._keys.add(key, position)
            self._pairs.add(pair, position)
            if (number := label_number(value)) is not None:
                self._numeric[key][position] = number

    def finish(self, total: int) -> Iterator[None]:
        self._everything = (1 << total) - 1
        yield from self._keys.finish(total)
        yield from self._pairs.finish(total)
        for key in list(self._numeric):
            if len(self._numeric[key]) > _FEW_NUMBERS:
                self._numbers[key] = ladder = Ladder()
                for position, number in self._numeric.pop(key).items():
                    ladder.add(position, number)
                    yield
                yield from ladder.finish(total)
            yield

    def named(self, name: str) -> NodeSet:
        position = self._positions.get(name)
        return 0 if position is None else 1 << position

    def labelled(self, key: str) -> NodeSet:
        return self._keys.get(key)

    def selected(self, key: str, value: str) -> NodeSet:
        nodes = self._pairs.get((key, value))
        return nodes | self._open(key) if self.shapes else nodes

    def matching(self, term: Term) -> NodeSet:
        """An empty term matches nothing, and so does one that the scheduler cannot parse."""
        nodes = self._everything if term.match_expressions or term.match_fields else 0
        for requirement in term.match_expressions:
            satisfying = self._satisfying(requirement)
            if satisfying is None:
                return 0
            nodes &= satisfying | self._open(requirement.key) if self.shapes else satisfying
        for field in term.match_fields:
            if field.key != "metadata.name" or len(field.values) != 1:
                return 0
            named = self.named(field.values[0])
            nodes &= {"In": named, "NotIn": ~named}.get(field.operator, 0)
        return nodes

    def _satisfying(self, requirement: Requirement) -> NodeSet | None:
        key, operator, values = requirement.key, requirement.operator, requirement.values
        if operator in ("In", "NotIn") and values:
            nodes = 0
            for value in values:
                if having := self._pairs.get((key, value)):
                    nodes |= having
                elif not _LABEL_VALUE.fullmatch(value):
                    return None
            return nodes if operator == "In" else self._everything ^ nodes
        if operator in ("Exists", "DoesNotExist") and not values:
            nodes = self.labelled(key)
            return nodes if operator == "Exists" else self._everything ^ nodes
        if operator in ("Gt", "Lt") and len(values) == 1:
            bound = label_number(values[0])
            if bound is None:
                return None
            if operator == "Gt":
                return self._at_least(key, bound + 1)
            return self._at_least(key, 0) ^ self._at_least(key, bound)
        return None

    def _at_least(self, key: str, least: int) -> NodeSet:
        if key in self._numbers:
            return self._numbers[key].at_least(least)
        return sum(1 << at for at, number in self._numeric.get(key, {}).items() if number >= least)

    def _open(self, key: str) -> NodeSet:
        """The shapes whose nodes could have any value for this key."""
        return self.shapes & ~self.labelled(key) if is_well_known(key) else 0


def label_number(text: str) -> int | None:
    # A sign would parse, but a label value can neither start with one nor pass 63 characters.
    if text.isdigit() and len(text) <= 63 and text.isascii() and int(text) < 2**63:
        return int(text)
    return None
