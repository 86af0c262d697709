"""The default recipe: a small network taught to give the probabilities of boosted trees."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit, rel_entr

from churn.models.encoder import Matrix
from churn.models.manifest import Distillation
from churn.models.quiet_keras import keras
from churn.records.schema import Floats, Values
from churn.records.spelling import fold_key
from churn.statistics.metrics import auc, expected_auc
from training.data.splits import assign_folds
from training.recipes.fit_context import FitContext
from training.recipes.ramps import ramp_weights
from training.recipes.teacher import FOLDS, MOST_ROWS, Teacher, fit_teacher

# The teacher also labels this many made-up rows, in which this share of cells is from another row,
# so that a student of a small table has enough to copy. Both were chosen by judgement.
_EXTRA_ROWS = 80_000
_SWAPPED = 0.3
# The rows on which a student is checked, and the most that it scores at once.
_SAMPLE = 20_000
_BATCH = 512
# A student may lose this much of the AUC that its teacher expects, before a larger one is tried.
_MOST_LOST = 0.005


@dataclass(frozen=True)
class _Effort:
    ramps: int
    width: int
    epochs: int


_EFFORTS = _Effort(ramps=16, width=32, epochs=12), _Effort(ramps=32, width=64, epochs=36)


def distil(context: FitContext) -> Any | None:
    """The student, or None if it is clearly worse than logistic regression."""
    folds = assign_folds(context.train.customers, context.train.left, FOLDS, context.seed)
    teacher = fit_teacher(
        context.inputs, context.train.left, folds, context.logistic, context.seed, context.progress
    )
    sample = context.train[context.train.sample(MOST_ROWS)]
    inputs = context.encoder(np.concatenate([sample.values, _extra_rows(context)]))
    targets, real = teacher(inputs), sample.sample(_SAMPLE)

    attempts = []
    for effort in _EFFORTS:
        context.epochs = []
        student = _taught(context, effort, inputs, targets)
        lost = auc_lost(targets[real], _scores(student, inputs[real]))
        attempts.append((lost, student, context.epochs))
        if lost <= _MOST_LOST:
            break
    lost, student, context.epochs = min(attempts, key=lambda attempt: attempt[0])
    if clearly_worse(teacher, targets[real], _scores(student, inputs[real])):
        return None
    if lost > _MOST_LOST:
        context.remarks.append(
            f"Even at a second attempt, the network loses {lost:.3f} of the AUC that its teacher"
            " expects on the training rows"
        )
    held_out, left = context.encoder(context.held_out.values), context.held_out.left
    context.distillation = Distillation(
        teacher_auc=auc(left, teacher(held_out)),
        student_auc=auc(left, _scores(student, held_out)),
        attempts=len(attempts),
    )
    return student


def auc_lost(taught: Floats, learned: Floats) -> float:
    """The teacher's AUC less the student's, if customers left just as the teacher expects.

    It needs no outcomes, so it is free of their noise, and no held-out row has a say in it.
    """
    return expected_auc(taught, taught) - expected_auc(taught, learned)


def _scores(network: Any, inputs: Matrix) -> Floats:
    blocks = np.split(inputs, range(_SAMPLE, len(inputs), _SAMPLE))
    return np.concatenate([np.asarray(network(block), float)[:, 0] for block in blocks])


def _taught(context: FitContext, effort: _Effort, inputs: Matrix, targets: Floats) -> Any:
    student = _student(context, effort, start=float(logit(targets.mean())))
    steps = effort.epochs * -(-len(inputs) // _BATCH)
    schedule = keras.optimizers.schedules.CosineDecay(0.02, steps)
    optimizer = keras.optimizers.AdamW(schedule, weight_decay=0.1)
    context.fit(student, optimizer, inputs, targets, effort.epochs, _BATCH)
    return _without_centring(student)


def clearly_worse(teacher: Teacher, taught: Floats, learned: Floats) -> bool:
    """Whether the student's validation loss passes logistic regression's by two standard errors.

    The student has, through the teacher, learned from every row. So its loss is taken as the
    teacher's on the validation folds, plus all that it loses in copying the teacher.
    """
    learned = np.clip(learned, 1e-7, 1 - 1e-7)
    copying = np.mean(rel_entr(taught, learned) + rel_entr(1 - taught, 1 - learned))
    gaps = teacher.losses - teacher.logistic_losses
    return not gaps.mean() + copying <= 2 * np.sqrt((gaps.var() + 2 * copying) / len(gaps))


def _extra_rows(context: FitContext) -> Values:
    """Training rows with some cells taken from a second row, for the teacher to label."""
    values, random = context.train.values, np.random.default_rng(context.seed)
    first, second = random.integers(len(values), size=(2, _EXTRA_ROWS))
    by_name = np.argsort(np.argsort([fold_key(name) for name in context.schema.names]))
    swapped = (random.random((_EXTRA_ROWS, values.shape[1])) < _SWAPPED)[:, by_name]
    extra: Values = np.where(swapped, values[second], values[first])
    return extra


def _student(context: FitContext, effort: _Effort, start: float) -> Any:
    kernel, bias = ramp_weights(context, effort.ramps)
    means = np.clip(context.inputs[context.train.sample(_SAMPLE)] @ kernel + bias, 0, 1).mean(
        axis=0
    )
    ramps = keras.layers.Dense(len(bias), trainable=False, name="ramps")
    student = keras.Sequential(
        [
            keras.Input(context.inputs.shape[1:]),
            ramps,
            keras.layers.ReLU(max_value=1, name="ramp_ends"),
            keras.layers.Rescaling(1, offset=(-means).tolist(), name="centring"),
            keras.layers.Dense(effort.width, "relu", name="hidden_1"),
            keras.layers.Dense(effort.width, "relu", name="hidden_2"),
            keras.layers.Dense(1, "sigmoid", name="probability"),
        ]
    )
    ramps.set_weights([kernel, bias])
    student.layers[-1].bias.assign([start])
    return student


def _without_centring(student: Any) -> Any:
    """Centred ramps are easier to learn from. Once that is done, the next bias can do the shift."""
    ramps, ends, centring, first, *rest = student.layers
    kernel, bias = first.get_weights()
    first.set_weights([kernel, bias + np.array(centring.offset) @ kernel])
    return keras.Sequential([keras.Input(student.input_shape[1:]), ramps, ends, first, *rest])
