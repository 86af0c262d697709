"""Measures a model at each cut-off, to show decay and seasons that one figure would hide."""

from collections.abc import Mapping
from datetime import date

import numpy as np

from churn.days import as_date, periods
from churn.models.manifest import CutOff, Ranking
from churn.outcomes.labelled import Labelled
from churn.records.schema import Flags, Floats
from churn.statistics.metrics import auc_with_interval, lift_with_interval, share_interval

MODEL = "model"
LAST_SEEN = "longest since last seen"


def by_cut_off(judged: Labelled, scores: Mapping[str, Floats]) -> tuple[CutOff, ...]:
    """The figures of each cut-off and, if there are several, of all together. Empty without days.

    `scores` has the probabilities of `MODEL`, and whatever each baseline ranks customers by.
    """
    cut_offs = []
    for day, among in _rows_by_day(judged).items():
        if not judged.is_crowd(among):
            continue
        left, rankings = judged.left[among], {}
        if judged.is_crowd(among & judged.left) and judged.is_crowd(among & ~judged.left):
            rankings = {name: _ranking(judged, each, among) for name, each in scores.items()}
        cut_offs.append(
            CutOff(
                day=day,
                rows=len(left),
                leavers=int(left.sum()),
                predicted=scores[MODEL][among].mean(),
                actual_interval=share_interval(left, judged.customers[among]),
                rankings=rankings,
            )
        )
    return tuple(cut_offs)


def with_last_seen(
    cut_offs: tuple[CutOff, ...], judged: Labelled, idle: Floats
) -> tuple[CutOff, ...]:
    """Adds the baseline that ranks customers by `idle`, the days since each was last seen."""
    rows, extended = _rows_by_day(judged), []
    for cut_off in cut_offs:
        rankings = dict(cut_off.rankings)
        if rankings:
            rankings[LAST_SEEN] = _ranking(judged, idle, rows[cut_off.day])
        extended.append(cut_off.model_copy(update={"rankings": rankings}))
    return tuple(extended)


def _rows_by_day(judged: Labelled) -> dict[date | None, Flags]:
    """The rows of each cut-off and, if there are several, all the rows under None."""
    if judged.days is None:
        return {}
    days = periods(judged.days)
    rows: dict[date | None, Flags] = {as_date(day): days == day for day in np.unique(days).tolist()}
    if len(rows) > 1:
        rows[None] = np.ones(len(days), bool)
    return rows


def _ranking(judged: Labelled, scores: Floats, among: Flags) -> Ranking:
    left, customers = judged.left[among], judged.customers[among]
    auc, auc_interval = auc_with_interval(left, scores[among], customers)
    lift, lift_interval = lift_with_interval(left, scores[among], customers)
    return Ranking(auc=auc, auc_interval=auc_interval, lift=lift, lift_interval=lift_interval)
