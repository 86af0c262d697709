"""Settles, before any label is seen, which columns may be features and why the others may not."""

from collections.abc import Iterable, Mapping
from copy import copy

import polars as pl

from churn.errors import InputError
from churn.models.manifest import PROTECTED
from churn.phrases import listed
from churn.records.schema import Schema
from churn.records.sensitive import AGE, SEX, sensitive_kind
from churn.records.spelling import fold_key
from churn.tables.table import Column
from training.data.columns import ColumnValues, columns_named
from training.data.guesses.kinds import EMPTY, classify, within_limits
from training.data.guesses.markers import with_markers
from training.data.source import Source
from training.options import Options

_OWN_SCORES = "it comes from a model's scores"
# The statistics of a history that give a column's value unchanged, and so can define groups.
_UNCHANGED_VALUES = "fixed", "latest"
# The values of a sensitive column, such as a religion's names, show within this many rows.
_ROWS_SEARCHED = 5_000


class Candidates:
    """The columns of a source that may become features, each read as its kind.

    Attributes:
        columns: The candidates, with their values.
        sensitive: The columns to compare groups by, each with what it holds and its values.
        kept: The columns that the user wants, whatever training suspects.
        categories: The columns that the user wants read as categories.
        limits: The least and the most that the user accepts in a column.
        computed: A history's features that come from rows before their cut-off alone, and so
            cannot know the outcome.
        is_repeat: Whether the features are an earlier version's, and need no choosing.
    """

    def __init__(self, source: Source, options: Options, like: Schema | None = None) -> None:
        """With `like`, the candidates are that schema's fields and no others."""
        table, reserved = source.table, source.roles.reserved
        self.source, self.is_repeat = source, like is not None
        self.remarks: list[str] = []
        self.kept = columns_named(table, options.keep)
        self.categories = columns_named(table, options.category)
        self.limits = {table.require(name): span for name, span in options.limits.items()}
        self.computed = {
            ref for ref, feature in source.definitions.items() if feature.statistic != "fixed"
        }
        excluded, wanted = columns_named(table, options.exclude), self.kept | self.categories
        _refuse_clash(
            wanted & (excluded | reserved),
            "cannot be a feature and also excluded, the id, the time or the target",
        )
        _refuse_clash(wanted & source.roles.own_scores, f"cannot be a feature: {_OWN_SCORES}")

        self._reasons = dict.fromkeys(source.roles.own_scores - reserved, _OWN_SCORES)
        self._reasons |= dict.fromkeys(excluded - reserved, "it was excluded")
        self.sensitive: dict[Column, tuple[str, ColumnValues]] = {}
        self._set_aside_sensitive(options.protected)
        if like:
            self._set_aside_all_but(like.names)
        self.columns: dict[Column, ColumnValues] = {}
        for ref in self._undecided():
            column = self.sensitive[ref][1] if ref in self.sensitive else self._read(ref)
            if isinstance(column, str):
                self._reasons[ref] = column
            else:
                self.columns[ref] = within_limits(column, self.limits.get(ref, (None, None)))
        self._require_numbers_for_limits()
        self._require_some()

    @property
    def unvouched(self) -> dict[Column, ColumnValues]:
        """The candidates that could be leaks: those that are neither kept nor computed."""
        vouched = self.kept | self.computed
        return {ref: column for ref, column in self.columns.items() if ref not in vouched}

    @property
    def left_out(self) -> dict[str, str]:
        """The reason why each other column is no feature, by name.

        It omits a history's many computed features, and columns with neither a name nor a value.
        """
        reasons = {
            ref.label: reason
            for ref, reason in sorted(self._reasons.items())
            if (ref.name or reason != EMPTY) and ref not in self.computed
        }
        return reasons | self.source.left_out

    def without(self, reasons: Mapping[Column, str]) -> Candidates:
        """A copy that leaves out these columns too. Raises `InputError` if none remains."""
        fewer = copy(self)
        fewer.columns = {ref: column for ref, column in self.columns.items() if ref not in reasons}
        fewer._reasons = {**self._reasons, **reasons}
        fewer._require_some()
        return fewer

    def _undecided(self) -> list[Column]:
        decided = {*self.source.roles.reserved, *self._reasons}
        return [ref for ref in self.source.table.readable if ref not in decided]

    def _read(self, ref: Column) -> ColumnValues | str:
        """The column's values, or the reason why it cannot be a feature."""
        source, is_category = self.source, ref in self.categories
        cells, feature = source.cells[ref], source.definitions.get(ref)
        is_derived = feature and (ref in self.computed or feature.kind == "date")
        if is_derived and cells.dtype.is_float() and not is_category:
            return ColumnValues(ref.name, "number", cells.to_numpy())
        keep = ref in self.kept or feature is not None
        column = classify(source.cells, ref, keep=keep, category=is_category)
        return column if isinstance(column, str) else with_markers(column, cells, source.customers)

    def _set_aside_sensitive(self, protected: Iterable[str]) -> None:
        """Notes each sensitive column, and leaves out all but sex, age and those to keep."""
        named = {ref for name in protected for ref in self._made_from(name)}
        _refuse_clash(
            named & {*self.kept, *self.source.roles.reserved, *self._reasons},
            "cannot be protected and also kept, excluded, the id, the time or the target",
        )
        for ref in self._undecided():
            if ref in named:
                kind, reason = "a protected column", f"it {PROTECTED}"
            elif guessed := _sensitive_kind(ref.name, self.source.cells[ref]):
                kind, reason = guessed, f"it holds {guessed}, which {PROTECTED}"
            else:
                continue
            if kind not in (SEX, AGE) and ref not in self.kept:
                self._reasons[ref] = reason
                self.computed.discard(ref)
            feature = self.source.definitions.get(ref)
            if feature and feature.statistic not in _UNCHANGED_VALUES:
                continue
            column = self._read(ref)
            if isinstance(column, ColumnValues):
                self.sensitive[ref] = kind, column
            elif ref in named and not feature:
                self.remarks.append(f"No groups can be compared by {ref.name}: {column}")

    def _set_aside_all_but(self, names: Iterable[str]) -> None:
        source, table = self.source, self.source.table
        others = {*table.readable} - source.roles.reserved - columns_named(table, names)
        self._reasons = dict.fromkeys(others, "the earlier version did not use it") | self._reasons
        if source.history:
            self.computed |= others - self.sensitive.keys()

    def _made_from(self, name: str) -> list[Column]:
        """The column of this name or, in a history, all the features that are made from it."""
        table, definitions = self.source.table, self.source.definitions
        features = [
            ref
            for ref, feature in definitions.items()
            if fold_key(name) in map(fold_key, (feature.column or "", *(feature.where or ())[:1]))
        ]
        if features:
            return features
        is_missing = table.find(name) is None
        if is_missing and self.is_repeat:
            self.remarks.append(f"{table.name} no longer has {name}, to compare groups by")
            return []
        if is_missing and definitions:
            raise InputError(
                f"no feature of {table.name} is made from {name}; if it is in a table with no"
                " time, list it under the key fixed there",
                code="missing_column",
            )
        return [table.require(name)]

    def _require_numbers_for_limits(self) -> None:
        for ref in self.limits:
            if ref not in self.columns or self.columns[ref].kind != "number":
                fact = f"{ref.name} is not a number feature"
                raise InputError(fact, "take it out of {limits}", code="limits_need_a_number")

    def _require_some(self) -> None:
        if self.columns:
            return
        fact, advice = f"{self.source.table.name} has no column to learn from", ""
        if reasons := listed(f"{name} ({reason})" for name, reason in self.left_out.items()):
            fact, advice = f"{fact}: left out are {reasons}", "{keep} overrules that"
        raise InputError(fact, advice, code="no_features")


def _sensitive_kind(name: str, cells: pl.Series) -> str | None:
    values = cells.head(_ROWS_SEARCHED).unique().drop_nulls() if cells.dtype == pl.String else ()
    return sensitive_kind(name, values)


def _refuse_clash(columns: set[Column], complaint: str) -> None:
    if columns:
        names = listed(column.name for column in sorted(columns))
        raise InputError(f"{names} {complaint}", code="conflicting_roles")
