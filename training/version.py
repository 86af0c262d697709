"""Fits a dataset and writes the files of one model version."""

from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from churn.baselines import baselines
from churn.encoder import Encoder
from churn.engines import predict
from churn.histogram import Histogram
from churn.manifest import HASHED, MANIFEST, REPORT, Manifest, Probe, Provenance, sha256
from churn.metrics import measure
from churn.model import Model
from churn.quiet_keras import keras, tensorflow
from churn.report import render_report
from churn.schema import Floats, Values
from churn.stock import KerasEngine
from training import made_up
from training.dataset import Dataset
from training.export import describe_layers, export
from training.lesson import Lesson
from training.linear import fit_logistic
from training.options import Options, Progress
from training.recipes import RECIPES
from training.transformer import export_inputs, fit_transformer

_LIBRARIES = ("churn", "catboost", "joblib", "keras", "numpy", "onnx", "pandas", "scikit-learn")
_PROBES = 16


def write_version(
    data: Dataset, options: Options, provenance: dict[str, Any], folder: Path, progress: Progress
) -> tuple[Floats, Floats]:
    """Gives the saved model's scores for the training rows and for the test rows."""
    schema = data.schema
    typical = made_up.typical(schema, data.train.values)
    train = replace(data.train, values=_filled(data, typical))
    encoding, recipe = RECIPES[options.recipe]
    transformer = fit_transformer(schema, train.values, encoding)
    inputs = export_inputs(transformer, schema)
    encoder = Encoder(inputs)
    matrix = encoder(train.values)
    lesson = Lesson(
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
    fitted = KerasEngine(schema, transformer, recipe(lesson))

    progress("Checking the export and writing the report", 0)
    background = made_up.background(schema, train.values, options.seed)
    hard_cases = made_up.hard_cases(schema, background)
    trials = np.concatenate([hard_cases, background, data.test.values[:1000]])
    engine = export(fitted, inputs, trials, folder)
    train_scores, test_scores = predict(engine, train.values), predict(engine, data.test.values)
    probes = np.concatenate([hard_cases[: _PROBES // 2], background[: _PROBES // 2]])
    metrics = measure(data.test.left, test_scores, options.threshold, data.test.customers)
    if not metrics.beats_chance:
        lesson.remarks.append(
            "The held-out AUC's interval reaches 0.5: the model is not shown to beat chance"
        )
    manifest = Manifest(
        recipe=lesson.recipe,
        threshold=options.threshold,
        horizon=options.horizon,
        target=data.target,
        record_schema=schema,
        left_out=data.left_out,
        remarks=(*data.remarks, *lesson.remarks),
        inputs=inputs,
        layers=describe_layers(fitted.network),
        epochs=tuple(lesson.epochs),
        logistic=lesson.logistic,
        metrics=metrics,
        baselines=baselines(
            data.test, inputs, lesson.logistic, train.left.mean(), options.threshold
        ),
        histograms=tuple(map(Histogram.fit, data.train.values.T, schema.fields)),
        # Held-out scores are free of overfitting, but a --test file may be another population.
        score_histogram=Histogram.fit(test_scores if len(data.sizes) == 1 else train_scores),
        distillation=lesson.distillation,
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
    _seal(manifest, folder, render_report(Model(folder), data.test, training=data.train))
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
