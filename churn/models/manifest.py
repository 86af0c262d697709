"""A model version's `manifest.json`, and reading a model's folder with its hashes checked.

The manifest holds everything about the version except the network's weights.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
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

# In `left_out`, a protected column's reason ends with these words. Stored manifests rely on them.
PROTECTED = "is protected"

Record = dict[str, int | float | str]


class Target(Frozen):
    """The column that held the outcome, and its values for leavers and for stayers."""

    name: str
    left: tuple[str, ...]
    stayed: tuple[str, ...]


class Probe(Frozen):
    """A synthetic record and its score at training, which every load must reproduce."""

    record: Record
    score: float


class Layer(Frozen):
    """One layer of the network, as the report draws it."""

    name: str
    kind: str
    activation: str
    width: int
    parameters: int
    trained: bool


class Epoch(Frozen):
    """The loss and accuracy after one pass over the training rows."""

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
    """A test on later cut-offs, of a model fitted only on the cut-offs up to `last`."""

    last: date
    rows: int
    leavers: int


class Ranking(Frozen):
    """How well scores rank customers.

    `lift` is the riskiest tenth's share of the leavers, divided by a tenth.
    """

    auc: float
    auc_interval: tuple[float, float]
    lift: float
    lift_interval: tuple[float, float]


class CutOff(Frozen):
    """The model's accuracy at one cut-off or, with no `day`, at all of them together.

    `rankings` is empty if there were too few leavers to measure.
    """

    day: date | None
    rows: int
    leavers: int
    predicted: float
    actual_interval: tuple[float, float]
    rankings: dict[str, Ranking]


class Protected(Frozen):
    """A column that is kept out of the model, and by which groups are compared.

    `revealed_group` is the group that the features most easily tell from the rest, and
    `revealed_auc` is how well they do so. `auc_lost` is what boosted trees would gain from the
    column, on the held-out rows.
    """

    field: Field
    kind: str
    feature: Feature | None = None
    revealed_auc: float | None = None
    revealed_group: str | None = None
    auc_lost: Estimate | None = None


class Provenance(Frozen):
    """When, from what and with which options a version was trained.

    `rows_sha256` is a hash of the training table that does not depend on its order or format.
    """

    trained_at: datetime
    file: str
    file_sha256: str | None = None
    rows_sha256: str
    training_rows: int
    training_leavers: int
    description: str | None = None
    options: dict[str, JsonValue]
    libraries: dict[str, str]

    @property
    def churn_rate(self) -> float:
        return self.training_leavers / self.training_rows


class Manifest(Frozen):
    """The contents of a version's `manifest.json`. `files` has the hash of each other file."""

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
        if isinstance(excluded, list):
            names += map(str, excluded)
        return fold_key(name) in map(fold_key, names)

    @property
    def horizon_length(self) -> Duration | None:
        """The horizon as a duration. None if there is none, or it is free text like "a while"."""
        return Duration.parse(self.horizon)

    @property
    def protected_features(self) -> list[Feature]:
        """The further features that a history must compute for groups to be compared."""
        return [column.feature for column in self.protected if column.feature]


@dataclass(frozen=True)
class Sealed[Kind: Frozen]:
    """A model's folder, read into memory and checked.

    Attributes:
        manifest: The parsed manifest.
        sha256: The hash of the manifest's file, which identifies the model.
        contents: The bytes of each other file, by name. These very bytes matched their recorded
            hashes, so use them and do not read the files again.
    """

    manifest: Kind
    sha256: str
    contents: dict[str, bytes]


def read_manifest(folder: Path) -> Manifest:
    """The manifest of a version whose files all match their hashes."""
    return read_sealed(folder, Manifest, FORMAT_VERSION, HASHED).manifest


def read_sealed[Kind: Frozen](
    folder: Path, kind: type[Kind], newest_format: int, required: Sequence[str]
) -> Sealed[Kind]:
    """Reads each of a model's files once, and checks it against the hash in the manifest.

    The manifest must list the `required` files. Any others that it lists are checked too.
    """
    try:
        manifest_bytes = (folder / MANIFEST).read_bytes()
        stored = json.loads(manifest_bytes)
        if stored["format_version"] > newest_format:
            raise ModelError(
                f"the model in {folder} has a newer format; upgrade churn to use it",
                code="newer_format",
            )
        manifest = kind.model_validate(stored)
        names = [name for name in HASHED if name in required or name in stored["files"]]
        contents = {name: (folder / name).read_bytes() for name in names}
        for name, content in contents.items():
            if hashlib.sha256(content).hexdigest() != stored["files"][name]:
                raise damaged(folder, f"{name} does not match its recorded hash")
    except OSError as error:
        raise damaged(folder, f"{Path(error.filename).name}: {error.strerror}") from None
    except ValidationError, ValueError, KeyError, TypeError:
        raise damaged(folder, f"{MANIFEST} is not a valid manifest") from None
    return Sealed(manifest, hashlib.sha256(manifest_bytes).hexdigest(), contents)


def incompatible_libraries(folder: Path) -> ModelError:
    """The error for an undamaged version that the installed Keras and scikit-learn cannot run."""
    return ModelError(
        f"the installed scikit-learn and Keras do not run {folder} as it was trained; use the"
        " default engine, onnx, or install the library releases that its manifest lists",
        code="incompatible_libraries",
    )


def damaged(folder: Path, cause: str) -> ModelError:
    """The error for a model whose files are missing, altered or inconsistent."""
    return ModelError(f"the model in {folder} is damaged: {cause}", code="damaged_model")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
