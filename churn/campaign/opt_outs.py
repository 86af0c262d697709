"""Customers who have asked not to be called. The journal keeps them until they take that back."""

from collections.abc import Sequence

import polars as pl
import sqlalchemy as sql

from churn.campaign.skips import SkipList, listed_ids, named_by
from churn.database.inserting import insert_frame
from churn.journal.campaigns import running_on
from churn.journal.frames import frame_of
from churn.journal.journal import Journal, Lock, note
from churn.journal.schema import KNOWN_CUSTOMERS, now, opt_outs
from churn.journal.versions import id_names
from churn.phrases import counted, listed
from churn.records.ids import ID_KEY


def opt_out_list(journal: Journal, sheets: SkipList, id_column: str | None, who: str) -> list[str]:
    """The list is read as a skip list is. It may name customers who are not yet known."""
    with journal.reading() as connection:
        known = frame_of(connection, KNOWN_CUSTOMERS)[ID_KEY].drop_nulls()
    names = [id_column] if id_column else id_names(journal)
    found = listed_ids(sheets, known, names)
    counts = (
        f"{sheet.name} has {counted(len(ids), 'id')}, and names"
        f" {counted(int(named_by(ids, known).sum()), 'customer')} whom the journal knows"
        for sheet, ids in zip(sheets, found, strict=True)
    )
    return [*counts, *opt_out(journal, pl.concat(found).to_list(), who)]


def opt_out(journal: Journal, customers: Sequence[str], who: str) -> list[str]:
    """Gives what was done, and whom to take off a running campaign's list, in words."""
    today, ids = now().date(), pl.Series(ID_KEY, customers, pl.String).unique()
    with journal.writing(Lock.WRITING) as connection:
        held = frame_of(connection, opt_outs.select())[ID_KEY]
        barred = [*held, *journal.erased.among(connection, customers)]
        new = ids.filter(~ids.is_in(barred)).sort()
        insert_frame(connection, opt_outs, new.to_frame().with_columns(since=today))
        action = f"recorded {counted(len(new), 'new opt-out')}"
        note(connection, who, action, new[0] if len(ids) == len(new) == 1 else None)
        to_call = running_on(connection, today).filter(pl.col("group") != "control")
    by_campaign = to_call.filter(named_by(ids, to_call[ID_KEY])).group_by("name").agg(ID_KEY)
    return [
        f"{action.capitalize()}; the journal has {len(held) + len(new):,}",
        *(
            f"Take off the call list of {name}, which is running: {listed(theirs, most=200)}"
            for name, theirs in by_campaign.sort("name").rows()
        ),
    ]


def opt_in(journal: Journal, customer: str, who: str) -> bool:
    """Takes back a customer's opt-out, however it was spelled. Gives whether there was one."""
    with journal.writing(Lock.WRITING) as connection:
        held = frame_of(connection, opt_outs.select())[ID_KEY]
        theirs = held.filter(named_by(pl.Series([customer]), held)).to_list()
        if theirs:
            connection.execute(sql.delete(opt_outs).where(opt_outs.c.customer_id.in_(theirs)))
            note(connection, who, "took back an opt-out", customer)
    return bool(theirs)
