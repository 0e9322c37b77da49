"""One line an event: JSON for a collector, plain text on a terminal.

A thread does the writing, so that a reader who stops reading holds up no request.
"""

import json
import logging
import os
import sys
import threading
import traceback
from contextlib import suppress
from datetime import UTC, datetime

from policies.text import printable

# Some thousands of lines may wait for a slow reader. Further ones are dropped, and counted.
_WAITING_BYTES = 2**20
_EXIT_SECONDS = 1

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


class BackgroundHandler(logging.Handler):
    def __init__(self, descriptor: int) -> None:
        super().__init__()
        self.dropped = 0
        self._descriptor = descriptor
        self._waiting = bytearray()  # with what is being written
        self._changed = threading.Condition()
        threading.Thread(target=self._write, name="log", daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        line = f"{self.format(record)}\n".encode(errors="backslashreplace")
        with self._changed:
            if len(self._waiting) < _WAITING_BYTES:
                self._waiting += line
                self._changed.notify_all()
            else:
                self.dropped += 1

    def flush(self) -> None:
        """The logging module calls this at exit, which a stuck reader must not prevent either."""
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting, _EXIT_SECONDS)

    def _write(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                batch = bytes(self._waiting)
            written = 0
            # Not through sys.stderr: Python would wait at exit for the lock on its buffer.
            with suppress(OSError):
                while written < len(batch):
                    written += os.write(self._descriptor, batch[written:])
            with self._changed:
                self.dropped += batch.count(b"\n", written)
                del self._waiting[: len(batch)]
                self._changed.notify_all()


def dropped() -> int:
    handlers = logging.getLogger().handlers
    return sum(each.dropped for each in handlers if isinstance(each, BackgroundHandler))


def configure() -> None:
    handler = BackgroundHandler(sys.stderr.fileno())
    handler.setFormatter(_Formatter(readable=sys.stderr.isatty()))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    _logger.setLevel(logging.INFO)
