"""Writes the service's log as JSON lines on standard output.

Nothing that a caller sent is written, except a request's id.
"""

import atexit
import json
import logging
import os
import threading
import time
import traceback
from collections import deque
from datetime import UTC, datetime
from functools import cache, lru_cache

import msgspec

# If nothing reads the output, lines past this many are lost, oldest first, and scoring goes on.
_MOST_WAITING_LINES = 100_000
# A failure's trace has its innermost frames, since the outer ones are always the framework's.
_TRACE_FRAMES = 12
# The pauses between writes. Under load, many short writes hold up requests less than one long one.
_BUSY_PAUSE_SECONDS = 0.01
_IDLE_PAUSE_SECONDS = 0.05
# A flush waits this long for another that is stuck, so that a full pipe cannot block an exit.
_LOCK_WAIT_SECONDS = 1
# A write up to this size cannot be interleaved with another worker's.
_ATOMIC_WRITE = 4_096
_STANDARD_OUTPUT = 1

_lines: deque[object] = deque(maxlen=_MOST_WAITING_LINES)
_writing = threading.Lock()
_encode = msgspec.json.Encoder().encode_lines


class _Request(msgspec.Struct, gc=False):
    time: str
    level: str
    message: str
    request_id: str
    method: str
    route: str
    status: int
    microseconds: int
    fast_protocol: bool


@lru_cache(maxsize=1)
def _timestamp(second: int) -> str:
    return f"{datetime.fromtimestamp(second, UTC):%Y-%m-%dT%H:%M:%SZ}"


def log(level: str, message: str, **details: object) -> None:
    entry = {"time": _timestamp(int(time.time())), "level": level, "message": message}
    # `json` takes any text, such as a folder's name that is not Unicode.
    line = json.dumps(entry | {"pid": os.getpid()} | details, separators=(",", ":"))
    _lines.append(msgspec.Raw(line))


def log_request(
    request_id: str, method: str, route: str, status: int, seconds: float, fast: bool
) -> None:
    now, took = _timestamp(int(time.time())), int(seconds * 1e6)
    _lines.append(_Request(now, "info", "request", request_id, method, route, status, took, fast))


def log_failure(error: BaseException, **details: object) -> None:
    """Logs an error's type and where it arose, but not its message, which may quote a value."""
    frames = traceback.extract_tb(error.__traceback__)[-_TRACE_FRAMES:]
    trace = [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames]
    log("error", type(error).__name__, trace=trace, **details)


def flush() -> None:
    """Writes the lines that are waiting. Each write ends at the end of a line."""
    if not _writing.acquire(timeout=_LOCK_WAIT_SECONDS):
        return
    try:
        text = _encode([_lines.popleft() for _ in range(len(_lines))])
        start = 0
        while start < len(text):
            end = text.rfind(b"\n", start, start + _ATOMIC_WRITE) + 1
            if not end:  # One line alone is longer than an atomic write.
                end = text.index(b"\n", start) + 1
            start += os.write(_STANDARD_OUTPUT, text[start:end])
    except OSError:
        pass  # The output is closed or full, which is no reason to stop scoring.
    finally:
        _writing.release()


@cache
def start() -> None:
    """Starts the thread that writes the log, so that a slow reader cannot hold up a request."""

    def keep_flushing() -> None:
        while True:
            pause = _BUSY_PAUSE_SECONDS if _lines else _IDLE_PAUSE_SECONDS
            flush()
            time.sleep(pause)

    threading.Thread(target=keep_flushing, name="logs", daemon=True).start()
    atexit.register(flush)
    _adopt_uvicorn()


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and record.exc_info[1]:
            log_failure(record.exc_info[1])
        else:
            log(record.levelname.lower(), record.getMessage())


def _adopt_uvicorn() -> None:
    """Sends uvicorn's messages to this log, and drops its access log, which shows queries."""
    access, general = logging.getLogger("uvicorn.access"), logging.getLogger("uvicorn")
    access.handlers, general.handlers = [], [_Handler()]
    access.propagate = general.propagate = False
    general.setLevel(logging.INFO)
    # The form parser's warnings quote the bytes that it stumbled on.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
