"""A loaded model version: the one path from a customer to a probability."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from churn.engines import TOLERANCE, EngineName, open_engine, predict
from churn.errors import InputError
from churn.ids import ID_KEY
from churn.manifest import MANIFEST, REPORT, damaged, read_manifest
from churn.reasons import MOST_REASONS, Explainer, Reason
from churn.records import Checked, Validator
from churn.schema import Floats

if TYPE_CHECKING:
    import polars as pl

    from churn.tables import Customers

DEMO = "demo"


@dataclass(slots=True)
class Scores:
    """`probabilities` is NaN, and `reasons` empty, for each row that `checked` refuses."""

    checked: Checked
    probabilities: Floats
    reasons: list[list[Reason]] | None


class Model:
    """Never changes once loaded, and may be shared between threads."""

    def __init__(self, folder: Path, engine: EngineName = "onnx") -> None:
        """Raises `ModelError` unless the files are whole and give the scores that training saw."""
        self.folder = folder
        self.version = folder.resolve().name
        self.manifest = manifest = read_manifest(folder)
        self.schema = manifest.record_schema
        self.threshold = manifest.threshold
        self.validator = Validator(self.schema, [*manifest.left_out, manifest.target.name])
        self.engine_name = engine
        self.engine = open_engine(engine, folder, self.schema, manifest.inputs)
        self.report = (folder / REPORT).read_bytes()
        self._check_probes()

    @property
    def is_demo(self) -> bool:
        return self.version == DEMO

    @property
    def id_name(self) -> str:
        return self.schema.id_column or ID_KEY

    @property
    def files(self) -> list[Path]:
        return [self.folder / name for name in (MANIFEST, *self.manifest.files)]

    def score(
        self, customers: "Customers", reasons: int = 0, id: str | None = None
    ) -> "pl.DataFrame":
        """Scores a pandas or Polars frame, a list of records or the path of a table.

        Gives one row for each customer, in order, with the columns of a scored file. A refused row
        has an `error` and no probability. Raises `InputError` if the table lacks a column.
        `id` names the column of ids, where it is not the one that the model was trained with.
        """
        # Polars and Arrow are slow to import and large, and the JSON routes need neither.
        from churn.scoring import score_customers

        return score_customers(self, customers, reasons, id)

    def score_checked(self, checked: Checked, reasons: int = 0) -> Scores:
        if not 0 <= reasons <= MOST_REASONS:
            raise InputError(f"reasons must be from 0 to {MOST_REASONS}")
        if checked.problems:
            probabilities, accepted = np.full(len(checked.values), np.nan), checked.accepted
            probabilities[accepted] = predict(self.engine, checked.values[accepted])
        else:
            probabilities = predict(self.engine, checked.values)
        if not reasons:
            return Scores(checked, probabilities, None)
        explained = [
            [] if row in checked.problems else self.explainer.reasons(values, reasons)
            for row, values in enumerate(checked.values)
        ]
        return Scores(checked, probabilities, explained)

    @cached_property
    def explainer(self) -> Explainer:
        background, _ = self.validator.check(self.manifest.background)
        fields: Sequence[int] = [one.field for one in self.manifest.inputs]
        return Explainer(self.engine, self.schema.names, fields, background.values)

    def _check_probes(self) -> None:
        probes = self.manifest.probes
        try:
            checked, _ = self.validator.check([probe.record for probe in probes])
            gaps = self.score_checked(checked).probabilities - [probe.score for probe in probes]
        except Exception as error:  # Each engine has its own errors for inputs that do not fit.
            raise damaged(self.folder, "its manifest does not fit its network") from error
        if not (probes and np.all(np.abs(gaps) <= TOLERANCE)):
            raise damaged(self.folder, "it does not reproduce the scores recorded at training")
