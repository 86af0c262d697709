"""The journal's campaigns: who was assigned to which group, and whether they left.

A place is one customer's assignment in one campaign.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl
import sqlalchemy as sql

from churn.database.inserting import insert_rows
from churn.days import as_date, as_day, today
from churn.departures import NOT_IN_OUTCOMES, REASONS, Departures, KnownDays
from churn.errors import InputError, Notice
from churn.journal.departures import (
    campaign_horizon,
    campaign_labels,
    known_days,
    may_hide_leavers,
    recorded_departures,
)
from churn.journal.frames import frame_of
from churn.journal.journal import Journal, Lock, log_action
from churn.journal.replies import Campaign
from churn.journal.schema import GONE, assignments, campaigns, versions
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

# A row of `_CAMPAIGNS`.
type _CampaignRow = sql.Row[tuple[object, ...]]


@dataclass(frozen=True)
class Finished:
    """The campaigns whose outcomes are in.

    Attributes:
        places: A row for each place whose outcome is known. Its columns are those of `assignments`,
            with the campaign's `name`, `version`, `call_cost` and length in `days`.
        notices: Which campaigns and customers are left out, and why.
    """

    places: pl.DataFrame
    notices: list[Notice]

    @property
    def remarks(self) -> list[str]:
        return [str(notice) for notice in self.notices]


def list_campaigns(journal: Journal) -> list[Campaign]:
    """Every campaign with its status, the oldest first."""
    with journal.reading() as connection:
        known = known_days(connection)
        return [_described(row, known) for row in connection.execute(_CAMPAIGNS)]


def _described(row: _CampaignRow, known: KnownDays) -> Campaign:
    waits_for = _waits_for(row, known)
    if waits_for is None:
        status = "finished"
    elif row.ends <= today():
        status = "awaiting outcomes"
    elif row.started <= today():
        status = "running"
    else:
        status = "scheduled"
    return Campaign(
        name=row.name,
        started=row.started,
        ends=row.ends,
        status=status,
        waits_for=str(waits_for) if waits_for else None,
        notices=[waits_for] if waits_for else [],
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
    """Adds a campaign. `about` is its row of `campaigns`, and `places` its `assignments`."""
    number = connection.scalar(campaigns.insert().values(about).returning(campaigns.c.id))
    first = (connection.scalar(sql.select(sql.func.max(assignments.c.id))) or 0) + 1
    rows = places.with_row_index("id", first).with_columns(campaign=number, left=None)
    insert_rows(connection, assignments, rows.select(assignments.columns.keys()).rows())


def cancel(journal: Journal, name: str, who: str) -> None:
    """Deletes a campaign whose calls were never made."""
    with journal.writing(Lock.WRITING) as connection:
        [row] = _named(connection.execute(_CAMPAIGNS).all(), [name])
        connection.execute(assignments.delete().filter_by(campaign=row.id))
        connection.execute(campaigns.delete().filter_by(id=row.id))
        log_action(connection, who, f"cancelled the campaign {name}")
    journal.scrub()


def finished(journal: Journal, names: Sequence[str], who: str, purpose: str) -> Finished:
    """The places and outcomes of the named campaigns, or of all if none is named.

    Raises `InputError` if none of them can be measured yet. `purpose` goes into the log.
    """
    with journal.writing() as connection:
        log_action(connection, who, f"read the campaigns to {purpose}")
    frames, notices = [], []
    with journal.reading() as connection:
        rows = connection.execute(_CAMPAIGNS).all()
        if not rows:
            advice = "`churn campaign start PLAN` adds one"
            raise InputError("the journal has no campaigns", advice, code="no_campaigns")
        departures = recorded_departures(connection)
        for row in _named(rows, names) if names else rows:
            if waits_for := _waits_for(row, departures.known):
                fact = f"{row.name} cannot be measured yet: {waits_for.fact}"
                notices.append(Notice(waits_for.code, fact, waits_for.advice))
                continue
            places = frame_of(connection, assignments.select().filter_by(campaign=row.id))
            places, left_out = _with_outcomes(places, departures, row)
            if may_hide_leavers(left_out[NOT_IN_OUTCOMES], int(places["left"].sum())):
                fact = (
                    f"{row.name} cannot be measured: the outcomes lack"
                    f" {left_out[NOT_IN_OUTCOMES]:,} of its customers, who may be leavers"
                )
                notices.append(Notice("missing_customers", fact))
                continue
            notices += _caveats(row.name, left_out, places["value"].null_count())
            frames.append(
                places.with_columns(
                    pl.col("value").fill_null(row.mean_value or 1),
                    name=pl.lit(row.name),
                    version=pl.lit(row.version, pl.Int64),
                    call_cost=pl.lit(row.call_cost or 0.0),
                    days=(row.ends - row.started).days,
                )
            )
    if not frames:
        first, *others = notices
        error = InputError(first.fact, first.advice, code=first.code)
        error.messages += others
        raise error
    return Finished(pl.concat(frames), notices)


def _named(rows: Sequence[_CampaignRow], names: Sequence[str]) -> list[_CampaignRow]:
    existing = [row.name for row in rows]
    if unknown := [name for name in names if name not in existing]:
        fact = f"the journal has no campaign {unknown[0]}; it has {listed(existing) or 'none'}"
        raise InputError(fact, code="unknown_campaign")
    return [row for row in rows if row.name in names]


def _waits_for(row: _CampaignRow, known: KnownDays) -> Notice | None:
    """What a campaign needs before it can be measured, or None if its outcomes are in."""
    # Pruning removes a campaign's ids, and leaves each place its own outcome.
    is_pruned = row.settled and not row.named
    end = known.end_of(as_day(row.started), campaign_horizon(row.started, row.ends))
    if is_pruned or end is not None:
        return None
    if row.ends > today():
        return Notice("horizon_not_passed", f"its horizon passes on {row.ends}")
    needs = f"it needs the outcomes of its whole horizon, from {row.started} to {row.ends}"
    if known.until is not None and known.until >= as_day(row.ends):
        return Notice(
            "outcomes_miss_horizon",
            f"{needs}, and the journal's do not show who left in just those days",
            f"add dates of leaving that cover them, or an export that was made close to {row.ends}",
        )
    held = "none" if known.until is None else f"outcomes from before {as_date(known.until)}"
    advice = "add them with `churn journal outcomes`"
    return Notice("awaiting_outcomes", f"{needs}, and the journal has {held}", advice)


def _with_outcomes(
    places: pl.DataFrame, departures: Departures, campaign: _CampaignRow
) -> tuple[pl.DataFrame, dict[str, int]]:
    """The places whose outcome is known, with `left` filled in; and the others, counted by reason.

    A place that has lost its id has kept its own outcome, if that was known by then.
    """
    has_id = pl.col("customer_id").is_not_null()
    named, anonymous = places.filter(has_id), places.filter(~has_id)
    labels = campaign_labels(departures, named["customer_id"], campaign.started, campaign.ends)
    left_out = {reason: int((labels["left_out"] == reason).sum()) for reason in REASONS}
    left_out["erased or pruned, with no known outcome"] = anonymous["left"].null_count()
    named = named.with_columns(labels["left"]).filter(labels["left_out"].is_null())
    return pl.concat([named, anonymous.drop_nulls("left")]), left_out


def _caveats(name: str, left_out: dict[str, int], without_value: int) -> list[Notice]:
    """Says who is left out of a campaign's result, and whether its money is approximate."""
    notices = []
    for reason, count in left_out.items():
        if count:
            fact = f"Left out of {name}: {counted(count, 'customer')} ({reason})"
            notices.append(Notice("customers_left_out", fact))
    if without_value:
        fact = (
            f"The money kept by {name} is approximate: its mean value stands in for that of"
            f" {counted(without_value, 'customer')}, which has been removed"
        )
        notices.append(Notice("approximate_money", fact))
    return notices
