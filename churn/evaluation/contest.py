"""Decides which of two versions is better, on rows of a period that neither has learned from."""

from datetime import date
from typing import Literal

import numpy as np

from churn.days import Days, as_date
from churn.models.manifest import Manifest
from churn.outcomes.labelled import smaller_class
from churn.records.schema import MIN_GROUP_SIZE, Flags, Floats, Frozen, Rows
from churn.statistics.metrics import auc_difference, auc_with_interval, log_losses


class Contest(Frozen):
    """Two versions' figures on the same rows.

    Each pair is the active version's, then the challenger's. `interval` is of the AUC gained.
    To be `better`, a version needs a higher AUC beyond chance, and a log loss that is no worse.
    """

    first: date
    last: date
    rows: int
    leavers: int
    auc: tuple[float, float]
    interval: tuple[float, float]
    log_loss: tuple[float, float]
    better: Literal["active", "challenger", "neither"]


def unseen_from(manifest: Manifest) -> date:
    """The first day that a version cannot have learned from. Without a period, its training day."""
    return manifest.period.unseen_from if manifest.period else manifest.provenance.trained_at.date()


def contest(
    left: Flags,
    active: Floats,
    challenger: Floats,
    customers: Rows,
    days: Days,
    weights: Floats | None = None,
) -> Contest | None:
    """Compares two versions' scores. Gives None if there are too few leavers or stayers."""
    if smaller_class(customers, left) < MIN_GROUP_SIZE:
        return None
    _, low, high = auc_difference(left, challenger, active, customers, weights)
    old, new = (np.average(log_losses(left, s), weights=weights) for s in (active, challenger))
    better = "neither"
    if low > 0 and new <= old:
        better = "challenger"
    elif high < 0 and old <= new:
        better = "active"
    return Contest(
        first=as_date(days.min()),
        last=as_date(days.max()),
        rows=len(left),
        leavers=int(left.sum()),
        auc=[auc_with_interval(left, s, customers, weights)[0] for s in (active, challenger)],
        interval=(low, high),
        log_loss=(old, new),
        better=better,
    )
