"""What a retraining takes over from the version that it is to succeed."""

from dataclasses import fields, replace
from typing import Any

from churn.errors import InputError
from churn.models.manifest import Manifest
from churn.records.schema import Category
from churn.tables.options import ReadOptions
from churn.tables.table import Table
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
