"""What all objects share."""

from collections.abc import Mapping

from msgspec import Struct

from policies.quantity import AMOUNTS, Quantity

Quantities = dict[str, Quantity]


class Wire(Struct, omit_defaults=True, rename="camel", gc=False):
    pass


class Metadata(Wire):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""


class Object(Wire):
    metadata: Metadata


def amounts(quantities: Mapping[str, Quantity] | None) -> dict[str, int]:
    return {name: AMOUNTS[quantity] for name, quantity in (quantities or {}).items()}
