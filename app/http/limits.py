"""Limits what requests may take of a worker: memory, disk, and threads for heavy work."""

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
# The most bytes in a request's line and headers. It leaves room for large tokens and cookies.
LONGEST_HEAD = 65_536
# The most objects and lists in a JSON body, which holds their memory to some tens of megabytes.
MOST_CONTAINERS = 500_000
# While a body arrives or a reply leaves, this many bytes a second must move, on average. Any real
# link is faster, and a client that trickles cannot hold a connection for ever.
LEAST_RATE = 8_192
# An upload and the files made from it may fill this many times the limit on its size, on disk.
UPLOAD_ROOM = 5
# Lookups are small and quick, so many more may wait than batches. It is chosen by judgement.
_WAITING_LOOKUPS = 512


class Budget:
    """A number of bytes that all requests share, from any thread. `where` is for messages."""

    def __init__(self, most: int, where: str) -> None:
        self._most, self._where, self._used = most, where, 0
        self._changing = threading.Lock()

    def add(self, size: int) -> None:
        """Counts bytes that are already in use. A negative `size` gives bytes back."""
        with self._changing:
            self._used += size

    def refuse_if_spent(self) -> None:
        if self._used > self._most:
            raise BusyError(f"too much is waiting {self._where}")

    @contextmanager
    def claim(self, most: int | None = None) -> Iterator[Callable[[int], None]]:
        """Yields a function that takes bytes from the budget, until the block ends.

        The function raises `BusyError` if the budget is spent, and `TooLargeError` if this claim
        alone has taken more than `most`.
        """
        taken = 0

        def take(size: int) -> None:
            nonlocal taken
            taken += size
            self.add(size)
            if most is not None and taken > most:
                raise TooLargeError(f"this needs over {most // MB:,} MB {self._where}; split it")
            self.refuse_if_spent()

        try:
            yield take
        finally:
            self.add(-taken)


class WorkQueue:
    """Lets a few requests work on threads, and a few more wait. The rest get 503."""

    def __init__(self, working: int, waiting: int, memory: Budget) -> None:
        self._turns, self._free_places = asyncio.Semaphore(working), working + waiting
        self._memory = memory

    async def run[Result](self, work: Callable[..., Result], *arguments: object) -> Result:
        if not self._free_places:
            raise BusyError("too much heavy work is waiting")
        self._free_places -= 1
        try:
            async with self._turns:
                self._memory.refuse_if_spent()  # Unread replies may have spent it meanwhile.
                return await asyncio.to_thread(work, *arguments)
        finally:
            self._free_places += 1


class Limits:
    """One worker's limits, budgets and queues.

    `memory` is the budget for bodies that have arrived and replies that have not yet left.
    """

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
    """Refuses JSON with too many objects and lists, before it is parsed.

    An empty object is two bytes in a body, and thirty times that in memory.
    """
    if len(body) > 2 * MOST_CONTAINERS and containers_in(body) > MOST_CONTAINERS:
        raise TooLargeError(f"the body has more than {MOST_CONTAINERS:,} objects and lists")
