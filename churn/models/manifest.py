"""`manifest.json`: everything about a model version but the network's weights."""

import hashlib
import json
from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path

from pydantic import JsonValue, ValidationError

from churn.days import Duration
from churn.errors import ModelError
from churn.history.features import Feature, FeatureSet
from churn.models.encoder import Input
from churn.records.schema import Field, Frozen, Schema
from churn.records.spelling import fold_key
from churn.statistics.estimates import Estimate
from churn.statistics.histogram import Histogram
from churn.statistics.metrics import Metrics
from churn.statistics.sketch import Sketch

# Each format only added keys, each with a default, so earlier ones are read as they stand.
FORMAT_VERSION = 4
MANIFEST = "manifest.json"
PREPROCESSOR = "preprocessor.joblib"
KERAS_NETWORK = "model.keras"
ONNX_NETWORK = "model.onnx"
REPORT = "report.html"
HASHED = (PREPROCESSOR, KERAS_NETWORK, ONNX_NETWORK, REPORT)

# How the reason ends for which a protected column is left out.
PROTECTED = "is protected"

Record = dict[str, int | float | str]


class Target(Frozen):
    """The column that held the outcome, and its values for leavers and for stayers."""

    name: str
    left: tuple[str, ...]
    stayed: tuple[str, ...]


class Probe(Frozen):
    record: Record
    score: float


class Layer(Frozen):
    name: str
    kind: str
    activation: str
    width: int
    parameters: int
    trained: bool


class Epoch(Frozen):
    loss: float
    accuracy: float
    validation_loss: float
    validation_accuracy: float


class Logistic(Frozen):
    """Logistic regression on the network's inputs: the baseline of every evaluation."""

    weights: tuple[float, ...]
    intercept: float


class Distillation(Frozen):
    """The held-out AUC of the boosted trees and of the network that they taught."""

    teacher_auc: float
    student_auc: float
    attempts: int


class Period(Frozen):
    """The first and last cut-offs that training saw. Their outcomes lie before `unseen_from`."""

    column: str
    first: date
    last: date
    unseen_from: date


class Backtest(Frozen):
    """The held-out figures are of a model fitted only on the cut-offs up to `last`."""

    last: date
    rows: int
    leavers: int


class Ranking(Frozen):
    """`lift` is how many times its share of the leavers the riskiest tenth holds."""

    auc: float
    auc_interval: tuple[float, float]
    lift: float
    lift_interval: tuple[float, float]


class CutOff(Frozen):
    """With no `day`, it is all the cut-offs together. Too few leavers give no `rankings`."""

    day: date | None
    rows: int
    leavers: int
    predicted: float
    actual_interval: tuple[float, float]
    rankings: dict[str, Ranking]


class Protected(Frozen):
    """A column that is kept out of the model, and by which groups are compared.

    `revealed_auc` is how well the features tell `revealed_group`, the easiest, from the rest.
    `auc_lost` is what boosted trees would gain from the column, on the held-out rows.
    """

    field: Field
    kind: str
    feature: Feature | None = None
    revealed_auc: float | None = None
    revealed_group: str | None = None
    auc_lost: Estimate | None = None


class Provenance(Frozen):
    """`rows_sha256` knows the training table again after it is sorted or saved another way."""

    trained_at: datetime
    file: str
    file_sha256: str | None = None
    rows_sha256: str
    training_rows: int
    training_leavers: int
    description: str | None = None
    options: dict[str, JsonValue]
    libraries: dict[str, str]


class Manifest(Frozen):
    format_version: int = FORMAT_VERSION
    recipe: str
    threshold: float
    horizon: str | None
    target: Target
    record_schema: Schema
    left_out: dict[str, str]
    protected: tuple[Protected, ...] = ()
    remarks: tuple[str, ...]
    inputs: tuple[Input, ...]
    layers: tuple[Layer, ...]
    epochs: tuple[Epoch, ...]
    logistic: Logistic
    metrics: Metrics
    baselines: dict[str, Metrics]
    cut_offs: tuple[CutOff, ...] = ()
    backtest: Backtest | None = None
    period: Period | None = None
    history: FeatureSet | None = None
    histograms: tuple[Histogram, ...]
    score_histogram: Histogram
    distillation: Distillation | None = None
    row_sketch: Sketch | None = None
    id_sketch: Sketch | None = None
    example: Record
    probes: tuple[Probe, ...]
    background: tuple[Record, ...]
    provenance: Provenance
    files: dict[str, str]

    def forbids(self, name: str) -> bool:
        """Whether training kept this column out as protected, or because the user said so."""
        excluded = self.provenance.options.get("exclude")
        names = [column for column, reason in self.left_out.items() if reason.endswith(PROTECTED)]
        names += map(str, excluded) if isinstance(excluded, list) else ()
        return fold_key(name) in map(fold_key, names)

    @property
    def horizon_length(self) -> Duration | None:
        """The horizon as a duration. None if there is none, or it is free text like "a while"."""
        return Duration.parse(self.horizon)

    @property
    def protected_features(self) -> list[Feature]:
        """What a history must give beside the model's own features, for groups to be compared."""
        return [one.feature for one in self.protected if one.feature]


def read_manifest(folder: Path) -> Manifest:
    return read_sealed(folder, Manifest, FORMAT_VERSION, HASHED)


def read_sealed[Sealed: Frozen](
    folder: Path, kind: type[Sealed], newest: int, needed: Sequence[str]
) -> Sealed:
    """The manifest of a whole folder: each file that it lists has been checked by hash."""
    try:
        stored = json.loads((folder / MANIFEST).read_bytes())
        if stored["format_version"] > newest:
            raise ModelError(f"the model in {folder} has a newer format; upgrade churn to use it")
        manifest = kind.model_validate(stored)
        for name in (name for name in HASHED if name in needed or name in stored["files"]):
            if sha256(folder / name) != stored["files"][name]:
                raise damaged(folder, f"{name} does not match its recorded hash")
    except OSError as error:
        raise damaged(folder, f"{Path(error.filename).name}: {error.strerror}") from None
    except ValidationError, ValueError, KeyError, TypeError:
        raise damaged(folder, f"{MANIFEST} is not a valid manifest") from None
    return manifest


def unfaithful(folder: Path) -> ModelError:
    """The error for a whole version that the installed Keras and scikit-learn cannot run."""
    return ModelError(
        f"the installed scikit-learn and Keras do not run {folder} as it was trained; use the"
        " default engine, onnx, or install the library releases that its manifest lists"
    )


def damaged(folder: Path, cause: str) -> ModelError:
    return ModelError(f"the model in {folder} is damaged: {cause}")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
