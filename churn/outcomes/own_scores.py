"""Finds churn's own scores and verdicts in a table that they were joined back to.

They are forecasts. As an outcome they would mark the riskiest customers as gone, and as a feature
they would teach a model its predecessor's answers.
"""

import re

import numpy as np
import polars as pl

from churn.errors import InputError
from churn.records.ids import ID_KEY
from churn.records.schema import Flags, Floats
from churn.records.spelling import FLAG_WORDS, fold_key, fold_value
from churn.tables.table import Table, as_text

VERDICT = "churn"

_SCORE = "churnprobability"
_VERSION = "modelversion"
# A join may add to these names, as in `model_version_x`. The plainer ones must match exactly.
_BESIDE_A_SCORE = re.compile(rf".*({_VERSION}|expectedgain|callcost).*|reasons|warnings|error")
# The thresholds below were chosen by judgement.
# With fewer rows than this on either side, a flag could follow a score exactly by chance.
_MIN_ROWS_EACH_SIDE = 10
# An outcome with this many leavers is the model's own verdict if it differs from that verdict in no
# more rows than this share of them.
_MIN_LEAVERS = 5
_MAX_DISAGREEMENT = 0.02
# A column could hold probabilities if more than this share of its cells lie from 0 to 1.
_MIN_SHARE_IN_RANGE = 0.9
# A flag has at most true, false and a blank.
_MAX_FLAG_SPELLINGS = 3


def own_columns(table: Table) -> set[int]:
    """The positions of the columns that churn wrote, even if a join has renamed them."""
    keys = [fold_key(name) for name in table.columns]
    scores = [at for at in table.readable if _SCORE in keys[at]]
    is_marked = bool(scores) or any(_VERSION in key for key in keys)
    if not (is_marked or VERDICT in table.columns):
        return set()
    sample = next(table.chunks(table.readable)).columns
    flags = {at: flag for at, cells in sample.items() if (flag := _flags(cells)) is not None}
    verdicts = [at for at in flags if table.columns[at] == VERDICT]
    # A score that was renamed is known by the verdict that is a threshold on it.
    scores = scores or [
        at
        for at in sample.keys() - flags.keys()
        if (shares := _shares(sample[at])) is not None
        and any(_is_threshold(flags[verdict], shares, _MIN_ROWS_EACH_SIDE) for verdict in verdicts)
    ]
    if not (is_marked or scores):
        return set()
    own = {*scores, *(at for at, key in enumerate(keys) if _BESIDE_A_SCORE.fullmatch(key))}
    if ID_KEY in table.columns and keys.count(fold_key(ID_KEY)) > 1:
        own.add(table.columns.index(ID_KEY))
    if not scores:
        return own | {at for at in verdicts if could_be_a_verdict(VERDICT, sample[at])}
    probabilities = [table.numbers(at, sample[at]).to_numpy() for at in scores]
    for at, values in flags.items():
        min_rows = 0 if at in verdicts else _MIN_ROWS_EACH_SIDE
        if any(_is_threshold(values, column, min_rows) for column in probabilities):
            own.add(at)
    return own


def refuse_own_verdicts(table: Table, column: str, left: Flags, verdicts: Flags) -> None:
    """Raises if an outcome is what the model itself says of those customers."""
    if left.sum() >= _MIN_LEAVERS and (left != verdicts).sum() <= _MAX_DISAGREEMENT * left.sum():
        raise InputError(
            f"{column} in {table.name} agrees so well that it seems to be the model's verdict",
            "remove it, or if it does say who left, name it with {target}",
            code="target_may_be_forecast",
        )


def _shares(cells: pl.Series) -> Floats | None:
    """The cells as numbers, or None if they cannot be probabilities."""
    values = as_text(cells).str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()
    return values if ((values >= 0) & (values <= 1)).mean() > _MIN_SHARE_IN_RANGE else None


def could_be_a_verdict(name: str, cells: pl.Series) -> bool:
    """Whether a column is named and spelled as churn writes its verdicts."""
    spellings = {*as_text(cells).drop_nulls().unique().str.to_lowercase()}
    return name == VERDICT and spellings <= {"true", "false", ""}


def _flags(cells: pl.Series) -> Floats | None:
    """The cells as 1, 0 and NaN, or None if they are not flags."""
    texts = as_text(cells)
    distinct = texts.drop_nulls().unique()
    if len(distinct) > _MAX_FLAG_SPELLINGS:
        return None
    meanings = {text: FLAG_WORDS.get(fold_value(text)) for text in distinct if text.strip()}
    if not meanings or None in meanings.values():
        return None
    return texts.replace_strict(meanings, default=None, return_dtype=pl.Float64).to_numpy()


def _is_threshold(flags: Floats, scores: Floats, min_rows: int) -> bool:
    """Whether the flags are a threshold on the scores, which no real outcome ever is."""
    above, below = (scores[(flags == side) & ~np.isnan(scores)] for side in (1, 0))
    enough = min(len(above), len(below)) >= min_rows
    return enough and bool(above.min(initial=np.inf) >= below.max(initial=-np.inf))
