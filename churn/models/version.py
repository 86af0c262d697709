"""A model version, loaded from its folder and checked."""

from functools import cached_property
from pathlib import Path

import numpy as np

from churn.errors import ModelError
from churn.models.engines import TOLERANCE, EngineName, open_engine, predict
from churn.models.manifest import (
    FORMAT_VERSION,
    HASHED,
    MANIFEST,
    ONNX_NETWORK,
    REPORT,
    Manifest,
    damaged,
    incompatible_libraries,
    read_sealed,
)
from churn.models.reasons import Explainer
from churn.records.ids import ID_KEY
from churn.records.validator import Validator

DEMO = "demo"


class ModelVersion:
    """A model that is ready to score. It never changes, so threads may share it.

    Loading raises `ModelError` unless the files match their hashes and give the scores that
    training recorded. After that, scoring and reasons work even if the folder is deleted.
    """

    def __init__(self, folder: Path, engine: EngineName = "onnx") -> None:
        self.folder = folder
        self.version = folder.resolve().name
        sealed = read_sealed(folder, Manifest, FORMAT_VERSION, HASHED)
        self.manifest = manifest = sealed.manifest
        self.sha256 = sealed.sha256
        self.report = sealed.contents[REPORT]
        self._network = sealed.contents[ONNX_NETWORK]
        self.schema = manifest.record_schema
        self.threshold = manifest.threshold
        self.validator = Validator(self.schema, [*manifest.left_out, manifest.target.name])
        self.engine_name = engine
        self.engine = open_engine(engine, folder, self._network, manifest)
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
        """What computes this version's reasons. It is built at first use."""
        background, _ = self.validator.check(self.manifest.background)
        return Explainer(self._network, self.manifest, self.engine, background.values)

    def _check_probes(self) -> None:
        """Scores the manifest's synthetic records, and requires the scores that training gave."""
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
                raise incompatible_libraries(self.folder)
            raise damaged(self.folder, "it does not reproduce the scores recorded at training")
