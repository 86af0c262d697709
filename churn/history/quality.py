"""Checks a history's rows. It reports their faults, and stops where results would be false.

The thresholds were chosen by judgement.
"""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import polars as pl

from churn.days import as_date
from churn.errors import InputError, Notice
from churn.history.catalogue import CUT_OFF, LEFT, share_of
from churn.history.definition import Definition
from churn.history.features import FeatureSet
from churn.history.part import OUT_OF_STEP, REPEATED, SAME_DAY, UNSORTED
from churn.history.rows import Tally
from churn.phrases import counted, listed
from churn.records.schema import MIN_GROUP_SIZE
from churn.tables.ids import refuse_near_matches

# A fault in more than this share of a table is the export's, and no longer a slip.
_MOST_FAULTY_SHARE = 0.05
# If more than this share of a table's ids are unknown, they are ids of something else.
_MOST_UNKNOWN_SHARE = 0.5
# A cut-off is passed over with this many times the usual churn, which no season explains,
# if that is also this many standard deviations more than usual, which no chance explains.
_MOST_CHURN_RATIO = 2.5
_MOST_DEVIATIONS = 5
# A value is gone, and not just rare, if this many rows with it were due.
_ROWS_DUE = 30

# A table is cut short if under this share of customers lacked rows in training, and if this much
# more lack them when scoring. The shares are too noisy to compare for fewer customers than below.
_MOST_LACKING_SHARE = 0.15
_FEWEST_CUSTOMERS_COMPARED = 10 * MIN_GROUP_SIZE

# A table was purged of leavers if nearly all of them lack rows, while many stayers have some.
# A few leavers could all lack rows by chance.
_PURGED_LEAVERS_SHARE = 0.99
_MOST_LACKING_STAYERS_SHARE = 0.7
_FEWEST_LEAVERS_COMPARED = 2 * MIN_GROUP_SIZE


def check_cells(name: str, tally: Tally) -> list[Notice]:
    """Reports the rows with each fault in their cells, and refuses a table with too many."""
    notices = []
    for fault, rows in tally.faults.items():
        first = f" (the first is {tally.places[fault]})" if fault in tally.places else ""
        fact = f"{name} has {counted(rows, 'row')} with {fault.text}{first}"
        if rows > max(_MOST_FAULTY_SHARE * tally.rows, MIN_GROUP_SIZE):
            fact += f", which is {rows / tally.rows:.0%} of them; mend the export"
            raise InputError(fact, code=fault.code)
        notices.append(Notice(fault.code, fact))
    return notices


def check_rows(
    definition: Definition, name: str, counts: Counter[str], customers: int
) -> list[Notice]:
    """Reports rows that repeat or are out of order, from the `counts` that each `Part` keeps."""
    table = definition.tables[name]
    if counts[OUT_OF_STEP] > _MOST_FAULTY_SHARE * customers:
        raise InputError(
            f"in {name}, the accounts of {counted(counts[OUT_OF_STEP], 'customer')} are dated on"
            " different days, so they cannot be added up; export snapshots of all accounts at once",
            code="accounts_out_of_step",
        )
    faults = [
        (REPEATED, "repeated_rows", "equal to another in every column; each counts once"),
        (UNSORTED, "unsorted_rows", "out of a customer's order of time; they were sorted"),
    ]
    if not table.adds_accounts:
        text = "for a customer who has another, different one"
        if table.time:
            text += " that day; numbers are averaged, unless the key account names their accounts"
        else:
            text += "; the oldest gives the features"
        faults.append((SAME_DAY, "conflicting_rows", text))
    return [
        Notice(code, f"{name} has {counted(counts[fault], 'row')} {text}")
        for fault, code, text in faults
        if counts[fault]
    ]


def main_table(definition: Definition, id_counts: Mapping[str, int]) -> str:
    """The table that lists the customers or, if none does, the one with the most ids."""
    return definition.roster or max(id_counts, key=id_counts.__getitem__)


def check_ids(definition: Definition, ids_by_table: Mapping[str, pl.Series]) -> list[Notice]:
    """Compares each table's ids with the main table's, and refuses ids that were damaged."""
    main = main_table(definition, {name: len(ids) for name, ids in ids_by_table.items()})
    main_ids, notices = ids_by_table[main], []
    for name, ids in ids_by_table.items():
        if name != main and (unknown := int((~ids.is_in(main_ids.implode())).sum())):
            refuse_near_matches(name, main_ids, ids)
            notices.append(check_unknown_ids(definition, name, main, unknown, len(ids)))
    if not definition.roster:
        # Ids that changed their spelling midway would leave under one and join under the other.
        is_bare = main_ids == main_ids.str.to_lowercase().str.strip_chars_start("'0")
        refuse_near_matches(main, main_ids.filter(is_bare), main_ids.filter(~is_bare))
    return notices


def check_unknown_ids(
    definition: Definition, name: str, main: str, unknown: int, total: int
) -> Notice:
    """Reports how many of a table's ids the main table lacks, and refuses it if most are."""
    fact = f"{name} has {counted(unknown, 'id')} of {total:,} that {main} does not know"
    if unknown > _MOST_UNKNOWN_SHARE * total:
        fact += "; check that both have the same id, or see the key via"
        raise InputError(fact, code="unknown_ids")
    if definition.roster:
        fact += f"; their rows are not used. If {main} drops those who left, churn is understated"
    return Notice("unknown_ids", fact)


def without_churn_spikes(rows: pl.DataFrame) -> tuple[pl.DataFrame, list[Notice]]:
    """Drops the cut-offs at which so many more fell silent than usual that rows must be missing."""
    counts = rows.group_by(CUT_OFF).agg(pl.sum(LEFT), customers=pl.len()).sort(CUT_OFF)
    usual_rate = np.median(counts[LEFT] / counts["customers"])
    due = pl.col("customers") * usual_rate
    most_leavers = pl.max_horizontal(
        _MOST_CHURN_RATIO * due, due + _MOST_DEVIATIONS * due.sqrt(), MIN_GROUP_SIZE
    )
    days = counts.filter(pl.col(LEFT) > most_leavers)[CUT_OFF].to_list()
    if not (usual_rate and days):
        return rows, []
    fact = (
        f"{counted(len(days), 'cut-off')} not used, since over {_MOST_CHURN_RATIO:g} times the"
        f" usual {usual_rate:.1%} seem to have left, as when some customers' rows are missing:"
        f" {listed(days, most=6)}"
    )
    return rows.filter(~pl.col(CUT_OFF).is_in(days)), [Notice("churn_spike", fact)]


def refuse_vanished_values(trained: FeatureSet, tallies: Mapping[str, Tally]) -> None:
    """Refuses a table that lacks a common value, which would look as if everyone had stopped."""
    for feature in trained.features:
        if not feature.where:
            continue
        column, value = feature.where
        tally, share = tallies[feature.table], trained.shares.get(feature.name, 0)
        if share * tally.rows >= _ROWS_DUE and not share_of(tally, column, value):
            raise InputError(
                f"no row of {feature.table} has {column} {value}, which {share:.1%} had in"
                " training; if it has a new name, restore the old one or train again",
                code="vanished_value",
            )


def lacking_shares(absences: pl.DataFrame) -> dict[str, float]:
    """The share of the last cut-off's customers with no row in each table, by `Part.absences`."""
    last = absences.filter(pl.col("day") == pl.max("day")).group_by("table").sum()
    last = last.filter(pl.col("rows") >= _FEWEST_CUSTOMERS_COMPARED).sort("table")
    return dict(last.select("table", (pl.col("none") / pl.col("rows")).round(3)).iter_rows())


def refuse_partial_exports(trained: FeatureSet, absences: pl.DataFrame) -> None:
    """Refuses a table that was cut short or is of one branch, since the rest would look dormant."""
    for name, share in lacking_shares(absences).items():
        in_training = trained.lacking.get(name, 1)
        if in_training < _MOST_LACKING_SHARE and share > in_training + _MOST_LACKING_SHARE:
            raise InputError(
                f"{share:.0%} of the customers have no row at all in {name}, against"
                f" {in_training:.0%} in training; export it whole, or train again if that is true",
                code="partial_export",
            )


def refuse_purged_leavers(absences: pl.DataFrame) -> None:
    """Refuses a table that holds only today's customers, since it gives away who left."""
    sums = absences.group_by("table", "day", "left").sum()
    lacking = pl.col("none") / pl.col("rows")
    leavers = sums.filter(
        "left", pl.col("rows") >= _FEWEST_LEAVERS_COMPARED, lacking >= _PURGED_LEAVERS_SHARE
    )
    stayers = sums.filter(~pl.col("left"), lacking < _MOST_LACKING_STAYERS_SHARE)
    purged = leavers.join(stayers, ["table", "day"]).sort("day")
    if len(purged):
        name = purged["table"][0]
        days = map(as_date, purged.filter(table=name)["day"])
        raise InputError(
            f"{name} has rows for most customers who stayed, and none at all for those who left"
            f" after {listed(days, most=3)}: it seems to hold only today's customers. Such a model"
            " tests well and fails in use; export the leavers' rows too",
            code="purged_leavers",
        )
