"""The one function through which HTTP, files, Python and Spark all score customers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from churn.errors import InputError
from churn.models.engines import predict
from churn.models.reasons import MOST_REASONS, Largest
from churn.models.version import ModelVersion
from churn.records.schema import Floats
from churn.records.validator import Checked, Ids

if TYPE_CHECKING:
    import polars as pl


@dataclass(slots=True)
class Scores:
    """The scores of some customers.

    `probabilities` is NaN for each row that `checked` refuses, and `reasons` has only the other
    rows. `ids` is None for a table that has none.
    """

    version: str
    ids: Ids | pl.Series | None
    checked: Checked
    probabilities: Floats
    reasons: Largest | None


# Sees every set of scores before its caller does, on any thread. If it raises, scoring fails.
Observer = Callable[[Scores], None]


def score(
    model: ModelVersion,
    checked: Checked,
    ids: Ids | pl.Series | None,
    reasons: int = 0,
    observers: Sequence[Observer] = (),
) -> Scores:
    if not 0 <= reasons <= MOST_REASONS:
        raise InputError(advice=f"{{reasons}} must be from 0 to {MOST_REASONS}")
    if checked.problems:
        probabilities, accepted = np.full(len(checked.values), np.nan), checked.accepted
        probabilities[accepted] = predict(model.engine, checked.values[accepted])
    else:
        probabilities = predict(model.engine, checked.values)
    explained = None
    if reasons:
        explained = model.explainer.largest(checked.values[checked.accepted], reasons)
    scores = Scores(model.version, ids, checked, probabilities, explained)
    for observe in observers:
        observe(scores)
    return scores
