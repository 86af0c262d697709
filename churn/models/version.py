"""A model version, loaded from its folder and checked."""

from functools import cached_property
from pathlib import Path

import numpy as np

from churn.errors import ModelError
from churn.models.engines import TOLERANCE, EngineName, open_engine, predict
from churn.models.manifest import (
    MANIFEST,
    ONNX_NETWORK,
    REPORT,
    damaged,
    read_manifest,
    sha256,
    unfaithful,
)
from churn.models.reasons import Explainer
from churn.records.ids import ID_KEY
from churn.records.validator import Validator

DEMO = "demo"


class ModelVersion:
    """Never changes once loaded, and may be shared between threads."""

    def __init__(self, folder: Path, engine: EngineName = "onnx") -> None:
        """Raises `ModelError` unless the files are whole and give the scores that training saw."""
        self.folder = folder
        self.version = folder.resolve().name
        self.manifest = manifest = read_manifest(folder)
        self.sha256 = sha256(folder / MANIFEST)
        self.schema = manifest.record_schema
        self.threshold = manifest.threshold
        self.validator = Validator(self.schema, [*manifest.left_out, manifest.target.name])
        self.engine_name = engine
        self.engine = open_engine(engine, folder, self.schema, manifest.inputs)
        self.report = (folder / REPORT).read_bytes()
        self._network = (folder / ONNX_NETWORK).read_bytes()  # The folder may not last.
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

    @cached_property
    def explainer(self) -> Explainer:
        background, _ = self.validator.check(self.manifest.background)
        return Explainer(self._network, self.manifest, self.engine, background.values)

    def _check_probes(self) -> None:
        probes = self.manifest.probes
        try:
            checked, _ = self.validator.check([probe.record for probe in probes])
            gaps = predict(self.engine, checked.values) - [probe.score for probe in probes]
        except ModelError:
            raise
        except Exception as error:  # Each engine has its own errors for inputs that do not fit.
            raise damaged(self.folder, "its manifest does not fit its network") from error
        if checked.problems or not (probes and np.all(np.abs(gaps) <= TOLERANCE)):
            if self.engine_name == "keras":
                raise unfaithful(self.folder)
            raise damaged(self.folder, "it does not reproduce the scores recorded at training")
