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
from churn.tables.table import Chunk, Column, Table, as_text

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


def own_columns(table: Table) -> set[Column]:
    """The columns that churn wrote, even if a join has renamed them."""
    keys, readable = {column: fold_key(column.name) for column in table.columns}, table.readable
    scores = [column for column in readable if _SCORE in keys[column]]
    is_marked = bool(scores) or any(_VERSION in key for key in keys.values())
    if not (is_marked or VERDICT in table.names):
        return set()
    sample = next(table.chunks(readable))
    flags = {column: flag for column in readable if (flag := _flags(sample[column])) is not None}
    verdicts = [column for column in flags if column.name == VERDICT]
    # A score that was renamed is known by the verdict that is a threshold on it.
    scores = scores or [
        column
        for column in readable
        if column not in flags
        and (shares := _shares(sample[column])) is not None
        and any(_is_threshold(flags[verdict], shares, _MIN_ROWS_EACH_SIDE) for verdict in verdicts)
    ]
    if not (is_marked or scores):
        return set()
    own = {*scores, *(column for column, key in keys.items() if _BESIDE_A_SCORE.fullmatch(key))}
    ids = [column for column in keys if column.is_named(ID_KEY)]
    if len(ids) > 1 and ID_KEY in table.names:
        own.add(next(column for column in ids if column.name == ID_KEY))
    if not scores:
        return own | {column for column in verdicts if could_be_a_verdict(sample, column)}
    probabilities = [column.numbers(sample).to_numpy() for column in scores]
    for column, values in flags.items():
        min_rows = 0 if column in verdicts else _MIN_ROWS_EACH_SIDE
        if any(_is_threshold(values, shares, min_rows) for shares in probabilities):
            own.add(column)
    return own


def refuse_own_verdicts(column: Column, left: Flags, verdicts: Flags) -> None:
    """Raises if an outcome is what the model itself says of those customers."""
    if left.sum() >= _MIN_LEAVERS and (left != verdicts).sum() <= _MAX_DISAGREEMENT * left.sum():
        subject = f"{column.name} in {column.table.name}"
        raise InputError(
            f"{subject} agrees so well that it seems to be the model's verdict",
            "remove it, or if it does say who left, name it with {target}",
            code="target_may_be_forecast",
        )


def _shares(cells: pl.Series) -> Floats | None:
    """The cells as numbers, or None if they cannot be probabilities."""
    values = as_text(cells).str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()
    return values if ((values >= 0) & (values <= 1)).mean() > _MIN_SHARE_IN_RANGE else None


def could_be_a_verdict(rows: Chunk, column: Column) -> bool:
    """Whether a column is named and spelled as churn writes its verdicts."""
    spellings = {*as_text(rows[column]).drop_nulls().unique().str.to_lowercase()}
    return column.name == VERDICT and spellings <= {"true", "false", ""}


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
