"""From YAML's events to a tree of dicts, lists and strings with their lines, within limits.

PyYAML can build a tree itself, but that takes 600 bytes a value, and refuses an anchor whose name
is used twice, which kubectl reads. Here each scalar also stays the text that was typed. So `0.1` is
exact, `off` is no boolean, and a number where Kubernetes wants a string reads like that string.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from policies.text import quote
from webhook.files.yaml_node import YamlNode

MAX_DEPTH = 200
# In one document. A `kubectl get -o yaml` of 64 MiB stays below this.
MAX_VALUES = 5_000_000
# With its aliases written out, a text may be this many times its own size, plus the allowance.
MAX_EXPANSION = 4
EXPANSION_ALLOWANCE = 4 * 2**20

_NULLS = {"", "~", "null", "Null", "NULL"}
# A null reads as an absent key, except in these maps, where Kubernetes keeps an empty value.
_NULL_IN = {"requests": "0", "limits": "0", "labels": "", "nodeSelector": "", "data": ""}
NO_BREAK_SPACE = "holds a no-break space, as text copied from a web page does; use a plain one"
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"


class RefusedError(Exception):
    """YAML that parses, but that podfit cannot use."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


class Reader:
    """Reads one text. An alias shares its anchor's node, but counts against the limits again."""

    def __init__(self, text: str, unique_in: str | None) -> None:
        self._unique_in = unique_in
        self._next_event: Any = yaml.CBaseLoader(text).get_event
        self._budget = len(text) * MAX_EXPANSION + EXPANSION_ALLOWANCE
        self._values = self._deepest = 0
        # Each anchor's node, size and height; or None while that node is still being read.
        self._anchors: dict[str, tuple[YamlNode, int, int] | None] = {}

    def documents(self) -> Iterator[YamlNode]:
        while event := self._next_event():
            if type(event) is yaml.DocumentStartEvent:
                self._anchors.clear()
                self._values = 0
                node = self._read(self._next_event(), None, 0)
                # With such a space after each colon, a whole document reads as one long text.
                if isinstance(node.data, str) and ":\xa0" in node.data:
                    raise RefusedError(node.line, NO_BREAK_SPACE)
                yield node

    def _read(self, event: Any, key: str | None, depth: int) -> YamlNode:
        """The node that begins with this event. `key` is the one that it stands under."""
        line = event.start_mark.line + 1
        self._values += 1
        if self._values > MAX_VALUES:
            raise RefusedError(line, f"over {MAX_VALUES:,} values in one document; split it up")
        if event.anchor is not None:
            if type(event) is AliasEvent:
                return self._alias(event, depth)
            return self._anchor(event, key, depth)
        if type(event) is ScalarEvent:
            text = event.value
            self._budget -= len(text) + 1
            is_null = text in _NULLS and not event.style
            return YamlNode(None if is_null else text, line, event.style, event.tag)

        if depth > self._deepest:
            self._deepest = depth
            if depth >= MAX_DEPTH:
                raise RefusedError(line, _TOO_DEEP)
        self._budget -= 1
        children: list[YamlNode] = []
        data: Any
        if type(event) is MappingStartEvent:
            data = self._read_mapping(children, key, depth + 1)
        else:
            while type(inner := self._next_event()) is not SequenceEndEvent:
                children.append(self._read(inner, "", depth + 1))
            data = [child.data for child in children]
        return YamlNode(data, line, event.flow_style, event.tag, tuple(children))

    def _anchor(self, event: Any, key: str | None, depth: int) -> YamlNode:
        name, event.anchor = event.anchor, None
        budget, deepest = self._budget, self._deepest
        self._anchors[name], self._deepest = None, depth - 1
        node = self._read(event, key, depth)
        self._anchors[name] = node, budget - self._budget, self._deepest - depth
        self._deepest = max(deepest, self._deepest)
        return node

    def _alias(self, event: Any, depth: int) -> YamlNode:
        line = event.start_mark.line + 1
        if event.anchor not in self._anchors:
            raise RefusedError(line, f"no anchor {quote(event.anchor)} comes before this alias")
        if not (anchored := self._anchors[event.anchor]):
            raise RefusedError(line, "an alias refers to itself")
        node, size, height = anchored
        self._budget -= size
        self._deepest = max(self._deepest, depth + height)
        if self._deepest >= MAX_DEPTH:
            raise RefusedError(line, _TOO_DEEP)
        if self._budget < 0:
            raise RefusedError(
                line, f"aliases expand to over {MAX_EXPANSION} times the text's size"
            )
        return node

    def _read_mapping(
        self, children: list[YamlNode], name: str | None, depth: int
    ) -> dict[str, Any]:
        data: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        while type(event := self._next_event()) is not MappingEndEvent:
            line = event.start_mark.line + 1
            if type(event) is ScalarEvent and event.anchor is None:
                # Nearly half of all values are such keys. Even `null` is text here.
                self._values += 1
                self._budget -= len(event.value) + 1
                key_node = YamlNode(event.value, line, event.style, event.tag)
            else:
                key_node = self._read(event, "", depth)
            key = key_node.data
            if type(key) is not str:
                raise RefusedError(key_node.line, "a key must be plain text")
            if "\xa0" in key and not key_node.style:
                raise RefusedError(key_node.line, NO_BREAK_SPACE)
            value_node = self._read(self._next_event(), key, depth)
            children += key_node, value_node
            value = value_node.data
            if key == "<<":
                _merge(value_node, into=inherited)
                continue
            # Of two equal keys the last wins, as in kubectl. But at the top of a document, or among
            # podfit's settings, a whole object or a setting would be lost without a word.
            if key in data and name in (None, self._unique_in) and data[key] != value:
                hint = "; is a `---` missing?" if key in ("apiVersion", "kind", "metadata") else ""
                raise RefusedError(key_node.line, f"{quote(key)} is given twice{hint}")
            if name in ("requests", "limits") and type(value) is str and not value_node.style:
                value = _in_decimal(value)
            data[key] = value
        if inherited:
            data = inherited | data
        return _without_nulls(data, name) if None in data.values() else data


def _merge(node: YamlNode, into: dict[str, Any]) -> None:
    """Add what a `<<` brings in. Of several mappings, the first one wins."""
    for mapping in node.data if isinstance(node.data, list) else [node.data]:
        if not isinstance(mapping, dict):
            raise RefusedError(node.line, "`<<` must refer to a mapping")
        for key, value in mapping.items():
            into.setdefault(key, value)


def _without_nulls(data: dict[str, Any], name: str | None) -> dict[str, Any]:
    null = _NULL_IN.get(name or "")
    filled = ((key, null if value is None else value) for key, value in data.items())
    return {key: value for key, value in filled if value is not None}


def _in_decimal(text: str) -> str:
    """To YAML, and so to kubectl, a bare 1_000 or 0x10 is a number, and 010 is octal."""
    digits = text.replace("_", "")
    if re.fullmatch(r"0[0-7]{1,22}", digits):
        return str(int(digits, 8))
    if re.fullmatch(r"0x[0-9a-fA-F]{1,16}", digits):
        return str(int(digits, 16))
    return digits if digits.isdigit() else text
