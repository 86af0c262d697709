"""Writes a file or a folder whole or not at all. Until it is whole, no one else can read it."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from churn.scratch import give_name, scratch_file, scratch_folder

# The permissions of a finished folder and its files: all may read them, and their owner may write.
_FOLDER_MODE, _FILE_MODE = 0o755, 0o644


@contextmanager
def staged_file(target: Path, mode: int | None = None) -> Iterator[Path]:
    """Yields a draft, which takes the place of `target` if the block succeeds.

    Without a `mode`, it gets that of the file that it replaces, or else that of any new file.
    """
    target = target.resolve()
    with scratch_file(target.parent) as draft:
        yield draft
        _sync(draft)
        draft.chmod(mode or _usual_mode(target))
        give_name(draft, target)


@contextmanager
def staged_folder(target: Path) -> Iterator[Path]:
    """Yields an empty folder, which becomes `target`, for all to read, if the block succeeds."""
    with scratch_folder(target.parent) as scratch:
        (draft := scratch / "draft").mkdir()
        yield draft
        for file in draft.iterdir():
            _sync(file)
            file.chmod(_FILE_MODE)
        draft.chmod(_FOLDER_MODE)
        draft.replace(target)


def _sync(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _usual_mode(target: Path) -> int:
    """The permissions of the file at `target`, or else those that a new file would get."""
    if target.is_file():
        return stat.S_IMODE(target.stat().st_mode)
    os.umask(mask := os.umask(0o077))  # The mask can be read only by setting it.
    return 0o666 & ~mask
