"""The result of a training: the model, the split, and notices about them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from churn.api import Model
from churn.errors import Notice
from churn.phrases import listed
from churn.records.schema import Floats
from churn.records.sensitive import sensitive_fields
from training.options import Options

if TYPE_CHECKING:
    import polars as pl

    from churn.evaluation.contest import Contest
    from training.data.dataset import Dataset

# A verdict is of little use if it flags fewer than this many customers for each leaver.
# The share was chosen by judgement.
_FEW_FLAGGED = 0.25


@dataclass(frozen=True)
class Trained:
    """What `train` gives.

    Attributes:
        model: The new version.
        activated: Whether it is now active: the store had no active version, and this one's
            held-out AUC is shown to be above 0.5.
        split: Each row's `row` number in its table, its `side` (`train`, `test` or `left out`), and
            its `label` and `score`. A history's rows have `customer_id` and `cut_off` too.
        notices: How files that were not UTF-8 were read, with a few of their words; which
            fields hold sex or age; and whether the threshold flags next to no one.
        contest: After `retrain`, the backtest against the earlier version, if there could be one.
    """

    model: Model
    activated: bool
    split: pl.DataFrame
    notices: list[Notice]
    contest: Contest | None = None


def notices_of(model: Model, options: Options) -> list[Notice]:
    """Warnings about a new model: that it uses sensitive fields, or flags next to no one."""
    notices = _sensitive_fields_notice(model), _threshold_notice(model, options)
    return [notice for notice in notices if notice]


def _sensitive_fields_notice(model: Model) -> Notice | None:
    if not (sensitive := sensitive_fields(model.schema)):
        return None
    used = listed(f"{name} ({kind})" for name, kind in sensitive.items())
    return Notice(
        "sensitive_fields",
        f"The model uses {used}, which law or policy may not allow for your purpose",
        "{protected} keeps a column out, and still compares groups",
        values={"fields": list(sensitive)},
    )


def _threshold_notice(model: Model, options: Options) -> Notice | None:
    metrics = model.manifest.metrics
    flagged = metrics.true_positives + metrics.false_positives
    if options.top_share or flagged >= _FEW_FLAGGED * metrics.leavers:
        return None
    fact = (
        f"At a threshold of {model.threshold}, only {flagged:,} of {metrics.rows:,} held-out rows"
        f" are flagged, though {metrics.leavers:,} left"
    )
    return Notice("few_flagged", fact, "to flag the riskiest tenth, train with {threshold} top:10%")


def split_of(data: Dataset, train_scores: Floats, test_scores: Floats) -> pl.DataFrame:
    """The frame of `Trained.split`, with a row for each row of the training and test tables."""
    import polars as pl

    starts = 0, sum(data.sizes[:-1])
    sides = np.full(sum(data.sizes), "left out")
    labels, scores = np.full((2, len(sides)), np.nan)
    parts = ("train", data.train, train_scores), ("test", data.test, test_scores)
    for start, (side, customers, side_scores) in zip(starts, parts, strict=True):
        rows = start + customers.rows
        sides[rows], labels[rows], scores[rows] = side, customers.left, side_scores
    numbers = np.concatenate([np.arange(size) + 1 for size in data.sizes])
    columns = {"row": numbers, "side": sides, "label": labels, "score": scores}
    return pl.DataFrame(columns, nan_to_null=True).cast({"label": pl.Int8})
