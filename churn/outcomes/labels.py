"""Finds the column that says who left and reads it, without guessing which class is which."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from churn.errors import InputError
from churn.models.manifest import Target
from churn.outcomes.own_scores import could_be_a_verdict, own_columns
from churn.phrases import listed
from churn.records.schema import Floats
from churn.records.spelling import FLAG_WORDS, fold_value, words
from churn.tables.appearance import are_dates, filled_texts
from churn.tables.table import Chunk, Column, Table, as_text

TARGET_NAMES = (
    *("Exited", "Churn", "Churned", "Churn_Flag", "Is_Churn", "Is_Churned", "Has_Churned"),
    *("Attrition", "Attrition_Flag", "Attrited", "流失", "是否流失"),
)
_LEFT_WORDS = {"attrited", "churn", "churned", "exited", "流失", "已流失"}
_NEGATIONS = {"no", "non", "not", "never"}
# Under a name like these, 1 or "yes" more likely means that the customer stayed.
_STAYING_WORDS = {"active", "alive", "kept", "loyal", "renewed", "retained", "retention", "stayed"}


def usual_targets(table: Table, names: Sequence[str] = TARGET_NAMES) -> list[Column]:
    """The columns with these names, in that order, except churn's own verdicts."""
    columns = [column for name in names for column in table.readable if column.is_named(name)]
    own = own_columns(table) if columns else set()
    return [column for column in dict.fromkeys(columns) if column not in own]


def find_target(table: Table, name: str | None) -> Column:
    """The column called `name`, or else the only one with a usual name for the outcome."""
    candidates = usual_targets(table, TARGET_NAMES if name is None else [name])
    if len(candidates) == 1:
        return candidates[0]
    if name is not None:
        column = table.require(name)  # Raises if there is none, or two.
        fact = f"{column.name} in {table.name} is a model's forecast, and not who left"
        raise InputError(fact, code="target_is_forecast")
    if len(table.names) == 1:
        raise InputError(
            f"{table.name} has one column only",
            "cells must be separated by commas, semicolons, tabs or pipes, and other layouts are"
            " unsupported",
            code="one_column",
        )
    own = own_columns(table)
    if not candidates:
        others = sorted({*table.readable} - own)
        sample = next(table.chunks(others))
        candidates = [column for column in others if len(_distinct(sample, column)) == 2]
    hints = []
    if candidates:
        hints.append(f"candidates: {listed(column.name for column in candidates)}")
    if own:
        hints.append(f"from a model: {listed(column.name for column in sorted(own))}")
    fact = f"cannot tell which column of {table.name} says who left"
    if hints:
        fact += f" ({'; '.join(hints)})"
    raise InputError(fact, "name it with {target}", code="ambiguous_target")


def infer_target(rows: Chunk, column: Column, positive: str | None) -> Target:
    """Sorts a column's values into those that mean left, such as `positive`, and the others."""
    table, name, values = column.table, column.name, _distinct(rows, column)
    if not values:
        raise InputError(f"{name} is blank in every row of {table.name}", code="blank_outcomes")
    if len(values) > 2 and are_dates(filled_texts(as_text(rows[column]))):
        raise InputError(
            f"{name} in {table.name} holds dates, and here it takes a column that says whether"
            " each customer left",
            "dates of leaving can be added with `churn journal outcomes`",
            code="target_holds_dates",
        )
    if positive is not None:
        left = [value for value in values if _meaning(value) == _meaning(positive)]
        if not left:
            fact = f"{name} is never {positive}; it holds {listed(values)}"
            raise InputError(fact, code="unknown_positive", personal=True)
    else:
        left = _leaver_values(name, values)
    return Target(name=name, left=tuple(left), stayed=tuple(v for v in values if v not in left))


def _leaver_values(name: str, values: Sequence[str]) -> list[str]:
    flags = all(value in FLAG_WORDS for value in values)
    if flags and not {*words(name)} & (_STAYING_WORDS | _NEGATIONS):
        return [value for value in values if FLAG_WORDS[value]]
    left = [v for v in values if {*words(v)} & _LEFT_WORDS and not {*words(v)} & _NEGATIONS]
    if len(left) == 1 and len(values) <= 2:
        return left
    raise InputError(
        f"cannot tell which value of {name} means that a customer left: {listed(values)}",
        "name it with {positive}, and every other value counts as stayed",
        code="ambiguous_positive",
        personal=True,
    )


def read_labels(rows: Chunk, column: Column, target: Target) -> Floats:
    """Reads 1 for a leaver, 0 for a stayer and NaN for a blank. Any other value is an error."""
    known = {_meaning(value): 0.0 for value in target.stayed}
    known |= {_meaning(value): 1.0 for value in target.left}
    texts = column.table.without_markers(as_text(rows[column]))
    labels = {}
    for text in texts.drop_nulls().unique(maintain_order=True):
        if text.strip() and _meaning(text) not in known:
            where = rows.where([texts.index_of(text) or 0])
            raise InputError(
                f"in {column.table.name}, {where} of {target.name} is none of the outcomes"
                f" known: {listed([*target.left, *target.stayed])}",
                code="unknown_outcome",
            )
        labels[text] = known.get(_meaning(text), np.nan)
    return texts.replace_strict(labels, default=None, return_dtype=pl.Float64).to_numpy()


def outcome_column(
    table: Table, trained: Target, name: str | None = None, positive: str | None = None
) -> tuple[Column, Target] | None:
    """The column of a later table that says who has left, and what its values mean, if it has one.

    It is the column called `name`, or else one with the `trained` outcome's name or a usual name.
    """
    if name:
        columns = [find_target(table, name)]
    else:
        columns = usual_targets(table, [trained.name]) or usual_targets(table)
    if not columns:
        return None
    column, *others = columns
    if others and others[0].is_named(column.name):
        table.find(column.name)  # Raises, since two columns share the name.
    is_trained = column.is_named(trained.name)
    if positive is None and is_trained:
        return column, trained
    rows = table.whole([column])
    if not (name or is_trained) and could_be_a_verdict(rows, column):
        raise InputError(
            f"cannot tell whether churn in {table.name} says who left, or is a model's verdict",
            "remove it, or if it says who left, name it with {target}",
            code="target_may_be_forecast",
        )
    return column, infer_target(rows, column, positive)


def _distinct(rows: Chunk, column: Column) -> list[str]:
    texts = column.table.without_markers(as_text(rows[column]).unique()).drop_nulls()
    return sorted({fold_value(text) for text in texts} - {""})


def _meaning(value: str) -> str | float:
    """A value in a form that is the same for all its spellings, such as `Yes`, `1` and `VRAI`."""
    folded = fold_value(value)
    return FLAG_WORDS.get(folded, folded)
