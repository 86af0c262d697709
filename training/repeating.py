"""What a retraining takes from the version that it is to succeed, and how the two compare."""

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

_OF_ONE_RUN = "name", "as_of", "description"


def options_of(manifest: Manifest) -> Options:
    stored: dict[str, Any] = manifest.provenance.options
    names = {field.name for field in fields(Options)} - {*_OF_ONE_RUN}
    given = {name: value for name, value in stored.items() if name in names}
    given["limits"] = {column: tuple(span) for column, span in given.get("limits", {}).items()}
    return Options(**given)


def reading_of(manifest: Manifest, prefix: str) -> ReadOptions:
    stored: dict[str, Any] = manifest.provenance.options
    given: dict[str, Any] = {k: stored.get(prefix + k) for k in ("encoding", "decimal", "sheet")}
    return ReadOptions(**given)


def with_same_columns(options: Options, manifest: Manifest, table: Table) -> Options:
    """The same id, time and kinds of field, where training found those for itself."""
    schema = manifest.record_schema
    if manifest.history is None:
        if missing := [name for name in schema.names if table.find(name) is None]:
            raise InputError(
                f"{table.name} has no column {missing[0]}, which the active version uses;"
                " `churn train` makes a model without it"
            )
        time = manifest.period.column if manifest.period else None
        known = {"id": schema.id_column, "time": time}
        found: dict[str, Any] = {k: v for k, v in known.items() if v and table.find(v) is not None}
        options = replace(options, **found)
    return replace(
        options,
        exclude=[name for name in options.exclude if table.find(name) is not None],
        category=[field.name for field in schema.fields if isinstance(field, Category)],
    )


def against_earlier(
    data: Dataset, earlier: ModelVersion, theirs: Floats | None, ours: Floats
) -> Contest | Notice:
    """`theirs` are the earlier version's scores for the whole table, and `ours` the backtest's."""
    since, test, found = unseen_from(earlier.manifest), data.test, None
    if theirs is not None and test.days is not None:
        fair = (test.days >= as_day(since)) & ~np.isnan(theirs[test.rows])
        rows, days = test[fair], test.days[fair]
        found = contest(rows.left, theirs[rows.rows], ours[fair], rows.customers, days)
    return found or Notice(
        "uncoded",
        f"The two cannot be compared: {earlier.version} may have learned from what happened before"
        f" {since}, and no later cut-off has enough known outcomes",
    )
