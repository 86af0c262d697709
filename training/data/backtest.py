"""Splits dated rows so that later cut-offs are scored by a model that knew only their past."""

from dataclasses import dataclass
from datetime import date
from math import ceil

import numpy as np

from churn.days import Days, Duration, as_day, periods
from churn.outcomes.labelled import smaller_class
from churn.records.schema import MIN_GROUP_SIZE, Flags, Rows

# The fewest leavers, and the fewest stayers, that training accepts. Chosen by judgement.
FEWEST_OF_A_CLASS = 20

# The most cut-offs to test on. With monthly ones, the backtest's model lacks only half a year.
_MOST_TESTED = 6


@dataclass(frozen=True)
class Backtest:
    """`known` are the rows whose outcomes were in before the first of the `tested` rows' days."""

    known: Flags
    tested: Flags


def plan_backtest(
    days: Days, left: Flags, customers: Rows, horizon: Duration, lag: int, since: date | None = None
) -> Backtest | None:
    """Tests on the last quarter of the cut-offs, or on as many as leave enough on both sides.

    Against a version that knows nothing `since` a day, it tests on the last third of the cut-offs
    since, so that the backtest's model has the others to learn more from.
    """

    def fewest(among: Flags) -> int:
        return smaller_class(customers[among], left[among])

    cut_offs, known_on = np.unique(periods(days)), horizon.after_each(days) + lag
    wanted = int(np.clip(round(len(cut_offs) / 4), 1, _MOST_TESTED))
    if since and (unseen := int((cut_offs >= as_day(since)).sum())):
        wanted = min(wanted, ceil(unseen / 3))
    for count in sorted(range(1, len(cut_offs)), key=lambda count: abs(count - wanted)):
        plan = Backtest(known_on <= cut_offs[-count], days >= cut_offs[-count])
        if fewest(plan.known) >= FEWEST_OF_A_CLASS and fewest(plan.tested) >= MIN_GROUP_SIZE:
            return plan
    return None
