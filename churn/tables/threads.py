"""Works on a table's chunks on two threads, which NumPy and Polars let run at the same time."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

# Each further thread would hold another chunk in memory. Two was chosen by judgement.
_THREADS = 2


def map_on_threads[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Like `map`, on threads. It reads only a few items ahead, so that memory stays flat."""
    with ThreadPoolExecutor(_THREADS) as pool:
        yield from pool.map(work, items, buffersize=_THREADS)
