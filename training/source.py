"""A training or test table in memory, with its ids and its labels."""

import numpy as np
import polars as pl

from churn.errors import InputError
from churn.labelled import Labelled
from churn.labels import TARGET_NAMES, find_target, infer_target, read_labels
from churn.manifest import Target
from churn.outcomes import join_outcomes, read_id_column, refuse_bad_ids
from churn.phrases import counted, listed
from churn.records import Validator
from churn.schema import Flags, Floats, Rows, Schema
from churn.tables import Chunk, Table
from churn.tables.checking import TableChecker
from training.features import find_id
from training.options import Options


class Source:
    """`labels` is NaN for each row that cannot be used, and `remarks` says why."""

    labels: Floats
    target: Target
    target_position: int | None

    def __init__(
        self, table: Table, outcomes: Table | None, options: Options, like: "Source | None" = None
    ) -> None:
        """`like` is the training table, whose id and target a test table must share."""
        for name in filter(None, table.columns):
            table.find(name)  # Raises if two columns share the name.
        self.table, self.remarks = table, table.remarks
        self.cells: Chunk = table.whole(range(len(table.columns)))
        if like is None:
            self.id_position: int | None = find_id(table, self.cells, options)
        else:
            self.id_position = table.find(like.id_name) if like.id_name else None
        self.id_name: str | None = None
        self._ids: pl.Series | None = None
        if self.id_position is not None:
            self.id_name = table.columns[self.id_position]
            self._ids = read_id_column(table, self.cells.columns[self.id_position])

        ragged = np.array(sorted(self.cells.faults), np.intp)
        self.note_left_out(ragged, "their cells do not line up with the columns")
        if outcomes is None:
            self._label_from_itself(options, like.target if like else None)
        else:
            self._label_from(outcomes, options, np.delete(np.arange(self.cells.size), ragged))
        unlabelled = np.setdiff1d(np.flatnonzero(np.isnan(self.labels)), ragged)
        self.note_left_out(unlabelled, "no outcome is given")
        if outcomes is not None:
            self._drop_those_already_gone(options)

    def read(self, schema: Schema) -> tuple[Labelled, Flags]:
        """The labelled rows as values, and which of them the service would accept."""
        checked, _ = TableChecker(Validator(schema), self.table).check(self.cells)
        accepted = np.zeros(self.cells.size, bool)
        accepted[checked.accepted] = True
        everyone = Labelled(checked.values, self.labels == 1, np.arange(self.cells.size))
        labelled = ~np.isnan(self.labels)
        return everyone[labelled], accepted[labelled]

    def ids_of(self, rows: Rows) -> pl.Series | None:
        return None if self._ids is None else self._ids.gather(rows)

    def note_left_out(self, rows: Rows, cause: str) -> None:
        if len(rows):
            count, numbers = counted(len(rows), "row"), listed((rows + 1).tolist())
            self.remarks.append(f"{count} of {self.table.name} left out ({cause}): row {numbers}")

    def _label_from_itself(self, options: Options, known: Target | None) -> None:
        position = find_target(self.table, known.name if known else options.target)
        cells, self.target_position = self.cells.columns[position], position
        self.target = known or infer_target(self.table, position, cells, options.positive)
        self.labels = read_labels(self.table, cells, self.target)

    def _label_from(self, outcomes: Table, options: Options, rows: Rows) -> None:
        name = self.table.name
        if self._ids is None:
            raise InputError(f"--outcomes joins by id, and {name} has none; name it with --id")
        refuse_bad_ids(name, self._ids, repeats=True, but=self.cells.faults)
        self.labels = np.full(self.cells.size, np.nan)
        self.labels[rows], self.target = join_outcomes(
            self._ids.gather(rows),
            outcomes,
            id_names=(self.id_name,),
            target=options.target,
            positive=options.positive,
            absent_means_left=options.absent_means == "left",
        )
        self.target_position = self.table.find(self.target.name, *TARGET_NAMES)

    def _drop_those_already_gone(self, options: Options) -> None:
        """A snapshot's own target column marks people who could no longer leave."""
        position = self.target_position
        if position is None or position in map(self.table.find, options.exclude):
            return
        cells = self.cells.columns[position]
        if cells.n_unique() > 1:
            marks = infer_target(self.table, position, cells, options.positive)
            gone = np.flatnonzero(read_labels(self.table, cells, marks) == 1)
            self.labels[gone] = np.nan
            self.note_left_out(gone, f"its own {marks.name} says that they had already left")
