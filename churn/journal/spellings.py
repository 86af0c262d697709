"""Finds the texts under which the journal holds a customer.

Ids are written in their canonical form. But a journal from an earlier release may hold the customer
4502 as `4502.0`, and opt-outs are kept as they were listed, as in `4502 (deceased)`.
"""

from collections.abc import Collection

import sqlalchemy as sql

from churn.journal.days import EVERY_DAY
from churn.journal.schema import assignments, log, opt_outs, outcomes, scores, unknown
from churn.records.ids import LOST_DIGITS, NUL_STAND_IN, asked_id, canonical_id, read_id

# A row in one of these shows that an id is a customer's, and not only something that was typed.
CUSTOMER_TABLES = scores, outcomes, assignments, unknown


def held_or_asked_id(connection: sql.Connection, text: str) -> str:
    """The id that a user typed. One that has lost digits or is blank passes only if it is held."""
    customer = canonical_id(text)
    is_damaged = read_id(customer) in ((None, LOST_DIGITS), (None, None))
    if is_damaged and is_held(connection, [customer], (*CUSTOMER_TABLES, opt_outs)):
        return customer
    return asked_id(text)


def usual_spellings(connection: sql.Connection, customer: str) -> list[str]:
    """The canonical id and its likely other spellings, which take no search to find."""
    spellings = {customer, f"{customer}.0"}
    if connection.dialect.name == "sqlite":
        spellings.add(customer.replace(NUL_STAND_IN, "\0"))
    return sorted(text for text in spellings if canonical_id(text) == customer)


def all_spellings(connection: sql.Connection, customer: str) -> list[str]:
    """The usual spellings of a canonical id, and every other that the journal holds.

    Any other starts in one of a few ways, so the tables' keys find it without reading every row.
    """
    ranges = [
        (f"{customer}\x1c", f"{customer}/"),  # A control character or decimals follow the id.
        ("\x1c", " "),  # A control character comes first.
        ('="', "=#"),  # A spreadsheet's formula.
    ]
    if customer.isdecimal():  # Scientific notation.
        first, rest = customer[0], customer[1:]
        starts = [f"{first}{mark}{rest}" for mark in ".,"] if rest else [first]
        ranges += [(f"{start}E", f"{start}f") for start in starts]
    queries = (
        _ids_of(table).where(table.c.customer_id >= low, table.c.customer_id < high)
        for table in (*CUSTOMER_TABLES, opt_outs, log)
        for low, high in ranges
    )
    held = (text for query in queries for text in connection.scalars(query.distinct()))
    others = (text for text in held if canonical_id(text) == customer)
    return sorted({*usual_spellings(connection, customer), *others})


def is_held(
    connection: sql.Connection,
    spellings: Collection[str],
    tables: Collection[sql.Table] = CUSTOMER_TABLES,
) -> bool:
    """Whether any of the tables has a row under exactly one of these texts."""
    queries = (_ids_of(table).where(table.c.customer_id.in_(spellings)) for table in tables)
    return any(connection.scalar(query.limit(1)) for query in queries)


def texts_with(
    connection: sql.Connection, tables: Collection[sql.Table], keys: Collection[str]
) -> set[str]:
    """The ids in the tables that have the characters of any loose key in order, and perhaps more.

    The database reads every row for this. It leaves few texts to be put to the loose rule itself.
    """
    # Both databases ignore case only in ASCII.
    cores = {"".join(c for c in key if c.isascii() and c.isalnum()) for key in keys}
    shortest = [core for core in cores if not any(other in core for other in cores - {core})]
    patterns = ["%".join(["", *core, ""]) or "%" for core in shortest]
    like = "ILIKE" if connection.dialect.name == "postgresql" else "LIKE"
    texts: set[str] = set()
    for table in tables:
        ids = table.c.customer_id
        has_a_key = sql.or_(sql.false(), *map(ids.bool_op(like), patterns))
        texts.update(connection.scalars(sql.select(ids).where(has_a_key).distinct()))
    return texts


def _ids_of(table: sql.Table) -> sql.Select[str]:
    ids = sql.select(table.c.customer_id)
    # The key of the scores starts with the day, so naming the days lets it find an id.
    return ids.where(scores.c.as_of.in_(EVERY_DAY)) if table is scores else ids
