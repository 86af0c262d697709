"""Chooses the features among a table's candidates, and fits their schema on the training rows."""

from dataclasses import dataclass

from churn.errors import InputError
from churn.history.panels import grown_by_a_year
from churn.records.schema import Field, Flags, Rows, Schema
from churn.tables.options import Progress, quietly
from churn.tables.table import Column
from training.data.aliases import aliases_of
from training.data.candidates import Candidates
from training.data.columns import ColumnValues
from training.data.fields import as_feature, fit_field, growing
from training.data.guesses.leaks import leaking_together, shared_by_leavers, suspicion
from training.data.remarks import remarks_on
from training.data.selection import tells_the_day, unused
from training.data.source import Source
from training.options import Options

# About this many rows are enough to show a value that nearly everyone shares on a day.
_ROWS_FOR_SHARED_VALUES = 20_000


@dataclass(frozen=True)
class Features:
    """The chosen columns, in the schema's order, and the reason why each other one is left out."""

    schema: Schema
    columns: dict[Column, ColumnValues]
    left_out: dict[str, str]
    remarks: list[str]


def fit_features(
    candidates: Candidates, rows: Rows, options: Options, progress: Progress = quietly
) -> Features:
    """Chooses by these training rows alone. Raises `InputError` on signs of hindsight."""
    source, remarks = candidates.source, list(candidates.remarks)
    left = source.labels[rows] == 1
    fields: dict[Column, Field] = {}
    reasons: dict[Column, str] = {}
    for ref, column in candidates.columns.items():
        insist = ref in candidates.kept or ref in candidates.categories
        limits = candidates.limits.get(ref, (None, None))
        field = fit_field(column, rows, source.customers, limits, insist=insist)
        if isinstance(field, str):
            reasons[ref] = field
        else:
            fields[ref] = field
    for ref, column in candidates.unvouched.items():
        if ref in fields and (sign := suspicion(column, rows, left, source.target.name)):
            if sign.leaks:
                reasons[ref] = sign.reason
            else:
                remarks.append(sign.reason)
    chosen = candidates.without(reasons)
    chosen = chosen.without(leaking_together(chosen.unvouched, rows, left))
    _refuse_hindsight(chosen, rows, left)

    if source.definitions and not candidates.is_repeat:
        progress("Choosing features", 0)
        useless = _of_little_use(chosen, rows, left, options.seed)
        chosen = chosen.without(dict.fromkeys(useless, "the trees made little use of it"))
        offered, used = len(source.definitions), len(chosen.columns)
        remarks.append(f"Of {offered:,} features on offer, the trees use {used}")

    aliases, id_aliases = aliases_of(source, chosen.columns, options.aliases)
    final = []
    for ref, column in chosen.columns.items():
        remarks += remarks_on(column, fields[ref], source.cells)
        field = _allowing_for_time(fields[ref], source, ref, column, rows)
        final.append(field.model_copy(update={"aliases": aliases[ref]}))
    id_name = source.roles.id.name if source.roles.id else None
    schema = Schema(fields=tuple(final), id_column=id_name, id_aliases=id_aliases)
    return Features(schema, chosen.columns, chosen.left_out, remarks)


def _refuse_hindsight(candidates: Candidates, rows: Rows, left: Flags) -> None:
    columns, source = candidates.unvouched.values(), candidates.source
    signs = [sign for column in columns if (sign := shared_by_leavers(column, rows, left))]
    if not signs:
        return
    if source.history:
        advice = "take each such column out of the key fixed"
    else:
        advice = (
            "train on an earlier snapshot, with a later file as {outcomes}, or name each column"
            " with {exclude} or {keep}"
        )
    raise InputError(
        f"{source.table.name} looks as if it was exported after customers left:"
        f" {'; '.join(signs)}. Such a model tests well and fails in use",
        advice,
        code="exported_after_leaving",
    )


def _of_little_use(candidates: Candidates, rows: Rows, left: Flags, seed: int) -> list[Column]:
    """The features of a history that only tell the date, or that boosted trees hardly use."""
    source, columns = candidates.source, candidates.columns
    assert source.days is not None
    sample = rows[:: len(rows) // _ROWS_FOR_SHARED_VALUES + 1]
    dropped = [
        ref
        for ref in columns.keys() & (candidates.computed - candidates.kept)
        if tells_the_day(columns[ref].values[sample], source.days[sample])
    ]
    if others := {ref: column for ref, column in columns.items() if ref not in dropped}:
        dropped += unused(others, candidates.kept, rows, left, source.customers, seed)
    return dropped


def _allowing_for_time(
    field: Field, source: Source, ref: Column, column: ColumnValues, rows: Rows
) -> Field:
    """The field, widened for the values that later dates will bring, such as longer tenures."""
    if feature := source.definitions.get(ref):
        return as_feature(field, feature)
    if source.days is None:
        return field
    growth = grown_by_a_year(column.values[rows], source.customers[rows], source.days[rows])
    return growing(field, growth)
