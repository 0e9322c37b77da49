"""YAML (and so JSON) documents, with the line of every value."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from webhook.errors import InputError
from webhook.files.text import escaped
from webhook.files.tree import NO_BREAK_SPACE, Reader, RefusedError
from webhook.files.yaml_node import YamlNode

MAX_MEBIBYTES = 64
# What a line that the parser stumbles over usually turns out to be.
_USUAL_CAUSES = {
    r"\{\{|\{%": "looks like an unrendered template; render it first, as with `helm template`",
    r"^[ -]*\t": "indented with a tab; YAML needs spaces",
    r"^\s*```": "a Markdown fence; keep only what is between the fences",
    r"^\s*(//|/\*)": "a comment that neither YAML nor JSON allows; YAML's start with #",
    "\xa0": NO_BREAK_SPACE,
}
# In JSON, a string, which is to be passed over; or the gap between two objects of a stream.
_STRING_OR_GAP = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|\}(\s*+)(?=\{)')
# As in ${NAME}, $(NAME), {{ name }}, <name>, %NAME%, @NAME@, __NAME__ and SOME_NAME.
_PLACEHOLDER = re.compile(r"\$[\w{(]|\{\{|^<.+>|^[%@].+[%@]|^[A-Z]*_[A-Z_]+")

Path = Sequence[str | int]


class PlaceholderError(InputError):
    """The faulty value is one that some other tool has yet to fill in."""


@dataclass(frozen=True)
class Document:
    source: str
    node: YamlNode
    data: Any

    def child(self, *path: str | int) -> "Document":
        data = self.data
        for step in path:
            data = data[step]
        return Document(self.source, self._deepest(path), data)

    def line(self, *path: str | int) -> int:
        """The line of the value at this path, or of the nearest thing around it."""
        return self._deepest(path).line

    def error(self, cause: str, *path: str | int) -> InputError:
        node = self._deepest(path)
        is_placeholder = isinstance(node.data, str) and _PLACEHOLDER.search(node.data)
        return (PlaceholderError if is_placeholder else InputError)(self.source, node.line, cause)

    def _deepest(self, path: Path) -> YamlNode:
        node = self.node
        for step in path:
            inner = node.child(step)
            if inner is None:
                break
            node = inner
        return node


def parse(text: str, source: str, unique_in: str | None = None) -> Iterator[Document]:
    """Yield each document that is not empty. Raises InputError at the first fault.

    A key given twice is a fault at the top of a document, and under the key `unique_in`.
    """
    if len(text) > MAX_MEBIBYTES * 2**20:
        raise InputError(source, None, f"YAML is limited to {MAX_MEBIBYTES} MiB; use JSON")
    text = text.replace("\n\ufeff", "\n")  # as `cat` leaves it, joining files saved on Windows
    if re.match(r'\s*[\[{]\s*[{"]', text):
        text = _json_as_yaml(text)
    try:
        for node in Reader(text, unique_in).documents():
            if node.data is not None:
                yield Document(source, node, node.data)
    except RefusedError as error:
        raise _explained(str(error), [error.line - 1], text, source) from None
    except yaml.MarkedYAMLError as error:
        cause = f"not valid YAML: {error.problem} {error.context or ''}".rstrip()
        numbers = [mark.line for mark in (error.problem_mark, error.context_mark) if mark]
        raise _explained(cause, numbers, text, source) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise InputError(source, line, "holds a control character; is it a text file?") from None


def _json_as_yaml(text: str) -> str:
    """Make JSON, as tools print it, valid YAML.

    YAML needs `---` between two objects, and has no raw control characters or surrogate pairs.
    """
    text = escaped(text)
    if re.search(r"\}\s*+\{", text):
        text = _STRING_OR_GAP.sub(lambda m: m[0] if m[1] is None else _separator(m[1]), text)
    surrogates = r"\\\\|(?i:\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})"
    return re.sub(surrogates, lambda m: m[0] if m[0] == "\\\\" else json.loads(f'"{m[0]}"'), text)


def _separator(gap: str) -> str:
    """With the line breaks that were there, so that later values keep their lines."""
    return "}" + "\n" * max(1, gap.count("\n")) + "--- "


def _explained(cause: str, numbers: list[int], text: str, source: str) -> InputError:
    """The fault at these lines, counted from 0, with its usual cause if one shows there."""
    # A stray line reads as text, and the parser fails only further down.
    suspects = [*numbers, max(numbers[0] - 1, 0), 0]
    numbered = enumerate(io.StringIO(text))
    lines = {number: line for number, line in numbered if number in suspects}
    for pattern, usual in _USUAL_CAUSES.items():
        for number in suspects:
            if re.search(pattern, lines.get(number, "")):
                return InputError(source, number + 1, usual)
    return InputError(source, min(numbers[0], text.count("\n")) + 1, cause)
