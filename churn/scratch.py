"""Temporary files and folders that only their owner can read, and that outlive no process for long.

They hold customers' data. On Linux a file has no name, so it goes with its process, however that
ends. Anything else is in a private folder that its process keeps locked, and the next process to
work there removes the folders whose locks are free.
"""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_PREFIX = ".churn-scratch-"
_LOCK = ".lock"
_RETRY_SECONDS = 0.01, 0.03, 0.1, 0.3, 1
_OPEN_FILES = Path("/proc/self/fd")


@contextmanager
def scratch_file(parent: Path | None = None) -> Iterator[Path]:
    """The path of an empty file on the file system of `parent`, or of the temporary folder."""
    descriptor = _open_unnamed(parent or Path(tempfile.gettempdir()))
    if descriptor is None:
        with scratch_folder(parent) as folder:
            (folder / "file").touch(0o600)
            yield folder / "file"
        return
    try:
        clear_abandoned(parent)
        yield _OPEN_FILES / str(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def path_of(file: IO[bytes]) -> Iterator[Path]:
    """A path to the bytes of an open temporary file. Only outside Linux does that take a copy."""
    descriptor = file.fileno()
    file.flush()
    if _OPEN_FILES.is_dir():
        yield _OPEN_FILES / str(descriptor)
        return
    with scratch_file() as copy:
        with copy.open("wb") as target:
            shutil.copyfileobj(file, target)
        yield copy


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    from filelock import FileLock

    clear_abandoned(parent)
    # Another process may put the lock's file back while the emptied folder is being removed.
    with (
        tempfile.TemporaryDirectory(None, _PREFIX, parent, ignore_cleanup_errors=True) as folder,
        FileLock(Path(folder, _LOCK), mode=0o600, thread_local=False),
    ):
        (contents := Path(folder, "contents")).mkdir(0o700)
        try:
            yield contents
        finally:  # While it is still locked, or it would look abandoned.
            with suppress(FileNotFoundError):
                shutil.rmtree(contents)


def clear_abandoned(parent: Path | None = None) -> None:
    """Removes the folders that killed processes left in `parent`, or in the temporary folder."""
    # A folder gets its contents only once it is locked, so one that is being set up is safe.
    for contents in Path(parent or tempfile.gettempdir()).glob(f"{_PREFIX}*/contents"):
        from filelock import FileLock

        folder = contents.parent
        with suppress(OSError):  # Among them the lock's timeout, if its process is alive.
            if is_ours(folder):
                with FileLock(folder / _LOCK, timeout=0, mode=0o600):
                    shutil.rmtree(contents)
                shutil.rmtree(folder)


def is_ours(folder: Path) -> bool:
    return not folder.is_symlink() and (os.name == "nt" or folder.stat().st_uid == os.getuid())


def _open_unnamed(parent: Path) -> int | None:
    if hasattr(os, "O_TMPFILE") and _OPEN_FILES.is_dir():
        with suppress(OSError):  # Some file systems, such as NFS, have no such files.
            return os.open(parent, os.O_TMPFILE | os.O_RDWR, 0o600)
    return None


def _replace(file: Path, target: Path) -> None:
    """Windows refuses while another process has `target` open, as a worker has the pointer."""
    for pause in _RETRY_SECONDS:
        with suppress(PermissionError):
            file.replace(target)
            return
        time.sleep(pause)
    file.replace(target)


def give_name(file: Path, target: Path) -> None:
    """Makes a file from `scratch_file(target.parent)` take the place of `target`, in one step."""
    if file.parent != _OPEN_FILES:
        _replace(file, target)
        return
    # A link cannot replace a file, so it is made out of sight and then renamed.
    with scratch_folder(target.parent) as folder:
        open_files = os.open(_OPEN_FILES, os.O_RDONLY)
        try:
            os.link(file.name, folder / "file", src_dir_fd=open_files)
        finally:
            os.close(open_files)
        _replace(folder / "file", target)
