"""Applying a patch to a YAML document, so that all other values stay exactly as they were typed."""

from collections.abc import Iterable

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from webhook.files.documents import Path
from webhook.files.tree import UNTAGGED, entries

Value = str | dict[str, str] | None


class _Dumper(yaml.CBaseDumper):
    DEFAULT_SCALAR_TAG = UNTAGGED  # type: ignore[misc]


def steps_of(pointer: str) -> Path:
    """The path that a JSON Pointer spells."""
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


def with_value(node: Node, path: Path, value: Value) -> Node:
    """A copy with the value set, or removed if None. Aliases of what changed keep the old value."""
    step, *rest = path
    if isinstance(node, SequenceNode):
        items = list(node.value)
        items[int(step)] = with_value(items[int(step)], rest, value)
        return SequenceNode(node.tag, items, flow_style=node.flow_style)

    pairs = entries(node) if isinstance(node, MappingNode) else {}
    key, inner = pairs.get(str(step), (_node(str(step)), _node({})))
    if rest:
        pairs[str(step)] = key, with_value(inner, rest, value)
    elif value is None:
        pairs.pop(str(step), None)
    else:
        pairs[str(step)] = key, _node(value)
    flow = isinstance(node, MappingNode) and bool(node.value and node.flow_style)
    return MappingNode(_Dumper.DEFAULT_MAPPING_TAG, list(pairs.values()), flow_style=flow)


def to_yaml(nodes: Iterable[Node]) -> str:
    unfolded = 2**30
    return str(
        yaml.serialize_all(
            nodes, Dumper=_Dumper, explicit_start=True, allow_unicode=True, width=unfolded
        )
    )


def _node(value: str | dict[str, str]) -> Node:
    if isinstance(value, str):
        return ScalarNode(
            UNTAGGED, value, style=None if value.isalnum() and not value.isdigit() else '"'
        )
    pairs = [(_node(key), _node(inner)) for key, inner in value.items()]
    return MappingNode(_Dumper.DEFAULT_MAPPING_TAG, pairs)
