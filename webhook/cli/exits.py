"""The exit status of a command that fails.

Status 1 means that a pod would be rejected. Python and click give it for other failures too, and a
CI job would then blame the manifests.
"""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click
from click.exceptions import Exit

from webhook.cli.output.terminal import complain
from webhook.errors import UserError

FAILED = 2
# A shell gives these to a program that dies of SIGINT or of SIGPIPE.
INTERRUPTED, PIPE_CLOSED = 130, 141


@contextmanager
def exit_status() -> Iterator[None]:
    try:
        if sys.stdout is None:
            raise UserError("stdout is closed")
        try:
            yield
        finally:
            sys.stdout.flush()  # a full disk may show only now
    except (Exit, click.UsageError):
        raise
    except (KeyboardInterrupt, click.Abort):
        raise Exit(INTERRUPTED) from None
    except Exception as error:
        with suppress(OSError):
            _report(error)
        _drop_unwritten()
        raise Exit(PIPE_CLOSED if isinstance(error, BrokenPipeError) else FAILED) from None


def _report(error: Exception) -> None:
    match error:
        case BrokenPipeError():
            pass  # the reader, such as `head`, has all that it wants
        case UserError():
            complain(error)
        case OSError(filename=None):
            complain(UserError(error.strerror or str(error)))
        case OSError() | click.ClickException():
            complain(UserError(str(error)))
        case _:
            traceback.print_exception(error)  # a fault in podfit itself


def _drop_unwritten() -> None:
    """Python would try to write it again as it exits, and then choose a status of its own."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
