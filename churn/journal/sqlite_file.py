"""What a journal in SQLite needs beyond SQL: durable commits, and bytes that are really gone."""

import os
import sqlite3
from functools import cache
from pathlib import Path

import sqlalchemy as sql

from churn.errors import JournalError
from churn.tables.options import MB

# How long to wait for another writer.
PATIENCE_SECONDS = 10

_BLOCK = 8 * MB


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._inode = self.path.stat().st_ino

    def connect(self) -> sqlite3.Connection:
        """Never creates the file, which would hide that the journal is gone."""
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
        """An open connection would go on writing to a file that has been deleted or replaced."""
        try:
            is_there = self.path.stat().st_ino == self._inode
        except OSError:
            is_there = False
        if not is_there:
            raise JournalError(f"{self.path.name} has been deleted or replaced; start again")

    def scrub(self, connection: sql.Connection, text: str | None = None) -> None:
        """Empties the write-ahead log. If `text` is still in the file, the file is rebuilt.

        Deleted rows are zeroed, but about one in a hundred has left a copy where a page was split.
        """
        self._checkpoint(connection)
        if text and self._holds(text.encode()):
            connection.exec_driver_sql("VACUUM")
            self._checkpoint(connection)

    def _checkpoint(self, connection: sql.Connection) -> None:
        # Another checkpoint is not waited for, as a reader is.
        for _ in range(3):
            if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                return
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            connection.rollback()
        raise JournalError(
            f"the rows are deleted, but a long reading of {self.path.name} keeps their bytes in it;"
            " do this again once that has ended"
        )

    def _holds(self, needle: bytes) -> bool:
        with open(_descriptor(self.path, self._inode), "rb", closefd=False) as file:
            file.seek(0)
            tail = b""
            while block := file.read(_BLOCK):
                if needle in block or needle in tail + block[: len(needle)]:
                    return True
                tail = block[-len(needle) :]
        return False


@cache
def _descriptor(path: Path, inode: int) -> int:
    """Never closed, since closing any descriptor of a file drops the process's locks on it."""
    return os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
