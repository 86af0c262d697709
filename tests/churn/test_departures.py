"""The one rule for "left within the horizon", and the sources that use it."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
import sqlalchemy as sql

from churn.days import Duration, as_date, as_day
from churn.departures import (
    ALREADY_GONE,
    NOT_IN_OUTCOMES,
    NOT_YET_KNOWN,
    Departures,
    KnownDays,
    Span,
)
from churn.history.definition import Definition
from churn.history.part import Part
from churn.journal import departures as journal_departures
from churn.journal import schema
from churn.journal.anonymising import remove_ids
from churn.journal.frames import frame_of

TEN_DAYS = Duration(days=10)
# Each customer's day of leaving and of return, and their outcome for the days from 10 to 19.
CASES = {
    "left on the first day": (10, None, True),
    "left on the last day": (19, None, True),
    "left on the day after": (20, None, False),
    "back on the last day": (12, 19, False),
    "back on the day after": (12, 20, True),
    "back before the start": (2, 9, False),
    "back on the first day": (2, 10, ALREADY_GONE),
    "left on the day before": (9, None, ALREADY_GONE),
    "missing": (12, None, NOT_IN_OUTCOMES),
}
LEAVERS = pl.DataFrame(
    [(name, day, back_on) for name, (day, back_on, _) in CASES.items()],
    ["id", "day", "back_on"],
    orient="row",
)


def test_a_leaver_is_away_when_the_horizon_ends():
    missing = pl.DataFrame({"id": ["missing", "stayer"], "since": [19, 20]})
    departures = Departures(LEAVERS, KnownDays([Span(0, 20)]), missing=missing)
    ids, starts = pl.Series([*CASES, "stayer", "stayer"]), np.array([10] * len(CASES) + [10, 11])
    labels = departures.label(ids, starts, TEN_DAYS)
    outcomes = [left_out or left for _, left, left_out in labels.rows()]
    assert outcomes == [*(outcome for _, _, outcome in CASES.values()), False, NOT_YET_KNOWN]


@pytest.mark.parametrize(
    ("spans", "end"),
    [
        ([Span(15, 20), Span(10, 15)], 20),
        ([Span(10, 14), Span(15, 20)], None),
        ([Span(11, 30)], None),
        ([Span(0, 23, dated=False)], 23),
        ([Span(0, 24, dated=False)], None),
        ([Span(0, 18, dated=False), Span(0, 23, dated=False)], 18),
        ([Span(0, 18, dated=False)], None),
        ([], None),
    ],
)
def test_a_horizon_needs_dates_throughout_or_an_export_near_its_end(spans, end):
    assert KnownDays(spans).end_of(10, TEN_DAYS) == end


def test_erasure_keeps_the_same_outcomes_and_reads_only_its_customers(monkeypatch):
    epoch, rows_read = date(1970, 1, 1), []

    def counting(connection, query):
        rows_read.append(len(rows := frame_of(connection, query)))
        return rows

    monkeypatch.setattr(journal_departures, "frame_of", counting)
    started, ends = epoch + timedelta(10), epoch + timedelta(20)
    outcomes = LEAVERS.cast({"day": pl.Date, "back_on": pl.Date}).rename({"id": "customer_id"})
    contents = {
        schema.outcomes: outcomes.with_columns(state=pl.lit("left on")).to_dicts(),
        schema.unknown: [{"customer_id": "missing", "since": started}],
        schema.outcome_spans: [{"since": epoch, "until": ends, "dated": True}],
        schema.campaigns: [{"id": 1, "name": "spring", "started": started, "ends": ends}],
        schema.assignments: [
            {"campaign": 1, "customer_id": name, "chance": 0.5, "group": "control"}
            for name in CASES
        ],
    }
    engine = sql.create_engine("sqlite://")
    schema.metadata.create_all(engine)
    with engine.begin() as connection:
        for table, rows in contents.items():
            connection.execute(table.insert(), rows)
        for name in CASES:
            assert remove_ids(connection, schema.assignments.c.customer_id == name) == 1
        kept = connection.execute(schema.assignments.select().order_by("id")).all()
    engine.dispose()
    assert [(place.customer_id, place.left) for place in kept] == [
        (None, outcome if isinstance(outcome, bool) else None) for _, _, outcome in CASES.values()
    ]
    assert max(rows_read) == 1


def dated_rows(ids, days):
    rows = pl.DataFrame({"id": ids, "day": days}).with_row_index("fingerprint")
    return rows.with_columns(active=True)


def part_of(left, definitions, tables):
    return Part(Definition(horizon="1 month", left=left, tables=definitions), tables)


LEDGER = {"source": "ledger.csv", "id": "id", "time": "day"}


def test_a_silence_must_fill_the_horizon_though_several_months_end_on_one_day():
    """A month from any day between 28 and 31 January ends on 28 February."""
    last_days = [as_day(date(2025, 1, day)) for day in range(25, 32)]
    ledger = dated_rows([*"abcdefg"] * 2, [last_days[0] - 5] * 7 + last_days)
    part = part_of({"inactive": "ledger"}, {"ledger": LEDGER}, {"ledger": ledger})
    seen = part.customers_at(last_days)
    assert len(seen) == 49
    expected = np.array(last_days)[seen.customers] < seen.days
    assert part.left(seen, last_days).tolist() == expected.tolist()


def undated_rows(ids, opened, closed):
    columns = {"id": ids, "opened": opened, "closed": closed}
    return pl.DataFrame(columns, schema_overrides={"opened": pl.Int32}).with_columns(in_doubt=False)


def test_an_account_that_opens_and_closes_on_one_day_is_no_return():
    accounts = {"source": "accounts.csv", "id": "id", "account": "account", "opened": "opened"}
    rows = undated_rows(["a"] * 3, [0, 150, 200], [100, 150, None])
    part = part_of({"closed": "accounts.closed"}, {"accounts": accounts}, {"accounts": rows})
    assert sorted(part.departures(as_date(300), {}).rows()) == [("a", 100, 200), ("a", 150, 200)]


def test_a_leaver_who_is_only_in_a_list_of_closings_does_not_come_back():
    definitions = {"closings": {"source": "closings.csv", "id": "id"}, "ledger": LEDGER}
    tables = {"closings": undated_rows(["a"], [None], [100]), "ledger": dated_rows(["b"], [50])}
    part = part_of({"closed": "closings.closed"}, definitions, tables)
    assert part.departures(as_date(300), {}).rows() == [("a", 100, None)]
