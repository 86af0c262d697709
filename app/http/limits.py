"""What requests may take of a worker: bytes of memory and of disk, and places for heavy work."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from app.http.errors import BusyError
from app.settings import Settings
from churn.errors import TooLargeError
from churn.records.json_parser import containers_in
from churn.tables.options import MB

# A body up to this size is parsed on the event loop itself, in a few milliseconds.
LIGHT_BODY = MB // 2
LONGEST_HEAD = 65_536
MOST_CONTAINERS = 500_000
# While a body arrives or a reply leaves, so many bytes a second must move, on average.
LEAST_RATE = 8_192
# An upload's share of the temporary folder, in times the limit on its size.
UPLOAD_ROOM = 5
_WAITING_LOOKUPS = 512


class Budget:
    """Bytes that requests share. Threads may share it too."""

    def __init__(self, most: int, what: str) -> None:
        self._most, self._what, self._used = most, what, 0
        self._changing = threading.Lock()

    def add(self, size: int) -> None:
        """Counts bytes that are already spent, or with a negative `size` given back."""
        with self._changing:
            self._used += size

    def refuse_if_spent(self) -> None:
        if self._used > self._most:
            raise BusyError(f"too much is waiting {self._what}")

    @contextmanager
    def claim(self, most: int | None = None) -> Iterator[Callable[[int], None]]:
        """Yields a function that takes bytes until the block ends, and raises if there are none."""
        taken = 0

        def take(size: int) -> None:
            nonlocal taken
            taken += size
            self.add(size)
            if most is not None and taken > most:
                raise TooLargeError(f"this needs over {most // MB:,} MB {self._what}; split it")
            self.refuse_if_spent()

        try:
            yield take
        finally:
            self.add(-taken)


class WorkQueue:
    """Lets a few requests work on threads, and a few more wait. The rest get 503."""

    def __init__(self, working: int, waiting: int, memory: Budget) -> None:
        self._turns, self._room = asyncio.Semaphore(working), working + waiting
        self._memory = memory

    async def run[Result](self, work: Callable[..., Result], *arguments: object) -> Result:
        if not self._room:
            raise BusyError("too much heavy work is waiting")
        self._room -= 1
        try:
            async with self._turns:
                self._memory.refuse_if_spent()  # Unread replies may have spent it meanwhile.
                return await asyncio.to_thread(work, *arguments)
        finally:
            self._room += 1


class Limits:
    """`memory` is for bodies that have arrived and replies that have not left."""

    def __init__(self, settings: Settings) -> None:
        self.timeout = settings.timeout_seconds
        self.largest_body = settings.max_body_mb * MB
        self.largest_upload = settings.max_upload_mb * MB
        self.memory = Budget(max(settings.max_buffer_mb * MB, 2 * self.largest_body), "in memory")
        self.disk = Budget(settings.max_heavy * UPLOAD_ROOM * self.largest_upload, "on disk")
        self.batches = WorkQueue(settings.max_heavy, settings.max_waiting, self.memory)
        self.lookups = WorkQueue(settings.max_heavy, _WAITING_LOOKUPS, self.memory)
        self.uploads = WorkQueue(settings.max_heavy, settings.max_waiting, self.memory)


def refuse_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError(f"the body is over this route's limit of {limit / MB:g} MB")


def refuse_length(customers: int, limit: int) -> None:
    if customers > limit:
        raise TooLargeError(
            f"a batch holds up to {limit:,} customers; split it, or use /predict/file"
        )


def refuse_containers(body: bytes) -> None:
    """An empty object is two bytes in a body, and thirty times that in memory."""
    if len(body) > 2 * MOST_CONTAINERS and containers_in(body) > MOST_CONTAINERS:
        raise TooLargeError(f"the body has more than {MOST_CONTAINERS:,} objects and lists")
