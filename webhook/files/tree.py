"""From YAML's nodes to dicts, lists and strings, within limits.

Each scalar stays the text that was typed. So `0.1` is exact, `off` is no boolean, and a number
where Kubernetes wants a string reads like that string.
"""

from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from policies.text import quote

MAX_DEPTH = 200
# With its aliases written out, a text may be this many times its own size, plus the allowance.
MAX_EXPANSION = 4
EXPANSION_ALLOWANCE = 4 * 2**20

# The tag of a scalar that has none written, so that writing it out again adds none.
UNTAGGED = "?"
_NULLS = {"", "~", "null", "Null", "NULL"}
# A null reads as an absent key, except in these maps, where Kubernetes keeps an empty value.
_NULL_IN = {"requests": "0", "limits": "0", "labels": "", "nodeSelector": "", "data": ""}
NO_BREAK_SPACE = "holds a no-break space, as text copied from a web page does; use a plain one"
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"


class RefusedError(yaml.MarkedYAMLError):
    """Valid YAML, but not for podfit."""

    def __init__(self, node: Node, cause: str) -> None:
        super().__init__(problem=cause, problem_mark=node.start_mark)


class Loader(yaml.CBaseLoader):
    DEFAULT_SCALAR_TAG = UNTAGGED  # type: ignore[misc]
    _depth = 0

    # The composer calls these around each node. It recurses in C, where too deep means a crash.
    def descend_resolver(self, parent: Node | None, _: object) -> None:
        self._depth += 1
        if parent and self._depth > MAX_DEPTH:
            raise RefusedError(parent, _TOO_DEEP)

    def ascend_resolver(self) -> None:
        self._depth -= 1


class Reader:
    """Reads one text's documents. An alias is read once, but counts against limits each time."""

    def __init__(self, text_length: int) -> None:
        self._budget = text_length * MAX_EXPANSION + EXPANSION_ALLOWANCE
        self._deepest = 0
        self._seen: dict[Node, tuple[Any, int, int]] = {}  # its data, size and height

    def read_document(self, node: Node) -> Any:
        self._seen.clear()
        return self._read(node, None, 0)

    def _read(self, node: Node, name: str | None, depth: int) -> Any:
        if type(node) is ScalarNode:
            self._budget -= len(node.value) + 1
            if node.style or node.value not in _NULLS:
                return node.value
            node.value = "null"  # an empty one could be written out again as ''
            return None

        budget, deepest = self._budget, self._deepest
        if node not in self._seen and depth <= MAX_DEPTH:
            self._deepest = depth
            if type(node) is MappingNode:
                data: Any = self._read_mapping(node, name, depth + 1)
            else:
                data = [self._read(item, "", depth + 1) for item in node.value]
            self._seen[node] = data, budget - self._budget + 1, self._deepest - depth
        data, size, height = self._seen.get(node, (None, 0, 0))
        self._budget, self._deepest = budget - size, max(deepest, depth + height)
        if self._deepest > MAX_DEPTH:
            raise RefusedError(node, f"{_TOO_DEEP}, or an alias refers to itself")
        if self._budget < 0:
            raise RefusedError(
                node, f"aliases expand to over {MAX_EXPANSION} times the text's size"
            )
        return data

    def _read_mapping(self, node: MappingNode, name: str | None, depth: int) -> dict[str, Any]:
        data: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key_node, value_node in node.value:
            if type(key_node) is not ScalarNode:
                raise RefusedError(key_node, "a key must be plain text")
            key = key_node.value
            if "\xa0" in key and not key_node.style:
                raise RefusedError(key_node, NO_BREAK_SPACE)
            self._budget -= len(key)
            value = self._read(value_node, key, depth)
            if key == "<<":
                for merged in value if isinstance(value, list) else [value]:
                    if not isinstance(merged, dict):
                        raise RefusedError(value_node, "`<<` must refer to a mapping")
                    for merged_key, merged_value in merged.items():
                        inherited.setdefault(merged_key, merged_value)
                continue
            # Elsewhere the last one wins, as in kubectl. Here a setting or an object would vanish.
            if key in data and name in (None, "data") and data[key] != value:
                hint = "; is a `---` missing?" if key in ("apiVersion", "kind", "metadata") else ""
                raise RefusedError(key_node, f"{quote(key)} is given twice{hint}")
            if name in ("requests", "limits") and _is_grouped_number(value_node):
                value = value.replace("_", "")
            data[key] = value
        if inherited:
            data = inherited | data
        if None in data.values():
            null = _NULL_IN.get(name or "")
            filled = ((key, null if value is None else value) for key, value in data.items())
            data = {key: value for key, value in filled if value is not None}
        return data


def entries(mapping: MappingNode) -> dict[str, tuple[Node, Node]]:
    """A mapping's keys and values by the key's text, with those that `<<` merges in."""
    found: dict[str, tuple[Node, Node]] = {}
    for key, value in mapping.value:
        if key.value != "<<":
            found[key.value] = key, value
            continue
        for merged in value.value if isinstance(value, SequenceNode) else [value]:
            for text, entry in entries(merged).items():
                found.setdefault(text, entry)
    return found


def _is_grouped_number(node: Node) -> bool:
    """To YAML, and so to kubectl, a bare 1_000_000 is a number."""
    return type(node) is ScalarNode and not node.style and node.value.replace("_", "").isdigit()
