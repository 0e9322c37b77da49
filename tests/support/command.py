"""The command line, run in this process, in a folder of its own."""

import json
from pathlib import Path

import yaml
from click.testing import CliRunner

from webhook.cli.main import main


def podfit(*arguments, stdin=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)


def report(*arguments):
    return json.loads(podfit(*arguments, "-o", "json").stdout)


def write(name, *things):
    """Objects as YAML documents; or one text, or bytes, as it is."""
    content = (
        things[0]
        if things and isinstance(things[0], str | bytes)
        else yaml.safe_dump_all(things, sort_keys=False)
    )
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name
