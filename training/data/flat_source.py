"""Opens a flat table for training: reads its cells, settles its columns' roles, and labels it."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from churn.days import Days
from churn.errors import InputError
from churn.history.panels import snapshot_days
from churn.models.manifest import Target
from churn.outcomes.dated import join_dated_outcomes
from churn.outcomes.join import join_outcomes
from churn.outcomes.labelled import customer_numbers
from churn.outcomes.labels import TARGET_NAMES, infer_target, read_labels, usual_targets
from churn.outcomes.own_scores import own_columns
from churn.phrases import counted
from churn.records.schema import Floats
from churn.tables.ids import refuse_bad_ids
from churn.tables.table import Chunk, Column, Table, as_text
from training.data.guesses.roles import Roles, follow_roles, guess_roles
from training.data.guesses.rows import heading_rows, summary_rows, without_outcomes_yet
from training.data.source import Source, left_out_remark
from training.data.splits import linked
from training.options import Options


def flat_source(
    table: Table,
    outcomes: Table | None,
    options: Options,
    *,
    test: Table | None = None,
    like: Source | None = None,
) -> Source:
    """Reads a table, with labels from its own target or else from a table of `outcomes`.

    For a training table, give its `test` table if there is one. For a test table, give the
    training table's source as `like`, and its decisions are followed.
    """
    has_target = outcomes is None
    cells = _read_cells(table, options, is_test=like is not None)
    remarks = _remarks_on_faults(table, cells)
    if like:
        roles, ids = follow_roles(table, cells, like.table, like.roles, has_target=has_target)
    else:
        roles, ids = guess_roles(table, cells, options, has_target=has_target, test=test)

    days = snapshot_days(cells, roles.time, options.dates) if roles.time else None
    if days is not None and ids is None:
        fact = f"rows with a time need their customers' ids, and {table.name} has none"
        raise InputError(fact, "name their column with {id}", code="no_id_column")
    customers = customer_numbers(ids, cells.size)
    if key := roles.customer_key:
        by_key = customer_numbers(as_text(cells[key]), cells.size)
        customers = linked([pl.DataFrame([numbers]) for numbers in (customers, by_key)])
        remarks.append(
            f"Rows of {table.name} with the same {key.name} seem to be one customer, so they were"
            " kept on one side of the split"
        )
    if ids is not None:
        remarks += _remarks_on_ids(table, cells, ids, is_dated=days is not None)

    if outcomes is None:
        assert roles.target
        target = like.target if like else infer_target(cells, roles.target, options.positive)
        labels = read_labels(cells, roles.target, target)
    else:
        labels, target = _joined_labels(table, cells, roles, ids, days, outcomes, options)
        if own_targets := usual_targets(table, [target.name, *TARGET_NAMES]):
            roles = replace(roles, target=own_targets[0])

    source = Source(
        table=table,
        cells=cells,
        roles=roles,
        ids=ids,
        customers=customers,
        days=days,
        target=target,
        labels=labels,
        remarks=remarks,
    )
    _leave_out_unknown_outcomes(source, options)
    if roles.target and not has_target:
        source.left_out[roles.target.name] = "the outcome comes from a later table"
        _leave_out_earlier_leavers(source, roles.target, options)
    if roles.time:
        source.left_out[roles.time.name] = "it is the time of each row"
    return source


def _read_cells(table: Table, options: Options, *, is_test: bool) -> Chunk:
    """All the table's cells, with a fault on each row that is broken, a header or a total."""
    own_names = [column.name for column in own_columns(table)]
    for column in table.columns:
        if column.name and not column.is_named(*own_names):
            table.find(column.name)  # This raises if two columns share the name.
    wanted = table.readable
    if not is_test:
        # Asking for a column that cannot be read raises an error that names it.
        wanted += [column for column in table.columns if not column.is_named(*options.exclude)]
    cells = table.whole(wanted, with_records=True)
    cells.refuse(cells.faults)
    cells.refuse(dict.fromkeys(heading_rows(table, cells), "is a header or a rule"))
    totals = summary_rows(table, cells)
    cells.refuse(dict.fromkeys(totals, "is a total or an average of other rows"))
    return cells


def _remarks_on_faults(table: Table, cells: Chunk) -> list[str]:
    """One remark for each kind of fault. Raises `InputError` if every row has a fault."""
    by_fault = defaultdict(list)
    for row, fault in cells.faults.items():
        by_fault[fault].append(row)
    remarks = []
    for fault, rows in by_fault.items():
        subject = "each" if len(rows) > 1 else "it"
        remarks.append(left_out_remark(table, cells, np.array(rows), f"{subject} {fault}"))
    if len(cells.faults) == cells.size:
        fact = f"no row of {table.name} can be used: {'; '.join(remarks)}"
        raise InputError(fact, code="no_usable_rows")
    return remarks


def _remarks_on_ids(table: Table, cells: Chunk, ids: pl.Series, *, is_dated: bool) -> list[str]:
    remarks = []
    if not is_dated and (repeated := ids.count() - ids.drop_nulls().n_unique()):
        remarks.append(
            f"{table.name} has {counted(repeated, 'row')} with a repeated id; each customer's rows"
            " stay on one side of the split, and intervals count customers"
        )
    if blank := {*ids.is_null().arg_true()} - cells.faults.keys():
        count = counted(len(blank), "row")
        remarks.append(f"{table.name} has {count} with a blank id: {cells.where(blank)}")
    return remarks


def _joined_labels(
    table: Table,
    cells: Chunk,
    roles: Roles,
    ids: pl.Series | None,
    days: Days | None,
    outcomes: Table,
    options: Options,
) -> tuple[Floats, Target]:
    """Each row's label from the table of outcomes, by id and, in stacked snapshots, by day."""
    if ids is None or roles.id is None:
        fact = f"outcomes are joined by id, and {table.name} has none"
        raise InputError(fact, "name it with {id}", code="no_id_column")
    refuse_bad_ids(table, cells, ids, repeats=True)
    rows = np.delete(np.arange(cells.size), list(cells.faults))
    labels = np.full(cells.size, np.nan)
    meaning: dict[str, Any] = {
        "target": options.target,
        "positive": options.positive,
        "absent_means_left": options.absent_means == "left",
    }
    if days is None or roles.time is None:
        if options.as_of_day:
            raise InputError(advice="{as_of} needs rows with a date; name it with {time}")
        labels[rows], target = join_outcomes(
            ids.gather(rows), outcomes, id_names=(roles.id.name,), **meaning
        )
    else:
        labels[rows], target = join_dated_outcomes(
            ids.gather(rows),
            days[rows],
            outcomes,
            id_name=roles.id.name,
            time_name=roles.time.name,
            order=options.dates,
            horizon=options.horizon_length,
            known_before=options.as_of_day,
            **meaning,
        )
    return labels, target


def _leave_out_unknown_outcomes(source: Source, options: Options) -> None:
    """Notes the rows with no outcome, and unlabels those too recent for theirs to be trusted."""
    unlabelled = np.setdiff1d(np.flatnonzero(np.isnan(source.labels)), list(source.cells.faults))
    source.note_left_out(unlabelled, "no outcome is given")
    if source.days is not None:
        is_too_late = without_outcomes_yet(source.days, source.labels, options.horizon_length)
        source.labels = np.where(is_too_late, np.nan, source.labels)
        cause = "so few left at the last dates that their outcomes seem not to be in"
        source.note_left_out(np.flatnonzero(is_too_late), cause)


def _leave_out_earlier_leavers(source: Source, column: Column, options: Options) -> None:
    """Unlabels those whom a snapshot's own target marks as gone, since they cannot leave again."""
    if column.is_named(*options.exclude) or source.cells[column].n_unique() <= 1:
        return
    target = infer_target(source.cells, column, options.positive)
    gone = np.flatnonzero(read_labels(source.cells, column, target) == 1)
    source.labels[gone] = np.nan
    source.note_left_out(gone, f"its own {target.name} says that they had already left")
