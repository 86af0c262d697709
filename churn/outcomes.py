"""Joins customers, by id, to a later table that says which of them left."""

from collections.abc import Collection

import numpy as np
import polars as pl

from churn.errors import InputError
from churn.labels import TARGET_NAMES, find_target, infer_target, read_labels
from churn.manifest import Target
from churn.phrases import counted, listed
from churn.records import Checked
from churn.schema import Floats
from churn.spelling import fold_key, is_id_name
from churn.tables import Chunk, Table
from churn.tables.checking import id_texts

_ROUNDED = r"^[0-9]([.,][0-9]+)?[eE]\+[0-9]+$"


def id_position(table: Table, *names: str | None) -> int:
    """The first of the named columns that the table has, or else its only usual id column."""
    position = table.find(*filter(None, names))
    if position is not None:
        return position
    usual = [at for at, column in enumerate(table.columns) if is_id_name(column)]
    if len(usual) != 1:
        raise InputError(f"cannot tell which column of {table.name} is the id; head it customer_id")
    return usual[0]


def every_row(table: Table, positions: list[int]) -> Chunk:
    """For a join, where one unreadable row is a customer who cannot be accounted for."""
    rows = table.whole(positions)
    refuse_rows(table.name, list(rows.faults), "too few or too many cells")
    return rows


def read_id_column(table: Table, cells: pl.Series) -> pl.Series:
    checked = Checked(np.empty((len(cells), 0)))
    ids = id_texts(table, cells, checked)
    refuse_rows(table.name, list(checked.problems), "an id that has lost digits")
    return ids


def refuse_bad_ids(
    name: str, ids: pl.Series, *, repeats: bool = False, but: Collection[int] = ()
) -> None:
    """Blank, rounded or repeated ids cannot tell customers apart. Rows in `but` may lack one."""
    refuse_rows(name, list({*ids.is_null().arg_true()} - {*but}), "no id")
    rounded = ids.str.contains(_ROUNDED).arg_true().to_list()
    refuse_rows(name, rounded, "an id that a spreadsheet has rounded, like 1.23E+17")
    if not repeats:
        repeated = (ids.is_duplicated() & ids.is_not_null()).arg_true().to_list()
        refuse_rows(name, repeated, "the same id as another")


def refuse_rows(name: str, rows: list[int], fault: str) -> None:
    if rows:
        numbers = listed((row + 1 for row in sorted(rows)), most=8)
        raise InputError(f"{name} has {counted(len(rows), 'row')} with {fault}: row {numbers}")


def refuse_near_matches(name: str, ids: pl.Series, others: pl.Series) -> None:
    """An id that matches but for zeros, case or a 16th digit was damaged; no one has vanished."""

    def loosely(texts: pl.Series) -> pl.Series:
        bare = texts.str.strip_chars().str.to_lowercase().str.strip_chars_start("0")
        return bare.str.strip_suffix(".0")

    def as_spreadsheets_keep(texts: pl.Series) -> pl.Series:
        long = texts.filter(texts.str.contains(r"^[0-9]{16,}$"))
        return long.str.slice(0, 15).str.pad_end(long.str.len_bytes(), "0")

    ours = loosely(ids.filter(~ids.is_in(others.implode())))
    theirs = loosely(others.filter(~others.is_in(ids.implode())))
    near = ours.is_in(pl.concat([theirs, as_spreadsheets_keep(theirs)]).implode()).sum()
    if near := near or as_spreadsheets_keep(ours).is_in(theirs.implode()).sum():
        raise InputError(
            f"{counted(int(near), 'id')} in {name} would match but for leading zeros, letter case"
            " or last digits, as when a spreadsheet has saved them; export the ids as text"
        )


def join_outcomes(
    ids: pl.Series,
    later: Table,
    *,
    id_names: tuple[str | None, ...],
    target: str | None,
    positive: str | None,
    absent_means_left: bool,
) -> tuple[Floats, Target]:
    """For each id, 1 if the customer left, 0 if not, and NaN if the later table leaves it blank."""
    id_at = id_position(later, *id_names)
    says_who_left = target or {*map(fold_key, TARGET_NAMES)} & {*map(fold_key, later.columns)}
    target_at = find_target(later, target) if says_who_left or not absent_means_left else None
    rows = every_row(later, [id_at] if target_at is None else [id_at, target_at])
    later_ids = read_id_column(later, rows.columns[id_at])
    refuse_bad_ids(later.name, later_ids, repeats=True)

    outcome, labels = Target(name="Exited", left=(), stayed=()), np.zeros(rows.size)
    if target_at is not None:
        outcome = infer_target(later, target_at, rows.columns[target_at], positive)
        labels = read_labels(later, rows.columns[target_at], outcome)
    if absent_means_left:
        outcome = outcome.model_copy(
            update={"left": outcome.left or ("1",), "stayed": outcome.stayed or ("0",)}
        )
    known = pl.DataFrame({"id": later_ids, "label": labels})
    disputed = known.select(pl.col("label").n_unique().over("id") > 1).to_series().arg_true()
    refuse_rows(later.name, disputed.to_list(), "one id and different outcomes")

    found = ids.to_frame("id").join(known.unique(), on="id", how="left", maintain_order="left")
    absent = found.filter(pl.col("label").is_null())["id"]
    refuse_near_matches(later.name, ids, later_ids)
    if len(absent) == len(ids):
        raise InputError(
            f"none of the ids is in {later.name}; check that it has the same id column"
        )
    if len(absent) and not absent_means_left:
        raise InputError(
            f"{later.name} lacks {len(absent):,} of the {len(ids):,} customers; leavers often"
            " vanish from exports, and if that is what happened, say so with --absent-means left"
        )
    return found["label"].fill_null(1.0).to_numpy(), outcome
