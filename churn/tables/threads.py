"""Works on a table's pieces on two threads. NumPy and Polars let go of the interpreter's lock."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

_THREADS = 2


def map_on_threads[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """`map`, never more than a few items ahead, so that memory stays flat."""
    with ThreadPoolExecutor(_THREADS) as pool:
        yield from pool.map(work, items, buffersize=_THREADS)
