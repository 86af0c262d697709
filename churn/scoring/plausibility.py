"""Stops where a history's scores are so high that rows must be missing from its tables.

A source that is late for some customers, a kind of row that is no longer exported and a file that
was cut short all look like customers falling silent, and no check of the dates can tell.
"""

import numpy as np

from churn.errors import InputError, Notice
from churn.models.version import ModelVersion
from churn.records.schema import MIN_GROUP_SIZE, Floats
from churn.scoring.entry import score
from churn.tables.checking import TableChecker
from churn.tables.table import Table

# The mean score, in times the highest churn that training saw. Both were chosen by judgement.
_ODD, _IMPLAUSIBLE = 1.4, 2.0
# The mean must pass them by so many standard errors, so that a small table does not by chance.
_STANDARD_ERRORS = 3


def scores_of(model: ModelVersion, table: Table) -> Floats:
    """The probability of each of the table's rows, which is NaN where the row is refused."""
    checker = TableChecker(model.validator, table)
    checked = map(checker.check_values, checker.chunks(with_ids=False))
    return np.concatenate([score(model, each, None).probabilities for each in checked])


def refuse_implausible(
    model: ModelVersion, table: Table, scores: Floats, ignore_drift: bool
) -> None:
    """Raises if a history's scores are implausibly high. If they are only odd, it adds a notice."""
    manifest = model.manifest
    rates = [manifest.provenance.churn_rate]
    rates += [max(one.predicted, one.leavers / one.rows) for one in manifest.cut_offs]
    scores = scores[~np.isnan(scores)]
    if len(scores) < MIN_GROUP_SIZE:
        return
    times = (scores.mean() - _STANDARD_ERRORS * scores.std() / np.sqrt(len(scores))) / max(rates)
    fact = (
        f"the mean score is {scores.mean():.1%}, where training saw at most {max(rates):.1%}, as"
        " when a table lacks some customers' rows, some kind of row, or its last weeks"
    )
    if times > _IMPLAUSIBLE and not ignore_drift:
        raise InputError(
            fact,
            "`churn drift` shows what moved; if it is true, add {ignore_drift}",
            code="implausible_scores",
        )
    if times > _ODD:
        table.notices.append(Notice("high_scores", f"Take care: {fact}"))
