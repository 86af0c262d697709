"""A training or test table in memory, with everything that was decided when it was opened.

A flat table and a history both become a `Source`, so later steps need not know which they have.
"""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from churn.days import Days, Duration
from churn.history.catalogue import CUT_OFF, LEFT
from churn.history.features import Feature, FeatureSet
from churn.history.tables import HistoryTable
from churn.models.manifest import Target
from churn.outcomes.labelled import Labelled, Weighing, customer_numbers
from churn.phrases import counted
from churn.records.ids import ID_KEY
from churn.records.schema import Floats, Rows, Schema
from churn.records.validator import Checked, Validator
from churn.tables.checking import TableChecker
from churn.tables.table import Chunk, Column, Table
from training.data.guesses.roles import Roles


@dataclass(kw_only=True)
class Source:
    """A table's cells, with the id, the day and the label of each row.

    Attributes:
        customers: For each row, a number that only its customer's rows share.
        days: The day of each row, in stacked snapshots and in a history.
        labels: 1 for a leaver and 0 for a stayer. NaN for a row that cannot be used.
        remarks: Which rows were left out and why, and what else the user should know.
        left_out: The columns that opening the table ruled out, by name, each with the reason.
        history: The definition and the features of a history.
        definitions: How each of a history's columns was computed.
        idle: For each row of a history, the days since its customer was last seen.
    """

    table: Table
    cells: Chunk
    roles: Roles
    ids: pl.Series | None
    customers: Rows
    days: Days | None
    target: Target
    labels: Floats
    remarks: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    history: FeatureSet | None = None
    definitions: dict[Column, Feature] = field(default_factory=dict)
    idle: Floats | None = None
    _weighed: Rows | None = field(default=None, init=False)

    @property
    def rows(self) -> Rows:
        """The rows that have a label, each as many times as it counts."""
        return np.flatnonzero(~np.isnan(self.labels)) if self._weighed is None else self._weighed

    def ids_of(self, rows: Rows) -> pl.Series | None:
        return None if self.ids is None else self.ids.gather(rows)

    def weigh(self, weighing: Weighing, horizon: Duration | None) -> None:
        """Allows for campaigns, by making some rows count several times and others not at all."""
        rows = self.rows
        days = None if self.days is None else self.days[rows]
        copies, notices = weighing(self.table.name, self.ids_of(rows), days, horizon)
        self.remarks += [notice.fact for notice in notices]
        self._weighed = None if copies is None else rows.repeat(copies)

    def read(self, schema: Schema) -> tuple[Labelled, Checked]:
        """The labelled rows as values, and what the service would say of every row."""
        id_name = self.roles.id.name if self.roles.id else None
        checker = TableChecker(Validator(schema, self.table.names), self.table, id_name)
        checked = checker.check_values(self.cells)
        rows = np.arange(self.cells.size)
        everyone = Labelled(checked.values, self.labels == 1, rows, self.customers, self.days)
        return everyone[self.rows], checked

    def note_left_out(self, rows: Rows, cause: str) -> None:
        if len(rows):
            self.remarks.append(left_out_remark(self.table, self.cells, rows, cause))


def left_out_remark(table: Table, cells: Chunk, rows: Rows, cause: str) -> str:
    return f"{counted(len(rows), 'row')} of {table.name} left out ({cause}): {cells.where(rows)}"


def history_source(table: HistoryTable) -> Source:
    """A history's past cut-offs. Churn computed these columns, so their roles need no guessing."""
    ids = table.rows[ID_KEY]
    features = *table.features.features, *table.extras
    return Source(
        table=table,
        cells=table.whole(table.readable),
        roles=Roles(
            id=table.require(ID_KEY), time=table.require(CUT_OFF), target=table.require(LEFT)
        ),
        ids=ids,
        customers=customer_numbers(ids, len(ids)),
        days=table.rows[CUT_OFF].to_numpy().astype(np.int64),
        target=Target(name=LEFT, left=("1",), stayed=("0",)),
        labels=table.rows[LEFT].to_numpy().astype(float),
        left_out=table.left_out,
        history=table.features,
        definitions={table.require(feature.name): feature for feature in features},
        idle=table.idle(np.arange(len(ids))),
    )
