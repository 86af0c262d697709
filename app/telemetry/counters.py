"""Counters in memory-mapped files, one for each worker, which any worker can total."""

import hashlib
import multiprocessing
import os
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int64]


def workers_folder() -> Path:
    """A folder for one parent's workers. They inherit its random key, so only they know it."""
    token = hashlib.sha256(bytes(multiprocessing.current_process().authkey)).hexdigest()[:24]
    return Path(tempfile.gettempdir(), f"churn-workers-{token}")


class Counters:
    """Each worker maps a file of its own, which outlives it. A lone process needs no files."""

    def __init__(self, folder: Path | None, name: str, shape: tuple[int, ...]) -> None:
        self._folder, self._name = folder, hashlib.sha256(name.encode()).hexdigest()[:16]
        self.own: Counts = np.zeros(shape, np.int64)
        if folder:
            path = folder / f"{self._name}.{os.getpid()}"
            if not path.exists():
                self.own.tofile(path)
            self.own = np.asarray(np.memmap(path, np.int64, "r+", shape=shape))

    def by_worker(self) -> Counts:
        """Every worker's counts, stacked."""
        if not self._folder:
            return self.own[None].copy()
        found = (np.fromfile(path, np.int64) for path in self._folder.glob(f"{self._name}.*"))
        return np.array(
            [each.reshape(self.own.shape) for each in found if each.size == self.own.size]
        )

    def total(self) -> Counts:
        total: Counts = self.by_worker().sum(axis=0)
        return total
