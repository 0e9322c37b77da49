"""A file that stands in for the cluster: `podfit snapshot`, or any `kubectl get -o yaml|json`."""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw, field

from policies.quantity import QuantityError
from policies.text import quote
from webhook.errors import InputError
from webhook.files.documents import parse
from webhook.files.objects import decode, decode_readable, misspelling, objects_in
from webhook.files.text import read_text, source_name
from webhook.objects import kinds
from webhook.objects.kind import AnyKind, Kind, WireT
from webhook.objects.kinds import NOTE
from webhook.objects.meta import Metadata, Wire

MAX_MEBIBYTES = 1024


class _Header(Wire):
    api_version: str = ""
    kind: str = ""
    metadata: Metadata = field(default_factory=Metadata)


class _List(_Header, kw_only=True):
    items: list[Raw]


_KINDS = {(kind.group, kind.kind, kind.name): kind for kind in (*kinds.EVERY, NOTE)}
_KIND_NAMES = {kind.kind for kind in kinds.EVERY}


class Snapshot:
    default_namespace = "default"

    def __init__(self, path: str | None = None) -> None:
        # Objects stay JSON until they are asked for, which takes a fraction of the memory.
        self._items: dict[AnyKind, dict[str, list[Raw]]] = defaultdict(dict)
        self.source = source_name(path or "")
        if path is not None:
            text = read_text(path, MAX_MEBIBYTES)
            for kind, namespace, item in self._json_items(text) or self._yaml_items(text):
                self._items[kind].setdefault(namespace, []).append(item)

    async def objects(
        self, kind: Kind[WireT, Any], namespace: str | None = None
    ) -> AsyncIterator[WireT]:
        decoder = msgspec.json.Decoder(kind.wire, strict=False)
        by_namespace = self._items[kind]
        # An object written without a namespace is in whichever is asked for.
        for name in [namespace, ""] if namespace else by_namespace:
            for item in by_namespace.get(name, ()):
                try:
                    wire = decoder.decode(item)
                    kind.read(wire)
                except (msgspec.ValidationError, QuantityError):
                    wire = self._read_slowly(kind, item)
                wire.metadata.namespace = wire.metadata.namespace or namespace or ""
                yield wire

    async def one(self, kind: Kind[WireT, Any], namespace: str | None, name: str) -> WireT | None:
        found = self.objects(kind, namespace)
        return await anext((each async for each in found if each.metadata.name == name), None)

    def namespaces_with(self, kind: AnyKind) -> list[str]:
        return list(self._items[kind])

    def _read_slowly(self, kind: Kind[WireT, Any], item: Raw) -> WireT:
        """As a manifest is read: a null counts as an absent key, and a fault gets plain words."""
        try:
            (document,) = parse(bytes(item).decode(), self.source)
            return decode_readable(document, kind.wire, kind.read)
        except InputError as error:
            name = msgspec.json.decode(item, type=_Header).metadata.name
            cause = f"{kind.kind} {quote(name)}: {error.cause}"
            raise InputError(self.source, None, cause) from None

    def _json_items(self, text: str) -> list[tuple[AnyKind, str, Raw]] | None:
        """The fast way, for one JSON list. None for any other text, which is then read as YAML."""
        with suppress(msgspec.DecodeError, RecursionError):
            listed = msgspec.json.decode(text, type=_List)
            decode_header = msgspec.json.Decoder(_Header).decode
            found = []
            for item in listed.items:
                header = decode_header(item)
                group = (header.api_version or listed.api_version).rpartition("/")[0]
                name = header.kind or listed.kind.removesuffix("List")
                if kind := _kind(group, name, header.metadata.name):
                    found.append((kind, header.metadata.namespace, item))
                elif fault := misspelling(group, name, _KIND_NAMES):
                    raise InputError(self.source, None, fault)
            return found
        return None

    def _yaml_items(self, text: str) -> Iterator[tuple[AnyKind, str, Raw]]:
        understood = False
        for document in parse(text, self.source):
            understood |= isinstance(document.data, dict) and "kind" in document.data
            for group, name, each, _ in objects_in(document):
                understood |= bool(name)
                metadata = decode(each, _Header).metadata
                if kind := _kind(group, name, metadata.name):
                    wire = decode_readable(each, kind.wire, kind.read)
                    yield kind, metadata.namespace, Raw(msgspec.json.encode(wire))
                elif fault := misspelling(group, name, _KIND_NAMES):
                    raise each.error(fault, "kind")
        if not understood:
            cause = "holds no Kubernetes objects; make one with `podfit snapshot`"
            raise InputError(self.source, None, cause)


def _kind(group: str, kind: str, name: str) -> AnyKind | None:
    return _KINDS.get((group, kind, None)) or _KINDS.get((group, kind, name))
