"""From a table to customers on two sides of a split, with an account of every row left out."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from churn.errors import InputError
from churn.labelled import Labelled
from churn.manifest import Target
from churn.phrases import counted
from churn.schema import Flags, Rows, Schema, Values
from churn.tables import Table
from training.features import Features
from training.options import Options
from training.source import Source
from training.splits import deal, group_rows

FEWEST_OF_A_CLASS = 20


@dataclass(frozen=True)
class Dataset:
    """`groups` ties the training rows of one customer. `test` holds only rows the service accepts.

    `sizes` are the row counts of the training table and, if there was one, the test table.
    """

    schema: Schema
    target: Target
    train: Labelled
    groups: Rows
    test: Labelled
    sizes: tuple[int, ...]
    fingerprint: str
    left_out: dict[str, str]
    remarks: list[str]


def prepare(table: Table, test: Table | None, outcomes: Table | None, options: Options) -> Dataset:
    if options.absent_means and outcomes is None:
        raise InputError("--absent-means needs --outcomes")
    source = Source(table, outcomes, options)
    rows = np.flatnonzero(~np.isnan(source.labels))
    left = source.labels[rows] == 1
    _require_enough(source, left)
    taken = {at for at in (source.id_position, source.target_position) if at is not None}
    features = Features(table, source.cells, taken, options)

    candidates: Values = np.column_stack([c.values[rows] for c in features.columns.values()])
    groups = group_rows(candidates, source.ids_of(rows))
    if min(len(np.unique(groups[side])) for side in (left, ~left)) < FEWEST_OF_A_CLASS // 2:
        cure = "if its id column is wrong or damaged, --exclude it"
        raise InputError(f"{table.name} only repeats a few customers; {cure}")
    fitted = np.ones(len(rows), bool) if test else deal(groups, left, 5, options.seed) != 0
    schema = features.fit(rows[fitted], left[fitted], source.id_position)
    customers, accepted = source.read(schema)

    sources = [source]
    held_out, scorable = customers[~fitted], accepted[~fitted]
    if test is not None:
        sources.append(Source(test, outcomes, options, like=source))
        held_out, scorable = _unseen(source, customers, sources[-1], schema)
    sources[-1].note_left_out(
        held_out.rows[~scorable], "held out, but the service would refuse them"
    )
    held_out[scorable].require_both_classes(test.name if test else "the held-out fifth")

    left_out = features.left_out
    if outcomes and source.target_position is not None:
        left_out[table.columns[source.target_position]] = "the outcome comes from --outcomes"
    return Dataset(
        schema=schema,
        target=source.target,
        train=customers[fitted],
        groups=groups[fitted],
        test=held_out[scorable],
        sizes=tuple(each.cells.size for each in sources),
        fingerprint=customers[accepted].fingerprint(),
        left_out=left_out,
        remarks=[*features.remarks, *(remark for each in sources for remark in each.remarks)],
    )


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
) -> tuple[Labelled, Flags]:
    """As `other.read`, without the customers who are in the training table too."""
    test, accepted = other.read(schema)
    ours, theirs = source.ids_of(train.rows), other.ids_of(test.rows)
    ids = None if ours is None or theirs is None else pl.concat([ours, theirs])
    groups = group_rows(np.concatenate([train.values, test.values]), ids)
    fresh = ~np.isin(groups[len(train) :], groups[: len(train)])
    if len(fresh) and not fresh.any():
        raise InputError(f"every customer in {other.table.name} is in the training table too")
    other.note_left_out(test.rows[~fresh], "they are in the training table too")
    return test[fresh], accepted[fresh]
