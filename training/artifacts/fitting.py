"""Fits a dataset's transformer and network, and judges them on rows that they have not seen."""

from dataclasses import dataclass, replace

import numpy as np

from churn.evaluation.baselines import LOGISTIC, baseline_scores
from churn.evaluation.cut_offs import MODEL, by_cut_off, with_last_seen
from churn.models.encoder import Encoder
from churn.models.keras_engine import KerasEngine
from churn.models.manifest import CutOff
from churn.models.quiet_keras import keras, tensorflow
from churn.records.schema import Floats, Values
from churn.statistics.metrics import Metrics, measure
from churn.tables.options import Progress
from training.artifacts import reference_records
from training.data.dataset import Dataset
from training.data.fields import ENOUGH_BLANKS
from training.options import Options
from training.recipes.fit_context import FitContext
from training.recipes.linear import fit_logistic
from training.recipes.networks import RECIPES
from training.recipes.transformer import export_inputs, fit_transformer


@dataclass(frozen=True)
class Fitted:
    context: FitContext
    engine: KerasEngine
    typical: Floats


@dataclass(frozen=True)
class Judgement:
    metrics: Metrics
    baselines: dict[str, Metrics]
    cut_offs: tuple[CutOff, ...]


def fit(data: Dataset, options: Options, progress: Progress) -> Fitted:
    schema = data.schema
    typical = reference_records.typical(schema, data.train.values)
    train = replace(data.train, values=_filled(data, typical, options.seed))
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
        threshold=0.5 if isinstance(options.threshold, str) else options.threshold,
        seed=options.seed,
        progress=progress,
        recipe=options.recipe,
    )
    keras.utils.set_random_seed(options.seed)
    tensorflow.config.experimental.enable_op_determinism()
    return Fitted(context, KerasEngine(schema, transformer, recipe(context)), typical)


def judge(context: FitContext, scores: Floats, threshold: float, idle: Floats | None) -> Judgement:
    """Measures the `scores` of the context's held-out rows, beside the baselines."""
    test, rate = context.held_out, float(context.train.left.mean())
    baselines = baseline_scores(test, context.encoded, context.logistic, rate, threshold)
    cut_offs = by_cut_off(test, {MODEL: scores, LOGISTIC: baselines[LOGISTIC]})
    return Judgement(
        measure(test.left, scores, threshold, test.customers),
        {
            name: measure(test.left, baseline, threshold, test.customers)
            for name, baseline in baselines.items()
        },
        cut_offs if idle is None else with_last_seen(cut_offs, test, idle),
    )


def _filled(data: Dataset, typical: Floats, seed: int) -> Values:
    """The training values, with the typical value where blanks were too few to learn from.

    Where a blank must be scored all the same, some are made at random, so that it tells nothing.
    """
    required = [not field.may_be_blank for field in data.schema.fields]
    values: Values = np.where(np.isnan(data.train.values) & required, typical, data.train.values)
    random = np.random.default_rng(seed)
    for field, column in zip(data.schema.fields, values.T, strict=True):
        if field.blank_is_ordinary and np.isnan(column).sum() < ENOUGH_BLANKS:
            column[random.choice(len(column), len(column) // 100 + ENOUGH_BLANKS)] = np.nan
    return values
