"""Fits a dataset and writes the files of one model version."""

from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from churn.evaluation.baselines import baselines
from churn.models.encoder import Encoder
from churn.models.engines import predict
from churn.models.keras_engine import KerasEngine
from churn.models.manifest import HASHED, MANIFEST, REPORT, Manifest, Probe, Provenance, sha256
from churn.models.quiet_keras import keras, tensorflow
from churn.models.version import ModelVersion
from churn.records.schema import Floats, Values
from churn.report.rendering import render_report
from churn.statistics.histogram import Histogram
from churn.statistics.metrics import measure
from training.artifacts import reference_records
from training.artifacts.export import describe_layers, export
from training.data.dataset import Dataset
from training.options import Options, Progress
from training.recipes.fit_context import FitContext
from training.recipes.linear import fit_logistic
from training.recipes.networks import RECIPES
from training.recipes.transformer import export_inputs, fit_transformer

_LIBRARIES = ("churn", "catboost", "joblib", "keras", "numpy", "onnx", "pandas", "scikit-learn")
_PROBES = 16


def write_version(
    data: Dataset, options: Options, provenance: dict[str, Any], folder: Path, progress: Progress
) -> tuple[Floats, Floats]:
    """Gives the saved model's scores for the training rows and for the test rows."""
    schema = data.schema
    typical = reference_records.typical(schema, data.train.values)
    train = replace(data.train, values=_filled(data, typical))
    encoding, recipe = RECIPES[options.recipe]
    transformer = fit_transformer(schema, train.values, encoding)
    inputs = export_inputs(transformer, schema)
    encoder = Encoder(inputs)
    matrix = encoder(train.values)
    context = FitContext(
        schema=schema,
        encoder=encoder,
        encoded=inputs,
        train=train,
        inputs=matrix,
        logistic=fit_logistic(matrix, train.left),
        held_out=data.test,
        threshold=options.threshold,
        seed=options.seed,
        progress=progress,
        recipe=options.recipe,
    )
    keras.utils.set_random_seed(options.seed)
    tensorflow.config.experimental.enable_op_determinism()
    fitted = KerasEngine(schema, transformer, recipe(context))

    progress("Checking the export and writing the report", 0)
    background = reference_records.background(schema, train.values, options.seed)
    hard_cases = reference_records.hard_cases(schema, background)
    trials = np.concatenate([hard_cases, background, data.test.values[:1000]])
    engine = export(fitted, inputs, trials, folder)
    train_scores, test_scores = predict(engine, train.values), predict(engine, data.test.values)
    probes = np.concatenate([hard_cases[: _PROBES // 2], background[: _PROBES // 2]])
    metrics = measure(data.test.left, test_scores, options.threshold, data.test.customers)
    if not metrics.beats_chance:
        context.remarks.append(
            "The held-out AUC's interval reaches 0.5: the model is not shown to beat chance"
        )
    manifest = Manifest(
        recipe=context.recipe,
        threshold=options.threshold,
        horizon=options.horizon,
        target=data.target,
        record_schema=schema,
        left_out=data.left_out,
        remarks=(*data.remarks, *context.remarks),
        inputs=inputs,
        layers=describe_layers(fitted.network),
        epochs=tuple(context.epochs),
        logistic=context.logistic,
        metrics=metrics,
        baselines=baselines(
            data.test, inputs, context.logistic, train.left.mean(), options.threshold
        ),
        histograms=tuple(map(Histogram.fit, data.train.values.T, schema.fields)),
        # Held-out scores are free of overfitting, but a test table may be another population.
        score_histogram=Histogram.fit(test_scores if len(data.sizes) == 1 else train_scores),
        distillation=context.distillation,
        row_sketch=data.row_sketch,
        id_sketch=data.id_sketch,
        example=schema.record(typical),
        probes=tuple(
            Probe(record=schema.record(row), score=score)
            for row, score in zip(probes, predict(fitted, probes), strict=True)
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
    _seal(manifest, folder, render_report(ModelVersion(folder), data.test, training=data.train))
    progress("Checking the export and writing the report", 1)
    return train_scores, test_scores


def _filled(data: Dataset, typical: Floats) -> Values:
    """The training values, with the typical value where blanks were too few to learn from."""
    required = [not field.may_be_blank for field in data.schema.fields]
    return np.where(np.isnan(data.train.values) & required, typical, data.train.values)


def _seal(manifest: Manifest, folder: Path, report: str) -> None:
    (folder / REPORT).write_bytes(report.encode())
    sealed = manifest.model_copy(update={"files": {name: sha256(folder / name) for name in HASHED}})
    (folder / MANIFEST).write_bytes(sealed.model_dump_json(indent=1).encode() + b"\n")
