"""Writes a file or a folder whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yields a hidden path beside `target`, which takes its place if the block succeeds."""
    target = target.resolve()
    draft = target.with_name(f".draft-{secrets.token_hex(6)}{target.suffix}")
    try:
        yield draft
        for path in draft.iterdir() if draft.is_dir() else [draft]:
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        _remove(draft)


def sweep(folder: Path) -> None:
    """Removes the drafts of writers that were killed. No other writer may be at work."""
    for draft in folder.glob(".draft-*"):
        _remove(draft)


def _remove(draft: Path) -> None:
    if draft.is_dir():
        shutil.rmtree(draft)
    draft.unlink(missing_ok=True)
