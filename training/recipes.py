"""The recipes. Each gives a Keras network of stock layers that ends in one sigmoid unit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from churn.quiet_keras import keras
from training.distillation import distil
from training.lesson import Lesson
from training.options import Recipe
from training.transformer import Encoding


def _distilled(lesson: Lesson) -> Any:
    if (network := distil(lesson)) is not None:
        return network
    lesson.remarks.append(
        "The network was clearly worse than logistic regression on validation rows,"
        " so logistic regression was saved in its place"
    )
    lesson.epochs.clear()
    return _logistic(lesson)


def _logistic(lesson: Lesson) -> Any:
    """The unit's best weights can be solved for, so there is no need to descend to them."""
    network = _perceptron(lesson, widths=())
    weights, intercept = lesson.logistic.weights, lesson.logistic.intercept
    network.set_weights([np.array(weights)[:, None], np.array([intercept])])
    lesson.record_epoch(network)
    return network


def _mlp_6_6(lesson: Lesson) -> Any:
    network = _perceptron(lesson, widths=(6, 6), initializer="random_uniform")
    lesson.fit(network, "adam", lesson.inputs, lesson.train.left, epochs=100, batch=5)
    return network


def _mlp_12_24(lesson: Lesson) -> Any:
    network = _perceptron(lesson, widths=(12, 24))
    lesson.fit(network, "adam", lesson.inputs, lesson.train.left, epochs=30, batch=64)
    return network


def _perceptron(
    lesson: Lesson, widths: tuple[int, ...], initializer: str = "glorot_uniform"
) -> Any:
    hidden = [
        keras.layers.Dense(width, "relu", kernel_initializer=initializer, name=f"hidden_{number}")
        for number, width in enumerate(widths, 1)
    ]
    output = keras.layers.Dense(1, "sigmoid", kernel_initializer=initializer, name="probability")
    return keras.Sequential([keras.Input(lesson.inputs.shape[1:]), *hidden, output])


RECIPES: dict[Recipe, tuple[Encoding, Callable[[Lesson], Any]]] = {
    "distilled": (Encoding(drop="if_binary", standard=False), _distilled),
    "mlp-6-6": (Encoding(drop="first", standard=True), _mlp_6_6),
    "mlp-12-24": (Encoding(drop="if_binary", standard=True), _mlp_12_24),
    "logistic": (Encoding(drop="if_binary", standard=False), _logistic),
}
