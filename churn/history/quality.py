"""Says what was wrong with a history's rows, and stops where scores or outcomes would be false."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import date

import numpy as np
import polars as pl

from churn.days import as_date
from churn.errors import InputError
from churn.history.catalogue import CUT_OFF, LEFT, share_of
from churn.history.definition import Definition
from churn.history.features import FeatureSet
from churn.history.file import Key
from churn.history.part import OUT_OF_STEP, REPEATED, SAME_DAY, UNSORTED
from churn.history.rows import NO_DATE, Tally
from churn.phrases import counted, listed
from churn.records.schema import MIN_GROUP_SIZE
from churn.tables.ids import refuse_near_matches

_MOST_FAULTY = 0.05
_MOST_UNKNOWN = 0.5
_MOST_CHURN = 2.5
_MORE_LACKING = 0.15
# A value is gone, and not just rare, if this many rows with it were due.
_ROWS_DUE = 30


def of_cells(name: str, tally: Tally) -> Iterator[str]:
    for fault, rows in tally.faults.items():
        first = f" (the first is {tally.places[fault]})" if fault in tally.places else ""
        fact = f"{name} has {counted(rows, 'row')} with {fault}{first}"
        if rows > max(_MOST_FAULTY * tally.rows, MIN_GROUP_SIZE):
            raise InputError(f"{fact}, which is {rows / tally.rows:.0%} of them; mend the export")
        yield fact


def key_at_fault(definition: Definition, name: str, tally: Tally) -> tuple[Key, str] | None:
    """A key of the history file, and its column, if that mostly holds no dates."""
    table, closed = definition.tables[name], definition.closed_in(name)
    for key, column, fault in (
        (("tables", name, "time"), table.time, NO_DATE),
        (("tables", name, "opened"), table.opened, f"{NO_DATE} in {table.opened}"),
        (("left", "closed"), closed, f"{NO_DATE} in {closed}"),
    ):
        if column and tally.faults[fault] > _MOST_UNKNOWN * tally.rows:
            return key, column
    return None


def of_churn(rows: pl.DataFrame) -> tuple[list[date], str]:
    """The cut-offs at which so many more fell silent than usual that rows must be missing."""
    rates = rows.group_by(CUT_OFF).agg(pl.sum(LEFT), due=pl.len()).sort(CUT_OFF)
    usual = np.median(rates[LEFT] / rates["due"])
    due = pl.col("due") * usual
    is_odd = pl.col(LEFT) > pl.max_horizontal(
        _MOST_CHURN * due, due + 5 * due.sqrt(), MIN_GROUP_SIZE
    )
    days = rates.filter(is_odd)[CUT_OFF].to_list() if usual else []
    return days, (
        f"{counted(len(days), 'cut-off')} not used, since over {_MOST_CHURN:g} times the usual"
        f" {usual:.1%} seem to have left, as when some customers' rows are missing:"
        f" {listed(days, most=6)}"
    )


def of_values(trained: FeatureSet, tallies: Mapping[str, Tally]) -> None:
    """A value that has been renamed would look as if every customer had stopped using it."""
    for feature in trained.features:
        tally, share = tallies[feature.table], trained.shares.get(feature.name, 0)
        if (
            feature.where
            and share * tally.rows >= _ROWS_DUE
            and not share_of(tally, *feature.where)
        ):
            column, value = feature.where
            raise InputError(
                f"no row of {feature.table} has {column} {value}, which {share:.1%} had in"
                " training; if it has a new name, restore the old one or train again"
            )


def of_rows(
    definition: Definition, name: str, counts: Counter[str], customers: int
) -> Iterator[str]:
    table = definition.tables[name]
    if counts[OUT_OF_STEP] > _MOST_FAULTY * customers:
        raise InputError(
            f"in {name}, the accounts of {counted(counts[OUT_OF_STEP], 'customer')} are dated on"
            " different days, so they cannot be added up; export snapshots of all accounts at once"
        )
    sayings = {
        REPEATED: "equal to another in every column; each counts once",
        UNSORTED: "out of a customer's order of time; they were sorted",
        SAME_DAY: "for a customer who has another, different one"
        + (
            " that day; numbers are averaged, unless the key account names their accounts"
            if table.time
            else "; the oldest gives the features"
        ),
    }
    for fault, saying in sayings.items():
        if counts[fault] and not (fault == SAME_DAY and table.adds_accounts):
            yield f"{name} has {counted(counts[fault], 'row')} {saying}"


def of_ids(definition: Definition, known: Mapping[str, pl.Series]) -> Iterator[str]:
    """Holds each table's ids against the roster's or, with none, against the fullest table's."""
    main = definition.roster or max(known, key=lambda name: len(known[name]))
    for name, ids in known.items():
        if name == main or not len(unknown := ids.filter(~ids.is_in(known[main].implode()))):
            continue
        refuse_near_matches(name, known[main], ids)
        yield of_unknown(definition, name, main, len(unknown), len(ids))
    if not definition.roster:
        # Ids that changed their spelling midway would leave under one and join under the other.
        ids = known[main]
        is_bare = ids == ids.str.to_lowercase().str.strip_chars_start("'0")
        refuse_near_matches(main, ids.filter(is_bare), ids.filter(~is_bare))


def of_unknown(definition: Definition, name: str, main: str, unknown: int, ids: int) -> str:
    fact = f"{name} has {counted(unknown, 'id')} of {ids:,} that {main} does not know"
    if unknown > _MOST_UNKNOWN * ids:
        raise InputError(f"{fact}; check that both have the same id, or see the key via")
    if not definition.roster:
        return fact
    return f"{fact}; their rows are not used. If {main} drops those who left, churn is understated"


def lacking(absent: pl.DataFrame) -> dict[str, float]:
    """Of `Part.absences`: the share of the last day's customers who have no row in each table."""
    last = absent.filter(pl.col("day") == pl.max("day")).group_by("table").sum()
    last = last.filter(pl.col("rows") >= 10 * MIN_GROUP_SIZE).sort("table")
    return dict(last.select("table", (pl.col("none") / pl.col("rows")).round(3)).iter_rows())


def of_lacking(then: Mapping[str, float], now: Mapping[str, float]) -> None:
    """An export that was cut short, or of one branch, leaves the others looking dormant."""
    for name, share in now.items():
        if then.get(name, 1) < _MORE_LACKING and share > then[name] + _MORE_LACKING:
            raise InputError(
                f"{share:.0%} of the customers have no row at all in {name}, against"
                f" {then[name]:.0%} in training; export it whole, or train again if that is true"
            )


def of_purges(absent: pl.DataFrame) -> None:
    """Takes the counts of `Part.absences`."""
    sums = absent.group_by("table", "day", "left").sum()
    share = pl.col("none") / pl.col("rows")
    leavers = sums.filter("left", pl.col("rows") >= 2 * MIN_GROUP_SIZE, share >= 0.99)
    purged = leavers.join(sums.filter(~pl.col("left"), share < 0.7), ["table", "day"]).sort("day")
    if len(purged):
        name = purged["table"][0]
        days = map(as_date, purged.filter(table=name)["day"])
        raise InputError(
            f"{name} has rows for most customers who stayed, and none at all for those who left"
            f" after {listed(days, most=3)}: it seems to hold only today's customers. Such a model"
            " tests well and fails in use; export the leavers' rows too"
        )
