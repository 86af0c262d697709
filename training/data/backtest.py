"""Splits dated rows so that later cut-offs are scored by a model that knew only their past."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from churn.days import Days, Duration, periods
from churn.records.schema import MIN_GROUP_SIZE, Flags, Floats, Rows
from churn.statistics.metrics import count_customers

FEWEST_OF_A_CLASS = 20

_MOST_TESTED = 6
_FEWEST_DUE = 0.75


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
        if fewest(plan.known) >= FEWEST_OF_A_CLASS and fewest(plan.tested) >= MIN_GROUP_SIZE:
            return plan
    return None


def without_outcomes_yet(days: Days, labels: Floats, horizon: Duration | None) -> Flags:
    """The rows of the last dates, if far fewer left there than were due to.

    Those are the dates after the last leaver, or else those whose horizon passes the table's end.
    """
    labelled, none = ~np.isnan(labels), np.zeros(len(days), bool)
    if not (labels == 1).any():
        return none
    unfinished = [horizon.after_each(days) > days.max()] if horizon else []
    for late in (labelled & each for each in (*unfinished, days > days[labels == 1].max())):
        if (labelled & ~late).any():
            due = late.sum() * labels[labelled & ~late].mean()
            if labels[late].sum() < min(_FEWEST_DUE * due, due - 3 * np.sqrt(due)):
                return np.asarray(late | (labelled & (days > days[labels == 1].max())))
    return none
