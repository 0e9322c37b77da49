"""From a path to text, and text that is safe to print."""

import json
import os
import re
import sys
from pathlib import Path

from webhook.errors import InputError

STDIN = "-"
# JSON may hold these raw, but they steer a terminal, break a line or turn the text's direction.
_CONTROLS = re.compile("[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def escaped(text: str) -> str:
    """For JSON, or for YAML that has such characters only between double quotes."""
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def source_name(path: str) -> str:
    return "<stdin>" if path == STDIN else os.fsencode(path).decode(errors="replace")


def read_text(path: str, max_mebibytes: int, errors: str = "strict") -> str:
    """Read UTF-8 or UTF-16, with or without a byte order mark."""
    limit, data = max_mebibytes * 2**20, bytearray()
    if path == STDIN and sys.stdin is None:
        raise InputError(source_name(path), None, "is closed")
    try:
        with sys.stdin.buffer if path == STDIN else Path(path).open("rb") as file:
            while len(data) <= limit and (chunk := file.read(2**20)):
                data += chunk
    except OSError as error:
        raise InputError(source_name(path), None, error.strerror or str(error)) from None
    if len(data) > limit:
        raise InputError(source_name(path), None, f"larger than the limit of {max_mebibytes} MiB")
    try:
        return data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(source_name(path), line, "not UTF-8 text; save it as UTF-8") from None
