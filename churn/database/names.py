"""Reads the names, such as `db:NAME`, that stand for a database where a file is wanted.

It loads no database library.
"""

import os
from pathlib import PurePath
from typing import Literal

from churn.errors import InputError

# What a table that churn makes may hold. One kind never replaces another.
Content = Literal["scores", "plan", "features", "split"]

VARIABLE = "CHURN_DATABASE"

_PREFIX = "db:"


def table_in(source: str | os.PathLike[str]) -> str | None:
    """The table that a source names: `crm.customers` for `db:crm.customers`, or None for a file."""
    text = os.fspath(source)
    return text.removeprefix(_PREFIX) if text.startswith(_PREFIX) else None


def is_query(source: str | os.PathLike[str]) -> bool:
    return table_in(source) is None and PurePath(source).suffix.lower() == ".sql"


def warehouse_url(needed_for: object) -> str:
    if url := os.environ.get(VARIABLE):
        return url
    raise InputError(
        f"{needed_for} needs a database",
        f"set {VARIABLE} to its URL, such as postgresql://user@host/bank",
        code="no_database_url",
    )
