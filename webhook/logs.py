"""One line an event: JSON for a collector, plain text on a terminal."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime

from policies.text import printable

_logger = logging.getLogger("podfit")


def info(event: str, **fields: object) -> None:
    _logger.info(event, extra={"fields": fields})


def warning(event: str, **fields: object) -> None:
    _logger.warning(event, extra={"fields": fields})


def error(event: str, exception: BaseException | None = None, **fields: object) -> None:
    _logger.error(event, exc_info=exception, extra={"fields": fields})


class _Formatter(logging.Formatter):
    def __init__(self, *, readable: bool) -> None:
        super().__init__()
        self._readable = readable

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, event = record.levelname.lower(), record.getMessage()
        fields: dict[str, object] = dict(getattr(record, "fields", {}))
        if record.exc_info and record.exc_info[0]:
            # An exception's own text can quote a request, so only its type and place are logged.
            fields["exception"] = record.exc_info[0].__name__
            fields["traceback"] = [
                f"{frame.filename}:{frame.lineno} in {frame.name}"
                for frame in traceback.extract_tb(record.exc_info[2])
            ]
        if self._readable:
            details = "".join(f"  {name}={value}" for name, value in fields.items())
            return printable(f"{time[11:19]} {level:7} {event}{details}")
        return json.dumps({"time": time, "level": level, "event": event, **fields}, default=str)


def configure() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(readable=sys.stderr.isatty()))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    _logger.setLevel(logging.INFO)
