"""What all objects share."""

import re
import sys
from collections.abc import Mapping

from msgspec import Struct

from policies.quantity import AMOUNTS, Quantity

# The name under which the API server records podfit's writes.
FIELD_MANAGER = "podfit"

Quantities = dict[str, Quantity]
Key = tuple[str, str]  # namespace and name


class Wire(Struct, omit_defaults=True, rename="camel", gc=False):
    pass


class Metadata(Wire):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""
    uid: str = ""


class Object(Wire):
    metadata: Metadata


def key_of(wire: Object) -> Key:
    # Thousands of keys can share one copy of their namespace's name.
    return sys.intern(wire.metadata.namespace), wire.metadata.name


def amounts(quantities: Mapping[str, Quantity] | None) -> dict[str, int]:
    return {name: AMOUNTS[quantity] for name, quantity in (quantities or {}).items()}


def never_negative(quantities: Quantities | None) -> Quantities:
    """A LimitRange or a quota may hold negative values. To a pod they are as good as 0."""
    sound = {k: "0" if str(v).startswith("-") else v for k, v in (quantities or {}).items()}
    amounts(sound)  # a bad quantity is this object's fault, and not each pod's
    return sound


def read_version(text: str) -> tuple[int, int] | None:
    """From the likes of "1.34+" and "v1.34.2-eks-1"."""
    found = re.match(r"v?([0-9]{1,4})\.([0-9]{1,4})", text)
    return (int(found[1]), int(found[2])) if found else None
