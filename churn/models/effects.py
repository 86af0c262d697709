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


class Kept(Frozen):
    """Customers kept for 1,000 calls to the best `share` of the trials' customers, held out."""

    share: float
    by_effect: Estimate
    by_risk: Estimate
    at_random: Estimate
    lead_over_risk: Estimate


class Segment(Frozen):
    """`kept` is for 1,000 calls. The segments' intervals hold all together."""

    words: str
    customers: int
    kept: Estimate

    def __str__(self) -> str:
        kept = self.kept
        verdict = "No effect is shown for" if kept.holds_zero else "Calls help"
        return (
            f"{'Calls harm' if kept.high < 0 else verdict} {self.words} ({self.customers:,} in the"
            f" trials): {kept.value:+,.0f} kept for 1,000 calls ({kept.low:+,.0f} to"
            f" {kept.high:+,.0f})."
        )


class Extent(Frozen):
    """The values of a number that are like the trials'; or the codes of a choice that are."""

    low: float
    high: float
    codes: tuple[int, ...] | None = None
    blanks: bool = False

    def holds(self, values: Floats) -> Flags:
        inside = (self.low <= values) & (values <= self.high)
        inside &= self.codes is None or np.isin(values, self.codes)
        return np.asarray(inside | (np.isnan(values) & self.blanks))


class EffectProbe(Frozen):
    record: Record
    risk: float
    effect: float


class EffectsManifest(Frozen):
    """`save_rate` is the one in use, and `moved` the share of the trees' correction that is.

    `evidence` is how many standard errors held-out rows give for that correction.
    `risks` is the extent of the trials' risks, if those were a churn model's. The trees then have
    the risk as their last input.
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
    def start_kept(self) -> float:
        """The share of the start that the trees add to. Risks from a trial itself are in them."""
        return 1 if self.risks else 1 - self.moved

    @property
    def basis(self) -> str:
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
        measured = f"The trials' save rate is {self.measured_save_rate:.0%}."
        if self.measured_save_rate.high < 0:
            return f"{measured} On the whole, the calls drove customers away."
        if self.measured_save_rate.low > 0:
            return measured
        return (
            f"{measured} So calls are not shown to help on the whole, and {self.save_rate:.0%} is"
            " only the mean of the positive rates that the trials allow."
        )


def of_unlike(count: int) -> str:
    return f"Unlike any in the trials, and so taken at risk × the one save rate: {count:,}"


def tree_inputs(encoder: Encoder, values: Values, risks: Floats | None) -> Matrix:
    inputs = encoder(values)
    return np.nan_to_num(inputs if risks is None else np.c_[inputs, risks].astype(np.float32))


class Effects:
    """Never changes once loaded, and may be shared between threads."""

    def __init__(self, folder: Path) -> None:
        """Raises `ModelError` unless the files are whole and give the effects that learning saw."""
        self.folder, self.name = folder, folder.name
        self.manifest = manifest = read_sealed(folder, EffectsManifest, EFFECTS_FORMAT, [REPORT])
        self.validator = Validator(manifest.record_schema)
        self._encoder = Encoder(manifest.inputs)
        if manifest.moved and ONNX_NETWORK not in manifest.files:
            raise damaged(folder, f"{MANIFEST} has no hash for its trees")
        self._trees = open_session((folder / ONNX_NETWORK).read_bytes()) if manifest.moved else None
        checked, _ = self.validator.check([probe.record for probe in manifest.probes])
        found, _ = self(checked, np.array([probe.risk for probe in manifest.probes]))
        if not np.all(np.abs(found - [probe.effect for probe in manifest.probes]) <= TOLERANCE):
            raise damaged(folder, "it does not reproduce the effects recorded at learning")

    def __call__(self, checked: Checked, risks: Floats) -> tuple[Floats, Flags]:
        """Each row's effect, NaN where its risk is; and whether it is unlike all in the trials."""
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
        return np.clip(effects, risks - 1, risks).round(DIGITS) + 0.0, unlike & ~np.isnan(risks)

    def refuse_unless_fit_for(self, model: ModelVersion) -> None:
        used = self.manifest.record_schema.names if self.manifest.moved else ()
        if forbidden := [name for name in used if model.manifest.forbids(name)]:
            raise InputError(
                f"the effects {self.name} use {listed(forbidden)}, which {model.version} keeps out;"
                " learn them again with that version active"
            )
        ours, theirs = (Duration.parse(one.manifest.horizon) for one in (self, model))
        if ours and theirs and abs(ours.about - theirs.about) > 0.1 * ours.about:
            raise InputError(
                f"{self.name} was learned over {self.manifest.horizon}, and {model.version}"
                f" forecasts {model.manifest.horizon}; learn from campaigns of that horizon"
            )
