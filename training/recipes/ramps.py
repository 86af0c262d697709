"""The student's fixed first layer, which spreads each number over ramps from 0 to 1.

Ramps run between neighbouring quantiles, and let the network put a step wherever a tree would. An
input of 0 or 1 passes unchanged.
"""

import numpy as np

from churn.models.encoder import Matrix
from churn.records.schema import Floats, Number
from training.recipes.fit_context import FitContext

# A wide table gets fewer ramps for each number: as many in all as this many numbers would.
_MOST_NUMBERS = 96
# However wide the table, each number may have this many ramps, which is enough for a bend.
_FEWEST_RAMPS = 4
# A ramp spans at least this share of its distance from zero. A steeper one would magnify float32's
# rounding.
_LEAST_RELATIVE_SPAN = 0.01


def ramp_weights(context: FitContext, most: int) -> tuple[Matrix, Matrix]:
    """The kernel and the bias, for up to `most` ramps a number."""
    numbers = sum(isinstance(field, Number) for field in context.schema.fields)
    each = int(np.clip(most * _MOST_NUMBERS // max(numbers, 1), _FEWEST_RAMPS, most))
    spans = []
    for place, encoded in enumerate(context.encoded):
        field, edges = context.schema.fields[encoded.field], np.array([0.0, 1.0])
        if encoded.kind == "value" and isinstance(field, Number):
            values = context.train.values[:, encoded.field]
            edges = (
                _edges(field, values[~np.isnan(values)], each) - encoded.center
            ) / encoded.scale
        spans += [(place, low, high) for low, high in _spans(edges)]
    kernel = np.zeros((len(context.encoded), len(spans)), np.float32)
    bias = np.zeros(len(spans), np.float32)
    for ramp, (place, low, high) in enumerate(spans):
        kernel[place, ramp], bias[ramp] = 1 / (high - low), -low / (high - low)
    return kernel, bias


def _edges(field: Number, values: Floats, most: int) -> Floats:
    edges, counts = np.unique(values, return_counts=True)
    if len(edges) > most + 1:
        # A value that most customers share, such as no fee, would take nearly all the quantiles.
        # So each such value counts for one ramp.
        common = counts > len(values) / most
        weights = np.where(common, counts[~common].sum() / max(most - int(common.sum()), 1), counts)
        shares = np.linspace(0, weights.sum(), most + 1)
        places = np.minimum(weights.cumsum().searchsorted(shares), len(edges) - 1)
        # The first ramp after such a value is a step, from none to any.
        edges = edges[np.union1d(places, np.flatnonzero(common[:-1]) + 1)]
    # The weights are stored, so no edge is left as one customer's figure.
    gaps = np.minimum(np.diff(edges)[:-1], np.diff(edges)[1:])
    digits = (1 - np.floor(np.log10(gaps))).astype(int).tolist()
    return np.array([field.low, *map(round, edges[1:-1].tolist(), digits, strict=True), field.high])


def _spans(edges: Floats) -> list[tuple[float, float]]:
    spans, low = [], float(edges[0])
    for high in edges[1:].tolist():
        if high - low > max(_LEAST_RELATIVE_SPAN * max(abs(high), abs(low)), 1e-6):
            spans.append((low, high))
            low = high
    return spans or [(low, low + 1)]
