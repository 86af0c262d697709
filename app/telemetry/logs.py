"""JSON lines on standard output. Nothing that a caller sent is written, but for a request id."""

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

# If nothing reads the output, the oldest lines are lost and the service goes on.
_lines: deque[object] = deque(maxlen=100_000)
_writing = threading.Lock()
# A write up to this size cannot be interleaved with another worker's.
_ATOMIC_WRITE = 4_096
_STANDARD_OUTPUT = 1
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
    """Gives the kind of error and where it arose, but not its message, which may quote a value."""
    frames = traceback.extract_tb(error.__traceback__)[-12:]
    trace = [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames]
    log("error", type(error).__name__, trace=trace, **details)


def flush() -> None:
    if not _writing.acquire(timeout=1):
        return
    try:
        text = _encode([_lines.popleft() for _ in range(len(_lines))])
        start = 0
        while start < len(text):
            end = (
                text.rfind(b"\n", start, start + _ATOMIC_WRITE) + 1 or text.index(b"\n", start) + 1
            )
            start += os.write(_STANDARD_OUTPUT, text[start:end])
    except OSError:
        pass  # The output is closed or full, which is no reason to stop scoring.
    finally:
        _writing.release()


@cache
def start() -> None:
    """Writes from a thread, so that a slow reader of the log cannot hold up a request."""

    def keep_flushing() -> None:
        while True:
            # Under load, many short writes hold up requests less than one long one.
            pause = 0.01 if _lines else 0.05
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
    """Uvicorn's messages become JSON. Its access log goes: a path or query may hold anything."""
    for name in ("uvicorn.access", "uvicorn"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [], False
    logger.addHandler(_Handler())
    logger.setLevel(logging.INFO)
    # The form parser's warnings quote the bytes that it stumbled on.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
