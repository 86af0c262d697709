"""Records the customers who have asked not to be called, until they take that back."""

from contextlib import suppress

import polars as pl
import sqlalchemy as sql

from churn.campaign.skips import SkipList, listed_ids
from churn.database.inserting import insert_frame
from churn.days import today
from churn.errors import InputError, NoRowsError, Notice
from churn.journal.campaigns import running_on
from churn.journal.frames import frame_of
from churn.journal.journal import Journal, Lock, log_action
from churn.journal.schema import KNOWN_CUSTOMERS, opt_outs
from churn.journal.spellings import held_or_asked_id, is_held, usual_spellings
from churn.journal.versions import id_names
from churn.phrases import counted, listed
from churn.records.ids import ID_KEY, asked_id, canonical_id
from churn.records.loose_ids import may_name
from churn.records.schema import MIN_GROUP_SIZE
from churn.records.spelling import FLAG_WORDS, fold_value
from churn.tables.loose_ids import named_by
from churn.tables.table import as_text

# A list that names more than this share of all customers is suspect. Chosen by judgement.
_LARGEST_SHARE = 0.5
# A column of yes and no has few different cells, so this many tell it. Chosen by judgement.
_VALUES_READ = 9
# A notice names at most this many customers to take off a call list. Chosen by judgement.
_MOST_NAMED = 200


def opt_out_list(
    journal: Journal, sheets: SkipList, id_column: str | None, who: str, *, every_row: bool
) -> list[Notice]:
    """Records a list of opt-outs, which is read as a skip list is. It may name future customers."""
    with journal.reading() as connection:
        known = frame_of(connection, KNOWN_CUSTOMERS)[ID_KEY].drop_nulls()
    names = [id_column] if id_column else id_names(journal)
    if not (len(known) or id_column) and any(sheet.names[1:] for sheet in sheets):
        fact = "until the journal has scores, it cannot tell which columns of a list hold ids"
        advice = "give a list of one column, or name the only such column with {id}"
        raise InputError(fact, advice, code="no_id_column")
    by_sheet = listed_ids(sheets, known, names)
    if not every_row:
        _refuse_everyone(sheets, int(named_by(pl.concat(by_sheet), known).sum()), len(known))
    counts = (
        Notice(
            "opt_out_list_read",
            f"{sheet.name} has {counted(len(ids), 'id')}, and names"
            f" {counted(int(named_by(ids, known).sum()), 'customer')} whom the journal knows",
        )
        for sheet, ids in zip(sheets, by_sheet, strict=True)
    )
    return [*counts, *_record(journal, pl.concat(by_sheet), who)]


def _refuse_everyone(sheets: SkipList, named: int, known: int) -> None:
    """Refuses a table of all customers with a column for their wish, which would opt all out."""
    advice = "keep only those who have opted out; or, if all of these have, add {every_row}"
    if named > max(_LARGEST_SHARE * known, MIN_GROUP_SIZE):
        fact = f"the list names {named:,} of the journal's {known:,} customers"
        raise InputError(fact, advice, code="list_of_everyone")
    for sheet in sheets:
        with suppress(NoRowsError):
            rows = sheet.whole(sheet.readable)
            for column in sheet.readable:
                different = as_text(rows[column]).unique().head(_VALUES_READ)
                words = {fold_value(cell or "") for cell in different}
                if sheet.names[1:] and len(words) > 1 and words <= {*FLAG_WORDS, "", "x"}:
                    fact = f"{column.name} in {sheet.name} says yes for some rows only"
                    raise InputError(fact, advice, code="list_of_everyone")


def opted_out(connection: sql.Connection, ids: pl.Series) -> pl.Series:
    """For each id, whether an opt-out in the journal matches it loosely."""
    return named_by(_held(connection), ids)


def opt_out(journal: Journal, customer: str, who: str) -> list[Notice]:
    """Records one opt-out. The notices say so, and whom to take off a running call list."""
    customer = asked_id(customer)
    notices = _record(journal, pl.Series([customer]), who)
    with journal.reading() as connection:
        is_known = is_held(connection, usual_spellings(connection, customer))
    if not is_known:
        fact = (
            f"The journal knows no customer under exactly the id {listed([customer], _MOST_NAMED)}"
        )
        notices.append(Notice("opt_out_of_unknown_id", fact, "check its spelling", personal=True))
    return notices


def _record(journal: Journal, ids: pl.Series, who: str) -> list[Notice]:
    ids = ids.alias(ID_KEY).unique()
    with journal.writing(Lock.WRITING) as connection:
        held = _held(connection)
        already_barred = [*held, *journal.erased.among(connection, ids.to_list())]
        new = ids.filter(~ids.is_in(already_barred)).sort()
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
                f"Take off the call list of {name}: {listed(customers, _MOST_NAMED)}",
                values={"campaign": name},
                personal=True,
            )
            for name, customers in by_campaign.sort("name").rows()
        ),
    ]


def opt_in(journal: Journal, customer: str, who: str) -> None:
    """Takes back a customer's opt-out. An entry that may be another's too must be named exactly."""
    with journal.writing(Lock.WRITING) as connection:
        customer = held_or_asked_id(connection, customer)
        entries = connection.scalars(sql.select(opt_outs.c.customer_id)).all()
        own = [entry for entry in entries if _is_own(connection, entry, customer)]
        if not own:
            loose = next((entry for entry in sorted(entries) if may_name(entry, customer)), None)
            if loose is None:
                raise InputError("the journal has no opt-out of this customer", code="no_opt_out")
            raise InputError(
                f"the opt-out of {loose} may mean this customer too; if no one wants it any"
                " more, take that back, in just that spelling",
                code="loose_opt_out",
                personal=True,
            )
        connection.execute(opt_outs.delete().where(opt_outs.c.customer_id.in_(own)))
        log_action(connection, who, "took back an opt-out", customer)


def _is_own(connection: sql.Connection, entry: str, customer: str) -> bool:
    """Whether an entry is this id, or differs by leading zeros and is no other customer's."""
    listed_id = canonical_id(entry)
    if listed_id.lstrip("0") != customer.lstrip("0"):
        return False
    return listed_id == customer or not is_held(connection, [entry])


def _held(connection: sql.Connection) -> pl.Series:
    return frame_of(connection, opt_outs.select())[ID_KEY]
