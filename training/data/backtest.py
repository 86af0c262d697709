"""Splits dated rows so that later cut-offs are scored by a model that knew only their past."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from churn.history.days import Days, Duration, periods
from churn.records.schema import CROWD, Flags, Rows
from churn.statistics.metrics import count_customers

FEWEST_OF_A_CLASS = 20

_MOST_TESTED = 6


@dataclass(frozen=True)
class Backtest:
    """`known` are the rows whose outcomes were in before the first of the `tested` rows' days."""

    known: Flags
    tested: Flags


def plan_backtest(
    days: Days, left: Flags, customers: Rows, horizon: Duration, lag: int, since: int | None = None
) -> Backtest | None:
    """Tests on the last quarter of the cut-offs, or on as many as leave enough on both sides.

    Against a version that knows nothing `since` a day, it tests on the last third of the cut-offs
    since, so that the backtest's model has the others to learn more from.
    """

    def fewest(among: Flags) -> int:
        return min(count_customers(customers[among & side]) for side in (left, ~left))

    cut_offs, known_on = np.unique(periods(days)), horizon.after_each(days) + lag
    wanted = int(np.clip(round(len(cut_offs) / 4), 1, _MOST_TESTED))
    if since is not None and (unseen := int((cut_offs >= since).sum())):
        wanted = min(wanted, ceil(unseen / 3))
    for count in sorted(range(1, len(cut_offs)), key=lambda count: abs(count - wanted)):
        plan = Backtest(known_on <= cut_offs[-count], days >= cut_offs[-count])
        if fewest(plan.known) >= FEWEST_OF_A_CLASS and fewest(plan.tested) >= CROWD:
            return plan
    return None


def without_outcomes_yet(days: Days, labels: np.ndarray) -> Flags:
    """The rows of the last dates, if no one left there although many were due to."""
    labelled = ~np.isnan(labels)
    if not (labels == 1).any():
        return np.zeros(len(days), bool)
    after: Flags = labelled & (days > days[labels == 1].max())
    return after & bool(after.sum() * labels[labelled & ~after].mean() >= CROWD)
