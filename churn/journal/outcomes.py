"""Records in the journal who left and when, and for which days and customers that is complete."""

from collections.abc import Iterator
from typing import Literal

import polars as pl
import sqlalchemy as sql

from churn.database.inserting import insert_frame
from churn.days import as_date, as_day
from churn.departures import ALWAYS
from churn.errors import InputError, Notice
from churn.journal.accuracy import accuracy_in_use
from churn.journal.departures import may_hide_leavers
from churn.journal.frames import frame_of
from churn.journal.journal import Journal, Lock, log_action
from churn.journal.schema import (
    KNOWN_BEFORE,
    assignments,
    campaigns,
    outcome_spans,
    outcomes,
    scores,
    unknown,
)
from churn.outcomes.departures import ExportedDepartures
from churn.phrases import counted
from churn.records.ids import canonical_id
from churn.records.schema import MIN_GROUP_SIZE
from churn.tables.ids import refuse_near_matches

# What it means that a table of all customers lacks one who was scored.
Absence = Literal["left", "unknown"]

_ID = "customer_id"


def add_outcomes(
    journal: Journal, export: ExportedDepartures, absent_means: Absence | None, who: str
) -> Iterator[Notice]:
    """Records the departures, and then judges each version anew. Yields notices as it goes."""
    yield from export.notices
    yield from record_outcomes(journal, export, absent_means, who)
    with journal.reading() as connection:
        if connection.scalar(KNOWN_BEFORE) is None:  # The journal has had only corrections.
            return
    for version in accuracy_in_use(journal, who).versions:
        yield Notice("accuracy_in_use", f"Version {version.model_version} {version.verdict}")


def record_outcomes(
    journal: Journal, export: ExportedDepartures, absent_means: Absence | None, who: str
) -> list[Notice]:
    """Records the departures. What the export says of a customer replaces what was said before."""
    if absent_means == "left" and (export.dated or export.everyone is None):
        fact = f"those whom {export.name} lacks would have no date of leaving"
        raise InputError(fact, "export them too, or drop {absent_means}", code="undated_outcomes")
    scored = _scored_before(journal, export.until)
    refuse_near_matches(export.name, scored, export.ids)
    could_overlap = min(len(scored), len(export.ids)) >= MIN_GROUP_SIZE
    if could_overlap and not _among(export.ids, scored).any():
        fact = f"{export.name} has none of the journal's customers"
        raise InputError(fact, "check {id}", code="no_matching_ids")

    notices = []
    state = pl.lit("left on" if export.dated else "left by")
    leavers = export.leavers.select(customer_id="id", day="day", state=state, back_on="back_on")
    absent = scored.filter(~_among(scored, export.ids))
    with journal.writing(Lock.TABLES) as connection:
        recorded = frame_of(connection, outcomes.select())
        gone = recorded.filter(pl.col("day") < export.until, pl.col("back_on").is_null())[_ID]
        if absent_means == "left":
            vanished = absent.to_frame().with_columns(day=export.until - 1, state=state)
            leavers = pl.concat([leavers, vanished], how="diagonal_relaxed")
        elif export.everyone is not None:
            # Earlier leavers may have been purged from the export. But if a whole part of the bank
            # is missing, counting that part's leavers without its stayers would mislead.
            if not absent_means:
                absent = absent.filter(~_among(absent, gone))
            if count := _mark_unknown(journal, connection, export, absent, scored, absent_means):
                fact = f"{export.name} lacks {count:,} of those scored, who have no outcome"
                notices.append(Notice("missing_customers", fact))
        if erased := journal.erased.among(connection, leavers[_ID].to_list()):
            leavers = leavers.filter(~pl.col(_ID).is_in(list(erased)))
            fact = f"Not recorded, as they have been erased: {len(erased):,}"
            notices.append(Notice("erased_customers", fact))
        notices += _replace(connection, recorded, leavers, gone, export)
        for since, until, dated in export.known.spans:
            span = {"since": as_date(since), "until": as_date(until), "dated": dated}
            connection.execute(outcome_spans.delete().filter_by(**span))
            connection.execute(outcome_spans.insert(), span)
        period = f"complete {export.known}" if export.known.spans else "with no period complete"
        summary = f"{counted(len(leavers), 'leaver')} from {export.name}, {period}"
        log_action(connection, who, f"recorded {summary}")
    return [*notices, Notice("outcomes_recorded", f"Recorded {summary}")]


def _scored_before(journal: Journal, day: int) -> pl.Series:
    """The ids of all who were scored, or assigned in a campaign, before this day."""
    started = sql.select(campaigns.c.id).where(campaigns.c.started < as_date(day))
    ids = sql.union(
        sql.select(scores.c.customer_id).where(scores.c.as_of < as_date(day)),
        sql.select(assignments.c.customer_id).where(assignments.c.campaign.in_(started)),
    )
    with journal.reading() as connection:
        return frame_of(connection, ids)[_ID].drop_nulls()


def _among(ids: pl.Series, others: pl.Series) -> pl.Series:
    return ids.is_in(others.implode())


def _mark_unknown(
    journal: Journal,
    connection: sql.Connection,
    export: ExportedDepartures,
    absent: pl.Series,
    scored: pl.Series,
    absent_means: Absence | None,
) -> int:
    """Marks the outcomes of the `absent` as unknown, and returns how many it has newly marked.

    A table with stayers should have everyone. What was known before of those it lacks stays known.
    """
    known_before = connection.scalar(KNOWN_BEFORE)
    known_until = as_day(known_before) if known_before else ALWAYS
    marks = frame_of(connection, unknown.select()).group_by(_ID).agg(pl.min("since"))
    new_ids = absent.filter(~_among(absent, marks[_ID]))
    if export.until <= known_until:
        new_ids = new_ids.clear()
    leavers = int(_among(export.leavers["id"], scored).sum())
    if not absent_means and may_hide_leavers(len(new_ids), leavers):
        choices = "unknown" if export.dated else "unknown or left"
        raise InputError(
            f"{export.name} lacks {len(new_ids):,} of the {len(scored):,} customers who were"
            " scored, and leavers often vanish from exports",
            f"export them all, or set {{absent_means}} to {choices}",
            code="missing_customers",
        )
    erased = journal.erased.among(connection, new_ids.to_list())
    new_ids = new_ids.filter(~new_ids.is_in(list(erased)))
    # A marked customer who is in this export is known up to its end, which may lift the mark.
    is_in_export, since = _among(marks[_ID], export.ids), pl.col("since")
    moved_marks = marks.filter(is_in_export).with_columns(since.clip(export.until))
    marks = pl.concat(
        [
            marks.filter(~is_in_export),
            moved_marks.filter(since < known_until),
            new_ids.to_frame().with_columns(since=known_until),
        ],
        how="vertical_relaxed",
    )
    connection.execute(unknown.delete())
    insert_frame(connection, unknown, marks.cast({"since": pl.Date}))
    return len(new_ids)


def _replace(
    connection: sql.Connection,
    recorded: pl.DataFrame,
    leavers: pl.DataFrame,
    gone: pl.Series,
    export: ExportedDepartures,
) -> list[Notice]:
    """Replaces the `recorded` departures that the export contradicts, and says which those were.

    Only the rows that differ are written.
    """
    ids = pl.concat([export.ids, leavers[_ID]])
    if not export.dated:  # An earlier table has said more exactly when those who are `gone` left.
        is_gone = _among(leavers[_ID], gone)
        ids, leavers = (
            ids.filter(~_among(ids, leavers[_ID].filter(is_gone))),
            leavers.filter(~is_gone),
        )
    is_in_span = (pl.col("day").is_between(s.since, s.until, "left") for s in export.known.spans)
    # No one leaves twice without coming back, so a new day of leaving corrects the old one.
    is_corrected = _among(recorded[_ID], leavers[_ID]) & recorded["back_on"].is_null()
    outdated = recorded.filter(
        _among(recorded[_ID], ids), pl.any_horizontal(is_corrected, *is_in_span)
    )
    outdated = pl.concat([outdated, recorded.join(leavers, [_ID, "day"], "semi")]).unique()
    outdated = outdated.join(leavers, recorded.columns, "anti", nulls_equal=True)
    new = leavers.join(recorded, recorded.columns, "anti", nulls_equal=True).sort(_ID, "day")
    if len(outdated):
        _delete(connection, outdated)
    insert_frame(connection, outcomes, new.cast({"day": pl.Date, "back_on": pl.Date}))

    notices = []
    changed = outdated.join(leavers, [_ID, "day"], "anti")[_ID].unique()
    if redated := int(_among(changed, leavers[_ID]).sum()):
        fact = f"{redated:,} who were recorded as having left have another date now"
        notices.append(Notice("leavers_redated", fact))
    if withdrawn := len(changed) - redated:
        fact = f"{withdrawn:,} who were recorded as having left no longer are"
        notices.append(Notice("leavers_withdrawn", fact))
    return notices


def _delete(connection: sql.Connection, departures: pl.DataFrame) -> None:
    """Deletes these departures, under whichever spelling of their ids the journal holds them."""
    keys = set(departures.select(_ID, pl.col("day").cast(pl.Date)).rows())
    on_their_days = outcomes.c.day.in_({day for _, day in keys})
    rows = connection.execute(sql.select(*outcomes.c[_ID, "day"]).where(on_their_days))
    held = [{"text": text, "on": day} for text, day in rows if (canonical_id(text), day) in keys]
    one_row = outcomes.delete().filter_by(
        customer_id=sql.bindparam("text"), day=sql.bindparam("on")
    )
    connection.execute(one_row, held)
