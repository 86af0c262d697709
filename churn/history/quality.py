"""Says what was wrong with a history's rows, and stops where scores or outcomes would be false."""

from collections import Counter
from collections.abc import Iterator, Mapping

import polars as pl

from churn.errors import InputError
from churn.history.catalogue import share_of
from churn.history.days import as_date
from churn.history.definition import Definition
from churn.history.features import FeatureSet
from churn.history.part import OUT_OF_STEP, REPEATED, SAME_DAY, UNSORTED
from churn.history.rows import Tally
from churn.phrases import counted, listed
from churn.records.schema import CROWD
from churn.tables.ids import refuse_near_matches

_MOST_FAULTY = 0.05
_MOST_UNKNOWN = 0.5
# A value is gone, and not just rare, if this many rows with it were due.
_ROWS_DUE = 30


def of_cells(name: str, tally: Tally) -> Iterator[str]:
    for fault, rows in tally.faults.items():
        first = f" (the first is {tally.places[fault]})" if fault in tally.places else ""
        fact = f"{name} has {counted(rows, 'row')} with {fault}{first}"
        if rows > max(_MOST_FAULTY * tally.rows, CROWD):
            raise InputError(f"{fact}, which is {rows / tally.rows:.0%} of them; mend the export")
        yield fact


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
        + (" that day; numbers are averaged" if table.time else "; the oldest gives the features"),
    }
    for fault, saying in sayings.items():
        if counts[fault] and not (fault == SAME_DAY and table.via):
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


def of_purges(absent: pl.DataFrame) -> None:
    """Takes the counts of `Part.absences`."""
    sums = absent.group_by("table", "day", "left").sum()
    share = pl.col("none") / pl.col("rows")
    leavers = sums.filter("left", pl.col("rows") >= 2 * CROWD, share >= 0.99)
    purged = leavers.join(sums.filter(~pl.col("left"), share < 0.7), ["table", "day"]).sort("day")
    if len(purged):
        name = purged["table"][0]
        days = map(as_date, purged.filter(table=name)["day"])
        raise InputError(
            f"{name} has rows for most customers who stayed, and none at all for those who left"
            f" after {listed(days, most=3)}: it seems to hold only today's customers. Such a model"
            " tests well and fails in use; export the leavers' rows too"
        )
