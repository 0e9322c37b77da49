"""One value of a YAML document, with its line and the way in which it was written."""

from typing import Any

from msgspec import Struct


class YamlNode(Struct, gc=False, eq=False):
    data: Any  # a dict, a list, text, or None for a null
    line: int = 0
    style: Any = None  # a scalar's quoting, or whether a collection stands in brackets
    tag: str | None = None
    children: "tuple[YamlNode, ...]" = ()  # a list's items, or a mapping's keys and values in turn
    _entries: "dict[str, tuple[YamlNode, YamlNode]] | None" = None

    def entries(self) -> "dict[str, tuple[YamlNode, YamlNode]]":
        """A mapping's keys and values by the key's text, with those that `<<` merges in."""
        if self._entries is None:
            self._entries = {}
            for key, value in zip(self.children[::2], self.children[1::2], strict=True):
                if key.data != "<<":
                    self._entries[key.data] = key, value
                    continue
                for merged in value.children if isinstance(value.data, list) else [value]:
                    for text, entry in merged.entries().items():
                        self._entries.setdefault(text, entry)
        return self._entries

    def child(self, step: str | int) -> "YamlNode | None":
        if isinstance(self.data, dict):
            return self.entries().get(str(step), (None, None))[1]
        return self.children[step] if isinstance(step, int) and step < len(self.children) else None
