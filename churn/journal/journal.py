"""An open journal, in SQLite or PostgreSQL: its transactions, its log, and its versions."""

import re
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sql

from churn.database.connection import begin_writing, engine_for, explaining, parse_url
from churn.errors import InputError, JournalError
from churn.journal import schema
from churn.journal.erased import Erased
from churn.journal.in_use import AccuracyInUse
from churn.journal.sqlite_file import SqliteFile
from churn.models.version import ModelVersion

# Sets this program's advisory locks apart from those of others.
_LOCKS = int.from_bytes(b"chur")


class Lock(IntEnum):
    """PostgreSQL's advisory locks. Every writer shares `WRITING`. SQLite has one writer anyway."""

    WRITING = 1
    TABLES = 2


def path_of(location: str) -> Path | None:
    """The SQLite file that a path or a URL names; None for PostgreSQL."""
    if "://" not in location:
        if re.search(":.*@|password *=", location):  # A message would quote it as a path.
            raise InputError(
                "the journal must be a path, or a URL like postgresql://user@host/db",
                code="invalid_journal_location",
            )
        return Path(location).expanduser()
    url = parse_url(location, "the journal")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return Path(url.database or "")
    if url.get_backend_name() != "postgresql":
        raise InputError(
            "the journal must be a path, or a PostgreSQL URL", code="invalid_journal_location"
        )
    return None


class Journal:
    """An open journal, which threads may share. Any failure of its database is a `JournalError`."""

    id = ""

    def __init__(self, location: str, secret: str | None = None) -> None:
        self.file: SqliteFile | None = None
        if path := path_of(location):
            if not path.is_file():
                fact = f"there is no journal {path}; `churn journal init` makes one"
                raise JournalError(fact, code="no_journal")
            self.file, self.name = SqliteFile(path), str(path)
            options = {"creator": self.file.connect, "poolclass": sql.QueuePool}
            self._engine = engine_for(sql.make_url("sqlite://"), **options)
        else:
            url = parse_url(location, "the journal")
            self.name = f"the PostgreSQL database {url.database or url.username}"
            self._engine = engine_for(url, pool_pre_ping=True, isolation_level="READ COMMITTED")
        self.erased = Erased(secret, self.file.path if self.file else None)
        self._version_ids: dict[tuple[str, str], int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._engine.dispose()

    def revision(self, connection: sql.Connection) -> str | None:
        if not sql.inspect(connection).has_table(schema.REVISION_TABLE):
            return None
        return connection.scalar(
            sql.select(sql.column("version_num")).select_from(sql.table(schema.REVISION_TABLE))
        )

    def checked(self, *, or_older: bool = False) -> Self:
        """Gives the journal if it has this release's revision, or else closes it and raises."""
        try:
            with self.reading() as connection:
                if (revision := self.revision(connection)) is None:
                    raise JournalError(
                        f"{self.name} holds no journal; `churn journal init` makes one",
                        code="no_journal",
                    )
                if int(revision) > int(schema.REVISION):
                    raise JournalError(
                        f"{self.name} is of a newer release; upgrade churn", code="newer_journal"
                    )
                if revision != schema.REVISION and not or_older:
                    raise JournalError(
                        f"{self.name} is of an older release; run `churn journal upgrade`",
                        code="older_journal",
                    )
                self.id = connection.execute(sql.select(schema.identity.c.id)).scalar_one()
        except JournalError:
            self.close()
            raise
        return self

    def reading(self) -> AbstractContextManager[sql.Connection]:
        return self._connected("read")

    @contextmanager
    def writing(self, alone: Lock | None = None) -> Iterator[sql.Connection]:
        """A transaction, which is on disk when the block ends. `alone` is a lock not to share."""
        with self._connected("write") as connection:
            begin_writing(connection)
            if not self.file:
                locks = [sql.func.pg_advisory_xact_lock(_LOCKS, int(alone))] if alone else []
                locks.append(sql.func.pg_advisory_xact_lock_shared(_LOCKS, int(Lock.WRITING)))
                connection.execute(sql.select(*locks))
            yield connection
            connection.commit()

    @contextmanager
    def _connected(self, verb: str) -> Iterator[sql.Connection]:
        if self.file:
            self.file.refuse_if_moved()
        with (
            explaining(self._engine, partial(self._failure, verb)),
            self._engine.connect() as connection,
        ):
            yield connection

    def _failure(self, verb: str, cause: str) -> JournalError:
        return JournalError(
            f"cannot {verb} the journal in {self.name}: {cause}", code="database_failed"
        )

    def scrub(self, texts: Collection[str] = ()) -> None:
        """Takes deleted rows out of a SQLite file's bytes, above all those with the texts."""
        if self.file:
            with self._connected("write") as connection:
                self.file.scrub(connection, texts)

    def accuracy(self) -> AccuracyInUse | None:
        """The accuracy in use, as `churn evaluate` or `churn journal outcomes` last computed it."""
        with self.reading() as connection:
            text = connection.scalar(sql.select(schema.identity.c.accuracy))
        return AccuracyInUse.model_validate_json(text) if text else None

    def version_id(self, model: ModelVersion) -> int:
        """A version's number in the journal. A version that is new to the journal is added."""
        key, versions = (model.version, model.sha256), schema.versions
        if key not in self._version_ids:
            named = {"name": model.version, "sha256": model.sha256}
            with self.writing(Lock.WRITING) as connection:
                number = connection.scalar(sql.select(versions.c.id).filter_by(**named))
                if number is None:
                    added = versions.insert().values(
                        **named, manifest=model.manifest.model_dump_json()
                    )
                    number = connection.execute(added.returning(versions.c.id)).scalar_one()
            self._version_ids[key] = number
        return self._version_ids[key]


def log_action(
    connection: sql.Connection, who: str, action: str, customer: str | None = None
) -> None:
    """Adds a line to the journal's log."""
    line = {"at": schema.timestamp(), "who": who, "action": action, "customer_id": customer}
    connection.execute(schema.log.insert(), line)


def last_lines(journal: Journal, count: int, who: str) -> list[Any]:
    """The log's last lines, the oldest first. Each has its time, user, action and customer."""
    newest = sql.select(*schema.log.c[1:]).order_by(schema.log.c.id.desc()).limit(count)
    with journal.writing() as connection:
        lines = list(connection.execute(newest))
        log_action(connection, who, "read the log")
    return lines[::-1]
