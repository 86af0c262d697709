"""Makes a journal, and brings one of an earlier release up to this one's tables."""

import secrets
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sql
from alembic import command
from alembic.config import Config

from churn.errors import JournalError
from churn.journal import schema
from churn.journal.journal import Journal, Lock, log_action, path_of
from churn.models.store import Store


@dataclass(frozen=True)
class Initialised:
    """The journal that `init` made or found, and the file of its secret if it has one."""

    name: str
    is_new: bool
    secret_file: Path | None


def init(
    location: str, secret: str | None, store: Store | None, who: str, force: bool
) -> Initialised:
    """Makes the journal unless it is there, and marks the store.

    `force` replaces another journal's mark, and a lost secret that no erasure has used.
    """
    mark = store and not force and store.journal_id()

    def refuse_other(journal_id: str | None) -> None:
        if store and mark and mark != journal_id:
            raise JournalError(
                f"the store {store.root} already has another journal, with its erasures",
                "name that one with {journal}; or, if it is lost for good, add {force}",
                code="other_journal",
            )

    if (path := path_of(location)) and not path.exists():
        refuse_other(None)
        path.touch(0o600)
    with Journal(location, secret) as journal:
        with journal.reading() as connection:
            if is_new := journal.revision(connection) is None:
                refuse_other(None)
                if path and sql.inspect(connection).get_table_names():
                    raise JournalError(
                        f"{path} is another database; name a new file", code="other_database"
                    )
                if path:
                    path.chmod(0o600)
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        with journal.writing(Lock.WRITING) as connection:
            if journal.revision(connection) is None:
                _migrate(connection)
                connection.execute(schema.identity.insert(), {"id": secrets.token_hex(8)})
                log_action(connection, who, "made the journal")
        refuse_other(journal.checked().id)
        with journal.writing(Lock.WRITING) as connection:
            secret_file = journal.erased.settle(connection, anew=force)
    if store and store.journal_id() != journal.id:
        store.mark(journal.id)
    return Initialised(journal.name, is_new, secret_file)


def upgrade(location: str, who: str) -> bool:
    """Upgrades the tables in one transaction, and says whether there was anything to do."""
    with (
        Journal(location).checked(or_older=True) as journal,
        journal.writing(Lock.WRITING) as connection,
    ):
        if is_older := journal.revision(connection) != schema.REVISION:
            _migrate(connection)
            log_action(connection, who, f"upgraded the journal to revision {schema.REVISION}")
        return is_older


def _migrate(connection: sql.Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "churn.journal:migrations")
    command.upgrade(config, "head")
