"""Joins customers, by id, to a later table with a flag that says which of them left."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from churn.days import Days
from churn.errors import InputError, Notice
from churn.models.manifest import Target
from churn.outcomes.labels import find_target, infer_target, read_labels, usual_targets
from churn.records.schema import Floats
from churn.tables.id_column import id_elsewhere
from churn.tables.ids import every_row, ids_in, refuse_bad_ids, refuse_near_matches, refuse_rows
from churn.tables.table import Chunk, Column, Table


def join_outcomes(
    ids: pl.Series,
    later: Table,
    *,
    id_names: tuple[str | None, ...],
    target: str | None,
    positive: str | None,
    absent_means_left: bool,
    times: tuple[Days, Days] | None = None,
) -> tuple[Floats, Target]:
    """For each id, 1 if the customer left, 0 if not, and NaN if the later table leaves it blank.

    With `times`, the days of `ids` and of the later table's rows, the join is by id and day. A day
    that the later table lacks altogether has no outcomes yet.
    """
    id_column = find_id(later, id_names)
    # Where absence means leaving, the later table may be a bare list of those who stayed.
    is_list_of_stayers = absent_means_left and not (target or usual_targets(later))
    target_column = None if is_list_of_stayers else find_target(later, target)
    rows = every_row(later, [id_column] if target_column is None else [id_column, target_column])
    days, later_days = times or (np.zeros(len(ids), int), np.zeros(rows.size, int))
    flags, outcome = read_flags(rows, id_column, target_column, positive, later_days)
    if absent_means_left:
        outcome = outcome.model_copy(
            update={"left": outcome.left or ("1",), "stayed": outcome.stayed or ("0",)}
        )

    refuse_near_matches(later.name, ids, flags["id"])
    customers = pl.DataFrame({"id": ids, "day": days})
    left = customers.join(flags, ["id", "day"], "left", maintain_order="left")["left"]
    is_due = np.isin(days, later_days)
    absent = left.filter(is_due).null_count()
    if absent == is_due.sum():
        keys = "id column and dates" if times else "id column"
        raise InputError(
            f"none of the ids is in {later.name}",
            f"check that it has the same {keys}",
            code="no_matching_ids",
        )
    if absent and not absent_means_left:
        raise InputError(
            f"{later.name} lacks {absent:,} of the {len(ids):,} customers",
            "leavers often vanish from exports, and if that is what happened, set {absent_means}"
            " to left",
            code="missing_customers",
        )
    return np.where(is_due, left.fill_null(1.0), np.nan), outcome


def read_flags(
    rows: Chunk, id_column: Column, target_column: Column | None, positive: str | None, days: Days
) -> tuple[pl.DataFrame, Target]:
    """Reads a table of flags, in which no customer may have two different ones for one day.

    Returns:
        A row for each `id` and `day`, with `left` as 1, 0 or NaN for a blank; and what the column's
        values were taken to mean. With no `target_column`, everyone has stayed.
    """
    table, ids = id_column.table, ids_in(rows, id_column)
    refuse_bad_ids(table, rows, ids, repeats=True)
    if target_column is None:
        target, left = Target(name="Exited", left=(), stayed=()), np.zeros(rows.size)
    else:
        target = infer_target(rows, target_column, positive)
        left = read_labels(rows, target_column, target)
    flags = pl.DataFrame({"id": ids, "day": days, "left": left})
    disputed = flags.select(pl.col("left").n_unique().over("id", "day") > 1).to_series().arg_true()
    refuse_rows(table, rows, disputed.to_list(), "one id and different outcomes")
    return flags.unique(), target


def find_id(table: Table, names: Sequence[str | None]) -> Column:
    """The column with one of these names, or else one that looks like an id."""
    if column := table.find(*filter(None, names)):
        return column
    advice = "head the id's column customer_id"
    if not (column := id_elsewhere(table, table.readable, advice)):
        fact = f"cannot tell which column of {table.name} is the id"
        raise InputError(fact, advice, code="no_id_column")
    fact = f"{table.name} has its ids in {column.name}"
    table.notices.append(Notice("id_column_guessed", fact))
    return column
