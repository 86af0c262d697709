"""From a table to customers on two sides of a split, with an account of every row left out."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from churn.errors import InputError
from churn.models.manifest import Target
from churn.outcomes.labelled import Labelled, customer_numbers
from churn.phrases import counted, listed
from churn.records.schema import Flags, Schema, Values
from churn.records.validator import Checked
from churn.statistics.sketch import Sketch
from churn.tables.table import Table
from training.data.features import Features
from training.data.source import Source
from training.data.splits import assign_folds, group_rows, repeats_by_chance
from training.options import Options

FEWEST_OF_A_CLASS = 20
_MOST_REFUSED = 0.02


@dataclass(frozen=True)
class Dataset:
    """Copies of a row count as one customer. `test` holds only rows the service accepts.

    `sizes` are the row counts of the training table and, if there was one, the test table.
    """

    schema: Schema
    target: Target
    train: Labelled
    test: Labelled
    sizes: tuple[int, ...]
    fingerprint: str
    row_sketch: Sketch | None
    id_sketch: Sketch | None
    left_out: dict[str, str]
    remarks: list[str]


def prepare(table: Table, test: Table | None, outcomes: Table | None, options: Options) -> Dataset:
    if options.absent_means and outcomes is None:
        raise InputError(advice="{absent_means} needs {outcomes}")
    source = Source(table, outcomes, options)
    rows = np.flatnonzero(~np.isnan(source.labels))
    left = source.labels[rows] == 1
    _require_enough(source, left)
    features = Features(source, options)

    candidates: Values = np.column_stack([c.values[rows] for c in features.columns.values()])
    groups = group_rows(candidates, source.customers[rows])
    if min(len(np.unique(groups[side])) for side in (left, ~left)) < FEWEST_OF_A_CLASS // 2:
        advice = "if its id column is wrong or damaged, leave that out with {exclude}"
        raise InputError(f"{table.name} only repeats a few customers", advice)
    fitted = np.ones(len(rows), bool) if test else assign_folds(groups, left, 5, options.seed) != 0
    schema = features.fit(rows[fitted], left[fitted])
    customers, checked = source.read(schema)
    customers = replace(customers, customers=groups)

    sources, held_out, held_out_checked = [source], customers[~fitted], checked
    if test is not None:
        sources.append(Source(test, outcomes, options, like=source))
        held_out, held_out_checked = _unseen(source, customers, sources[-1], schema)
    held_out = _scorable(sources[-1], held_out, held_out_checked)
    held_out.require_both_classes(test.name if test else "the held-out fifth")
    _note_refusals(source, checked)

    # The service scores a rare placeholder as the number that it is. Training must not learn it.
    train, ids = customers[fitted], source.ids_of(rows[fitted])
    row_sketch = None if repeats_by_chance(train.values) else Sketch.of(train.keys())
    for place, column in enumerate(features.columns.values()):
        train.values[np.isin(train.rows, column.placeholders), place] = np.nan

    left_out = features.left_out
    if outcomes and source.target_position is not None:
        left_out[table.columns[source.target_position]] = "the outcome comes from a later table"
    return Dataset(
        schema=schema,
        target=source.target,
        train=train,
        test=held_out,
        sizes=tuple(each.cells.size for each in sources),
        fingerprint=customers[~np.isin(customers.rows, list(checked.problems))].fingerprint(),
        row_sketch=row_sketch,
        id_sketch=Sketch.of(map(str.encode, ids.drop_nulls()))
        if ids is not None and ids.count()
        else None,
        left_out=left_out,
        remarks=[*features.remarks, *(remark for each in sources for remark in each.remarks)],
    )


def _scorable(source: Source, held_out: Labelled, checked: Checked) -> Labelled:
    """Figures on what remains would not be those of the service, so few may be refused."""
    refused = np.isin(held_out.rows, list(checked.problems))
    rows = held_out.rows[refused]
    if len(rows) > _MOST_REFUSED * len(held_out):
        raise InputError(
            f"the service would refuse {len(rows):,} of the {len(held_out):,} held-out rows of"
            f" {source.table.name}, which is over {_MOST_REFUSED:.0%}:"
            f" {_causes(checked, rows.tolist())}; see {source.cells.where(rows)}",
            "mend those cells, or leave their column out with {exclude}",
        )
    source.note_left_out(rows, "held out, but the service would refuse them")
    return held_out[~refused]


def _note_refusals(source: Source, checked: Checked) -> None:
    if rows := sorted(checked.problems.keys() - source.cells.faults.keys()):
        source.remarks.append(
            f"The service would refuse {counted(len(rows), 'row')} of {source.table.name}"
            f" ({_causes(checked, rows)}): {source.cells.where(rows)}"
        )


def _causes(checked: Checked, rows: list[int]) -> str:
    counts = Counter(str(note) for row in rows for note in checked.problems[row])
    return listed((f"{cause} ({count:,})" for cause, count in counts.most_common()), most=4)


def _require_enough(source: Source, left: Flags) -> None:
    leavers, stayers = int(left.sum()), int((~left).sum())
    if min(leavers, stayers) >= FEWEST_OF_A_CLASS:
        return
    cause = f"too few to learn from, which takes {FEWEST_OF_A_CLASS} of each"
    if not (leavers and stayers):
        cause = f"{source.target.name} has one class only"
    counts = f"{counted(leavers, 'leaver')} and {counted(stayers, 'stayer')}"
    raise InputError("; ".join([f"{source.table.name} has {counts}: {cause}", *source.remarks]))


def _unseen(
    source: Source, train: Labelled, other: Source, schema: Schema
) -> tuple[Labelled, Checked]:
    """As `other.read`, without the customers who are in the training table too."""
    test, checked = other.read(schema)
    ours, theirs = source.ids_of(train.rows), other.ids_of(test.rows)
    if ours is None or theirs is None:
        numbers = np.r_[train.customers, train.customers.max() + 1 + test.customers]
    else:
        numbers = customer_numbers(pl.concat([ours, theirs]), len(train) + len(test))
    groups = group_rows(np.concatenate([train.values, test.values]), numbers)
    test = replace(test, customers=groups[len(train) :])
    fresh = ~np.isin(groups[len(train) :], groups[: len(train)])
    if len(fresh) and not fresh.any():
        raise InputError(f"every customer in {other.table.name} is in the training table too")
    other.note_left_out(test.rows[~fresh], "they are in the training table too")
    return test[fresh], checked
