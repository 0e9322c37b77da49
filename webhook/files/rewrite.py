"""Applying a patch to a YAML document, so that all other values stay exactly as they were typed."""

from collections.abc import Iterable
from itertools import chain

import yaml

from webhook.files.documents import Path
from webhook.files.text import escaped
from webhook.files.yaml_node import YamlNode

Value = str | dict[str, str] | None
# The tag of a scalar that has none written, so that writing it out again adds none.
_UNTAGGED = "?"


class _Dumper(yaml.CBaseDumper):
    DEFAULT_SCALAR_TAG = _UNTAGGED  # type: ignore[misc]


def steps_of(pointer: str) -> Path:
    """The path that a JSON Pointer spells."""
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


def with_values(node: YamlNode, changes: Iterable[tuple[Path, Value]]) -> YamlNode:
    """A copy with each value set, or removed if None. An alias of what changed keeps the old."""
    by_step: dict[str, list[tuple[Path, Value]]] = {}
    for (first, *rest), value in changes:
        by_step.setdefault(str(first), []).append((rest, value))
    if isinstance(node.data, list):
        items = list(node.children)
        for step, inner in by_step.items():
            items[int(step)] = with_values(items[int(step)], inner)
        return YamlNode([], node.line, node.style, node.tag, tuple(items))

    pairs = dict(node.entries())
    for step, inner in by_step.items():
        key, child = pairs.get(step, (_node(step), _node({})))
        # A change of the value itself replaces it, with all that earlier changes put inside.
        last = max((at for at, (rest, _) in enumerate(inner) if not rest), default=None)
        if last is not None:
            child, inner = _node(inner[last][1]), inner[last + 1 :]
        if inner or child.data is not None:
            pairs[step] = key, with_values(child, inner) if inner else child
        else:
            pairs.pop(step, None)
    in_brackets = bool(node.children and node.style)
    return YamlNode({}, node.line, in_brackets, None, tuple(chain.from_iterable(pairs.values())))


def to_yaml(nodes: Iterable[YamlNode]) -> str:
    documents = (_for_pyyaml(node, {}) for node in nodes)
    unfolded = 2**30
    text = yaml.serialize_all(
        documents, Dumper=_Dumper, explicit_start=True, allow_unicode=True, width=unfolded
    )
    return escaped(text)


def _node(value: Value) -> YamlNode:
    if isinstance(value, dict):
        return YamlNode({}, children=tuple(map(_node, chain.from_iterable(value.items()))))
    is_a_word = value is None or (value.isalnum() and not value.isdigit())
    return YamlNode(value, style=None if is_a_word else '"')


def _for_pyyaml(node: YamlNode, made: dict[YamlNode, yaml.Node]) -> yaml.Node:
    """A node that occurs twice becomes one object, which PyYAML then writes as an alias."""
    if node in made:
        return made[node]
    inner = [_for_pyyaml(child, made) for child in node.children]
    if isinstance(node.data, dict):
        pairs = list(zip(inner[::2], inner[1::2], strict=True))
        tag = node.tag or _Dumper.DEFAULT_MAPPING_TAG
        made[node] = yaml.MappingNode(tag, pairs, flow_style=node.style)
    elif isinstance(node.data, list):
        tag = node.tag or _Dumper.DEFAULT_SEQUENCE_TAG
        made[node] = yaml.SequenceNode(tag, inner, flow_style=node.style)
    else:
        text = "null" if node.data is None else node.data
        style = node.style if escaped(text) == text else '"'
        made[node] = yaml.ScalarNode(node.tag or _UNTAGGED, text, style=style)
    return made[node]
