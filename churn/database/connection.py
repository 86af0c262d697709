"""Opens a database by its URL, and words its failures with no password and no row in them."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from churn.errors import ChurnError, InputError

# Without these, a server that has vanished is waited for until the system gives up.
_PATIENCE = {"connect_timeout": "5", "keepalives_idle": "10", "tcp_user_timeout": "15000"}


def parse_url(text: str, what: str) -> sql.URL:
    """`what` names it in messages, which never quote it."""
    if re.search(r"://[^:]*:.*@.*@", text.partition("?")[0]):  # The rest would be taken for a host.
        raise InputError(f"the URL of {what} has an @ in its password; write that as %40")
    try:
        url = sql.make_url(text.strip())
    except ArgumentError, ValueError:
        example = "postgresql://user:password@host/bank or sqlite:///bank.db"
        raise InputError(f"the URL of {what} is not like {example}") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        query = {**_PATIENCE, "client_encoding": "utf8", **url.query}
        return url.set(drivername="postgresql+psycopg", query=query)
    return url


def engine_for(url: sql.URL, **options: Any) -> sql.Engine:
    try:
        return sql.create_engine(url, hide_parameters=True, **options)
    except ImportError as error:
        raise InputError(f"{url.drivername} needs its driver; install {error.name}") from None
    except ArgumentError:
        raise InputError(f"SQLAlchemy cannot use a URL for {url.drivername}") from None


@contextmanager
def warehouse(text: str, doing: str, *, creates: bool = False) -> Iterator[sql.Connection]:
    """A connection that commits nothing by itself. A failure is told as "cannot `doing`"."""
    url = parse_url(text, "the database")
    is_absent = url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file()
    if is_absent and not (url.query or (creates and url.database not in (None, "", ":memory:"))):
        raise InputError(f"cannot {doing}: there is no SQLite file {url.database or ''}".strip())
    engine = engine_for(url, poolclass=sql.NullPool)
    with (
        explaining(engine, lambda cause: InputError(f"cannot {doing}: {cause}")),
        engine.connect() as connection,
    ):
        yield connection


@contextmanager
def explaining(engine: sql.Engine, failure: Callable[[str], ChurnError]) -> Iterator[None]:
    """Gives `failure` the first line of a driver's error. Further lines may quote a row."""
    try:
        yield
    except (SQLAlchemyError, engine.dialect.loaded_dbapi.Error) as error:
        cause = str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]
        for secret in filter(None, (engine.url.password, engine.url.query.get("password"))):
            cause = re.sub(rf"(?<!\w){re.escape(str(secret))}(?!\w)", "***", cause)
        raise failure(" ".join(cause.split())) from None


def begin_writing(connection: sql.Connection) -> None:
    """SQLite's driver would begin only at the first change of rows, and fail if another had too."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def locate(connection: sql.Connection, name: str) -> tuple[str | None, str, bool]:
    """The schema and the name of `schema.table` as the database spells them, and if it exists."""
    inspector, (schema, _, table) = sql.inspect(connection), name.rpartition(".")
    if not 0 < len(table.encode()) <= connection.dialect.max_identifier_length:
        raise InputError(f"db:{name} needs a table's name that the database takes, as in db:scores")
    found = (_spelled(schema, inspector.get_schema_names()) or schema) if schema else None
    if inspector.has_table(table, found) and connection.dialect.name != "sqlite":
        return found, table, True
    known = _spelled(table, _names_in(connection, found))
    # PostgreSQL itself reads a name with no quotes as lower case.
    new = table.lower() if connection.dialect.name == "postgresql" else table
    return found, known or new, known is not None


def no_such_table(connection: sql.Connection, schema: str | None, table: str) -> InputError:
    close = get_close_matches(table, _names_in(connection, schema), n=1)
    where = f" in the schema {schema}" if schema else ""
    hint = f"; did you mean {close[0]}?" if close else ""
    return InputError(f"the database has no table {table}{where}{hint}")


def _names_in(connection: sql.Connection, schema: str | None) -> list[str]:
    inspector = sql.inspect(connection)
    names = [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]
    with suppress(NotImplementedError):
        names += inspector.get_materialized_view_names(schema)
    return names


def _spelled(name: str, known: list[str]) -> str | None:
    alike = [each for each in known if each.casefold() == name.casefold()]
    return name if name in alike else alike[0] if len(alike) == 1 else None
