"""From a path to text."""

import json
import sys
from pathlib import Path

from webhook.errors import InputError

STDIN = "-"


def source_name(path: str) -> str:
    return "<stdin>" if path == STDIN else path


def read_text(path: str, max_mebibytes: int) -> str:
    """Read UTF-8 or UTF-16, with or without a byte order mark."""
    limit = max_mebibytes * 2**20
    try:
        with sys.stdin.buffer if path == STDIN else Path(path).open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(path, None, error.strerror or str(error)) from None
    if len(data) > limit:
        raise InputError(source_name(path), None, f"larger than the limit of {max_mebibytes} MiB")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(source_name(path), line, "not UTF-8 text; save it as UTF-8") from None
