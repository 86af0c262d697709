"""Finds churn's own scores and verdicts in a table that they were joined back to.

They are forecasts. As an outcome they would mark the riskiest customers as gone, and as a feature
they would teach a model its predecessor's answers.
"""

import re

import numpy as np
import polars as pl

from churn.records.schema import Floats
from churn.records.spelling import FLAG_WORDS, fold_key, fold_value
from churn.tables.table import Table, as_text

VERDICT = "churn"

_SCORE = "churnprobability"
_VERSION = "modelversion"
# A join may add to these names, as in `model_version_x`. The plainer ones must match exactly.
_BESIDE_A_SCORE = re.compile(rf".*({_VERSION}|expectedgain|callcost).*|reasons|warnings|error")
# Fewer than this on either side of a threshold could be there by chance.
_FEWEST = 10


def own_columns(table: Table) -> set[int]:
    """The positions of those columns, under their own names or as a join has renamed them."""
    keys = [fold_key(name) for name in table.columns]
    scores = [at for at in table.readable if _SCORE in keys[at]]
    if not (scores or any(_VERSION in key for key in keys)):
        return set()
    own = {*scores, *(at for at, key in enumerate(keys) if _BESIDE_A_SCORE.fullmatch(key))}
    sample = next(table.chunks(table.readable)).columns
    for position in sample.keys() - own:
        if (flags := _flags(sample[position])) is None:
            continue
        named = table.columns[position] == VERDICT
        if scores:
            probabilities = (table.numbers(at, sample[at]).to_numpy() for at in scores)
            fewest = 0 if named else _FEWEST
            is_verdict = any(_is_threshold(flags, each, fewest) for each in probabilities)
        else:
            is_verdict = could_be_a_verdict(table.columns[position], sample[position])
        if is_verdict:
            own.add(position)
    return own


def could_be_a_verdict(name: str, cells: pl.Series) -> bool:
    """Whether a column is named and spelled as churn writes its verdicts."""
    spellings = {*as_text(cells).drop_nulls().unique().str.to_lowercase()}
    return name == VERDICT and spellings <= {"true", "false", ""}


def _flags(cells: pl.Series) -> Floats | None:
    texts = as_text(cells)
    distinct = texts.drop_nulls().unique()
    if len(distinct) > 3:
        return None
    meanings = {text: FLAG_WORDS.get(fold_value(text)) for text in distinct if text.strip()}
    if not meanings or None in meanings.values():
        return None
    return texts.replace_strict(meanings, default=None, return_dtype=pl.Float64).to_numpy()


def _is_threshold(flags: Floats, scores: Floats, fewest: int) -> bool:
    """No real outcome follows a score exactly."""
    above, below = (scores[(flags == side) & ~np.isnan(scores)] for side in (1, 0))
    enough = min(len(above), len(below)) >= fewest
    return enough and bool(above.min(initial=np.inf) >= below.max(initial=-np.inf))
