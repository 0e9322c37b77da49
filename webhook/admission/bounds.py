"""Refusing a review that is larger than any that the API server could store.

A refusal leaves the pod to `failurePolicy`, so no pod that can be stored may get one. Every bound
here therefore follows from one fact: an object is stored as protobuf, and the API server sends etcd
at most 2 MiB at a time (of which etcd, by default, takes 1.5).
"""

from collections.abc import Mapping

from webhook.objects.pods import PodObject

STORED_BYTES = 2 * 2**20
# An update holds two objects, and JSON can spell one stored byte as six.
MAX_BODY_BYTES = 32 * 2**20
# A stored value takes 2 bytes or more. This allows for two objects, and for managedFields.
MAX_VALUES = 2_500_000
# A review up to this size can break no bound, and is quick to decide. Few have a fifth of it.
SMALL_BODY_BYTES = 128 * 2**10

# The fewest bytes that a valid one of each is stored in.
_CONTAINER, _TOLERATION, _GATE, _OWNER, _TERM, _REQUIREMENT = 38, 11, 5, 14, 2, 9
# And these besides their text.
_RESOURCE, _LABEL, _VALUE = 8, 6, 2
_SLICE_BYTES = 2**18


class TooLargeError(Exception):
    pass


def check_values(body: bytes) -> None:
    """Decoding takes far more memory for each JSON value than sending does, so count them first."""
    if body.count(b",") + body.count(b"{") + body.count(b"[") <= MAX_VALUES:
        return
    # Text in strings must not count. Without the escaped ones, each quote opens or closes a string.
    body = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    values = quotes = 0
    for start in range(0, len(body), _SLICE_BYTES):
        parts = body[start : start + _SLICE_BYTES].split(b'"')
        outside = b'"'.join(parts[quotes % 2 :: 2])
        quotes += len(parts) - 1
        # Each value follows a comma, or is the first in a list or a mapping.
        values += sum(map(outside.count, (b",", b"{", b"["))) - outside.count(b"{}")
        if values > MAX_VALUES:
            raise TooLargeError(f"a review may hold at most {MAX_VALUES:,} JSON values")


def check_storable(thing: PodObject | None) -> None:
    """The time of a decision grows with the lists that it reads."""
    total = 0
    pending = [thing]
    while pending:
        if each := pending.pop():
            total += _least_stored_bytes(each)
            pending += each.spec.template, each.spec.job_template
    if total > STORED_BYTES:
        raise TooLargeError("the object is too large for the API server to store")


def _least_stored_bytes(thing: PodObject) -> int:
    spec, metadata = thing.spec, thing.metadata
    terms = (spec.affinity.required_terms if spec.affinity else None) or ()
    containers = spec.all_containers
    total = sum(
        size * len(items or ())
        for size, items in (
            (_CONTAINER, containers),
            (_TOLERATION, spec.tolerations),
            (_TERM, terms),
            (_GATE, spec.scheduling_gates),
            (_LABEL, spec.node_selector),
            (_LABEL, metadata.labels),
            (_LABEL, metadata.annotations),
            (_OWNER, metadata.owner_references),
        )
    )
    if total > STORED_BYTES:
        return total  # before any loop over so many
    total += sum(map(_text_bytes, (spec.node_selector, metadata.labels, metadata.annotations)))
    amounts = [spec.overhead]
    for resources in filter(None, [spec.resources, *(each.resources for each in containers)]):
        amounts += resources.requests, resources.limits
    total += sum(_RESOURCE * len(each) for each in amounts if each)
    if total > STORED_BYTES:
        return total
    total += sum(map(_text_bytes, filter(None, amounts)))
    for term in terms:
        for each in term.match_expressions + term.match_fields:
            total += _REQUIREMENT + _VALUE * len(each.values) + sum(map(len, each.values))
            if total > STORED_BYTES:
                return total
    return total


def _text_bytes(mapping: Mapping[str, object] | None) -> int:
    return sum(len(key) + len(str(value)) for key, value in (mapping or {}).items())
