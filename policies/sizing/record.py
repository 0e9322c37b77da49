"""The `podfit.io/sized` annotation, by which podfit knows its own values when it is called again.

Anyone can write an annotation. So a record can only give a value up, to be sized afresh.
"""

from collections.abc import Mapping
from contextlib import suppress

import msgspec
from msgspec import Struct

from policies.pod import SIZED_ANNOTATION, Pod
from policies.quantity import AMOUNTS, QuantityError

# The API server refuses an object whose annotation keys and values add up to more.
_ANNOTATION_BYTES = 256 * 1024


class Injected(Struct, omit_defaults=True, gc=False):
    request: str | None = None
    limit: str | None = None


class Record(Struct, gc=False):
    """Pods outlive releases, so fields may be added but never changed."""

    v: int
    policy: str
    node: str | None  # the size that the limits were made for
    containers: dict[str, Injected]


_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Record).decode


def with_record(annotations: Mapping[str, str], record: Record) -> dict[str, str] | None:
    """None if the annotations have no space left for it."""
    together = {**annotations, SIZED_ANNOTATION: _encode(record).decode()}
    size = len("".join((*together, *together.values())).encode())
    return together if size <= _ANNOTATION_BYTES else None


def recorded_values(pod: Pod) -> dict[str, tuple[int | None, int | None]]:
    """The request and limit on record for each container; none if the annotation is garbled."""
    with suppress(msgspec.DecodeError, RecursionError, QuantityError):
        record = _decode(pod.annotations.get(SIZED_ANNOTATION, ""))
        return {
            name: (_amount(injected.request), _amount(injected.limit))
            for name, injected in record.containers.items()
        }
    return {}


def _amount(quantity: str | None) -> int | None:
    return None if quantity is None else AMOUNTS[quantity]
