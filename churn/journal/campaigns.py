"""The journal's campaigns: who was put in which group, and what became of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl
import sqlalchemy as sql

from churn.database.inserting import insert_rows
from churn.days import Duration, as_day, today
from churn.errors import InputError
from churn.journal.frames import frame_of
from churn.journal.journal import Journal, Lock, log_action
from churn.journal.monthly import OutcomeIndex, may_hide_leavers
from churn.journal.replies import Campaign
from churn.journal.schema import GONE, assignments, campaigns, versions
from churn.journal.spans import Spans
from churn.phrases import counted, listed

_CALLED = assignments.c.group != "control"
_SIZES = (
    sql.select(
        assignments.c.campaign,
        sql.func.count().filter(_CALLED).label("calls"),
        sql.func.count().filter(~_CALLED).label("control"),
        sql.func.count(assignments.c.customer_id).label("named"),
        sql.func.count(assignments.c.left).label("settled"),
    )
    .group_by(assignments.c.campaign)
    .subquery()
)
_CAMPAIGNS = (
    sql.select(campaigns, *_SIZES.c[1:], versions.c.name.label("model_version"))
    .join(_SIZES, _SIZES.c.campaign == campaigns.c.id)
    .outerjoin(versions, versions.c.id == campaigns.c.version)
    .order_by(campaigns.c.started, campaigns.c.id)
)


@dataclass(frozen=True)
class Finished:
    """`places` has a row for each customer of each campaign whose outcome is known.

    Its columns are those of `assignments`, with the campaign's `name`, `version`, `call_cost` and
    `days`. `remarks` say who and what is left out.
    """

    places: pl.DataFrame
    remarks: list[str]


def list_campaigns(journal: Journal) -> list[Campaign]:
    with journal.reading() as connection:
        spans = Spans(connection)
        return [_described(row, spans) for row in connection.execute(_CAMPAIGNS)]


def _described(row: sql.Row[tuple[object, ...]], spans: Spans) -> Campaign:
    # Pruning takes a campaign's ids and outcomes, and leaves each place's own.
    is_pruned = row.settled and not row.named
    is_in = is_pruned or spans.end_of_campaign(row.started, row.ends) is not None
    under_way = "scheduled" if row.started > today() else "running"
    waiting = under_way if row.ends > today() else "awaiting outcomes"
    return Campaign(
        name=row.name,
        started=row.started,
        ends=row.ends,
        status="finished" if is_in else waiting,
        waits_for=None if is_in else _waits_for(row.started, row.ends, spans.known_before),
        calls=row.calls,
        control=row.control,
        cost=row.calls * (row.call_cost or 0),
        model_version=row.model_version,
        plan_id=row.plan_id,
    )


def running_on(connection: sql.Connection, day: date) -> pl.DataFrame:
    """The `customer_id`, `group` and `name` of each place in a campaign that ends after `day`."""
    places = sql.select(*assignments.c["customer_id", "group"], campaigns.c.name).join(
        campaigns, campaigns.c.id == assignments.c.campaign
    )
    return frame_of(connection, places.where(campaigns.c.ends > day)).drop_nulls("customer_id")


def to_call(connection: sql.Connection, name: str) -> tuple[int, pl.DataFrame]:
    """A campaign's version, and those of its contact group who are not known to have left."""
    [row] = _named(connection.execute(_CAMPAIGNS).all(), [name])
    places = assignments.select().filter_by(campaign=row.id).order_by(assignments.c.id)
    places = places.where(_CALLED, assignments.c.customer_id.not_in(GONE))
    return row.version, frame_of(connection, places).drop_nulls("customer_id")


def add_campaign(
    connection: sql.Connection, about: dict[str, object], places: pl.DataFrame
) -> None:
    """`about` is a row of `campaigns`, and `places` are those of `assignments`, without numbers."""
    number = connection.scalar(campaigns.insert().values(about).returning(campaigns.c.id))
    first = (connection.scalar(sql.select(sql.func.max(assignments.c.id))) or 0) + 1
    rows = places.with_row_index("id", first).with_columns(campaign=number, left=None)
    insert_rows(connection, assignments, rows.select(assignments.columns.keys()).rows())


def cancel(journal: Journal, name: str, who: str) -> None:
    """Takes back a campaign whose calls were never made."""
    with journal.writing(Lock.WRITING) as connection:
        [row] = _named(connection.execute(_CAMPAIGNS).all(), [name])
        connection.execute(assignments.delete().filter_by(campaign=row.id))
        connection.execute(campaigns.delete().filter_by(id=row.id))
        log_action(connection, who, f"cancelled the campaign {name}")
    journal.scrub()


def finished(journal: Journal, names: Sequence[str], who: str, purpose: str) -> Finished:
    """Of the named campaigns, or of all. Raises `InputError` if none has its outcomes yet."""
    with journal.writing() as connection:
        log_action(connection, who, f"read the campaigns to {purpose}")
    frames, remarks = [], []
    with journal.reading() as connection:
        fates, rows = OutcomeIndex(connection), connection.execute(_CAMPAIGNS).all()
        if not rows:
            raise InputError("the journal has no campaigns; `churn campaign start PLAN` adds one")
        for row in _named(rows, names) if names else rows:
            if waits_for := _described(row, fates).waits_for:
                remarks.append(f"{row.name} cannot be measured yet: {waits_for}")
                continue
            places = frame_of(connection, assignments.select().filter_by(campaign=row.id))
            known, left_out = _with_outcomes(places, fates, row.started, row.ends)
            if may_hide_leavers(left_out["not in the outcomes"], int(known["left"].sum())):
                remarks.append(
                    f"{row.name} cannot be measured: the outcomes lack"
                    f" {left_out['not in the outcomes']:,} of its customers, who may be leavers"
                )
                continue
            remarks += _left_out(row.name, left_out)
            if unvalued := known["value"].null_count():
                remarks.append(
                    f"The money kept by {row.name} is approximate: its mean value stands in for"
                    f" that of {counted(unvalued, 'customer')}, which has been removed"
                )
            frames.append(
                known.with_columns(
                    pl.col("value").fill_null(row.mean_value or 1),
                    name=pl.lit(row.name),
                    version=pl.lit(row.version, pl.Int64),
                    call_cost=pl.lit(row.call_cost or 0.0),
                    days=(row.ends - row.started).days,
                )
            )
    if not frames:
        raise InputError(". ".join(remarks))
    return Finished(pl.concat(frames), remarks)


def _named(
    rows: Sequence[sql.Row[tuple[object, ...]]], names: Sequence[str]
) -> list[sql.Row[tuple[object, ...]]]:
    for name in {*names} - {row.name for row in rows}:
        known = listed(row.name for row in rows) or "none"
        raise InputError(f"the journal has no campaign {name}; it has {known}")
    return [row for row in rows if row.name in names]


def _waits_for(started: date, ends: date, known_before: date | None) -> str:
    if ends > today():
        return f"its horizon passes on {ends}"
    needs = f"it needs the outcomes of its whole horizon, from {started} to {ends}"
    if known_before and known_before >= ends:
        return (
            f"{needs}, and the journal's do not show who left in just those days; add dates of"
            f" leaving that cover them, or an export that was made close to {ends}"
        )
    known = f"has outcomes from before {known_before}" if known_before else "has none"
    return f"{needs}, and the journal {known}; add them with `churn journal outcomes`"


def _with_outcomes(
    places: pl.DataFrame, fates: OutcomeIndex, started: date, ends: date
) -> tuple[pl.DataFrame, dict[str, int]]:
    """A place that has lost its id has kept its outcome, if that was known by then."""
    has_id = pl.col("customer_id").is_not_null()
    asked = places.filter(has_id).drop("left").with_columns(as_of=pl.lit(as_day(started), pl.Int64))
    known, left_out = fates.known(asked, Duration(days=(ends - started).days))
    nameless = places.filter(~has_id)
    left_out["erased or pruned, with no known outcome"] = nameless["left"].null_count()
    return pl.concat([known.select(places.columns), nameless.drop_nulls("left")]), left_out


def _left_out(name: str, counts: dict[str, int]) -> Iterator[str]:
    for reason, count in counts.items():
        if count:
            yield f"Left out of {name}: {counted(count, 'customer')} ({reason})"
