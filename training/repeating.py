"""Repeats an earlier version's options in a retraining, and compares the two versions."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from churn.days import as_day
from churn.errors import InputError, Notice
from churn.evaluation.contest import Contest, contest, unseen_from
from churn.models.manifest import Manifest
from churn.models.version import ModelVersion
from churn.records.schema import Category, Floats
from churn.tables.options import ReadOptions
from churn.tables.table import Table
from training.data.dataset import Dataset
from training.options import Options

# The reading options that a manifest stores for each table.
STORED_READING = "encoding", "decimal", "sheet"
# The options that belong to one training, and are not repeated.
_OF_ONE_RUN = "name", "as_of", "description"


def options_of(manifest: Manifest) -> Options:
    """The options that a version was trained with."""
    stored: dict[str, Any] = manifest.provenance.options
    names = {field.name for field in fields(Options)} - {*_OF_ONE_RUN}
    given = {name: value for name, value in stored.items() if name in names}
    given["limits"] = {column: tuple(span) for column, span in given.get("limits", {}).items()}
    return Options(**given)


def reading_of(manifest: Manifest, prefix: str) -> ReadOptions:
    """How a version's training read the table whose options have this prefix."""
    stored: dict[str, Any] = manifest.provenance.options
    given: dict[str, Any] = {key: stored.get(prefix + key) for key in STORED_READING}
    return ReadOptions(**given, prefix=prefix)


def with_same_columns(options: Options, manifest: Manifest, table: Table) -> Options:
    """The options, with the id, time and categories that the earlier training decided on."""
    schema = manifest.record_schema
    if manifest.history is None:
        if missing := [name for name in schema.names if table.find(name) is None]:
            raise InputError(
                f"{table.name} has no column {missing[0]}, which the active version uses;"
                " `churn train` makes a model without it",
                code="missing_column",
            )
        time = manifest.period.column if manifest.period else None
        known = {"id": schema.id_column, "time": time}
        present: dict[str, Any] = {
            role: name for role, name in known.items() if name and table.find(name) is not None
        }
        options = replace(options, **present)
    return replace(
        options,
        exclude=[name for name in options.exclude if table.find(name) is not None],
        category=[field.name for field in schema.fields if isinstance(field, Category)],
    )


def against_earlier(
    data: Dataset, earlier: ModelVersion, earlier_scores: Floats | None, test_scores: Floats
) -> Contest | Notice:
    """Compares the two on the backtest's rows that the earlier version has not learned from.

    `earlier_scores` are for the whole table, and `test_scores` for the backtest's rows.
    """
    since, test, result = unseen_from(earlier.manifest), data.test, None
    if earlier_scores is not None and test.days is not None:
        fair = (test.days >= as_day(since)) & ~np.isnan(earlier_scores[test.rows])
        rows, days = test[fair], test.days[fair]
        result = contest(
            rows.left, earlier_scores[rows.rows], test_scores[fair], rows.customers, days
        )
    return result or Notice(
        "versions_not_comparable",
        f"The two cannot be compared: {earlier.version} may have learned from what happened before"
        f" {since}, and no later cut-off has enough known outcomes",
    )
