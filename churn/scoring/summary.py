"""A table's scores, summed up for a person to look at."""

from churn.errors import Notice
from churn.records.schema import Frozen

HISTOGRAM_BINS = 20


class Risk(Frozen):
    customer_id: str
    churn_probability: float


class ScoreSummary(Frozen):
    """The counts, spread and riskiest customers of a scored table.

    `histogram` counts scores in twenty steps of 0.05, and `refusals` are the first fifty.
    `has_ids` is whether the model or the caller named a column of ids, as recording needs.
    """

    model_version: str
    threshold: float
    has_ids: bool
    scored: int
    warned: int
    refused: int
    flagged: int
    histogram: tuple[int, ...]
    riskiest: tuple[Risk, ...]
    refusals: tuple[str, ...]
    remarks: tuple[str, ...]
    notices: tuple[Notice, ...]
