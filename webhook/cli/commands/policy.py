"""`podfit policy`: validate settings, and show the effective ones."""

import asyncio
from fractions import Fraction
from typing import Any

import click

from policies.parsing import Share
from policies.quantity import spell
from policies.settings import KEYS, Exempt, Settings, Shape
from webhook.cache.reader import ClusterReader, given_policy
from webhook.cli import options
from webhook.cli.output.terminal import paragraph, show_json, show_lines, table
from webhook.errors import UserError
from webhook.files.policy import RawSettings
from webhook.objects import kinds


@click.command()
@click.argument("file", required=False)
@options.output("table", "json")
@options.cluster
def command(file: str | None, output: str, **where: Any) -> None:
    """Validate settings, and show each effective value and where it came from.

    FILE is a ConfigMap or a flat YAML mapping. Without it, the cluster's ConfigMap is read.

    \b
    Examples:
      podfit policy
      podfit policy my-policy.yaml
      helm template podfit deploy/chart -f values.yaml | podfit policy -

    Exit status: 0 if the settings are valid, 2 if not.
    """
    file = file or where["policy_file"]
    policy = given_policy(file) if file else asyncio.run(_from_cluster(ClusterReader(**where)))
    try:
        settings = policy.settings()
    except UserError as error:
        if output == "json":
            show_json({"valid": False, "errors": error.args})
        raise
    if output == "json":
        effective = {
            key: {"value": _text(getattr(settings, name)), "source": _origin(policy, key)}
            for key, name in KEYS.items()
        }
        show_json({"valid": True, "settings": effective})
    else:
        show_lines(_table_lines(policy, settings))


async def _from_cluster(reader: ClusterReader) -> RawSettings:
    async with reader:
        await reader.load(kinds.POLICY)
        return reader.policy()


def _table_lines(policy: RawSettings, settings: Settings) -> list[str]:
    rows, details = [("KEY", "VALUE", "FROM")], []
    for key, name in KEYS.items():
        value = getattr(settings, name)
        text = _text(value)
        if isinstance(value, tuple) and len(text) > 16:
            details += [
                "",
                f"{key}:",
                *(line for each in value for line in paragraph(_text(each), 2)),
            ]
            text = "see below"
        # The source is named once, above, so that a row fits 80 columns.
        origin = f"line {policy.lines[key]}" if key in policy.lines else "ConfigMap"
        rows.append((key, text, origin if key in policy.data else "default"))
    return [*paragraph(f"{policy.source}: valid"), "", *table(rows), *details]


def _origin(policy: RawSettings, key: str) -> str:
    return policy.origin(key) if key in policy.data else "default"


def _text(value: object) -> str:
    match value:
        case None | ():
            return "none"
        case int():
            return spell(value)
        case Fraction():
            return f"{float(value * 100):.12g}%" if value < 1 else f"{float(value):.12g}"
        case Share():
            return f"{float(value.percent):.12g}%"
        case Shape():
            return f"{value.name} ({spell(value.memory)}, {spell(value.cpu)} CPU)"
        case Exempt():
            labels = ",".join(f"{key}={text}" for key, text in value.labels.items())
            return f"{value.namespace} ({labels or 'every pod'})"
        case tuple():
            return ", ".join(map(_text, value))
    return str(value)
