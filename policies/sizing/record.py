"""The `podfit.io/sized` annotation, by which podfit knows its own values when it is called again.

Anyone can write an annotation. So a record can only give a value up, to be sized afresh.
"""

from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from policies.pod import SIZED_ANNOTATION, Container, Pod
from policies.quantity import AMOUNTS, QuantityError, spell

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


encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder(Record).decode


def with_record(
    written: Pod,
    requests: list[int | None],
    limits: list[int | None],
    policy: str,
    node_size: int | None,
) -> Pod | None:
    """The pod with these values and the record of them, or None if the record would not fit."""
    containers = []
    injected = {}
    for old, request, limit in zip(written.containers, requests, limits, strict=True):
        if request == old.request and limit == old.limit:
            containers.append(old)
            continue
        containers.append(Container(old.name, old.role, request, limit, old.cpu, old.cpu_limit))
        injected[old.name] = Injected(
            spell(request) if request is not None and old.request is None else None,
            spell(limit) if limit and not old.limit else None,
        )
    if not injected:
        return written
    node = spell(node_size) if node_size else None
    record = encode(Record(1, policy, node, injected)).decode()
    annotations = {**written.annotations, SIZED_ANNOTATION: record}
    if len("".join((*annotations, *annotations.values())).encode()) > _ANNOTATION_BYTES:
        return None
    return replace(written, containers=containers, annotations=annotations)


def recorded_values(pod: Pod) -> dict[str, tuple[int | None, int | None]]:
    """The request and limit on record for each container; none if the annotation is garbled."""
    with suppress(msgspec.DecodeError, RecursionError, QuantityError):
        return {
            name: (_amount(injected.request), _amount(injected.limit))
            for name, injected in decode(
                pod.annotations.get(SIZED_ANNOTATION, "")
            ).containers.items()
        }
    return {}


def _amount(quantity: str | None) -> int | None:
    return None if quantity is None else AMOUNTS[quantity]
