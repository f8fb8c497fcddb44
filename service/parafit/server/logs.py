"""Logs are JSON lines on standard error. They hold no keys and no rows."""

import logging
import sys
import traceback
from contextlib import suppress

import orjson


def write_lines(lines: bytes) -> None:
    # A full disk must not fail the request that is being logged.
    with suppress(OSError):
        sys.stderr.buffer.write(lines)
        sys.stderr.buffer.flush()


class JsonLines(logging.Handler):
    """An exception's message can quote a user's rows, so only `debug` shows it."""

    def __init__(self, debug: bool) -> None:
        super().__init__()
        self._debug = debug

    def emit(self, record: logging.LogRecord) -> None:
        entry: dict[str, object] = {
            "time": record.created,
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        entry |= {key: getattr(record, key) for key in ("request_id", "job_id") if hasattr(record, key)}
        if record.exc_info and (error := record.exc_info[1]):
            entry["error"] = type(error).__qualname__
            frames = traceback.extract_tb(error.__traceback__)
            entry["traceback"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
            if self._debug:
                entry["detail"] = ascii(error.__cause__ or error)
        write_lines(orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE))


def configure_logs(debug: bool) -> None:
    logging.basicConfig(level=logging.WARNING, handlers=[JsonLines(debug)], force=True)
    logging.getLogger("parafit").setLevel(logging.INFO)
    logging.captureWarnings(True)
