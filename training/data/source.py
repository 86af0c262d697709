"""A training or test table in memory, with its ids and its labels."""

from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl

from churn.days import Days, Duration, read_as_of
from churn.errors import InputError
from churn.history.features import FeatureSet
from churn.history.panels import find_later_time, find_time, snapshot_days
from churn.models.manifest import Target
from churn.outcomes.dated import join_dated_outcomes
from churn.outcomes.join import join_outcomes
from churn.outcomes.labelled import Labelled, Weighing, customer_numbers
from churn.outcomes.labels import (
    TARGET_NAMES,
    find_target,
    infer_target,
    read_labels,
    usual_targets,
)
from churn.outcomes.own_scores import own_columns
from churn.phrases import counted
from churn.records.schema import Floats, Rows, Schema
from churn.records.validator import Checked, Validator
from churn.statistics.metrics import count_customers
from churn.tables.checking import TableChecker
from churn.tables.id_column import IdFinder, id_elsewhere
from churn.tables.ids import ids_in, refuse_bad_ids
from churn.tables.table import Table, as_text
from training.data.backtest import without_outcomes_yet
from training.data.splits import linked
from training.data.totals import heading_rows, summary_rows
from training.options import Options


class Source:
    """`labels` is NaN for each row that cannot be used, and `remarks` says why.

    `own` are the columns of churn's own scores. `customers` has one number for each customer.
    Stacked snapshots have `days`.
    """

    labels: Floats
    target: Target
    days: Days | None = None
    time_position: int | None = None
    history: FeatureSet | None = None
    _weighed: Rows | None = None

    def __init__(
        self,
        table: Table,
        outcomes: Table | None,
        options: Options,
        like: Source | None = None,
        later: Table | None = None,
    ) -> None:
        """A test table must be `like` the training table, for which it is the `later` one."""
        self.table, self.own = table, own_columns(table)
        self.remarks: list[str] = []
        self._read_cells(options, like)
        self.target_position: int | None = None
        self.has_own_outcome = outcomes is None
        if outcomes is None:
            self.target_position = find_target(table, like.target.name if like else options.target)
        self._find_ids(options, like)
        self._find_time(options, like, later)
        if outcomes is None:
            self._label_from_itself(options, like.target if like else None)
        else:
            self._label_from(outcomes, options)
        unlabelled = np.setdiff1d(np.flatnonzero(np.isnan(self.labels)), list(self.cells.faults))
        self.note_left_out(unlabelled, "no outcome is given")
        if self.days is not None:
            is_too_late = without_outcomes_yet(
                self.days, self.labels, Duration.parse(options.horizon)
            )
            self.labels, too_late = (
                np.where(is_too_late, np.nan, self.labels),
                is_too_late.nonzero()[0],
            )
            self.note_left_out(
                too_late, "so few left at the last dates that their outcomes seem not to be in"
            )
        if outcomes is not None:
            self._drop_those_already_gone(options)

    def weigh(self, weighing: Weighing, horizon: str | None) -> None:
        rows = self.rows
        days = None if self.days is None else self.days[rows]
        copies, remarks = weighing(self.table.name, self.ids_of(rows), days, horizon)
        self.remarks += remarks
        self._weighed = None if copies is None else rows.repeat(copies)

    @property
    def rows(self) -> Rows:
        """Those that have a label, each as many times as it counts."""
        return np.flatnonzero(~np.isnan(self.labels)) if self._weighed is None else self._weighed

    def read(self, schema: Schema) -> tuple[Labelled, Checked]:
        """The labelled rows as values, and what the service would say of every row."""
        checker = TableChecker(Validator(schema, self.table.columns), self.table, self.id_name)
        checked = checker.check_values(self.cells)
        rows = np.arange(self.cells.size)
        everyone = Labelled(checked.values, self.labels == 1, rows, self.customers, self.days)
        return everyone[self.rows], checked

    def ids_of(self, rows: Rows) -> pl.Series | None:
        return None if self._ids is None else self._ids.gather(rows)

    def note_left_out(self, rows: Rows, cause: str) -> None:
        if len(rows):
            count, where = counted(len(rows), "row"), self.cells.where(rows)
            self.remarks.append(f"{count} of {self.table.name} left out ({cause}): {where}")

    def _read_cells(self, options: Options, like: Source | None) -> None:
        table = self.table
        own_names = [table.columns[position] for position in self.own]
        for position, name in enumerate(table.columns):
            if name and not table.is_named(position, own_names):
                table.find(name)  # Raises if two columns share the name.
        # Asking for a column that cannot be read raises, and names it.
        needed = [at for at in table.unreadable if not table.is_named(at, options.exclude)]
        self.cells = table.whole([*table.readable, *([] if like else needed)], with_records=True)
        self.cells.refuse(self.cells.faults)
        self.cells.refuse(dict.fromkeys(heading_rows(table, self.cells), "is a header or a rule"))
        totals = summary_rows(table, self.cells)
        self.cells.refuse(dict.fromkeys(totals, "is a total or an average of other rows"))
        by_fault = defaultdict(list)
        for row, fault in self.cells.faults.items():
            by_fault[fault].append(row)
        for fault, rows in by_fault.items():
            self.note_left_out(np.array(rows), f"{'each' if rows[1:] else 'it'} {fault}")
        if len(self.cells.faults) == self.cells.size:
            raise InputError(f"no row of {table.name} can be used: {'; '.join(self.remarks)}")

    def _find_ids(self, options: Options, like: Source | None) -> None:
        table, finder = self.table, IdFinder(self.table, self.cells, self.target_position)
        self.id_position: int | None = None
        if like is not None and like.id_name:
            named = (at for at in table.readable if table.is_named(at, [like.id_name or ""]))
            self.id_position = next(named, None)
            if self.id_position is None:
                new = [at for at in table.readable if not table.is_named(at, like.table.columns)]
                self.id_position = id_elsewhere(table, new, "give the id one name in both tables")
        elif like is None and options.id is not None:
            self.id_position = table.require(options.id)
        elif like is None:
            decided = (*options.exclude, *options.keep, *options.category)
            free = {*table.readable} - self.own - {*map(table.require, decided)}
            advice = "if so, name it with {id}; if not, with {keep}, {category} or {exclude}"
            self.id_position = next(iter(finder.candidates(sorted(free), advice)), None)

        self.id_name: str | None = None
        self._ids: pl.Series | None = None
        if self.id_position is not None:
            self.id_name = table.columns[self.id_position]
            self._ids = ids_in(table, self.cells, self.id_position)
        self.customers = customer_numbers(self._ids, self.cells.size)
        # An id that never repeats may be a row's, and hide that customers do.
        if count_customers(self.customers) > 0.95 * self.cells.size:
            self._tie_by(finder.hidden_key())

    def _find_time(self, options: Options, like: Source | None, later: Table | None) -> None:
        table, cells, order = self.table, self.cells, options.dates
        if like is not None:
            if like.time_position is not None:
                self.time_position = table.require(like.table.columns[like.time_position])
        elif options.time is not None:
            self.time_position = table.require(options.time)
        elif self._ids is not None:
            decided = map(table.require, (*options.exclude, *options.keep, *options.category))
            free = sorted({*table.readable} - {self.id_position, self.target_position, *decided})
            self.time_position = find_time(table, cells, self._ids, free, order)
            if self.time_position is None and later is not None:
                self.time_position = find_later_time(table, cells, later, free, order)
        if self.time_position is not None:
            self.days = snapshot_days(table, cells, self.time_position, order)
        if self.days is not None and self._ids is None:
            fact = f"rows with a time need their customers' ids, and {table.name} has none"
            raise InputError(fact, "name their column with {id}")
        if self._ids is not None:
            self._remark_on(self._ids)

    def _tie_by(self, position: int | None) -> None:
        if position is not None:
            keys = customer_numbers(as_text(self.cells.columns[position]), self.cells.size)
            self.customers = linked([pl.DataFrame([each]) for each in (self.customers, keys)])
            self.remarks.append(
                f"Rows of {self.table.name} with the same {self.table.columns[position]} seem to be"
                " one customer, so they were kept on one side of the split"
            )

    def _remark_on(self, ids: pl.Series) -> None:
        name, blank = self.table.name, {*ids.is_null().arg_true()} - self.cells.faults.keys()
        if self.days is None and (repeated := ids.count() - ids.drop_nulls().n_unique()):
            self.remarks.append(
                f"{name} has {counted(repeated, 'row')} with a repeated id; each customer's rows"
                " stay on one side of the split, and intervals count customers"
            )
        if blank:
            count, where = counted(len(blank), "row"), self.cells.where(blank)
            self.remarks.append(f"{name} has {count} with a blank id: {where}")

    def _label_from_itself(self, options: Options, known: Target | None) -> None:
        position = self.target_position
        assert position is not None
        cells = self.cells.columns[position]
        self.target = known or infer_target(self.table, position, cells, options.positive)
        self.labels = read_labels(self.table, self.cells, position, self.target)

    def _label_from(self, outcomes: Table, options: Options) -> None:
        if self._ids is None:
            fact = f"outcomes are joined by id, and {self.table.name} has none"
            raise InputError(fact, "name it with {id}")
        refuse_bad_ids(self.table, self.cells, self._ids, repeats=True)
        rows = np.delete(np.arange(self.cells.size), list(self.cells.faults))
        self.labels = np.full(self.cells.size, np.nan)
        how: dict[str, Any] = {
            "target": options.target,
            "positive": options.positive,
            "absent_means_left": options.absent_means == "left",
        }
        if self.days is None or self.time_position is None:
            if options.as_of is not None:
                raise InputError(advice="{as_of} needs rows with a date; name it with {time}")
            found = join_outcomes(self._ids.gather(rows), outcomes, id_names=(self.id_name,), **how)
        else:
            found = join_dated_outcomes(
                self._ids.gather(rows),
                self.days[rows],
                outcomes,
                id_name=self.id_name or "",
                time_name=self.table.columns[self.time_position],
                order=options.dates,
                horizon=Duration.parse(options.horizon),
                known_before=read_as_of(options.as_of),
                **how,
            )
        self.labels[rows], self.target = found
        own_outcomes = usual_targets(self.table, [self.target.name, *TARGET_NAMES])
        self.target_position = next(iter(own_outcomes), None)

    def _drop_those_already_gone(self, options: Options) -> None:
        """A snapshot's own target column marks people who could no longer leave."""
        position = self.target_position
        if position is None or self.table.is_named(position, options.exclude):
            return
        cells = self.cells.columns[position]
        if cells.n_unique() > 1:
            marks = infer_target(self.table, position, cells, options.positive)
            gone = np.flatnonzero(read_labels(self.table, self.cells, position, marks) == 1)
            self.labels[gone] = np.nan
            self.note_left_out(gone, f"its own {marks.name} says that they had already left")
