"""Records who left and when, and for which days and customers that is complete."""

from collections.abc import Iterator
from typing import Literal

import polars as pl
import sqlalchemy as sql

from churn.database.inserting import insert_frame
from churn.days import as_date, as_day
from churn.errors import InputError, Notice
from churn.journal.accuracy import accuracy_in_use
from churn.journal.frames import frame_of
from churn.journal.journal import Journal, Lock, log_action
from churn.journal.monthly import may_hide_leavers
from churn.journal.schema import (
    KNOWN_BEFORE,
    assignments,
    campaigns,
    outcome_spans,
    outcomes,
    scores,
    unknown,
)
from churn.outcomes.dated import ALWAYS
from churn.outcomes.departures import Departures
from churn.phrases import counted
from churn.records.schema import MIN_GROUP_SIZE
from churn.tables.ids import refuse_near_matches

Absence = Literal["left", "unknown"]

_ID = "customer_id"


def add_outcomes(
    journal: Journal, found: Departures, absent_means: Absence | None, who: str
) -> Iterator[Notice]:
    """Records them, and then judges each version anew. Gives remarks as it goes."""
    yield from found.remarks
    yield from (
        Notice("uncoded", fact) for fact in record_outcomes(journal, found, absent_means, who)
    )
    with journal.reading() as connection:
        if connection.scalar(KNOWN_BEFORE) is None:  # There have been corrections alone.
            return
    for version in accuracy_in_use(journal, who).versions:
        yield Notice("accuracy_in_use", f"Version {version.model_version} {version.verdict}")


def record_outcomes(
    journal: Journal, found: Departures, absent_means: Absence | None, who: str
) -> list[str]:
    """What is said of a customer replaces what was said before. Gives remarks."""
    if absent_means == "left" and (found.dated or found.everyone is None):
        fact = f"those whom {found.name} lacks would have no date of leaving"
        raise InputError(fact, "export them too, or drop {absent_means}")
    with journal.reading() as connection:
        end = as_date(found.until)
        begun = sql.select(campaigns.c.id).where(campaigns.c.started < end)
        asked = sql.union(
            sql.select(scores.c.customer_id).where(scores.c.as_of < end),
            sql.select(assignments.c.customer_id).where(assignments.c.campaign.in_(begun)),
        )
        scored = frame_of(connection, asked)[_ID].drop_nulls()
    refuse_near_matches(found.name, scored, found.named)
    if (
        min(len(scored), len(found.named)) >= MIN_GROUP_SIZE
        and not _among(found.named, scored).any()
    ):
        raise InputError(f"{found.name} has none of the journal's customers", "check {id}")

    with journal.writing(Lock.TABLES) as connection:
        held = frame_of(connection, outcomes.select())
        gone = held.filter(pl.col("day") < found.until, pl.col("back_on").is_null())[_ID]
        state = pl.lit("left on" if found.dated else "left by")
        told = found.leavers.select(customer_id="id", day="day", state=state, back_on="back_on")
        absent, remarks = scored.filter(~_among(scored, found.named)), []
        if absent_means == "left":
            vanished = absent.to_frame().with_columns(day=found.until - 1, state=state)
            told = pl.concat([told, vanished], how="diagonal_relaxed")
        elif found.everyone is not None:
            # Earlier leavers may have been purged. But of a part that is missing, none may count.
            absent = absent if absent_means else absent.filter(~_among(absent, gone))
            remarks += _mark_unknown(journal, connection, found, absent, scored, absent_means)
        erased = journal.erased.among(connection, told[_ID].to_list())
        told = told.filter(~pl.col(_ID).is_in(list(erased)))
        remarks += [f"Not recorded, as they have been erased: {len(erased):,}"] if erased else []
        remarks += _replace(connection, held, told, gone, found)
        for since, until in found.spans:
            span = {"since": as_date(since), "until": as_date(until), "dated": found.dated}
            connection.execute(outcome_spans.delete().filter_by(**span))
            connection.execute(outcome_spans.insert(), span)
        action = f"{counted(len(told), 'leaver')} from {found.name}, {found.in_words}"
        log_action(connection, who, f"recorded {action}")
    return [*remarks, f"Recorded {action}"]


def _among(ids: pl.Series, others: pl.Series) -> pl.Series:
    return ids.is_in(others.implode())


def _mark_unknown(
    journal: Journal,
    connection: sql.Connection,
    found: Departures,
    absent: pl.Series,
    scored: pl.Series,
    meaning: Absence | None,
) -> list[str]:
    """A table with stayers should have everyone. What was known of the others stays known."""
    known_before = connection.scalar(KNOWN_BEFORE)
    before = as_day(known_before) if known_before else ALWAYS
    marks = frame_of(connection, unknown.select())
    new = absent.filter(~_among(absent, marks[_ID])) if found.until > before else absent.clear()
    leavers = int(_among(found.leavers["id"], scored).sum())
    if not meaning and may_hide_leavers(len(new), leavers):
        raise InputError(
            f"{found.name} lacks {len(new):,} of the {len(scored):,} customers who were scored,"
            " and leavers often vanish from exports",
            "export them all, or set {absent_means} to unknown" + " or left" * (not found.dated),
        )
    new = new.filter(~new.is_in(list(journal.erased.among(connection, new.to_list()))))
    is_named, since = _among(marks[_ID], found.named), pl.col("since")
    later = marks.filter(is_named).with_columns(since.clip(found.until)).filter(since < before)
    parts = marks.filter(~is_named), later, new.to_frame().with_columns(since=before)
    connection.execute(unknown.delete())
    insert_frame(
        connection, unknown, pl.concat(parts, how="vertical_relaxed").cast({"since": pl.Date})
    )
    return [f"{found.name} lacks {len(new):,} of those scored, who have no outcome"] * bool(
        len(new)
    )


def _replace(
    connection: sql.Connection,
    held: pl.DataFrame,
    told: pl.DataFrame,
    gone: pl.Series,
    found: Departures,
) -> list[str]:
    """Writes only what differs, and says what it took back."""
    about = pl.concat([found.named, told[_ID]])
    if not found.dated:  # An earlier table has said more exactly when these left.
        settled = told[_ID].filter(_among(told[_ID], gone))
        about, told = about.filter(~_among(about, settled)), told.filter(~_among(told[_ID], gone))
    is_covered = pl.any_horizontal(
        False, *(pl.col("day").is_between(*s, "left") for s in found.spans)
    )
    # No one leaves twice without coming back.
    is_corrected = _among(held[_ID], told[_ID]) & held["back_on"].is_null()
    outdated = held.filter(_among(held[_ID], about), is_covered | is_corrected)
    outdated = pl.concat([outdated, held.join(told, [_ID, "day"], "semi")]).unique()
    outdated = outdated.join(told, held.columns, "anti", nulls_equal=True)
    new = told.join(held, held.columns, "anti", nulls_equal=True).sort(_ID, "day")
    if len(outdated):
        is_row = (outcomes.c[name] == sql.bindparam(f"its_{name}") for name in (_ID, "day"))
        keys = outdated.select(its_customer_id=_ID, its_day=pl.col("day").cast(pl.Date))
        connection.execute(outcomes.delete().where(*is_row), keys.to_dicts())
    insert_frame(connection, outcomes, new.cast({"day": pl.Date, "back_on": pl.Date}))
    changed = outdated.join(told, [_ID, "day"], "anti")[_ID].unique()
    moved = int(_among(changed, told[_ID]).sum())
    counts = {"have another date now": moved, "no longer are": len(changed) - moved}
    return [f"{n:,} who were recorded as having left {how}" for how, n in counts.items() if n]
