"""Learns a trial's effects, and writes the files of one effects model."""

from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from churn.days import now
from churn.models.effects import EffectProbe, Effects, EffectsManifest, Extent, tree_inputs
from churn.models.encoder import Encoder, Input
from churn.models.manifest import MANIFEST, ONNX_NETWORK, REPORT, sha256
from churn.records.schema import MIN_GROUP_SIZE, Category, Field, Floats, Number, Schema, Values
from churn.report.rendering import render_effects
from churn.statistics.histogram import rounded_quantiles
from churn.statistics.metrics import count_customers
from training.effects import judging
from training.effects.balance import require_balance
from training.effects.learner import learn_effects, taught_trees
from training.effects.trial import Trial

_LIBRARIES = "churn", "catboost", "numpy", "scikit-learn", "scipy"
# The made-up customers whose stored effects each load must reproduce. A few show a broken file.
_PROBES = 8


def write_effects(trial: Trial, folder: Path, seed: int) -> None:
    schema, places = trial.schema, trial.places
    inputs = tuple(_inputs(schema, trial.values))
    encoder = Encoder(inputs)
    matrix = tree_inputs(encoder, trial.values, trial.risks)
    names = [*(schema.fields[each.field].name for each in inputs), "their risk"][: matrix.shape[1]]
    balance = require_balance(trial.name, matrix, names, places)
    learned = learn_effects(matrix, places, trial.risks, seed)

    extents = tuple(map(_extent, schema.fields, trial.values.T, strict=True))
    probes, risks = _probes(trial.values, extents), _drawn(learned.risks)
    correction = np.zeros(_PROBES)
    if learned.moved:
        trees = taught_trees(matrix, learned.correction, seed)
        _export(trees, folder / ONNX_NETWORK)
        correction += trees.predict(
            tree_inputs(encoder, probes, None if trial.risks is None else risks)
        )
    manifest = EffectsManifest(
        learned_at=now().replace(microsecond=0),
        source=trial.name,
        risk_source=trial.risk_source,
        horizon=trial.horizon,
        customers=count_customers(places.customers),
        calls=places.called.sum(),
        control=(~places.called).sum(),
        strata=len(np.unique(places.strata)),
        balance_p=balance,
        save_rate=learned.save_rate,
        measured_save_rate=learned.measured_save_rate,
        evidence=learned.evidence,
        moved=learned.moved,
        record_schema=schema,
        features=trial.features,
        left_out=trial.left_out,
        inputs=inputs,
        extents=extents,
        risks=None if trial.risks is None else _extent(None, trial.risks),
        kept=tuple(judging.kept_by_share(learned, places.customers)),
        segments=judging.segments(learned, matrix, inputs, schema, places.customers),
        remarks=tuple(trial.remarks),
        probes=(),
        libraries={name: version(name) for name in _LIBRARIES},
        files={},
    )
    curves = (judging.qini(learned.signals, by) for by in (learned.held_out, learned.risks))
    (folder / REPORT).write_bytes(render_effects(folder.name, manifest, *curves).encode())
    files = {file.name: sha256(file) for file in sorted(folder.iterdir())}
    _seal(manifest := manifest.model_copy(update={"files": files}), folder)

    # The probes hold what CatBoost itself gives, so loading proves that the export agrees.
    stored = Effects(folder)
    records = list(map(schema.record, probes))
    _, unlike = stored(stored.validator.check(records)[0], risks)
    start = learned.save_rate * risks
    effects = np.where(unlike, start, manifest.start_kept * start + correction).clip(
        risks - 1, risks
    )
    checks = (
        EffectProbe(record=record, risk=risk, effect=effect)
        for record, risk, effect in zip(records, risks, effects, strict=True)
    )
    _seal(manifest.model_copy(update={"probes": tuple(checks)}), folder)
    Effects(folder)


def _export(trees: Any, path: Path) -> None:
    trees.save_model(str(path), format="onnx")
    # CatBoost declares a row of outputs and gives a column, which ONNX Runtime warns of.
    exported = onnx.load(path)
    exported.graph.output[0].type.tensor_type.shape.dim.add().dim_value = 1
    onnx.save(exported, path)


def _seal(manifest: EffectsManifest, folder: Path) -> None:
    (folder / MANIFEST).write_bytes(manifest.model_dump_json(indent=1).encode() + b"\n")


def _inputs(schema: Schema, values: Values) -> Iterator[Input]:
    """The trees' inputs: each number unscaled, each category's levels, and each field's blanks."""
    for place, (field, column) in enumerate(zip(schema.fields, values.T, strict=True)):
        known = column[~np.isnan(column)]
        if isinstance(field, Category):
            for level in np.unique(known).astype(int).tolist():
                yield Input(field=place, kind="level", level=level)
        else:
            usual = rounded_quantiles(known, np.array([0.5]))[0] if len(known) else 0
            yield Input(field=place, kind="value", if_blank=usual)
        if len(known) < len(column):
            yield Input(field=place, kind="blank", if_blank=1)


def _extent(field: Field | None, values: Floats) -> Extent:
    """A number's range, widened at each end by the span of its last twentieth, and rounded."""
    known = values[~np.isnan(values)]
    blanks = len(values) - len(known) >= MIN_GROUP_SIZE
    if not len(known):
        return Extent(low=1, high=0, blanks=blanks)
    if field and not isinstance(field, Number):
        codes = np.flatnonzero(np.bincount(known.astype(int)) >= MIN_GROUP_SIZE).tolist()
        return Extent(low=0, high=len(field.values), codes=codes, blanks=blanks)
    least, low, high, most = np.quantile(known, [0, 0.05, 0.95, 1])
    digits = 1 - int(np.floor(np.log10(high - low or most - least or abs(most) or 1)))
    ends = np.floor((2 * least - low) * 10.0**digits), np.ceil((2 * most - high) * 10.0**digits)
    return Extent(low=ends[0] / 10.0**digits, high=ends[1] / 10.0**digits, blanks=blanks)


def _drawn(values: Floats) -> Floats:
    return rounded_quantiles(values, (np.arange(_PROBES) + 0.5) / _PROBES)


def _probes(values: Values, extents: tuple[Extent, ...]) -> Values:
    """Made-up customers, drawn field by field."""
    random = np.random.default_rng(0)
    columns: list[np.ndarray] = []
    for extent, column in zip(extents, values.T, strict=True):
        known = column[~np.isnan(column)]
        if extent.codes is not None:
            columns.append(random.choice(extent.codes or [0], _PROBES))
        else:
            columns.append(random.permutation(_drawn(known)) if len(known) else np.zeros(_PROBES))
    return np.column_stack(columns).astype(float)
