"""Counters that each worker keeps in memory, and publishes to the others through files.

Scoring and changing the model never depend on the files. While they cannot be written, totals
lack the other workers' latest counts.
"""

import hashlib
import multiprocessing
import os
import shutil
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from churn.scratch import is_ours

Counts = NDArray[np.int64]


class SharedFolder:
    """A temporary folder that the workers of one service share. It is made again if deleted."""

    def __init__(self) -> None:
        # Workers inherit their parent's random key, so they alone agree on the name.
        token = hashlib.sha256(bytes(multiprocessing.current_process().authkey)).hexdigest()[:24]
        self._path = Path(tempfile.gettempdir(), f"churn-workers-{token}")
        self._written: dict[str, bytes] = {}
        self._writing = threading.Lock()

    def write(self, name: str, content: bytes) -> None:
        """Replaces a file in one step, unless it already has this content. Failures are ignored."""
        with self._writing, suppress(OSError):
            if self._written.get(name) != content or not (self._path / name).exists():
                self._path.mkdir(mode=0o700, exist_ok=True)
                if is_ours(self._path):
                    draft = self._path / f".{os.getpid()}"
                    draft.write_bytes(content)
                    draft.replace(self._path / name)
                    self._written[name] = content

    def read(self, pattern: str) -> dict[str, bytes]:
        """The contents of the files whose names match a glob pattern, by name."""
        contents = {}
        with suppress(OSError):
            if is_ours(self._path):
                for path in self._path.glob(pattern):
                    contents[path.name] = path.read_bytes()
        return contents

    def remove(self) -> None:
        shutil.rmtree(self._path, ignore_errors=True)


class Counters:
    """An array of counts. Each worker adds to its `own`, and can read the total of all.

    A dead worker's file stays, so that totals do not fall. A lone process needs no folder.
    """

    def __init__(self, folder: SharedFolder | None, name: str, shape: tuple[int, ...]) -> None:
        self._folder, self._name = folder, hashlib.sha256(name.encode()).hexdigest()[:16]
        self._file = f"{self._name}.{os.getpid()}"
        self.own: Counts = np.zeros(shape, np.int64)
        # This worker may have served this version before.
        for earlier in self._published(self._file).values():
            self.own += earlier

    def publish(self) -> None:
        if self._folder:
            self._folder.write(self._file, self.own.tobytes())

    def by_worker(self) -> Counts:
        """Every worker's counts, stacked."""
        own = self.own.copy()
        self.publish()  # So that no other worker gives a lower total afterwards.
        counts = self._published(f"{self._name}.*") | {self._file: own}
        return np.array(list(counts.values()))

    def total(self) -> Counts:
        total: Counts = self.by_worker().sum(axis=0)
        return total

    def _published(self, pattern: str) -> dict[str, Counts]:
        files = self._folder.read(pattern) if self._folder else {}
        return {
            name: np.frombuffer(content, np.int64).reshape(self.own.shape)
            for name, content in files.items()
            if len(content) == self.own.nbytes
        }
