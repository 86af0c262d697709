"""Databases and journals for the tests."""

import json
from contextlib import contextmanager

import polars as pl
import sqlalchemy as sql

from churn.database.connection import parse_url
from churn.journal.journal import Journal
from tests.support import asgi_client, run, run_process, serving

SECRET = "a-secret-for-the-tests"
KEYS = {"CHURN_JOURNAL_KEYS": "crm:read:read-key, privacy:write:write-key"}
READ, WRITE = {"X-API-Key": "read-key"}, {"X-API-Key": "write-key"}


@contextmanager
def connected(url):
    engine = sql.create_engine(parse_url(url, "the test"), poolclass=sql.NullPool)
    with engine.begin() as connection:
        yield connection


def execute(url, *statements):
    """Gives the last statement's rows."""
    with connected(url) as connection:
        for statement in statements:
            result = connection.exec_driver_sql(
                statement, execution_options={"no_parameters": True}
            )
        return list(map(tuple, result)) if result.returns_rows else None


def put(url, name, frame):
    with connected(url) as connection:
        kinds = {pl.String: sql.Text, pl.Date: sql.Date, pl.Float64: sql.Double}
        columns = (sql.Column(c.name, kinds.get(type(c.dtype), sql.BigInteger)) for c in frame)
        table = sql.Table(name, sql.MetaData(), *columns)
        table.create(connection)
        connection.execute(table.insert(), frame.to_dicts())


class Office:
    """A folder with a store and a new journal, in which commands must succeed."""

    def __init__(self, folder, url):
        self.folder, self.url = folder, url
        self.variables = {"CHURN_JOURNAL_SECRET": SECRET}
        if url.startswith("postgresql"):
            self.variables["CHURN_JOURNAL"] = url
        self("journal", "init")

    def __call__(self, *arguments, status=0):
        result = self.attempt(*arguments)
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr

    def attempt(self, *arguments):
        return run(*arguments, cwd=self.folder, **self.variables)

    def in_new_process(self, *arguments):
        result = run_process(*arguments, cwd=self.folder, **self.variables)
        assert result.returncode == 0, result.stderr

    def json(self, *arguments):
        result = self.attempt(*arguments, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def write(self, name, frame):
        frame.write_csv(self.folder / name)
        return name

    def journal(self):
        return Journal(self.url, SECRET).checked()

    def ids(self):
        return sorted(row[0] for row in execute(self.url, "SELECT customer_id FROM journal_scores"))

    def serving(self, *arguments, **variables):
        return serving(*arguments, cwd=self.folder, **self.variables | KEYS | variables)

    def client(self, **variables):
        return asgi_client(self.folder, **self.variables | KEYS | variables)
