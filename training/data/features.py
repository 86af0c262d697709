"""Chooses a table's features and fits the schema, keeping the reason for each column left out."""

from collections.abc import Iterator
from copy import copy

import polars as pl

from churn.errors import InputError
from churn.history.features import Feature
from churn.history.panels import grown_by_a_year
from churn.history.tables import HistoryTable
from churn.models.manifest import PROTECTED
from churn.phrases import listed
from churn.records.schema import Field, Flags, Rows, Schema
from churn.records.sensitive import AGE, SEX, sensitive_kind
from churn.records.spelling import fold_key
from churn.tables.options import Progress
from training.data.aliases import aliases_of
from training.data.columns import Column, classify, within_limits
from training.data.fields import as_feature, fit_field, growing
from training.data.leaks import leaking_together, shared_by_leavers, suspicion
from training.data.markers import with_markers
from training.data.remarks import remarks_on
from training.data.selection import tells_the_day, unused
from training.data.source import Source
from training.options import Options

_OWN = "it comes from a model's scores"
_SAMPLE = 20_000
_AS_IT_STANDS = "fixed", "latest"


class Features:
    def __init__(
        self, source: Source, options: Options, progress: Progress, like: Schema | None = None
    ) -> None:
        """Classifies each column but the id, the time and the outcome. Sees no label.

        With `like`, the features are that schema's fields and no others.
        """
        self._like = like
        self._source, self._table, self._options = source, (table := source.table), options
        keys = source.id_position, source.time_position, source.target_position
        taken, self._progress = {at for at in keys if at is not None}, progress
        offered = (
            (*table.features.features, *table.extras) if isinstance(table, HistoryTable) else ()
        )
        self._defined = {table.columns.index(feature.name): feature for feature in offered}
        # These come from rows before their cut-off alone, so they cannot know the outcome.
        self._computed = {at for at, one in self._defined.items() if one.statistic != "fixed"}
        self.columns: dict[int, Column] = {}
        self.remarks: list[str] = []
        self._kept = {table.require(name) for name in options.keep}
        self._categories = {table.require(name) for name in options.category}
        self._limits = {table.require(name): limits for name, limits in options.limits.items()}
        excluded = {table.require(name) for name in options.exclude}
        if clash := (self._kept | self._categories) & (excluded | taken):
            names = listed(table.columns[position] for position in sorted(clash))
            raise InputError(
                f"{names} cannot be a feature and also excluded, the id, the time or the target"
            )

        if clash := (self._kept | self._categories) & source.own:
            names = listed(table.columns[position] for position in sorted(clash))
            raise InputError(f"{names} cannot be a feature: {_OWN}")

        self._reasons = dict.fromkeys(source.own - taken, _OWN)
        self._reasons |= dict.fromkeys(excluded - taken, "it was excluded")
        self._sensitive: dict[int, tuple[str, Column]] = {}
        self._set_aside_protected({*taken, *self._reasons})
        if like:
            others = {*table.readable} - taken - {*map(table.require, like.names)}
            self._reasons = (
                dict.fromkeys(others, "the earlier version did not use it") | self._reasons
            )
            self._computed |= others - self._sensitive.keys() if source.history else set()
        for position, cells in source.cells.columns.items():
            if position not in {*taken, *self._reasons}:
                if isinstance(found := self._classify(position, cells), str):
                    self._reasons[position] = found
                else:
                    limits = self._limits.get(position, (None, None))
                    self.columns[position] = within_limits(found, limits)
        for position in self._limits.keys() - {
            at for at, c in self.columns.items() if c.kind == "number"
        }:
            raise InputError(
                f"{table.columns[position]} is not a number feature", "take it out of {limits}"
            )
        self._require_some()

    def kept_out(self, rows: Rows) -> Iterator[tuple[Field, str, Feature | None]]:
        """The sensitive columns that are no features, fitted to these rows. Call it after `fit`."""
        for position, (kind, column) in self._sensitive.items():
            field = fit_field(column, rows, self._source.customers, (None, None), insist=True)
            if position not in self.columns and not isinstance(field, str):
                yield field, kind, self._defined.get(position)

    def unfitted(self) -> Features:
        """A copy to fit on other rows. Take it before this one is fitted."""
        other = copy(self)
        other.columns, other._reasons, other.remarks = {**self.columns}, {**self._reasons}, []
        return other

    @property
    def left_out(self) -> dict[str, str]:
        """Columns with neither a name nor a value are not worth a mention."""
        source, names = self._source, self._table.columns
        reasons = {
            names[position] or f"column {position + 1}": reason
            for position, reason in sorted(self._reasons.items())
            if (names[position] or reason != "it is empty") and position not in self._computed
        }
        if source.target_position is not None and not source.has_own_outcome:
            reasons[names[source.target_position]] = "the outcome comes from a later table"
        if isinstance(self._table, HistoryTable):
            return reasons | self._table.left_out
        if source.time_position is not None:
            reasons[names[source.time_position]] = "it is the time of each row"
        return reasons

    def fit(self, rows: Rows, left: Flags) -> Schema:
        """The schema, from the training rows alone. Raises `InputError` on signs of hindsight."""
        fields: dict[int, Field] = {}
        for position, column in list(self.columns.items()):
            kept = position in self._kept
            limits = self._limits.get(position, (None, None))
            insist = kept or position in self._categories
            field = fit_field(column, rows, self._source.customers, limits, insist=insist)
            if not isinstance(field, str) and not kept and position not in self._computed:
                found = suspicion(column, rows, left, self._source.target.name)
                if found and found.leaks:
                    field = found.reason
                elif found:
                    self.remarks.append(found.reason)
            if isinstance(field, str):
                self._reasons[position] = field
                del self.columns[position]
            else:
                fields[position] = field
        for position, reason in leaking_together(self._unvouched, rows, left).items():
            self._reasons[position] = reason
            del self.columns[position], fields[position]
        self._require_some()
        self._refuse_hindsight(rows, left)
        for position in self._unused(rows, left):
            self._reasons[position] = "the trees made little use of it"
            del self.columns[position], fields[position]
        self._require_some()
        for position, field in fields.items():
            fields[position] = self._over_time(position, field, rows)
            self.remarks += remarks_on(self.columns[position], field, self._source.cells)

        id_position = self._source.id_position
        aliases = aliases_of(self._source, fields, self._options.aliases)
        return Schema(
            fields=tuple(f.model_copy(update={"aliases": aliases[at]}) for at, f in fields.items()),
            id_column=None if id_position is None else self._table.columns[id_position],
            id_aliases=aliases[id_position],
        )

    def _set_aside_protected(self, taken: set[int]) -> None:
        """Notes each sensitive column, and leaves out all but sex, age and those to keep."""
        named = {at for name in self._options.protected for at in self._made_from(name)}
        if clash := named & (self._kept | taken):
            names = listed(self._table.columns[position] for position in sorted(clash))
            raise InputError(
                f"{names} cannot be protected and also kept, excluded, the id, the time or the"
                " target"
            )
        for position, cells in self._source.cells.columns.items():
            name, feature = self._table.columns[position], self._defined.get(position)
            values = cells.head(5_000).unique().drop_nulls() if cells.dtype == pl.String else ()
            kind = "a protected column" if position in named else sensitive_kind(name, values)
            if position in taken or kind is None:
                continue
            if kind not in (SEX, AGE) and position not in self._kept:
                self._reasons[position] = (
                    f"it {PROTECTED}"
                    if position in named
                    else f"it holds {kind}, which {PROTECTED}"
                )
                self._computed.discard(position)
            column = self._classify(position, cells)
            if isinstance(column, Column) and (not feature or feature.statistic in _AS_IT_STANDS):
                self._sensitive[position] = kind, column
            elif position in named and not feature:
                self.remarks.append(f"No groups can be compared by {name}: {column}")

    def _made_from(self, name: str) -> list[int]:
        """A column or, in a history, all the features of one."""
        features = [
            position
            for position, one in self._defined.items()
            if fold_key(name) in map(fold_key, (one.column or "", *(one.where or ())[:1]))
        ]
        if not features and self._table.find(name) is None and self._like:
            self.remarks.append(f"{self._table.name} no longer has {name}, to compare groups by")
            return []
        if not features and self._table.find(name) is None and self._defined:
            raise InputError(
                f"no feature of {self._table.name} is made from {name}; if it is in a table with no"
                " time, list it under the key fixed there"
            )
        return features or [self._table.require(name)]

    @property
    def _unvouched(self) -> dict[int, Column]:
        vouched = self._kept | self._computed
        return {at: column for at, column in self.columns.items() if at not in vouched}

    def _classify(self, position: int, cells: pl.Series) -> Column | str:
        keep, category = position in self._kept, position in self._categories
        feature = self._defined.get(position)
        is_derived = feature and (position in self._computed or feature.kind == "date")
        if feature and is_derived and cells.dtype.is_float() and not category:
            return Column(feature.name, "number", cells.to_numpy())
        found = classify(
            self._table, position, cells, keep=keep or bool(feature), category=category
        )
        return (
            found if isinstance(found, str) else with_markers(found, cells, self._source.customers)
        )

    def _unused(self, rows: Rows, left: Flags) -> list[int]:
        if not self._defined or self._like:
            return []
        self._progress("Choosing features", 0)
        seed, customers = self._options.seed, self._source.customers
        days, some = self._source.days, rows[:: len(rows) // _SAMPLE + 1]
        assert days is not None
        dropped = [
            at
            for at in self.columns.keys() & (self._computed - self._kept)
            if tells_the_day(self.columns[at].values[some], days[some])
        ]
        if others := {at: column for at, column in self.columns.items() if at not in dropped}:
            dropped += unused(others, self._kept, rows, left, customers, seed)
        used = len(self.columns) - len(dropped)
        self.remarks.append(f"Of {len(self._defined):,} features on offer, the trees use {used}")
        return dropped

    def _over_time(self, position: int, field: Field, rows: Rows) -> Field:
        source, feature = self._source, self._defined.get(position)
        if feature:
            return as_feature(field, feature)
        if source.days is None:
            return field
        values = self.columns[position].values
        return growing(
            field, grown_by_a_year(values[rows], source.customers[rows], source.days[rows])
        )

    def _require_some(self) -> None:
        if not self.columns:
            reasons = listed(f"{name} ({reason})" for name, reason in self.left_out.items())
            raise InputError(
                f"{self._table.name} has no column to learn from"
                + (f": left out are {reasons}" if reasons else ""),
                "{keep} overrules that" if reasons else "",
            )

    def _refuse_hindsight(self, rows: Rows, left: Flags) -> None:
        unvouched = self._unvouched.values()
        if signs := list(filter(None, (shared_by_leavers(c, rows, left) for c in unvouched))):
            raise InputError(
                f"{self._table.name} looks as if it was exported after customers left:"
                f" {'; '.join(signs)}. Such a model tests well and fails in use",
                "take each such column out of the key fixed"
                if self._source.history
                else "train on an earlier snapshot, with a later file as {outcomes}, or name each"
                " column with {exclude} or {keep}",
            )
