"""Reads a plan back: the call list, and what was saved beside it for measuring and learning."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from churn.campaign.summary import BEST
from churn.days import Duration, as_date
from churn.formats.writers import INPUT, SECOND_SHEET, unguarded
from churn.history.panels import snapshot_days
from churn.records.ids import ID_KEY
from churn.tables.ids import every_row, ids_in, refuse_bad_ids, refuse_rows
from churn.tables.table import Chunk, Column, Table, as_text

# These columns are recognised in any spelling, and are given these names.
_COLUMNS = (
    "group",
    "churn_probability",
    "reasons",
    "model_version",
    "stratum",
    "plan_id",
    "as_of",
    "horizon",
)


def plan_id_of(rows: pl.DataFrame, as_of: date | None) -> str:
    """A hash of the day, the assignments and their amounts. The order of rows does not matter."""
    # Amounts are cut to float32, since a workbook does not keep their last digits.
    assignments = rows.select(
        ID_KEY, "called", "stratum", pl.col("value", "call_cost").cast(pl.Float32)
    )
    draw = f"{as_of}\n{assignments.sort(ID_KEY).rows()}"
    return f"plan-{hashlib.sha256(draw.encode()).hexdigest()[:12]}"


@dataclass(frozen=True)
class PlanFile:
    """A plan as it was read from a file. Its three frames have the same order of rows.

    Attributes:
        name: The file's name, for messages.
        rows: The columns `customer_id`, `called`, `stratum`, `probability`, `value` and
            `call_cost`.
        inputs: The values with which the customers were scored.
        others: Every column that is not an input.
        as_of: The day of the plan. A plan from before 0.5.0, or a call list that was saved alone,
            has no day and no inputs.
    """

    name: str
    rows: pl.DataFrame
    inputs: pl.DataFrame
    others: pl.DataFrame
    as_of: date | None

    @property
    def plan_id(self) -> str:
        return plan_id_of(self.rows, self.as_of)

    @property
    def horizon(self) -> Duration | None:
        """The period that the plan's scores forecast, if it says so."""
        return Duration.parse(self.single("horizon"))

    @property
    def is_changed(self) -> bool:
        """Whether the customers, groups or amounts differ from those that were drawn."""
        return "plan_id" in self.others.columns and self.single("plan_id") != self.plan_id

    def single(self, column: str) -> str | None:
        """The value that all rows share in a column. None if they differ or it is missing."""
        cells = self.others.get_column(column, default=pl.Series()).unique()
        return as_text(cells)[0] if len(cells) == 1 else None


def read_plan(sheets: Sequence[Table], name: str) -> PlanFile:
    """Reads the sheet that has the groups, and joins a workbook's second sheet to it by id."""
    calls = next((sheet for sheet in sheets if sheet.find("group")), sheets[0])
    _, group, value, cost = map(calls.require, (ID_KEY, "group", "value", "call_cost"))
    cells, frame = _read_sheet(calls)
    groups = as_text(cells[group]).str.strip_chars().str.to_lowercase().fill_null("")
    unknown_groups = (~groups.is_in(["contact", "control"])).arg_true().to_list()
    refuse_rows(calls, cells, unknown_groups, "a group other than contact or control")
    values, costs = value.numbers(cells).to_numpy(), cost.numbers(cells).to_numpy()
    unpriced = np.flatnonzero(~(np.isfinite(values + costs) & (values > 0))).tolist()
    refuse_rows(calls, cells, unpriced, "no cost, or no value above 0")

    for sheet in sheets:
        if sheet is not calls and sheet.find(SECOND_SHEET):
            _, more = _read_sheet(sheet)
            frame = frame.join(more, ID_KEY, "left", maintain_order="left", suffix="_again")
    rows = frame.select(
        ID_KEY,
        called=groups == "contact",
        # The pattern matches nothing in a plan that has no strata.
        stratum=pl.coalesce(pl.col("^stratum$").cast(pl.String), pl.lit(BEST)),
        probability=frame.get_column("churn_probability", default=None),
        value=values,
        call_cost=costs,
    )
    inputs = frame.select(pl.selectors.starts_with(INPUT))
    days = frame.get_column("as_of", default=pl.Series()).drop_nulls()
    return PlanFile(
        name=name,
        rows=rows.cast({"probability": pl.Float64}, strict=False),
        inputs=inputs.rename(lambda column: column.removeprefix(INPUT)),
        others=frame.drop(inputs.columns),
        as_of=as_date(days[0]) if len(days) else None,
    )


def _read_sheet(table: Table) -> tuple[Chunk, pl.DataFrame]:
    """A sheet's raw cells, and a typed frame of them with ids as text and `as_of` in days."""
    cells, id_column = every_row(table, table.readable), table.require(ID_KEY)
    ids = unguarded(ids_in(cells, id_column))
    refuse_bad_ids(table, cells, ids)
    columns = {
        _usual_name(column): _typed(cells, column)
        for column in table.readable
        if column != id_column
    }
    if "model_version" in columns:  # Its name may look like a number.
        columns["model_version"] = as_text(cells[table.require("model_version")]).str.strip_chars()
    if as_of := table.find("as_of"):
        columns["as_of"] = pl.Series(snapshot_days(cells, as_of, None))
    columns.pop("reasons", None)
    return cells, pl.DataFrame({**columns, ID_KEY: ids})


def _usual_name(column: Column) -> str:
    """The name that churn writes for a column, if it is one of churn's. Otherwise its own."""
    for known in _COLUMNS:
        if column.is_named(known):
            return known
    name = column.name
    return INPUT + name[len(INPUT) :] if name.lower().startswith(INPUT) else name


def _typed(rows: Chunk, column: Column) -> pl.Series:
    """A column as numbers if every cell is a number or blank, and otherwise as text."""
    numbers = column.numbers(rows)
    return unguarded(as_text(rows[column]).str.strip_chars()) if numbers.is_nan().any() else numbers
