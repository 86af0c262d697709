"""The recipes. Each gives a Keras network of built-in layers that ends in one sigmoid unit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from churn.models.quiet_keras import keras
from churn.statistics.metrics import log_losses
from training.options import Recipe
from training.recipes.distillation import distil
from training.recipes.fit_context import FitContext
from training.recipes.transformer import Encoding

# The starts that `mlp-6-6` fits side by side, so that not all stall. Chosen by judgement.
_STARTS = 8


def _distilled(context: FitContext) -> Any:
    if (network := distil(context)) is not None:
        return network
    context.remarks.append(
        "The network was clearly worse than logistic regression on validation rows,"
        " so logistic regression was saved in its place"
    )
    context.epochs.clear()
    context.recipe = "logistic"
    return _logistic(context)


def _logistic(context: FitContext) -> Any:
    """Logistic regression as a network of one unit, whose weights are already solved for."""
    network = _perceptron(context, widths=())
    weights, intercept = context.logistic.weights, context.logistic.intercept
    network.set_weights([np.array(weights)[:, None], np.array([intercept])])
    context.record_epoch(network)
    return network


def _mlp_6_6(context: FitContext) -> Any:
    """Fits the textbook's network, which has two hidden layers of six units.

    From its small starting weights, so narrow a network often stalls with most of its units dead.
    So several starts are fitted side by side, which takes little longer than one, and the start
    with the least training loss is kept.
    """

    def layer(equation: str, width: int, activation: str) -> Any:
        shape = _STARTS, width
        return keras.layers.EinsumDense(equation, shape, activation, "so", "random_uniform")

    layers = (
        layer("bi,sio->bso", 6, "relu"),
        layer("bsi,sio->bso", 6, "relu"),
        layer("bsi,sio->bso", 1, "sigmoid"),
    )
    starts = keras.Sequential([keras.Input(context.inputs.shape[1:]), *layers])
    left = np.tile(context.train.left[:, None, None], (1, _STARTS, 1))
    history: list[Any] = []
    context.fit(
        starts,
        "adam",
        context.inputs,
        left,
        epochs=100,
        batch=5,
        watch=lambda _: history.append(starts.get_weights()),
    )

    best = log_losses(left, np.asarray(starts(context.inputs), float)).mean(axis=0).argmin()
    network = _perceptron(context, widths=(6, 6))
    for weights in history:
        network.set_weights([each[best] for each in weights])
        context.record_epoch(network)
    return network


def _mlp_12_24(context: FitContext) -> Any:
    network = _perceptron(context, widths=(12, 24))
    context.fit(network, "adam", context.inputs, context.train.left, epochs=30, batch=64)
    return network


def _perceptron(context: FitContext, widths: tuple[int, ...]) -> Any:
    hidden = [
        keras.layers.Dense(width, "relu", name=f"hidden_{number}")
        for number, width in enumerate(widths, 1)
    ]
    output = keras.layers.Dense(1, "sigmoid", name="probability")
    return keras.Sequential([keras.Input(context.inputs.shape[1:]), *hidden, output])


RECIPES: dict[Recipe, tuple[Encoding, Callable[[FitContext], Any]]] = {
    "distilled": (Encoding(drop="if_binary", standard=False), _distilled),
    "mlp-6-6": (Encoding(drop="first", standard=True), _mlp_6_6),
    "mlp-12-24": (Encoding(drop="if_binary", standard=True), _mlp_12_24),
    "logistic": (Encoding(drop="if_binary", standard=False), _logistic),
}
