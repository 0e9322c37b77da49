"""How a pod chooses its nodes. These are read straight from JSON, under Kubernetes' own names."""

from collections.abc import Mapping

from msgspec import Struct


class Requirement(Struct, frozen=True, omit_defaults=True, gc=False):
    key: str = ""
    operator: str = ""
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        """As a term of a label selector, which has four operators."""
        found = labels.get(self.key) in self.values if self.values else self.key in labels
        return found == (self.operator in ("In", "Exists"))


class Term(Struct, frozen=True, omit_defaults=True, rename="camel", gc=False):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()


class Toleration(Struct, frozen=True, omit_defaults=True, gc=False):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: str = ""
