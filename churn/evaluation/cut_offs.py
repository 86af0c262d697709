"""Figures for each cut-off, which show decay and seasons that one figure for all would hide."""

from collections.abc import Mapping

import numpy as np

from churn.days import as_date, periods
from churn.models.manifest import CutOff, Ranking
from churn.outcomes.labelled import Labelled
from churn.records.schema import Floats
from churn.statistics.metrics import auc_with_interval, lift_with_interval, share_interval

MODEL = "model"
LAST_SEEN = "longest since last seen"


def by_cut_off(judged: Labelled, scores: Mapping[str, Floats]) -> tuple[CutOff, ...]:
    """One for each cut-off and, if there are several, a last one for all. None without times.

    `scores` has the probabilities of `MODEL`, and anything that baselines rank by.
    """
    if judged.days is None:
        return ()
    days = periods(judged.days)
    parts = [(as_date(day), days == day) for day in np.unique(days).tolist()]
    found = []
    for day, among in [*parts, *([(None, np.ones(len(days), bool))] if parts[1:] else [])]:
        if not judged.is_crowd(among):
            continue
        left, customers = judged.left[among], judged.customers[among]
        rankings = {}
        if judged.is_crowd(among & judged.left) and judged.is_crowd(among & ~judged.left):
            for name, each in scores.items():
                auc, auc_interval = auc_with_interval(left, each[among], customers)
                lift, lift_interval = lift_with_interval(left, each[among], customers)
                rankings[name] = Ranking(
                    auc=auc, auc_interval=auc_interval, lift=lift, lift_interval=lift_interval
                )
        found.append(
            CutOff(
                day=day,
                rows=len(left),
                leavers=int(left.sum()),
                predicted=scores[MODEL][among].mean(),
                actual_interval=share_interval(left, customers),
                rankings=rankings,
            )
        )
    return tuple(found)
