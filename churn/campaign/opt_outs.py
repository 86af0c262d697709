"""Customers who have asked not to be called. The journal keeps them until they take that back."""

from collections.abc import Sequence
from contextlib import suppress

import polars as pl
import sqlalchemy as sql

from churn.campaign.skips import SkipList, listed_ids, named_by
from churn.database.inserting import insert_frame
from churn.days import today
from churn.errors import InputError, NoRowsError, Notice
from churn.journal.campaigns import running_on
from churn.journal.frames import frame_of
from churn.journal.journal import Journal, Lock, log_action
from churn.journal.schema import KNOWN_CUSTOMERS, opt_outs
from churn.journal.versions import id_names
from churn.phrases import counted, listed
from churn.records.ids import ID_KEY
from churn.records.schema import MIN_GROUP_SIZE
from churn.records.spelling import FLAG_WORDS, fold_value
from churn.tables.table import as_text


def opt_out_list(
    journal: Journal, sheets: SkipList, id_column: str | None, who: str, *, every_row: bool
) -> list[Notice]:
    """The list is read as a skip list is. It may name customers who are not yet known."""
    with journal.reading() as connection:
        known = frame_of(connection, KNOWN_CUSTOMERS)[ID_KEY].drop_nulls()
    names = [id_column] if id_column else id_names(journal)
    if not (len(known) or id_column) and any(sheet.columns[1:] for sheet in sheets):
        fact = "until the journal has scores, it cannot tell which columns of a list hold ids"
        raise InputError(fact, "give a list of one column, or name the only such column with {id}")
    found = listed_ids(sheets, known, names)
    if not every_row:
        _refuse_everyone(sheets, int(named_by(pl.concat(found), known).sum()), len(known))
    counts = (
        Notice(
            "opt_out_list_read",
            f"{sheet.name} has {counted(len(ids), 'id')}, and names"
            f" {counted(int(named_by(ids, known).sum()), 'customer')} whom the journal knows",
        )
        for sheet, ids in zip(sheets, found, strict=True)
    )
    return [*counts, *opt_out(journal, pl.concat(found).to_list(), who)]


def _refuse_everyone(sheets: SkipList, named: int, known: int) -> None:
    """A table of all customers, with a column for their wish, would opt them all out."""
    advice = "keep only those who have opted out; or, if all of these have, add {every_row}"
    if named > max(known / 2, MIN_GROUP_SIZE):
        raise InputError(f"the list names {named:,} of the journal's {known:,} customers", advice)
    for sheet in sheets:
        with suppress(NoRowsError):
            for at, cells in sheet.whole(sheet.readable).columns.items():
                said = {fold_value(cell or "") for cell in as_text(cells).unique().head(9)}
                if sheet.columns[1:] and len(said) > 1 and said <= {*FLAG_WORDS, "", "x"}:
                    fact = f"{sheet.columns[at]} in {sheet.name} says yes for some rows only"
                    raise InputError(fact, advice)


def opted_out(connection: sql.Connection, ids: pl.Series) -> pl.Series:
    """For each id, whether an opt-out in the journal may mean them."""
    return named_by(_held(connection), ids)


def opt_out(journal: Journal, customers: Sequence[str], who: str) -> list[Notice]:
    """Gives what was done, and whom to take off a running campaign's list, in words."""
    ids = pl.Series(ID_KEY, customers, pl.String).unique()
    with journal.writing(Lock.WRITING) as connection:
        held = _held(connection)
        barred = [*held, *journal.erased.among(connection, customers)]
        new = ids.filter(~ids.is_in(barred)).sort()
        insert_frame(connection, opt_outs, new.to_frame().with_columns(since=today()))
        action = f"recorded {counted(len(new), 'new opt-out')}"
        log_action(connection, who, action, new[0] if len(ids) == len(new) == 1 else None)
        to_call = running_on(connection, today()).filter(pl.col("group") != "control")
    by_campaign = to_call.filter(named_by(ids, to_call[ID_KEY])).group_by("name").agg(ID_KEY)
    return [
        Notice(
            "opt_outs_recorded", f"{action.capitalize()}; the journal has {len(held) + len(new):,}"
        ),
        *(
            Notice(
                "take_off_call_list",
                f"Take off the call list of {name}: {listed(theirs, most=200)}",
                personal=True,
            )
            for name, theirs in by_campaign.sort("name").rows()
        ),
    ]


def opt_in(journal: Journal, customer: str, who: str) -> None:
    """Takes back a customer's opt-out. An entry that may be another's too must be named exactly."""
    with journal.writing(Lock.WRITING) as connection:
        held, asked = _held(connection), pl.Series([customer])
        is_theirs = held.str.strip_chars_start("0") == customer.lstrip("0")
        if not is_theirs.any() and named_by(held, asked).any():
            while len(held) > 1:
                half = held[: len(held) // 2]
                held = half if named_by(half, asked).any() else held[len(half) :]
            raise InputError(
                f"the opt-out of {held[0]} may mean this customer too; if no one wants it any"
                " more, take that back, in just that spelling"
            )
        if not is_theirs.any():
            raise InputError("the journal has no opt-out of this customer")
        theirs = opt_outs.c.customer_id.in_(held.filter(is_theirs).to_list())
        connection.execute(opt_outs.delete().where(theirs))
        log_action(connection, who, "took back an opt-out", customer)


def _held(connection: sql.Connection) -> pl.Series:
    return frame_of(connection, opt_outs.select())[ID_KEY]
