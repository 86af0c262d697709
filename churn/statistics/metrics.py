"""Measures how well scores tell leavers from stayers.

It uses NumPy alone, so that an install without scikit-learn can evaluate a model. In every
function, `left` says who left, and `customers` gives each row its customer's number.
"""

import numpy as np

from churn.records.schema import Flags, Floats, Frozen, Rows
from churn.statistics.estimates import Z95, error_of_sum, wilson


class Confusion(Frozen):
    """Verdicts at a threshold. Precision is 0 where no one is flagged."""

    threshold: float
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int
    accuracy: float
    precision: float
    recall: float
    f1: float


class Metrics(Confusion):
    """A model's accuracy on some rows. `customers` is given only if it is fewer than `rows`."""

    rows: int
    customers: int | None = None
    leavers: int
    auc: float
    auc_interval: tuple[float, float]
    average_precision: float
    log_loss: float
    brier: float
    calibration_error: float
    leavers_in_riskiest_tenth: float

    @property
    def beats_chance(self) -> bool:
        return self.auc_interval[0] > 0.5


def measure(
    left: Flags, scores: Floats, threshold: float, customers: Rows | None = None
) -> Metrics:
    """All the metrics of some scores. There must be at least two leavers and two stayers."""
    area, interval = auc_with_interval(left, scores, customers)
    distinct = len(left) if customers is None else count_customers(customers)
    flagged, caught = ranking(left, scores)
    predicted, observed, sizes = calibration(left, scores)
    return Metrics(
        **confusion(left, scores, threshold).model_dump(),
        rows=len(left),
        customers=distinct if distinct < len(left) else None,
        leavers=int(left.sum()),
        auc=area,
        auc_interval=interval,
        average_precision=float(np.diff(caught) @ (caught[1:] / flagged[1:]) / caught[-1]),
        log_loss=float(log_losses(left, scores).mean()),
        brier=float(np.mean((scores - left) ** 2)),
        calibration_error=float(np.average(np.abs(predicted - observed), weights=sizes)),
        leavers_in_riskiest_tenth=float(np.interp(len(left) / 10, flagged, caught) / caught[-1]),
    )


def confusion(left: Flags, scores: Floats, threshold: float) -> Confusion:
    counts = np.bincount(2 * left + (scores > threshold), minlength=4)
    passed, false_alarms, missed, caught = counts.tolist()
    return Confusion(
        threshold=threshold,
        true_positives=caught,
        false_positives=false_alarms,
        false_negatives=missed,
        true_negatives=passed,
        accuracy=(caught + passed) / len(left),
        precision=caught / max(caught + false_alarms, 1),
        recall=caught / max(caught + missed, 1),
        f1=2 * caught / max(2 * caught + false_alarms + missed, 1),
    )


def auc(left: Flags, scores: Floats) -> float:
    return float(_placements(left, scores)[0].mean())


def expected_auc(chances: Floats, scores: Floats) -> float:
    """The AUC that the scores would have if each customer left with the given chance."""
    ranks = np.unique(scores, return_inverse=True)[1]
    return float(np.average(_share_below(ranks, 1 - chances), weights=chances))


def auc_with_interval(
    left: Flags, scores: Floats, customers: Rows | None, weights: Floats | None = None
) -> tuple[float, tuple[float, float]]:
    """The AUC and its 95% interval. A row's weight is how many customers it stands for."""
    area, margin = _mean_and_margin(*_placements(left, scores, weights), left, customers, weights)
    return area, (max(0.0, area - margin), min(1.0, area + margin))


def lift_with_interval(
    left: Flags, scores: Floats, customers: Rows
) -> tuple[float, tuple[float, float]]:
    """The riskiest tenth's share of the leavers divided by a tenth, and its 95% interval.

    Rows that tie at the edge of the tenth each count in part.
    """
    _, ranks, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    inside = np.clip((len(left) / 10 - sizes.cumsum() + sizes) / sizes, 0, 1)[ranks][left]
    low, high = share_interval(inside, customers[left])
    return 10 * float(inside.mean()), (10 * low, 10 * high)


def share_interval(hits: Flags | Floats, customers: Rows) -> tuple[float, float]:
    """The 95% interval of the share of hits, allowing for customers with several rows."""
    share = wilson(float(hits.mean()), independent_rows(hits, customers))
    return share.low, share.high


def independent_rows(hits: Flags | Floats, customers: Rows) -> float:
    """How many independent rows would leave the share of hits as uncertain as these do."""
    share = float(hits.mean())
    variance = (error_of_sum(hits.astype(float) - share, customers) / len(hits)) ** 2
    return (
        min(share * (1 - share) / variance, len(hits)) if variance else count_customers(customers)
    )


def auc_difference(
    left: Flags,
    scores: Floats,
    others: Floats,
    customers: Rows | None = None,
    weights: Floats | None = None,
) -> tuple[float, float, float]:
    """The AUC of `scores` less that of `others` on the same rows, and its paired 95% interval."""
    first, second = _placements(left, scores, weights), _placements(left, others, weights)
    gaps = first[0] - second[0], first[1] - second[1]
    difference, margin = _mean_and_margin(*gaps, left, customers, weights)
    return difference, difference - margin, difference + margin


def log_losses(left: Flags, scores: Floats) -> Floats:
    # Scores are given to six places, so 0 means no more than "under 1e-6".
    losses: Floats = -np.log(np.clip(np.where(left, scores, 1 - scores), 1e-6, 1))
    return losses


def ranking(left: Flags, scores: Floats) -> tuple[Floats, Floats]:
    """Customers flagged and leavers caught, from none to all, as the threshold comes down."""
    _, ranks = np.unique(-scores, return_inverse=True)
    flagged, caught = np.bincount(ranks).cumsum(), np.bincount(ranks, left).cumsum()
    return np.r_[0.0, flagged], np.r_[0.0, caught]


def calibration_bins(scores: Floats) -> Rows:
    """Each score's bin, of ten that have equal counts."""
    return np.searchsorted(np.quantile(scores, np.arange(1, 10) / 10), scores)


def calibration(left: Flags, scores: Floats) -> tuple[Floats, Floats, Floats]:
    """Mean score, share who left and size of ten equal-count bins. Equal scores share a bin."""
    bins = calibration_bins(scores)
    sizes = np.bincount(bins).astype(float)
    used = sizes > 0
    predicted, observed = (np.bincount(bins, each)[used] / sizes[used] for each in (scores, left))
    return predicted, observed, sizes[used]


def _placements(
    left: Flags, scores: Floats, weights: Floats | None = None
) -> tuple[Floats, Floats]:
    """For each leaver the share of stayers scored lower, and for each stayer the reverse."""
    ranks = np.unique(scores, return_inverse=True)[1]
    counts = np.ones(len(left)) if weights is None else weights
    stayers_below = _share_below(ranks, counts * ~left)
    leavers_below = _share_below(ranks, counts * left)
    return stayers_below[left], 1 - leavers_below[~left]


def _share_below(ranks: Rows, weights: Floats) -> Floats:
    """For each row, the share of all the weight that has a lower rank. A tie counts as half."""
    tied = np.bincount(ranks, weights)
    return np.asarray((tied.cumsum() - tied / 2)[ranks] / tied.sum())


def count_customers(customers: Rows) -> int:
    """Counts distinct customers, without the sorting or hashing of `np.unique`."""
    return int(np.count_nonzero(np.bincount(customers)))


def _mean_and_margin(
    leavers: Floats, stayers: Floats, left: Flags, customers: Rows | None, weights: Floats | None
) -> tuple[float, float]:
    """DeLong's estimate from placements, with half the width of its 95% interval.

    A customer's rows are not independent, so their errors are added up before they are squared, as
    Obuchowski does for clustered data.
    """
    customers = np.arange(len(left)) if customers is None else customers
    errors, weights = np.empty(len(left)), np.ones(len(left)) if weights is None else weights
    for side, placements in ((left, leavers), (~left, stayers)):
        count = count_customers(customers[side])
        unbiased = np.sqrt(count / (count - 1))
        shares = weights[side] / weights[side].sum()
        errors[side] = (placements - placements @ shares) * shares * unbiased
    mean = np.average(leavers, weights=weights[left])
    return float(mean), Z95 * error_of_sum(errors, customers)
