"""Knows an erased id again by a keyed hash. The secret is kept outside the journal."""

import hashlib
import secrets
import threading
from collections.abc import Sequence
from pathlib import Path

import sqlalchemy as sql

from churn.atomic import staged_file
from churn.errors import JournalError
from churn.journal.schema import erasures, identity

VARIABLE = "CHURN_JOURNAL_SECRET"

_NEWER = sql.select(erasures).where(erasures.c.id > sql.bindparam("last"))


class Erased:
    """The secret is the one `given`, or else is in a file: by SQLite's, or in the home folder."""

    def __init__(self, given: str | None, sqlite_file: Path | None) -> None:
        self._given, self._sqlite_file = given, sqlite_file
        self._hashes: set[bytes] = set()
        self._last = 0
        self._key: bytes | None = None
        self._refreshing = threading.Lock()

    def among(self, connection: sql.Connection, ids: Sequence[str]) -> set[str]:
        """Those that have been erased, as of this transaction."""
        newer = connection.execute(_NEWER, {"last": self._last}).all()
        with self._refreshing:
            for number, keyed_hash in newer:
                self._hashes.add(keyed_hash)
                self._last = max(self._last, number)
        if not self._hashes:
            return set()
        key = self._key = self._key or self.key(connection)
        return {customer for customer in ids if _hashed(customer, key) in self._hashes}

    def add(self, connection: sql.Connection, customer: str) -> None:
        if not self.among(connection, [customer]):
            keyed_hash = _hashed(customer, self.key(connection))
            connection.execute(erasures.insert(), {"keyed_hash": keyed_hash})

    def key(self, connection: sql.Connection) -> bytes:
        """Raises unless the secret is there, and is this journal's."""
        key, file = self._read(connection), self._file(connection)
        if key and _hashed("", key) == connection.scalar(sql.select(identity.c.secret_check)):
            return key
        fault = f"{VARIABLE if self._given else file} is {'another' if key else 'missing'}"
        raise JournalError(
            f"without the journal's secret, erased customers cannot be known, and {fault};"
            f" restore the file that `churn journal init` wrote, or set {VARIABLE} to its text"
        )

    def settle(self, connection: sql.Connection, anew: bool) -> Path | None:
        """Takes the secret that there is, or makes one, and gives its file.

        It can be done `anew` until the first erasure.
        """
        is_new = connection.scalar(sql.select(identity.c.secret_check)) is None
        if is_new or (anew and not connection.scalar(sql.select(erasures.c.id).limit(1))):
            if not self._read(connection):
                self._file(connection).parent.mkdir(0o700, parents=True, exist_ok=True)
                with staged_file(self._file(connection), 0o600) as draft:
                    draft.write_text(secrets.token_urlsafe(32) + "\n")
            check = _hashed("", self._read(connection) or b"")
            connection.execute(identity.update().values(secret_check=check))
        self.key(connection)
        return None if self._given else self._file(connection)

    def _file(self, connection: sql.Connection) -> Path:
        if self._sqlite_file:
            return self._sqlite_file.with_name(f"{self._sqlite_file.name}.key")
        journal = connection.scalar(sql.select(identity.c.id))
        return Path.home() / ".config" / "churn" / f"journal-{journal}.key"

    def _read(self, connection: sql.Connection) -> bytes | None:
        try:
            text = self._given.encode() if self._given else self._file(connection).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise JournalError(f"cannot read {error.filename}: {error.strerror}") from None
        return hashlib.sha256(text.strip()).digest() if text.strip() else None


def _hashed(customer: str, key: bytes) -> bytes:
    return hashlib.blake2b(customer.encode(), key=key, digest_size=16).digest()
