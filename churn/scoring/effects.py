"""Gives the rows of a table their effects, beside their scores."""

from churn.errors import InputError
from churn.models.effects import Effects
from churn.models.version import ModelVersion
from churn.records.schema import Flags, Floats
from churn.records.validator import Checked
from churn.tables.checking import TableChecker
from churn.tables.table import Chunk, Table


class EffectReader:
    """Computes the effects of a table's rows, from chunks that have its `columns`."""

    def __init__(self, effects: Effects, model: ModelVersion, table: Table) -> None:
        effects.refuse_unless_fit_for(model)
        self._effects, self._checker = effects, None
        if effects.manifest.moved:
            try:
                self._checker = TableChecker(effects.validator, table)
            except InputError as error:
                fact = f"for the effects {effects.name}, {error.messages[0].fact}"
                raise InputError(fact, code=error.code) from None
        self.columns = self._checker.field_columns if self._checker else []

    def __call__(self, chunk: Chunk, risks: Floats) -> tuple[Floats, Flags]:
        checked = self._checker.check_values(chunk) if self._checker else Checked(risks[:, None])
        return self._effects(checked, risks)
