"""Chooses a table's features and fits the schema, keeping the reason for each column left out."""

from dataclasses import replace

import numpy as np

from churn.binding import ID_KEY
from churn.errors import InputError
from churn.phrases import counted, listed
from churn.schema import Category, Field, Flags, Rows, Schema
from churn.spelling import fold_key, is_id_name
from churn.tables import Chunk, Table
from training.columns import Column, classify, is_row_number, looks_like_ids
from training.fields import fit_field
from training.leaks import GIVES_IT_AWAY, auc_alone, shared_by_leavers
from training.options import Options


def find_id(table: Table, cells: Chunk, options: Options) -> int | None:
    """The column named by --id; or one named like an id; or one that looks like ids."""
    if options.id is not None:
        return table.require(options.id)
    decided = {table.require(name) for name in (*options.exclude, *options.keep, *options.category)}
    free = [
        at for at, name in enumerate(table.columns) if at not in decided and not is_row_number(name)
    ]
    named = [at for at in free if is_id_name(table.columns[at])]
    if named:
        # A customer may hold several accounts, and it is the customer who leaves.
        return min(named, key=lambda at: not fold_key(table.columns[at]).startswith(("cu", "cl")))
    return next((at for at in free if looks_like_ids(table.columns[at], cells.columns[at])), None)


class Features:
    def __init__(self, table: Table, cells: Chunk, taken: set[int], options: Options) -> None:
        """Classifies each column but those `taken` for the id and the outcome. Sees no label."""
        self._table, self._options = table, options
        self.columns: dict[int, Column] = {}
        self.remarks: list[str] = []
        self._reasons: dict[int, str] = {}
        self._kept = {table.require(name) for name in options.keep}
        self._categories = {table.require(name) for name in options.category}
        self._limits = {table.require(name): limits for name, limits in options.limits.items()}
        excluded = {table.require(name) for name in options.exclude}
        if clash := (self._kept | self._categories) & (excluded | taken):
            names = listed(table.columns[position] for position in sorted(clash))
            raise InputError(f"{names} cannot be a feature and also excluded, the id or the target")

        for position, column_cells in cells.columns.items():
            if position in excluded - taken:
                self._reasons[position] = "--exclude names it"
            elif position not in taken:
                keep, category = position in self._kept, position in self._categories
                found = classify(table, position, column_cells, keep=keep, category=category)
                if isinstance(found, str):
                    self._reasons[position] = found
                else:
                    self.columns[position] = self._within_limits(position, found)
        for position in self._limits.keys() - {
            at for at, c in self.columns.items() if c.kind == "number"
        }:
            raise InputError(
                f"--limit is for number features, and {table.columns[position]} is none"
            )
        self._require_some()

    @property
    def left_out(self) -> dict[str, str]:
        """Columns with neither a name nor a value are not worth a mention."""
        names = self._table.columns
        return {
            names[position] or f"column {position + 1}": reason
            for position, reason in sorted(self._reasons.items())
            if names[position] or reason != "it is empty"
        }

    def fit(self, rows: Rows, left: Flags, id_position: int | None) -> Schema:
        """The schema, from the training rows alone. Raises `InputError` on signs of hindsight."""
        fields: dict[int, Field] = {}
        for position, column in list(self.columns.items()):
            kept = position in self._kept
            limits = self._limits.get(position, (None, None))
            field = fit_field(column, rows, limits, insist=kept or position in self._categories)
            if not isinstance(field, str) and not kept:
                strength = auc_alone(column, rows, left)
                if strength > GIVES_IT_AWAY:
                    field = f"alone it gives the answer away (AUC {strength:.3f}): a likely leak"
            if isinstance(field, str):
                self._reasons[position] = field
                del self.columns[position]
            else:
                fields[position] = field
        self._require_some()
        self._refuse_hindsight(rows, left)
        self.remarks += [_strays(column) for column in self.columns.values() if column.strays]

        self.remarks += filter(None, (_scarce(self.columns[at], f) for at, f in fields.items()))

        aliases = self._aliases({*fields, id_position})
        return Schema(
            fields=tuple(f.model_copy(update={"aliases": aliases[at]}) for at, f in fields.items()),
            id_column=None if id_position is None else self._table.columns[id_position],
            id_aliases=aliases[id_position],
        )

    def _within_limits(self, position: int, column: Column) -> Column:
        minimum, maximum = self._limits.get(position, (None, None))
        outside = column.values < (-np.inf if minimum is None else minimum)
        outside |= column.values > (np.inf if maximum is None else maximum)
        if not outside.any():
            return column
        if outside.mean() > 0.1:
            raise InputError(f"{outside.mean():.0%} of {column.name} is outside its --limit")
        strays = sorted([*column.strays, *np.flatnonzero(outside).tolist()])
        return replace(column, values=np.where(outside, np.nan, column.values), strays=strays)

    def _require_some(self) -> None:
        if not self.columns:
            reasons = listed(f"{name} ({reason})" for name, reason in self.left_out.items())
            raise InputError(
                f"{self._table.name} has no column to learn from"
                + (f": left out are {reasons}; --keep overrules that" if reasons else "")
            )

    def _refuse_hindsight(self, rows: Rows, left: Flags) -> None:
        unvouched = (column for at, column in self.columns.items() if at not in self._kept)
        if signs := list(filter(None, (shared_by_leavers(c, rows, left) for c in unvouched))):
            raise InputError(
                f"{self._table.name} looks as if it was exported after customers left:"
                f" {'; '.join(signs)}. Such a model tests well and fails in use. Train on an"
                " earlier snapshot with --outcomes LATER, or --exclude or --keep each column"
            )

    def _aliases(self, usable: set[int | None]) -> dict[int | None, tuple[str, ...]]:
        found: dict[int | None, tuple[str, ...]] = dict.fromkeys(usable, ())
        in_use = {*map(fold_key, self._table.columns), fold_key(ID_KEY)}
        for alias, name in self._options.aliases.items():
            position = None if fold_key(name) == fold_key(ID_KEY) else self._table.require(name)
            if position is None:
                position = next((at for at in usable if at not in self.columns), None)
            if position not in usable:
                raise InputError(f"--alias {alias}={name}: {name} is neither a feature nor the id")
            if fold_key(alias) in in_use or not fold_key(alias):
                raise InputError(f"--alias {alias}={name}: the name {alias} is already in use")
            in_use.add(fold_key(alias))
            found[position] += (alias,)
        return found


def _strays(column: Column) -> str:
    kind = "a number within its limits" if column.kind == "number" else "a yes or a no"
    rows = listed(row + 1 for row in column.strays)
    cells = counted(len(column.strays), "cell")
    return f"{column.name} has {cells} with something other than {kind}, read as blank: row {rows}"


def _scarce(column: Column, field: Field) -> str | None:
    """A typing slip in a small category would otherwise become a known value unnoticed."""
    if not isinstance(field, Category) or field.pooled:
        return None
    counts = np.bincount(column.values[~np.isnan(column.values)].astype(int))
    scarce = [column.spellings[place] for place in np.flatnonzero((counts > 0) & (counts < 3))]
    return f"{column.name} has values seen only once or twice: {listed(scarce)}" if scarce else None
