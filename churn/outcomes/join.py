"""Joins customers, by id, to a later table that says which of them left."""

import numpy as np
import polars as pl

from churn.days import Days
from churn.errors import InputError, Notice
from churn.models.manifest import Target
from churn.outcomes.labels import find_target, infer_target, read_labels, usual_targets
from churn.records.schema import Floats
from churn.tables.id_column import id_elsewhere
from churn.tables.ids import every_row, ids_in, refuse_bad_ids, refuse_near_matches, refuse_rows
from churn.tables.table import Table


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
    id_at = id_position(later, id_names)
    says_who_left = target or usual_targets(later)
    target_at = find_target(later, target) if says_who_left or not absent_means_left else None
    rows = every_row(later, [id_at] if target_at is None else [id_at, target_at])
    later_ids = ids_in(later, rows, id_at)
    refuse_bad_ids(later, rows, later_ids, repeats=True)

    outcome, labels = Target(name="Exited", left=(), stayed=()), np.zeros(rows.size)
    if target_at is not None:
        outcome = infer_target(later, target_at, rows.columns[target_at], positive)
        labels = read_labels(later, rows, target_at, outcome)
    if absent_means_left:
        outcome = outcome.model_copy(
            update={"left": outcome.left or ("1",), "stayed": outcome.stayed or ("0",)}
        )
    ours, theirs = times or (np.zeros(len(ids), int), np.zeros(rows.size, int))
    known, keys = pl.DataFrame({"id": later_ids, "day": theirs, "label": labels}), ["id", "day"]
    disputed = known.select(pl.col("label").n_unique().over(keys) > 1).to_series().arg_true()
    refuse_rows(later, rows, disputed.to_list(), "one id and different outcomes")

    found = pl.DataFrame({"id": ids, "day": ours})
    found = found.join(known.unique(), on=keys, how="left", maintain_order="left")
    is_due = pl.Series(np.isin(ours, theirs))
    absent = found.filter(pl.col("label").is_null(), is_due)["id"]
    refuse_near_matches(later.name, ids, later_ids)
    if len(absent) == is_due.sum():
        raise InputError(
            f"none of the ids is in {later.name}; check that it has the same id column"
            + (" and dates" if times else "")
        )
    if len(absent) and not absent_means_left:
        raise InputError(
            f"{later.name} lacks {len(absent):,} of the {len(ids):,} customers",
            "leavers often vanish from exports, and if that is what happened, set {absent_means}"
            " to left",
        )
    return np.where(is_due, found["label"].fill_null(1.0), np.nan), outcome


def id_position(table: Table, names: tuple[str | None, ...]) -> int:
    position, advice = table.find(*filter(None, names)), "head the id's column customer_id"
    if position is None:
        position = id_elsewhere(table, table.readable, advice)
        if position is None:
            raise InputError(f"cannot tell which column of {table.name} is the id", advice)
        table.notices.append(
            Notice("uncoded", f"{table.name} has its ids in {table.columns[position]}")
        )
    return position
