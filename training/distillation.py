"""The default recipe: a small network taught to give the probabilities of boosted trees."""

from typing import Any

import numpy as np
from scipy.special import logit, rel_entr

from churn.encoder import Matrix
from churn.quiet_keras import keras
from churn.schema import Floats, Number, Values
from churn.spelling import fold_key
from training.lesson import Lesson
from training.splits import deal
from training.teacher import FOLDS, Teacher, fit_teacher

_EXTRA_ROWS = 80_000
_SWAPPED = 0.3
_SAMPLE = 20_000
_WIDTH = 32
_EPOCHS = 12
_BATCH = 512
_RAMPS_A_NUMBER = 16
_MOST_RAMPS = 1_536


def distil(lesson: Lesson) -> Any | None:
    """The student, or None if it is clearly worse than logistic regression."""
    folds = deal(lesson.groups, lesson.train.left, FOLDS, lesson.seed)
    teacher = fit_teacher(
        lesson.inputs, lesson.train.left, folds, lesson.logistic, lesson.seed, lesson.progress
    )
    inputs = np.concatenate([lesson.inputs, lesson.encoder(_extra_rows(lesson))])
    targets = teacher(inputs)
    student = _student(lesson, start=float(logit(targets.mean())))
    schedule = keras.optimizers.schedules.CosineDecay(0.02, _EPOCHS * -(-len(inputs) // _BATCH))
    optimizer = keras.optimizers.AdamW(schedule, weight_decay=0.1)
    lesson.fit(student, optimizer, inputs, targets, _EPOCHS, _BATCH)
    student = _without_centring(student)

    real = lesson.train.sample(_SAMPLE)
    learned = np.asarray(student(inputs[real]), float)[:, 0]
    return None if clearly_worse(teacher, targets[real], learned) else student


def clearly_worse(teacher: Teacher, taught: Floats, learned: Floats) -> bool:
    """Whether the student's validation loss passes logistic regression's by two standard errors.

    The student has, through the teacher, learned from every row. So its loss is taken as the
    teacher's on the validation folds, plus all that it loses in copying the teacher.
    """
    learned = np.clip(learned, 1e-7, 1 - 1e-7)
    copying = np.mean(rel_entr(taught, learned) + rel_entr(1 - taught, 1 - learned))
    gaps = teacher.losses - teacher.logistic_losses
    return not gaps.mean() + copying <= 2 * np.sqrt((gaps.var() + 2 * copying) / len(gaps))


def _extra_rows(lesson: Lesson) -> Values:
    """Training rows with some cells taken from a second row: questions to put to the teacher."""
    values, random = lesson.train.values, np.random.default_rng(lesson.seed)
    first, second = random.integers(len(values), size=(2, _EXTRA_ROWS))
    by_name = np.argsort(np.argsort([fold_key(name) for name in lesson.schema.names]))
    swapped = (random.random((_EXTRA_ROWS, values.shape[1])) < _SWAPPED)[:, by_name]
    extra: Values = np.where(swapped, values[second], values[first])
    return extra


def _student(lesson: Lesson, start: float) -> Any:
    kernel, bias = _ramps(lesson)
    means = np.clip(lesson.inputs[lesson.train.sample(_SAMPLE)] @ kernel + bias, 0, 1).mean(axis=0)
    ramps = keras.layers.Dense(len(bias), trainable=False, name="ramps")
    student = keras.Sequential(
        [
            keras.Input(lesson.inputs.shape[1:]),
            ramps,
            keras.layers.ReLU(max_value=1, name="ramp_ends"),
            keras.layers.Rescaling(1, offset=(-means).tolist(), name="centring"),
            keras.layers.Dense(_WIDTH, "relu", name="hidden_1"),
            keras.layers.Dense(_WIDTH, "relu", name="hidden_2"),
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


def _ramps(lesson: Lesson) -> tuple[Matrix, Matrix]:
    """Weights that spread each number over ramps from 0 to 1, between neighbouring quantiles.

    They let the network put a step wherever a tree would. An input of 0 or 1 passes unchanged.
    """
    numbers = sum(isinstance(field, Number) for field in lesson.schema.fields)
    each = int(np.clip(_MOST_RAMPS // max(numbers, 1), 4, _RAMPS_A_NUMBER))
    spans = [
        (place, low, high)
        for place, column in enumerate(lesson.inputs.T)
        for low, high in _spans(column, each)
    ]
    kernel = np.zeros((lesson.inputs.shape[1], len(spans)), np.float32)
    bias = np.zeros(len(spans), np.float32)
    for ramp, (place, low, high) in enumerate(spans):
        kernel[place, ramp], bias[ramp] = 1 / (high - low), -low / (high - low)
    return kernel, bias


def _spans(column: Matrix, most: int) -> list[tuple[float, float]]:
    edges = np.unique(column)
    if len(edges) > most + 1:
        edges = np.unique(np.quantile(column, np.linspace(0, 1, most + 1), method="nearest"))
    spans, low = [], float(edges[0])
    for high in edges[1:].tolist():
        # A ramp that is steep for its distance from zero would magnify float32's rounding.
        if high - low > max(0.01 * abs(high), 0.01 * abs(low), 1e-6):
            spans.append((low, high))
            low = high
    return spans or [(low, low + 1)]
