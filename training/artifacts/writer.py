"""Fits a dataset and writes the files of one model version."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from churn.days import as_date, periods
from churn.models.engines import predict
from churn.models.manifest import (
    HASHED,
    MANIFEST,
    REPORT,
    Backtest,
    Manifest,
    Probe,
    Provenance,
    sha256,
)
from churn.models.quiet_keras import tensorflow
from churn.models.version import ModelVersion
from churn.outcomes.labelled import Labelled
from churn.records.schema import Floats
from churn.report.rendering import render_report
from churn.statistics.histogram import Histogram
from churn.tables.options import Progress
from training.artifacts import reference_records
from training.artifacts.export import describe_layers, export
from training.artifacts.fitting import fit, judge
from training.data.dataset import Dataset
from training.data.protection import examined
from training.options import Options

_LIBRARIES = ("churn", "catboost", "joblib", "keras", "numpy", "onnx", "pandas", "scikit-learn")
# The synthetic records whose stored scores each load must reproduce. A few show a broken file.
_PROBES = 16
# The export is also checked on this many real rows, which takes no noticeable time.
_ROWS_CHECKED = 1_000
# A top share is taken over this many last cut-offs, so that it is recent but not one month's alone.
_RECENT_CUT_OFFS = 3


def write_version(
    data: Dataset, options: Options, provenance: dict[str, Any], folder: Path, progress: Progress
) -> tuple[Floats, Floats]:
    """Gives the saved model's scores for the training rows, and the test rows' held-out scores."""
    past = data.backtest and fit(
        data.backtest, options, lambda stage, share: progress(f"{stage} of the backtest", share)
    )
    fitted = fit(data, options, progress)
    schema, context, train = data.schema, fitted.context, fitted.context.train
    judged = (past or fitted).context

    progress("Checking the export and writing the report", 0)
    background = reference_records.background(schema, train.values, options.seed)
    hard_cases = reference_records.hard_cases(schema, background)
    trials = np.concatenate([hard_cases, background, data.test.values[:_ROWS_CHECKED]])
    engine = export(fitted.engine, context.encoded, trials, folder)
    train_scores = predict(engine, train.values)
    test_scores = predict(past.engine if past else engine, judged.held_out.values)
    probes = np.concatenate([hard_cases[: _PROBES // 2], background[: _PROBES // 2]])
    threshold = _threshold(options, train, train_scores)
    judgement = judge(judged, test_scores, threshold, data.idle)
    remarks = [*data.remarks, *context.remarks]
    if past:
        remarks += [f"In the backtest: {remark}" for remark in judged.remarks]
    if not judgement.metrics.beats_chance:
        remarks.append(
            "The held-out AUC's interval reaches 0.5: the model is not shown to beat chance"
        )
    when = None if train.days is None else periods(train.days)
    # Held-out scores are free of overfitting, but may be of another population or period.
    if len(data.sizes) == 1 and when is None:
        score_histogram = Histogram.fit(test_scores)
    else:
        score_histogram = Histogram.fit(train_scores, None, when)
    manifest = Manifest(
        recipe=context.recipe,
        threshold=threshold,
        horizon=data.horizon,
        target=data.target,
        record_schema=schema,
        left_out=data.left_out,
        protected=tuple(examined(data.kept_out, judged.train, judged.held_out, options.seed)),
        remarks=tuple(remarks),
        inputs=context.encoded,
        layers=describe_layers(fitted.engine.network),
        epochs=tuple(judged.epochs),
        logistic=context.logistic,
        metrics=judgement.metrics,
        baselines=judgement.baselines,
        cut_offs=judgement.cut_offs,
        backtest=_backtest(judged.train) if past else None,
        period=data.period,
        history=data.history,
        histograms=tuple(
            Histogram.fit(values, field, when)
            for values, field in zip(data.train.values.T, schema.fields, strict=True)
        ),
        score_histogram=score_histogram,
        distillation=context.distillation and judged.distillation,
        row_sketch=data.row_sketch,
        id_sketch=data.id_sketch,
        example=schema.record(fitted.typical),
        probes=tuple(
            Probe(record=schema.record(row), score=score)
            for row, score in zip(probes, predict(fitted.engine, probes), strict=True)
        ),
        background=tuple(map(schema.record, background)),
        provenance=Provenance(
            rows_sha256=data.fingerprint,
            training_rows=len(train),
            training_leavers=int(train.left.sum()),
            libraries={"tensorflow": tensorflow.__version__} | {n: version(n) for n in _LIBRARIES},
            **provenance,
        ),
        files={},
    )
    # The report is drawn from the version as the service will load it, and then joins it.
    _seal(manifest, folder, report="")
    protected = [column.test for column in data.kept_out if column.test]
    report = render_report(
        ModelVersion(folder), data.test, test_scores, protected, training=data.train
    )
    _seal(manifest, folder, report)
    progress("Checking the export and writing the report", 1)
    return train_scores, test_scores


def _threshold(options: Options, train: Labelled, scores: Floats) -> float:
    """The threshold. For `top:10%`, it is set on the training rows, or their last cut-offs."""
    if not isinstance(options.threshold, str):
        return options.threshold
    if train.days is not None:
        when = periods(train.days)
        scores = scores[when >= np.unique(when)[-_RECENT_CUT_OFFS:].min()]
    least = float(np.quantile(scores, 1 - options.top_share, method="lower"))
    return min(max(least, 1e-6), 1 - 1e-6)


def _backtest(train: Labelled) -> Backtest:
    assert train.days is not None
    return Backtest(last=as_date(train.days.max()), rows=len(train), leavers=int(train.left.sum()))


def _seal(manifest: Manifest, folder: Path, report: str) -> None:
    (folder / REPORT).write_bytes(report.encode())
    sealed = manifest.model_copy(update={"files": {name: sha256(folder / name) for name in HASHED}})
    (folder / MANIFEST).write_bytes(sealed.model_dump_json(indent=1).encode() + b"\n")
