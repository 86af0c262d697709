"""From a table to customers on two sides of a split, with an account of every row left out."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from churn.errors import InputError
from churn.evaluation import Labelled
from churn.labels import TARGET_NAMES, find_target, infer_target, read_labels
from churn.manifest import Target
from churn.outcomes import join_outcomes, read_id_column, refuse_bad_ids
from churn.phrases import counted, listed
from churn.records import Validator
from churn.schema import Flags, Floats, Rows, Schema, Values
from churn.tables import Chunk, Table
from churn.tables.checking import TableChecker
from training.features import Features, find_id
from training.options import Options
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


@dataclass(frozen=True)
class _Source:
    """A table in memory, with its labels: NaN for the rows that cannot be used."""

    table: Table
    cells: Chunk
    ids: pl.Series | None
    labels: Floats
    target: Target
    id_position: int | None
    target_position: int | None
    remarks: list[str]

    def read(self, schema: Schema) -> tuple[Labelled, Flags]:
        """The labelled rows as values, and which of them the service would accept."""
        checked, _ = TableChecker(Validator(schema), self.table).check(self.cells)
        accepted = np.zeros(self.cells.size, bool)
        accepted[checked.accepted] = True
        everyone = Labelled(checked.values, self.labels == 1, np.arange(self.cells.size))
        labelled = ~np.isnan(self.labels)
        return everyone[labelled], accepted[labelled]

    def ids_of(self, rows: Rows) -> pl.Series | None:
        return None if self.ids is None else self.ids.gather(rows)


def prepare(table: Table, test: Table | None, outcomes: Table | None, options: Options) -> Dataset:
    if options.absent_means and outcomes is None:
        raise InputError("--absent-means needs --outcomes")
    source = _load(table, outcomes, options)
    rows = np.flatnonzero(~np.isnan(source.labels))
    left = source.labels[rows] == 1
    _require_enough(source, left)
    taken = {at for at in (source.id_position, source.target_position) if at is not None}
    features = Features(table, source.cells, taken, options)

    candidates: Values = np.column_stack([c.values[rows] for c in features.columns.values()])
    groups = group_rows(candidates, source.ids_of(rows))
    fitted = np.ones(len(rows), bool) if test else deal(groups, left, 5, options.seed) != 0
    if min(len(set(groups[side])) for side in (left, ~left)) < FEWEST_OF_A_CLASS // 2:
        raise InputError(
            f"{table.name} repeats a few customers; check its id, or name it with --id"
        )
    schema = features.fit(rows[fitted], left[fitted], source.id_position)
    customers, accepted = source.read(schema)
    remarks = [*table.remarks, *source.remarks, *features.remarks]

    if test is None:
        held_out, scorable = customers[~fitted], accepted[~fitted]
        sizes: tuple[int, ...] = (source.cells.size,)
    else:
        other = _load(test, outcomes, options, like=source)
        held_out, scorable = other.read(schema)
        fresh = _unseen(source, customers, other, held_out)
        remarks += [*test.remarks, *other.remarks]
        remarks += _left_out(held_out.rows[~fresh], f"of {test.name}: also in the training table")
        held_out, scorable = held_out[fresh], scorable[fresh]
        sizes = (source.cells.size, other.cells.size)
    remarks += _left_out(held_out.rows[~scorable], "of the test: the service would refuse them")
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
        sizes=sizes,
        fingerprint=customers[accepted].fingerprint(),
        left_out=left_out,
        remarks=remarks,
    )


def _load(
    table: Table, outcomes: Table | None, options: Options, like: _Source | None = None
) -> _Source:
    """`like` is the training table, whose id and target a test table must share."""
    for name in filter(None, table.columns):
        table.find(name)  # Raises if two columns share the name.
    cells = table.whole(range(len(table.columns)))
    if like is None:
        id_at = find_id(table, cells, options)
    else:
        id_at = (
            None if like.id_position is None else table.find(like.table.columns[like.id_position])
        )
    ids = None if id_at is None else read_id_column(table, cells.columns[id_at])
    ragged = np.array(sorted(cells.faults), np.intp)
    remarks = _left_out(ragged, f"of {table.name}: their cells do not line up with the columns")

    target_at: int | None
    if outcomes is None:
        target_at = find_target(table, like.target.name if like else options.target)
        outcome = cells.columns[target_at]
        target = like.target if like else infer_target(table, target_at, outcome, options.positive)
        labels = read_labels(table, outcome, target)
    else:
        if id_at is None or ids is None:
            raise InputError(
                f"--outcomes joins by id, and {table.name} has none; name it with --id"
            )
        refuse_bad_ids(table.name, ids, repeats=True, but=cells.faults)
        whole_rows = np.delete(np.arange(cells.size), ragged)
        labels = np.full(cells.size, np.nan)
        labels[whole_rows], target = join_outcomes(
            ids.gather(whole_rows),
            outcomes,
            id_names=(table.columns[id_at],),
            target=options.target,
            positive=options.positive,
            absent_means_left=options.absent_means == "left",
        )
        target_at = table.find(target.name, *TARGET_NAMES)
    unlabelled = np.setdiff1d(np.flatnonzero(np.isnan(labels)), ragged)
    remarks += _left_out(unlabelled, f"of {table.name}: no outcome is given")
    if outcomes and target_at is not None and target_at not in map(table.find, options.exclude):
        gone = _already_gone(table, target_at, cells.columns[target_at], options)
        labels[gone] = np.nan
        remarks += _left_out(gone, f"of {table.name}: they had left before it was made")
    return _Source(table, cells, ids, labels, target, id_at, target_at, remarks)


def _already_gone(table: Table, position: int, cells: pl.Series, options: Options) -> Rows:
    if cells.n_unique() == 1:
        return np.array([], np.intp)
    target = infer_target(table, position, cells, options.positive)
    return np.flatnonzero(read_labels(table, cells, target) == 1)


def _require_enough(source: _Source, left: Flags) -> None:
    leavers, stayers = int(left.sum()), int((~left).sum())
    counts = (
        f"{source.table.name} has {counted(leavers, 'leaver')} and {counted(stayers, 'stayer')}"
    )
    after = "".join(f"; {remark}" for remark in source.remarks)
    if not (leavers and stayers):
        raise InputError(f"{counts}: {source.target.name} has one class only{after}")
    if min(leavers, stayers) < FEWEST_OF_A_CLASS:
        raise InputError(
            f"{counts}: too few to learn from, which takes {FEWEST_OF_A_CLASS} of each{after}"
        )


def _unseen(source: _Source, train: Labelled, other: _Source, test: Labelled) -> Flags:
    ours, theirs = source.ids_of(train.rows), other.ids_of(test.rows)
    ids = None if ours is None or theirs is None else pl.concat([ours, theirs])
    groups = group_rows(np.concatenate([train.values, test.values]), ids)
    fresh = ~np.isin(groups[len(train) :], groups[: len(train)])
    if len(fresh) and not fresh.any():
        raise InputError(f"every customer in {other.table.name} is in the training table too")
    return fresh


def _left_out(rows: Rows, why: str) -> list[str]:
    where, cause = why.rsplit(": ", 1)
    numbers = listed((rows + 1).tolist())
    return (
        [f"{counted(len(rows), 'row')} left out {where} ({cause}): row {numbers}"]
        if len(rows)
        else []
    )
