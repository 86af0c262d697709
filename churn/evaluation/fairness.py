"""Finds the columns that groups are compared by: sex, age, and each protected one."""

import numpy as np

from churn.models.manifest import Manifest
from churn.records.schema import Field, Schema, Values
from churn.records.sensitive import kind_of_field
from churn.records.validator import Validator
from churn.statistics.parity import Audited
from churn.tables.checking import TableChecker
from churn.tables.table import Table


def audited_features(schema: Schema, values: Values) -> list[Audited]:
    pairs = zip(schema.fields, values.T, strict=True)
    return [Audited(field, column) for field, column in pairs if kind_of_field(field)]


def read_audited(fields: list[Field], table: Table) -> list[Audited]:
    """Of these columns, those that the table has. A cell that cannot be read counts as blank."""
    found = []
    for field in (field for field in fields if table.find(field.name) is not None):
        checker = TableChecker(Validator(Schema(fields=(field,))), table)
        parts = [checker.check_values(chunk).values for chunk in checker.chunks(with_ids=False)]
        found.append(Audited(field, np.concatenate(parts)[:, 0]))
    return found


def protected_fields(manifest: Manifest) -> list[Field]:
    return [one.field for one in manifest.protected]
