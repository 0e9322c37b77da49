"""What a set of requirements leaves open for one label, as Karpenter works it out.

A NodePool has no labels to match yet. It serves a pod if, for each key, some value satisfies both.
"""

from collections.abc import Iterable
from typing import Self

from msgspec import Struct

from policies.nodes.labels import label_number
from policies.selectors import Requirement

# The least, or the greatest, number that each operator allows, as an offset from its value.
_FROM = {"Gt": 1, "Gte": 0}
_UP_TO = {"Lt": -1, "Lte": 0}


class Allowed(Struct, frozen=True):
    only: frozenset[str] | None = None  # None: any value
    excluded: frozenset[str] = frozenset()
    least: int | None = None
    most: int | None = None
    may_be_absent: bool = True

    @classmethod
    def by(cls, requirement: Requirement) -> Self:
        operator, values = requirement.operator, frozenset(requirement.values)
        if operator == "NotIn":
            return cls(excluded=values)
        if operator in ("In", "DoesNotExist"):
            return cls(values, may_be_absent=operator != "In")
        number = label_number(min(values, default=""))
        least = number + _FROM[operator] if number is not None and operator in _FROM else None
        most = number + _UP_TO[operator] if number is not None and operator in _UP_TO else None
        return cls(least=least, most=most, may_be_absent=False)

    def __and__(self, other: "Allowed") -> "Allowed":
        if self.only is None or other.only is None:
            only = other.only if self.only is None else self.only
        else:
            only = self.only & other.only
        return Allowed(
            only,
            self.excluded | other.excluded,
            max((n for n in (self.least, other.least) if n is not None), default=None),
            min((n for n in (self.most, other.most) if n is not None), default=None),
            self.may_be_absent and other.may_be_absent,
        )

    def is_possible(self) -> bool:
        if self.may_be_absent:
            return True
        if self.only is not None:
            return bool(self.listed())
        return self.most is None or (self.least or 0) <= self.most

    def greatest(self) -> int | None:
        """The greatest number allowed, if there is a bound."""
        if self.only is None:
            return self.most
        return max(self._numbers(), default=None)

    def smallest(self) -> int:
        return min(self._numbers(), default=self.least or 0)

    def _numbers(self) -> list[int]:
        return [number for number in map(label_number, self.listed()) if number is not None]

    def listed(self) -> list[str]:
        """The values allowed, if the requirements name them all."""
        values = (self.only or frozenset()) - self.excluded
        if self.least is None and self.most is None:
            return list(values)
        return [value for value in values if self._within(label_number(value))]

    def _within(self, number: int | None) -> bool:
        if number is None or number < (self.least or 0):
            return False
        return self.most is None or number <= self.most


ANY = Allowed()
ABSENT = Allowed(frozenset())


def by_key(requirements: Iterable[Requirement]) -> dict[str, Allowed]:
    found: dict[str, Allowed] = {}
    for each in requirements:
        allowed = Allowed.by(each)
        found[each.key] = found[each.key] & allowed if each.key in found else allowed
    return found
