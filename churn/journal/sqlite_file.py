"""What a journal in SQLite needs beyond SQL: durable commits, and bytes that are really gone."""

import os
import sqlite3
from collections.abc import Collection
from functools import cache
from pathlib import Path

import sqlalchemy as sql

from churn.errors import JournalError
from churn.tables.options import MB

# How long to wait for another writer. Chosen by judgement.
PATIENCE_SECONDS = 10

# How much of the file is searched at a time, and how often a checkpoint is tried. By judgement.
_BLOCK = 8 * MB
_CHECKPOINT_TRIES = 3


class SqliteFile:
    """The file of a journal in SQLite."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._inode = self.path.stat().st_ino

    def connect(self) -> sqlite3.Connection:
        """Opens the file. It never creates one, which would hide that the journal is gone."""
        uri = f"{self.path.as_uri()}?mode=rw"
        connection = sqlite3.connect(
            uri, timeout=PATIENCE_SECONDS, uri=True, check_same_thread=False
        )
        connection.executescript(
            "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA cache_size = -16000;"
            f" PRAGMA journal_size_limit = {64 * MB}"
        )
        return connection

    def refuse_if_moved(self) -> None:
        """Raises if the file has been deleted or replaced, which a connection would not notice."""
        try:
            is_there = self.path.stat().st_ino == self._inode
        except OSError:
            is_there = False
        if not is_there:
            fact = f"{self.path.name} has been deleted or replaced; start again"
            raise JournalError(fact, code="journal_moved")

    def scrub(self, connection: sql.Connection, texts: Collection[str]) -> None:
        """Empties the write-ahead log. If any of the `texts` is still in the file, that is rebuilt.

        Deleted rows are zeroed, but about one in a hundred has left a copy where a page was split.
        """
        self._checkpoint(connection)
        if texts and self._holds([text.encode() for text in texts]):
            connection.exec_driver_sql("VACUUM")
            self._checkpoint(connection)

    def _checkpoint(self, connection: sql.Connection) -> None:
        # Another checkpoint is not waited for, as a reader is.
        for _ in range(_CHECKPOINT_TRIES):
            if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                return
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            connection.rollback()
        raise JournalError(
            f"the rows are deleted, but a long reading of {self.path.name} keeps their bytes in it;"
            " do this again once that has ended",
            code="journal_busy",
        )

    def _holds(self, needles: list[bytes]) -> bool:
        # A text that contains another needs no search of its own.
        needles = [long for long in needles if sum(short in long for short in needles) == 1]
        overlap = max(map(len, needles))
        with open(_descriptor(self.path, self._inode), "rb", closefd=False) as file:
            file.seek(0)
            tail = b""
            while block := file.read(_BLOCK):
                seam = tail + block[:overlap]
                if any(needle in block or needle in seam for needle in needles):
                    return True
                tail = block[-overlap:]
        return False


@cache
def _descriptor(path: Path, inode: int) -> int:
    """A descriptor that stays open, since closing any would drop the process's file locks."""
    return os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
