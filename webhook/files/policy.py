"""Settings from a ConfigMap's data, or from a file that stands in for the ConfigMap."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from policies.settings import LIST_KEYS, Settings, SettingsError, read_settings
from webhook.errors import InputError, UserError
from webhook.files.documents import Document, parse
from webhook.files.objects import objects_in
from webhook.files.text import read_text, source_name
from webhook.objects.config_maps import POLICY_NAME

# A ConfigMap holds at most 1 MiB. The rest is for a rendered chart around it.
_MAX_MEBIBYTES = 4


@dataclass(frozen=True)
class RawSettings:
    """Settings that are not validated yet, and where they were found."""

    source: str
    data: Mapping[str, object] = field(default_factory=dict)
    lines: Mapping[str, int] = field(default_factory=dict)

    def origin(self, key: str) -> str:
        return f"{self.source}:{self.lines[key]}" if key in self.lines else self.source

    def settings(self) -> Settings:
        try:
            return settings_from(self.data)
        except SettingsError as error:
            problems = sorted(error.problems, key=lambda problem: self.lines.get(problem[0], 0))
            lines = (f"{self.origin(key)}: {key}: {cause}" for key, cause in problems)
            raise UserError(*lines) from None


def settings_from(data: Mapping[str, object]) -> Settings:
    """Raises SettingsError, with every problem."""
    data, problems = dict(data), []
    for key in LIST_KEYS:
        if isinstance(text := data.get(key), str):
            try:
                documents = [document.data for document in parse(text, key)] or [[]]
                if len(documents) > 1:
                    raise InputError(key, None, "must be one list, with no `---` in it")
                data[key] = documents[0]
            except InputError as error:
                del data[key]
                problems.append((key, f"line {error.line or 1}: {error.cause}"))
    try:
        settings = read_settings(data)
    except SettingsError as error:
        problems = error.problems + problems
    if problems:
        raise SettingsError(problems)
    return settings


def read_policy_file(path: str) -> RawSettings:
    """Read a flat mapping, or a ConfigMap: the only one, or `podfit-policy` among others."""
    source = source_name(path)
    documents = list(parse(read_text(path, _MAX_MEBIBYTES), source, unique_in="data"))
    if not documents:
        return RawSettings(source)
    if (
        len(documents) == 1
        and isinstance(documents[0].data, dict)
        and "kind" not in documents[0].data
    ):
        return _policy(documents[0])

    found = [
        each for doc in documents for _, kind, each, _ in objects_in(doc) if kind == "ConfigMap"
    ]
    if len(found) > 1:
        found = [each for each in found if _name(each) == POLICY_NAME]
    if len(found) != 1:
        cause = f"expected one mapping of `key: value` settings, or one ConfigMap {POLICY_NAME}"
        raise documents[-1].error(cause)
    (config_map,) = found
    if stray := config_map.data.keys() - {"apiVersion", "kind", "metadata", "data", "immutable"}:
        key = min(stray)
        raise config_map.error(f"{key} lies outside `data`, where the settings belong", key)
    if not config_map.data.get("data"):
        return RawSettings(source)
    if not isinstance(config_map.data["data"], dict):
        raise config_map.error("`data` must be a mapping of `key: value` settings", "data")
    return _policy(config_map.child("data"))


def _name(config_map: Document) -> object:
    metadata = config_map.data.get("metadata")
    return metadata.get("name") if isinstance(metadata, dict) else None


def _policy(mapping: Document) -> RawSettings:
    keys = mapping.node.entries()
    # A key with no value is an empty one, as in a ConfigMap, and not an absent one.
    data = {name: mapping.data.get(name, "") for name in keys}
    lines = {name: key.line for name, (key, _) in keys.items()}
    return RawSettings(mapping.source, data, lines)
