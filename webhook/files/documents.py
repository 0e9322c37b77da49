"""YAML (and so JSON) documents, with the line of every value.

Each scalar stays the text that was typed. So `0.1` is exact, `off` is no boolean, and a number
where Kubernetes wants a string reads like that string.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from policies.text import quote
from webhook.errors import InputError

MAX_MEBIBYTES = 64
MAX_DEPTH = 200
# With its aliases written out, a text may be this many times its own size, plus the allowance.
MAX_EXPANSION = 4
EXPANSION_ALLOWANCE = 4 * 2**20

# The tag of a scalar that has none written, so that writing it out again adds none.
UNTAGGED = "?"
_NULLS = {"", "~", "null", "Null", "NULL"}
# A null reads as an absent key, except in these maps, where Kubernetes keeps an empty value.
_NULL_IN = {"requests": "0", "limits": "0", "labels": "", "nodeSelector": "", "data": ""}
_TEMPLATE = "looks like an unrendered template; render it first, as with `helm template`"

Path = Sequence[str | int]


class _Refusal(yaml.MarkedYAMLError):
    def __init__(self, node: Node, cause: str) -> None:
        super().__init__(problem=cause, problem_mark=node.start_mark)


class _Loader(yaml.CBaseLoader):
    DEFAULT_SCALAR_TAG = UNTAGGED  # type: ignore[misc]
    _depth = 0

    # The composer calls these around each node. It recurses in C, where too deep means a crash.
    def descend_resolver(self, parent: Node | None, _: object) -> None:
        self._depth += 1
        if parent and self._depth > MAX_DEPTH:
            raise _Refusal(parent, f"nested more than {MAX_DEPTH} levels deep")

    def ascend_resolver(self) -> None:
        self._depth -= 1


@dataclass(frozen=True)
class Document:
    source: str
    node: Node
    data: Any

    def child(self, *path: str | int) -> "Document":
        data = self.data
        for step in path:
            data = data[step]
        return Document(self.source, self._deepest(path), data)

    def line(self, *path: str | int) -> int:
        """The line of the value at this path, or of the nearest thing around it."""
        return int(self._deepest(path).start_mark.line) + 1

    def error(self, cause: str, *path: str | int) -> InputError:
        return InputError(self.source, self.line(*path), cause)

    def _deepest(self, path: Path) -> Node:
        node = self.node
        for step in path:
            inner = child_node(node, step)
            if inner is None:
                break
            node = inner
        return node


def parse(text: str, source: str) -> Iterator[Document]:
    """Yield each document that is not empty. Raises InputError at the first fault."""
    if len(text) > MAX_MEBIBYTES * 2**20:
        raise InputError(source, None, f"YAML is limited to {MAX_MEBIBYTES} MiB; use JSON")
    if re.match(r'\s*\{\s*"', text):
        text = _json_as_yaml(text)
    reader = _Reader(len(text) * MAX_EXPANSION + EXPANSION_ALLOWANCE)
    try:
        for node in yaml.compose_all(text, _Loader):
            if (data := reader.read_document(node)) is not None:
                yield Document(source, node, data)
    except yaml.MarkedYAMLError as error:
        raise _explained(error, text, source) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise InputError(source, line, "holds a control character; is it a text file?") from None


def entries(mapping: MappingNode) -> dict[str, tuple[Node, Node]]:
    """A mapping's keys and values by the key's text, with those that `<<` merges in."""
    found: dict[str, tuple[Node, Node]] = {}
    for key, value in mapping.value:
        if key.value == "<<":
            for merged in value.value if isinstance(value, SequenceNode) else [value]:
                found = entries(merged) | found
        else:
            found[key.value] = key, value
    return found


def child_node(node: Node, step: str | int) -> Node | None:
    found = None
    if isinstance(node, MappingNode):
        _, found = entries(node).get(str(step), (None, None))
    elif isinstance(node, SequenceNode) and int(step) < len(node.value):
        found = node.value[int(step)]
    return found


class _Reader:
    """Turns nodes into dicts, lists and strings, within a budget of characters."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._seen: dict[Node, tuple[Any, int]] = {}

    def read_document(self, node: Node) -> Any:
        self._seen.clear()
        try:
            return self._read(node, None)
        except RecursionError:
            raise _Refusal(node, "an alias refers to itself") from None

    def _read(self, node: Node, name: str | None) -> Any:
        if type(node) is ScalarNode:
            self._budget -= len(node.value) + 1
            if node.style or node.value not in _NULLS:
                return node.value
            node.value = "null"  # an empty one could be written out again as ''
            return None
        if node in self._seen:
            # An alias is read once, but paid for each time.
            data, cost = self._seen[node]
            self._budget -= cost
        else:
            before = self._budget
            self._budget -= 1
            if type(node) is MappingNode:
                data = self._read_mapping(node, name)
            else:
                data = [self._read(item, "") for item in node.value]
            self._seen[node] = data, before - self._budget
        if self._budget < 0:
            raise _Refusal(node, f"aliases expand to over {MAX_EXPANSION} times the text's size")
        return data

    def _read_mapping(self, node: MappingNode, name: str | None) -> dict[str, Any]:
        data: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key_node, value_node in node.value:
            if type(key_node) is not ScalarNode:
                raise _Refusal(key_node, "a key must be plain text")
            key = key_node.value
            self._budget -= len(key)
            value = self._read(value_node, key)
            if key == "<<":
                for merged in value if isinstance(value, list) else [value]:
                    if not isinstance(merged, dict):
                        raise _Refusal(value_node, "`<<` must refer to a mapping")
                    inherited = merged | inherited
                continue
            # Elsewhere the last one wins, as in kubectl. Here a setting or an object would vanish.
            if key in data and name in (None, "data") and data[key] != value:
                hint = "; is a `---` missing?" if key in ("apiVersion", "kind", "metadata") else ""
                raise _Refusal(key_node, f"{quote(key)} is given twice{hint}")
            data[key] = value
        if inherited:
            data = inherited | data
        if None in data.values():
            null = _NULL_IN.get(name or "data")
            filled = ((key, null if value is None else value) for key, value in data.items())
            data = {key: value for key, value in filled if value is not None}
        return data


def _json_as_yaml(text: str) -> str:
    """Bridge the two places where JSON, as tools print it, is not YAML. No line moves."""
    text = re.sub(r"(\}\r?\n)(?=\{)", r"\1--- ", text)
    surrogates = r"\\\\|(?i:\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})"
    return re.sub(surrogates, lambda m: m[0] if m[0] == "\\\\" else json.loads(f'"{m[0]}"'), text)


def _explained(error: yaml.MarkedYAMLError, text: str, source: str) -> InputError:
    lines = text.split("\n")
    numbers = [mark.line for mark in (error.problem_mark, error.context_mark) if mark]
    for number in (number for number in numbers if number < len(lines)):
        if re.search(r"\{\{|\{%", lines[number]):
            return InputError(source, number + 1, _TEMPLATE)
        if re.match(r"[ -]*\t", lines[number]) and not isinstance(error, _Refusal):
            return InputError(source, number + 1, "indented with a tab; YAML needs spaces")
    cause = str(error.problem)
    if not isinstance(error, _Refusal):
        cause = f"not valid YAML: {cause} {error.context or ''}".rstrip()
    return InputError(source, min(numbers[0] + 1, len(lines)), cause)
