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


class Injected(Struct, omit_defaults=True, rename="camel", gc=False):
    request: str | None = None
    limit: str | None = None
    for_request: str | None = None  # the author's request, when podfit set the limit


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


class Recorded(Struct, frozen=True, gc=False):
    """One container's part of a record, as amounts."""

    request: int | None = None
    limit: int | None = None
    for_request: int | None = None  # whoever wrote it


def recorded_values(pod: Pod) -> dict[str, Recorded]:
    """By container; nothing if the annotation is garbled."""
    with suppress(msgspec.DecodeError, RecursionError, QuantityError):
        return {
            name: Recorded(
                _amount(it.request), _amount(it.limit), _amount(it.for_request or it.request)
            )
            for name, it in _decode(pod.annotations.get(SIZED_ANNOTATION, "")).containers.items()
        }
    return {}


def recorded_node_size(pod: Pod) -> int | None:
    with suppress(msgspec.DecodeError, RecursionError, QuantityError):
        return _amount(_decode(pod.annotations.get(SIZED_ANNOTATION, "")).node)
    return None


def _amount(quantity: str | None) -> int | None:
    return None if quantity is None else AMOUNTS[quantity]
