"""The Kubernetes objects in a document, and their faults by line."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec

from policies import quantity
from policies.text import quote
from webhook.errors import InputError
from webhook.files.documents import Document, Path

_Wire = TypeVar("_Wire")
# The keys whose values are maps of quantities.
_QUANTITY_MAPS = {
    *("requests", "limits", "overhead", "podFixed", "capacity", "allocatable", "usage"),
    *("min", "max", "default", "defaultRequest", "maxLimitRequestRatio", "hard"),
}
_PLAIN_WORDS = {
    "`object`": "a mapping",
    "`array`": "a list",
    "`str`": "a single value",
    "`int`": "a whole number",
    "`bool`": "true or false",
}


def objects_in(document: Document, path: Path = ()) -> Iterator[tuple[str, str, Document, Path]]:
    """Each object's API group and kind, the object, and its path. Lists are opened."""
    data = document.data
    if isinstance(data, list):
        for position, item in enumerate(data):
            if item and not isinstance(item, str):
                yield from objects_in(document.child(position), (*path, position))
    elif isinstance(data, dict):
        kind, items = str(data.get("kind", "")), data.get("items")
        if kind.endswith("List") and isinstance(items, list):
            for item in items:
                # The items of a typed list, as the API server sends it, do not repeat their kind.
                if isinstance(item, dict) and "kind" not in item:
                    item.update(kind=kind.removesuffix("List"), apiVersion=data.get("apiVersion"))
            yield from objects_in(document.child("items"), (*path, "items"))
        else:
            yield str(data.get("apiVersion", "")).rpartition("/")[0], kind, document, path


def misspelling(group: str, kind: str, known: Collection[str]) -> str | None:
    """The fault, if a kind is nearly a known one. Its object would be passed over in silence."""
    # A custom resource may have any name, but its group has a dot.
    if kind in known or "." in group:
        return None
    letters = re.sub(r"\W", "", unicodedata.normalize("NFKC", kind)).lower()
    meant = next((each for each in known if each.lower() == letters), None)
    return meant and f"Kubernetes has no kind {quote(kind)}; write {meant}"


def decode(document: Document, wire: type[_Wire]) -> _Wire:
    with faults_located(document):
        # The structs decode only from JSON. `strict` is off, since here a number is still text.
        return msgspec.json.decode(msgspec.json.encode(document.data), type=wire, strict=False)


def decode_readable(
    document: Document, wire: type[_Wire], read: Callable[[_Wire], object]
) -> _Wire:
    """Also try `read` on it now, while a fault can still be given its line."""
    decoded = decode(document, wire)
    with faults_located(document):
        read(decoded)
    return decoded


@contextmanager
def faults_located(document: Document) -> Iterator[None]:
    """Turn a fault in reading this object into an InputError at the right line."""
    try:
        yield
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$")
        steps = re.findall(r"\.(\w+)|\[(\d+)\]", place)
        cause = cause.replace(" | null`", "`")
        for jargon, words in _PLAIN_WORDS.items():
            cause = cause.replace(jargon, words)
        message = f"{place.strip('.`') or 'object'}: {cause[0].lower()}{cause[1:]}"
        raise document.error(message, *(key or int(index) for key, index in steps)) from None
    except quantity.QuantityError as error:
        raise next(
            _bad_quantities(document, document.data, ()), document.error(str(error))
        ) from None


def _bad_quantities(document: Document, data: Any, path: Path) -> Iterator[InputError]:
    if isinstance(data, dict | list):
        for step, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _bad_quantities(document, value, (*path, step))
    elif len(path) >= 2 and path[-2] in _QUANTITY_MAPS:
        try:
            quantity.parse(data)
        except quantity.QuantityError as error:
            yield document.error(f"{path[-2]}.{path[-1]}: {error}", *path)


def dotted(path: Path) -> str:
    """Like spec.replicatedJobs[0].template."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".") or "."
