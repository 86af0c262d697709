"""Reasons for whoever phones: only what raises the risk, in words, and nothing sensitive."""

import numpy as np
import polars as pl

from churn.models.engines import DIGITS
from churn.models.version import ModelVersion
from churn.models.wording import Wording
from churn.records.schema import Floats, Values
from churn.records.sensitive import sensitive_fields

# A field that accounts for less of the probability than this share is not worth a word.
_LEAST_SHARE = 0.02


def call_reasons(
    model: ModelVersion, values: Values, probabilities: Floats, count: int
) -> pl.Series:
    """For each customer, up to `count` reasons as scores have them, each with its `words` too."""
    fields, hidden = model.schema.fields, sensitive_fields(model.schema)
    is_shown = np.array([field.name not in hidden for field in fields])
    wording, found = Wording(model), []
    every = model.explainer.effects(values) * is_shown
    for row, effects, probability in zip(values, every, probabilities, strict=True):
        largest = np.argsort(-effects, kind="stable")[:count].tolist()
        reasons = [
            {
                "field": fields[at].name,
                "effect": round(float(effects[at]), DIGITS),
                "sentence": fields[at].sentence,
                "words": wording(at, float(row[at])),
            }
            for at in largest
            if effects[at] > _LEAST_SHARE * probability
        ]
        found.append(reasons or None)
    sentence = {"sentence": pl.String} if model.schema.sentences else {}
    kind = pl.Struct({"field": pl.String, "effect": pl.Float64, **sentence, "words": pl.String})
    return pl.Series("reasons", found, pl.List(kind))
