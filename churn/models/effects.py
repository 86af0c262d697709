"""An effects model: how far a call lowers each customer's probability of leaving.

An effect is the customer's risk times one save rate, plus what trees have learned of the rest.
The risk is the churn model's own, so an effects model goes on working after a retraining.
"""

from datetime import datetime
from pathlib import Path

import numpy as np

from churn.days import Duration
from churn.errors import InputError
from churn.history.features import Feature
from churn.models.encoder import Encoder, Input, Matrix
from churn.models.engines import DIGITS, TOLERANCE, open_session
from churn.models.manifest import MANIFEST, ONNX_NETWORK, REPORT, Record, damaged, read_sealed
from churn.models.version import ModelVersion
from churn.phrases import listed
from churn.records.schema import Flags, Floats, Frozen, Schema, Values
from churn.records.validator import Checked, Validator
from churn.statistics.estimates import Estimate

EFFECTS_FORMAT = 1

# Two horizons count as the same within this share, so that "3 months" fits "90 days".
_HORIZON_TOLERANCE = 0.1


class Kept(Frozen):
    """Customers kept for 1,000 calls, when the best `share` of customers are called.

    It is measured on the trials' held-out customers, for each way of choosing the best.
    """

    share: float
    by_effect: Estimate
    by_risk: Estimate
    at_random: Estimate
    lead_over_risk: Estimate


class Segment(Frozen):
    """A group of the trials' customers, and how many of them 1,000 calls kept.

    The intervals are widened so that those of all the segments hold together.
    """

    words: str
    customers: int
    kept: Estimate

    def __str__(self) -> str:
        kept = self.kept
        if kept.holds_zero:
            verdict = "No effect is shown for"
        elif kept.high < 0:
            verdict = "Calls harm"
        else:
            verdict = "Calls help"
        return (
            f"{verdict} {self.words} ({self.customers:,} in the"
            f" trials): {kept.value:+,.0f} kept for 1,000 calls ({kept.low:+,.0f} to"
            f" {kept.high:+,.0f})."
        )


class Extent(Frozen):
    """The values of one field that the trials covered: a range, or a list of category codes."""

    low: float
    high: float
    codes: tuple[int, ...] | None = None
    blanks: bool = False

    def holds(self, values: Floats) -> Flags:
        """Whether each value is one that the trials covered."""
        inside = (self.low <= values) & (values <= self.high)
        if self.codes is not None:
            inside &= np.isin(values, self.codes)
        return np.asarray(inside | (np.isnan(values) & self.blanks))


class EffectProbe(Frozen):
    """A synthetic record and its effect at learning, which every load must reproduce."""

    record: Record
    risk: float
    effect: float


class EffectsManifest(Frozen):
    """The contents of an effects model's `manifest.json`.

    Attributes:
        save_rate: The save rate in use, which may differ from `measured_save_rate`.
        moved: The share of the trees' correction that is applied. At 0 there are no trees.
        evidence: How many standard errors of support held-out rows give that correction.
        risks: The range of the trials' risks, if a churn model gave them. The trees then take the
            risk as their last input.
    """

    format_version: int = EFFECTS_FORMAT
    learned_at: datetime
    source: str
    risk_source: str
    horizon: str | None
    customers: int
    calls: int
    control: int
    strata: int
    balance_p: float
    save_rate: float
    measured_save_rate: Estimate
    evidence: float
    moved: float
    record_schema: Schema
    features: tuple[Feature, ...]
    left_out: dict[str, str]
    inputs: tuple[Input, ...]
    extents: tuple[Extent, ...]
    risks: Extent | None
    kept: tuple[Kept, ...]
    segments: tuple[Segment, ...]
    remarks: tuple[str, ...]
    probes: tuple[EffectProbe, ...]
    libraries: dict[str, str]
    files: dict[str, str]

    @property
    def horizon_length(self) -> Duration | None:
        """The horizon as a duration. None if there is none, or it is free text."""
        return Duration.parse(self.horizon)

    @property
    def start_kept(self) -> float:
        """The weight of the start (risk times save rate), to which the trees' output is added.

        It is under 1 only where the risks came from the trial itself, since the trees then hold the
        rest of that term.
        """
        return 1 if self.risks else 1 - self.moved

    @property
    def basis(self) -> str:
        """How the effects are computed, as the end of a sentence that starts "The effects are"."""
        start = f"risk × one save rate of {self.save_rate:.0%}"
        if self.moved:
            return f"each customer's own effect, learned from a start of {start}"
        return f"{start}, since held-out customers support nothing finer"

    @property
    def sentences(self) -> list[str]:
        return [
            f"The effects are {self.basis}.",
            self.about_the_save_rate,
            *map(str, self.segments),
        ]

    @property
    def about_the_save_rate(self) -> str:
        """The measured save rate in words, with a warning if calls were not shown to help."""
        measured = f"The trials' save rate is {self.measured_save_rate:.0%}."
        if self.measured_save_rate.high < 0:
            return f"{measured} On the whole, the calls drove customers away."
        if self.measured_save_rate.low > 0:
            return measured
        assumed = f"so the rate of {self.save_rate:.0%} is assumed, not measured"
        if self.moved:
            return f"{measured} The trials showed no benefit on average, {assumed}."
        return (
            f"{measured} The trials showed no benefit, {assumed}. Do not plan with these effects."
        )


def describe_unlike(count: int) -> str:
    """Says how many customers lie outside what the trials covered."""
    return f"Unlike any in the trials, and so taken at risk × the one save rate: {count:,}"


def tree_inputs(encoder: Encoder, values: Values, risks: Floats | None) -> Matrix:
    """The trees' inputs: the encoded values, and then the risk if it is given."""
    inputs = encoder(values)
    return np.nan_to_num(inputs if risks is None else np.c_[inputs, risks].astype(np.float32))


class Effects:
    """A loaded effects model. It never changes, so threads may share it.

    Loading raises `ModelError` unless the files match their hashes and give the effects that
    learning recorded.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.name = folder, folder.name
        sealed = read_sealed(folder, EffectsManifest, EFFECTS_FORMAT, [REPORT])
        self.manifest = manifest = sealed.manifest
        self.validator = Validator(manifest.record_schema)
        self._encoder = Encoder(manifest.inputs)
        if manifest.moved and ONNX_NETWORK not in manifest.files:
            raise damaged(folder, f"{MANIFEST} has no hash for its trees")
        self._trees = open_session(sealed.contents[ONNX_NETWORK]) if manifest.moved else None
        checked, _ = self.validator.check([probe.record for probe in manifest.probes])
        effects, _ = self(checked, np.array([probe.risk for probe in manifest.probes]))
        if not np.all(np.abs(effects - [probe.effect for probe in manifest.probes]) <= TOLERANCE):
            raise damaged(folder, "it does not reproduce the effects recorded at learning")

    def __call__(self, checked: Checked, risks: Floats) -> tuple[Floats, Flags]:
        """Each row's effect, and whether the row lies outside what the trials covered.

        Such a row gets its risk times the one save rate. A row with no risk gets NaN.
        """
        manifest = self.manifest
        effects, unlike = manifest.save_rate * risks, np.zeros(len(risks), bool)
        if self._trees:
            unlike[list(checked.problems)] = True
            for extent, values in zip(manifest.extents, checked.values.T, strict=True):
                unlike |= ~extent.holds(values)
            if manifest.risks:
                unlike |= ~manifest.risks.holds(risks)
            inputs = tree_inputs(self._encoder, checked.values, risks if manifest.risks else None)
            learned = self._trees.run(None, {"features": inputs})[0].ravel()
            effects = np.where(unlike, effects, manifest.start_kept * effects + learned)
        # A call can keep only those who would leave, and lose only those who would stay.
        effects = np.clip(effects, risks - 1, risks).round(DIGITS) + 0.0  # Adding 0 removes -0.
        return effects, unlike & ~np.isnan(risks)

    def refuse_unless_fit_for(self, model: ModelVersion) -> None:
        """Refuses a churn model that has another horizon, or bars a column that these use."""
        used = self.manifest.record_schema.names if self.manifest.moved else ()
        if forbidden := [name for name in used if model.manifest.forbids(name)]:
            raise InputError(
                f"the effects {self.name} use {listed(forbidden)}, which {model.version} keeps out;"
                " learn them again with that version active",
                code="effects_use_protected",
            )
        learned, forecast = self.manifest.horizon_length, model.manifest.horizon_length
        if learned is None or forecast is None:
            return
        if abs(learned.about - forecast.about) > _HORIZON_TOLERANCE * learned.about:
            raise InputError(
                f"{self.name} was learned over {self.manifest.horizon}, and {model.version}"
                f" forecasts {model.manifest.horizon}; learn from campaigns of that horizon",
                code="different_horizons",
            )
