"""The reasons on a call list: only what raises the risk, in words, and nothing sensitive."""

import numpy as np
import polars as pl

from churn.models.engines import DIGITS
from churn.models.version import ModelVersion
from churn.models.wording import Wording
from churn.records.schema import Floats, Values
from churn.records.sensitive import sensitive_fields

# A field that accounts for a smaller share of the probability is left out. It is set by judgement.
_LEAST_SHARE = 0.02


def call_reasons(
    model: ModelVersion, values: Values, probabilities: Floats, count: int
) -> pl.Series:
    """Up to `count` reasons for each customer. Each is like a score's, with `words` added."""
    fields, hidden = model.schema.fields, sensitive_fields(model.schema)
    is_shown = np.array([field.name not in hidden for field in fields])
    wording = Wording(model)
    shown_effects = model.explainer.effects(values) * is_shown
    reasons_by_row = []
    for row, effects, probability in zip(values, shown_effects, probabilities, strict=True):
        largest = np.argsort(-effects, kind="stable")[:count].tolist()
        reasons = [
            {
                "field": fields[place].name,
                "effect": round(float(effects[place]), DIGITS),
                "sentence": fields[place].sentence,
                "words": wording(place, float(row[place])),
            }
            for place in largest
            if effects[place] > _LEAST_SHARE * probability
        ]
        reasons_by_row.append(reasons or None)
    sentence = {"sentence": pl.String} if model.schema.sentences else {}
    kind = pl.Struct({"field": pl.String, "effect": pl.Float64, **sentence, "words": pl.String})
    return pl.Series("reasons", reasons_by_row, pl.List(kind))
