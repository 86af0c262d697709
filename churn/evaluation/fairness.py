"""Finds the columns that groups are compared by: sex, age, and each protected one."""

import numpy as np

from churn.models.manifest import Manifest
from churn.records.schema import Field, Schema, Values
from churn.records.sensitive import sensitive_fields
from churn.records.validator import Validator
from churn.statistics.parity import Audited
from churn.tables.checking import TableChecker
from churn.tables.table import Table


def audited_features(schema: Schema, values: Values) -> list[Audited]:
    """The model's own sensitive fields, each with its column of `values`."""
    sensitive = sensitive_fields(schema)
    columns = zip(schema.fields, values.T, strict=True)
    return [Audited(field, column) for field, column in columns if field.name in sensitive]


def read_audited(fields: list[Field], table: Table) -> list[Audited]:
    """Reads those of the fields that the table has. An unreadable cell counts as blank."""
    audited = []
    for field in fields:
        if table.find(field.name) is None:
            continue
        checker = TableChecker(Validator(Schema(fields=(field,))), table)
        parts = [checker.check_values(chunk).values for chunk in checker.chunks(with_ids=False)]
        audited.append(Audited(field, np.concatenate(parts)[:, 0]))
    return audited


def protected_fields(manifest: Manifest) -> list[Field]:
    """The columns that a version keeps out of its model, and still compares groups by."""
    return [column.field for column in manifest.protected]
