"""Recognises erased ids by their keyed hashes. The secret is kept outside the journal."""

import hashlib
import secrets
import threading
from collections.abc import Collection, Sequence
from pathlib import Path

import sqlalchemy as sql

from churn.atomic import staged_file
from churn.errors import JournalError
from churn.journal.schema import erasures, identity
from churn.records.ids import canonical_id

VARIABLE = "CHURN_JOURNAL_SECRET"
# No id has a NUL, so the hash of a loose key that starts with one is never that of an id.
_LOOSE = "\0"
_NEWER = sql.select(erasures).where(erasures.c.id > sql.bindparam("last"))


class Erased:
    """The journal's erasures. Threads may share it.

    The secret is the one `given`. Otherwise it is in a file, beside a SQLite journal or in the home
    folder.
    """

    def __init__(self, given: str | None, sqlite_file: Path | None) -> None:
        self._given, self._sqlite_file = given, sqlite_file
        self._hashes: set[bytes] = set()
        self._last = 0
        self._key: bytes | None = None
        self._refreshing = threading.Lock()

    def among(self, connection: sql.Connection, ids: Sequence[str]) -> set[str]:
        """Those of the ids, in any exact spelling, that have been erased as of this transaction.

        A stored hash cannot be made again, and one from an earlier release may be of an id that is
        not canonical. So the text as given is checked too, and a number as a float would show it.
        """
        if not (keyed := self._refreshed(connection)):
            return set()
        erased = {text for text in ids if self._is_stored(keyed, canonical_id(text))}
        # Every recorded score comes through here, so the few unusual ids are set apart first.
        unusual = (text for text in ids if not text.isalnum() and canonical_id(text) != text)
        return erased | {text for text in unusual if self._is_stored(keyed, text.strip())}

    def barred_keys(self, connection: sql.Connection, keys: Collection[str]) -> set[str]:
        """Those of the unpadded loose keys that an erased customer's opt-out barred from calls."""
        if not (keyed := self._refreshed(connection)):
            return set()
        return {key for key in keys if self._is_stored(keyed, _LOOSE + key)}

    def add(self, connection: sql.Connection, customer: str) -> None:
        """Records the erasure of a canonical id."""
        self._store(connection, customer)

    def bar_keys(self, connection: sql.Connection, keys: Collection[str]) -> None:
        """Bars calls to ids with these unpadded loose keys for good. It erases no one."""
        for key in keys:
            self._store(connection, _LOOSE + key)

    def _store(self, connection: sql.Connection, text: str) -> None:
        keyed_hash = _hashed(text, self.key(connection))
        if not connection.scalar(sql.select(erasures.c.id).filter_by(keyed_hash=keyed_hash)):
            connection.execute(erasures.insert(), {"keyed_hash": keyed_hash})

    def _refreshed(self, connection: sql.Connection) -> hashlib.blake2b | None:
        """Reads any new hashes. Gives a hasher with the key, or None if no one is erased."""
        newer = connection.execute(_NEWER, {"last": self._last}).all()
        with self._refreshing:
            for number, keyed_hash in newer:
                self._hashes.add(keyed_hash)
                self._last = max(self._last, number)
        if not self._hashes:
            return None
        self._key = self._key or self.key(connection)
        return _hasher(self._key)

    def _is_stored(self, keyed: hashlib.blake2b, text: str) -> bool:
        """Whether a text's hash is stored or, for a number, the hash of its spelling as a float."""
        hasher = keyed.copy()  # This is quicker than keying a new one.
        hasher.update(text.encode())
        if hasher.digest() in self._hashes:
            return True
        if not text.isdecimal():
            return False
        hasher.update(b".0")
        return hasher.digest() in self._hashes and canonical_id(f"{text}.0") == text

    def key(self, connection: sql.Connection) -> bytes:
        """The key of the hashes. Raises unless the secret is there, and is this journal's."""
        key, file = self._read(connection), self._file(connection)
        if key and _hashed("", key) == connection.scalar(sql.select(identity.c.secret_check)):
            return key
        fault = f"{VARIABLE if self._given else file} is {'another' if key else 'missing'}"
        raise JournalError(
            f"without the journal's secret, erased customers cannot be known, and {fault};"
            f" restore the file that `churn journal init` wrote, or set {VARIABLE} to its text",
            code="wrong_journal_secret" if key else "missing_journal_secret",
        )

    def settle(self, connection: sql.Connection, anew: bool) -> Path | None:
        """Adopts the secret that is there, or makes one, and gives its file if it has one.

        With `anew` another secret is adopted, which is possible only until the first erasure.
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
            fact = f"cannot read {error.filename}: {error.strerror}"
            raise JournalError(fact, code="unreadable_file") from None
        return hashlib.sha256(text.strip()).digest() if text.strip() else None


def _hasher(key: bytes) -> hashlib.blake2b:
    return hashlib.blake2b(key=key, digest_size=16)


def _hashed(text: str, key: bytes) -> bytes:
    hasher = _hasher(key)
    hasher.update(text.encode())
    return hasher.digest()
