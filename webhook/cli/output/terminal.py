"""Writing for people: colour and wrapping on a terminal, plain lines elsewhere."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from functools import cache

import click
import msgspec

from policies.text import printable
from webhook.errors import UserError
from webhook.files.text import escaped
from webhook.runtime.console import note


def paint(text: str, colour: str | None = None, *, bold: bool = False) -> str:
    """Text from a file or a cluster passes through here or `printable` before it is shown."""
    text = printable(text)
    return click.style(text, fg=colour, bold=bold) if _has_colour() else text


def verdict(*, allowed: bool, warned: bool) -> str:
    if not allowed:
        return paint("REJECTED", "red", bold=True)
    return paint("admitted", "yellow" if warned else "green")


@cache
def _has_colour() -> bool:
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


@cache
def _width() -> int | None:
    # Lines are wrapped only on a terminal. In a pipe they stay whole, so that grep finds them.
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def paragraph(text: str, indent: int = 0, colour: str | None = None, hanging: int = 2) -> list[str]:
    lines = [printable(text)]
    if width := _width():
        columns, hang = max(width - indent, 30), " " * hanging
        lines = textwrap.wrap(lines[0], columns, subsequent_indent=hang, break_on_hyphens=False)
    return [" " * indent + paint(line, colour) for line in lines]


def table(rows: Iterable[Sequence[str]], indent: int = 0) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    # No real name has over 63 characters. One huge cell must not pad every other row to its width.
    widths = [min(max(map(len, column)), 63) for column in zip(*cells, strict=True)]
    return [(" " * indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in cells]


def show_lines(lines: Iterable[str]) -> None:
    for line in lines:
        sys.stdout.write(line + "\n")
    sys.stdout.flush()


def show_json(value: object) -> None:
    show_lines([escaped(msgspec.json.format(msgspec.json.encode(value), indent=2).decode())])


def complain(error: UserError) -> None:
    for line in error.args:
        note(f"error: {line}")
