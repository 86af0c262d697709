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
# The first two are in seconds and the last in milliseconds. All were chosen by judgement.
_PATIENCE = {"connect_timeout": "5", "keepalives_idle": "10", "tcp_user_timeout": "15000"}


def parse_url(text: str, what: str) -> sql.URL:
    """Parses a database's URL. Messages call the database `what`, and never quote the URL."""
    if re.search(r"://[^:]*:.*@.*@", text.partition("?")[0]):  # The rest would be taken for a host.
        raise InputError(
            f"the URL of {what} has an @ in its password; write that as %40", code="invalid_url"
        )
    try:
        url = sql.make_url(text.strip())
    except ArgumentError, ValueError:
        example = "postgresql://user:password@host/bank or sqlite:///bank.db"
        raise InputError(f"the URL of {what} is not like {example}", code="invalid_url") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        query = {**_PATIENCE, "client_encoding": "utf8", **url.query}
        return url.set(drivername="postgresql+psycopg", query=query)
    return url


def engine_for(url: sql.URL, **options: Any) -> sql.Engine:
    try:
        return sql.create_engine(url, hide_parameters=True, **options)
    except ImportError as error:
        raise InputError(
            f"{url.drivername} needs its driver; install {error.name}", code="missing_library"
        ) from None
    except ArgumentError:
        raise InputError(
            f"SQLAlchemy cannot use a URL for {url.drivername}", code="invalid_url"
        ) from None


@contextmanager
def warehouse(text: str, doing: str, *, creates: bool = False) -> Iterator[sql.Connection]:
    """Yields a connection that commits nothing by itself. Its errors start "cannot `doing`"."""
    url = parse_url(text, "the database")
    is_absent = url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file()
    if is_absent and not (url.query or (creates and url.database not in (None, "", ":memory:"))):
        raise InputError(
            f"cannot {doing}: there is no SQLite file {url.database or ''}".strip(),
            code="missing_database",
        )
    engine = engine_for(url, poolclass=sql.NullPool)
    with (
        explaining(
            engine, lambda cause: InputError(f"cannot {doing}: {cause}", code="database_failed")
        ),
        engine.connect() as connection,
    ):
        yield connection


@contextmanager
def explaining(engine: sql.Engine, failure: Callable[[str], ChurnError]) -> Iterator[None]:
    """Raises `failure` with the first line of a driver's error, as later lines may quote a row."""
    try:
        yield
    except (SQLAlchemyError, engine.dialect.loaded_dbapi.Error) as error:
        cause = str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]
        for secret in filter(None, (engine.url.password, engine.url.query.get("password"))):
            cause = re.sub(rf"(?<!\w){re.escape(str(secret))}(?!\w)", "***", cause)
        raise failure(" ".join(cause.split())) from None


def begin_writing(connection: sql.Connection) -> None:
    """Takes SQLite's write lock at once. Its driver would wait for the first change of rows.

    By then another writer may have begun, and the transaction would fail.
    """
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def locate(connection: sql.Connection, name: str) -> tuple[str | None, str, bool]:
    """The schema and the name of `schema.table` as the database spells them, and if it exists."""
    inspector, (prefix, _, table) = sql.inspect(connection), name.rpartition(".")
    if not 0 < len(table.encode()) <= connection.dialect.max_identifier_length:
        raise InputError(
            f"db:{name} needs a table's name that the database takes, as in db:scores",
            code="invalid_table_name",
        )
    schema = (_spelled(prefix, inspector.get_schema_names()) or prefix) if prefix else None
    if inspector.has_table(table, schema) and connection.dialect.name != "sqlite":
        return schema, table, True
    if known := _spelled(table, _names_in(connection, schema)):
        return schema, known, True
    # PostgreSQL itself reads a name with no quotes as lower case.
    return schema, table.lower() if connection.dialect.name == "postgresql" else table, False


def no_such_table(connection: sql.Connection, schema: str | None, table: str) -> InputError:
    close = get_close_matches(table, _names_in(connection, schema), n=1)
    where = f" in the schema {schema}" if schema else ""
    hint = f"; did you mean {close[0]}?" if close else ""
    return InputError(f"the database has no table {table}{where}{hint}", code="missing_table")


def _names_in(connection: sql.Connection, schema: str | None) -> list[str]:
    inspector = sql.inspect(connection)
    names = [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]
    with suppress(NotImplementedError):
        names += inspector.get_materialized_view_names(schema)
    return names


def _spelled(name: str, known: list[str]) -> str | None:
    """The name as it is spelled among the `known`, unless none or several differ only in case."""
    if name in known:
        return name
    alike = [other for other in known if other.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else None
