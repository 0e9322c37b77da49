"""Notes and progress on stderr, for the person who runs a command."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from policies.text import printable


def note(text: str) -> None:
    click.echo(f"podfit: {printable(text)}", err=True)


@contextmanager
def progress(activity: str, every: int = 500) -> Iterator[Callable[[], None]]:
    """Count the steps of long work on a terminal. Short work shows nothing."""
    steps, status = 0, None

    def advance() -> None:
        nonlocal steps, status
        steps += 1
        if steps % every or not sys.stderr.isatty():
            return
        if status is None:
            from rich.console import Console

            status = Console(stderr=True).status(activity)
            status.start()
        status.update(f"{activity}: {steps:,}")

    try:
        yield advance
    finally:
        if status:
            status.stop()
