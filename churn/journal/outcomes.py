"""Records who left and when, and for which days that is complete."""

from typing import Literal

import polars as pl
import sqlalchemy as sql

from churn.database.inserting import insert_frame
from churn.errors import InputError
from churn.history.days import as_date
from churn.journal.frames import frame_of
from churn.journal.journal import Journal, Lock, note
from churn.journal.schema import outcome_spans, outcomes, scores
from churn.outcomes.departures import Departures
from churn.phrases import counted
from churn.records.schema import CROWD
from churn.tables.ids import refuse_near_matches

Absence = Literal["left", "unknown"]

_KEY = "customer_id", "day"
# More absent customers than this share of the leavers could be leavers enough to matter.
_MOST_ABSENT = 0.1


def record_outcomes(
    journal: Journal, found: Departures, absent_means: Absence | None, who: str
) -> list[str]:
    """What is said of a customer replaces what was said before, for those days. Gives remarks."""
    with journal.reading() as connection:
        asked = sql.select(scores.c.customer_id).where(scores.c.as_of < as_date(found.until))
        scored = frame_of(connection, asked.distinct())["customer_id"]
    named = found.leavers["id"] if found.everyone is None else found.everyone
    refuse_near_matches(found.name, scored, named)
    if min(len(scored), len(named)) >= CROWD and not named.is_in(scored.implode()).any():
        raise InputError(f"{found.name} has none of the journal's customers", "check {id}")

    with journal.writing(Lock.TABLES) as connection:
        held = frame_of(connection, outcomes.select())
        is_gone = (pl.col("state") != "unknown") & (pl.col("day") < found.until)
        gone = held.filter(is_gone, pl.col("back_on").is_null())["customer_id"]
        told = found.leavers.select(
            customer_id="id",
            day="day",
            state=pl.lit("left on" if found.dated else "left by"),
            back_on="back_on",
        )
        absent = scored.clear()
        if found.everyone is not None:
            absent = scored.filter(~scored.is_in(pl.concat([named, gone]).implode()))
            told = pl.concat([told, _of_absent(found, absent, scored, absent_means)])
        about = pl.concat([named, absent])
        if not found.dated:  # An earlier table has said more exactly when these left.
            known = pl.col("customer_id").is_in(gone.implode())
            about = about.filter(~about.is_in(told.filter(known)["customer_id"].implode()))
            told = told.filter(~known)
        erased = journal.erased.among(connection, told["customer_id"].to_list())
        told = told.filter(~pl.col("customer_id").is_in(list(erased)))
        withdrawn = _replace(connection, held, told, about, found)
        for since, until in found.spans:
            span = {"since": as_date(since), "until": as_date(until), "dated": found.dated}
            connection.execute(outcome_spans.delete().filter_by(**span))
            connection.execute(outcome_spans.insert(), span)
        action = f"{counted(len(found.leavers), 'leaver')} from {found.name}, {found.in_words}"
        note(connection, who, f"recorded {action}")

    remarks = [f"{len(erased):,} of erased customers are not recorded"] if erased else []
    if len(absent):
        meaning = "count as leavers" if absent_means == "left" else "have no outcome"
        remarks.append(f"{found.name} lacks {len(absent):,} of those scored, who {meaning}")
    if withdrawn:
        remarks.append(f"{withdrawn:,} who were recorded as having left no longer are")
    return [*remarks, f"Recorded {action}"]


def _of_absent(
    found: Departures, absent: pl.Series, scored: pl.Series, meaning: Absence | None
) -> pl.DataFrame:
    """A table with stayers should have everyone. Leavers often vanish from exports."""
    if meaning == "left" and found.dated:
        fact = f"{found.name} has dates of leaving, and those whom it lacks would have none"
        raise InputError(fact, "export them too, or drop {absent_means}")
    leavers = int(found.leavers["id"].is_in(scored.implode()).sum())
    if not meaning and len(absent) > max(_MOST_ABSENT * leavers, CROWD):
        raise InputError(
            f"{found.name} lacks {len(absent):,} of the {len(scored):,} customers who were scored,"
            " and leavers often vanish from exports",
            "export them all, or set {absent_means} to unknown" + " or left" * (not found.dated),
        )
    return absent.to_frame("customer_id").with_columns(
        day=pl.lit(found.until - 1, pl.Int64),
        state=pl.lit("left by" if meaning == "left" else "unknown"),
        back_on=pl.lit(None, pl.Int64),
    )


def _replace(
    connection: sql.Connection,
    held: pl.DataFrame,
    told: pl.DataFrame,
    about: pl.Series,
    found: Departures,
) -> int:
    """Writes only what differs. Gives how many customers are no longer leavers."""
    is_covered = pl.any_horizontal(pl.col("day").is_between(*span, "left") for span in found.spans)
    is_vague = (pl.col("state") == "unknown") | (
        (pl.col("state") == "left by") & pl.col("customer_id").is_in(told["customer_id"].implode())
    )
    outdated = held.filter(pl.col("customer_id").is_in(about.implode()), is_covered | is_vague)
    outdated = pl.concat([outdated, held.join(told, _KEY, "semi")]).unique()
    outdated = outdated.join(told, held.columns, "anti", nulls_equal=True)
    new = told.join(held, held.columns, "anti", nulls_equal=True).sort(_KEY)
    if len(outdated):
        is_row = (outcomes.c[name] == sql.bindparam(f"its_{name}") for name in _KEY)
        keys = outdated.select(its_customer_id="customer_id", its_day=pl.col("day").cast(pl.Date))
        connection.execute(outcomes.delete().where(*is_row), keys.to_dicts())
    insert_frame(connection, outcomes, new.cast({"day": pl.Date, "back_on": pl.Date}))
    leavers = outdated.filter(pl.col("state") != "unknown")
    return leavers.join(told, "customer_id", "anti")["customer_id"].n_unique()
