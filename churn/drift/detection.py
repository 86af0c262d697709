"""Detects drift: compares counts of recent customers with those from training."""

from collections.abc import Sequence
from itertools import combinations
from typing import Literal

import numpy as np

from churn.records.schema import Field, Frozen, Number, Rows
from churn.statistics.estimates import chi_squared
from churn.statistics.histogram import Histogram

SCORE = "churn_probability"

# The thresholds below are chosen by judgement, except where a comment names a source.

# With fewer customers than this, no verdict is given.
FEWEST_ROWS = 100
# The chance of a false alarm, over all fields together.
_FALSE_ALARMS = 0.01
# A smaller population stability index (PSI) is too small to matter, however sure it is.
_SMALLEST_PSI = 0.05
# A field's PSI must also be this many times its usual swing between training's cut-offs.
_SWINGS = 2.0
# The usual swing is at least this quantile of each cut-off's distance from the earlier ones.
_SWING_QUANTILE = 0.75
# A field that grows with time has moved only if this share of customers has shifted downwards.
_FALLEN_SHARE = 0.1
# A field has moved if its share of unusable cells rises by the first, and is broken at the second.
_SMALLEST_SHARE = 0.01
_BROKEN_SHARE = 0.1
# A number is broken at this PSI, at which its values hardly overlap with training's.
_BROKEN_PSI = 2.0
# A field that may be blank is still at fault if this share of its cells are.
_NEARLY_ALL_BLANK = 0.95
# Bins with a smaller expected count are merged, by the usual rule for a chi-squared test.
_LEAST_EXPECTED = 5

# In a field's counts, the bins of values are followed by these two.
_BLANK, _REFUSED = -2, -1


class Shift(Frozen):
    """How far one field has moved from training. `psi` is its population stability index."""

    field: str
    psi: float
    status: Literal["stable", "moved", "broken"]
    detail: str


class Drift(Frozen):
    """Whether recent customers differ from those of training, overall and field by field."""

    model_version: str
    rows: int
    status: Literal["stable", "drift", "too few rows"]
    fields: tuple[Shift, ...]


def judge(
    fields: Sequence[Field | None],
    histograms: Sequence[Histogram],
    parts: Sequence[Rows],
    model_version: str,
) -> Drift:
    """Judges each field, and the whole. The field None stands for the score.

    `parts` has each field's counts, as a `BinCounter` lays them out.
    """
    # Each field is tested twice: for its distribution, and for cells that cannot be used.
    chance = _FALSE_ALARMS / (2 * len(parts))
    shifts = tuple(
        _judge_field(field, histogram, part, chance)
        for field, histogram, part in zip(fields, histograms, parts, strict=True)
    )
    rows = int(parts[0][:-1].sum())
    status: Literal["stable", "drift", "too few rows"] = "too few rows"
    if rows >= FEWEST_ROWS:
        status = "stable" if all(shift.status == "stable" for shift in shifts) else "drift"
    return Drift(model_version=model_version, rows=rows, status=status, fields=shifts)


def _judge_field(field: Field | None, histogram: Histogram, part: Rows, chance: float) -> Shift:
    now, outside = part[:-1], part[-1]
    name, rows = field.name if field else SCORE, now.sum()
    if not rows:
        return Shift(field=name, psi=0, status="stable", detail="")
    # Customers are compared with the most similar of training's cut-offs, so that one December
    # may be like another. The 0 is for refused cells, of which training had none.
    overall, *periods = (
        np.array([*counts, 0]) for counts in (histogram.counts, *histogram.periods)
    )
    then = min([overall, *periods], key=lambda counts: _compare(counts, now, chance)[0])
    psi, beyond_chance = _compare(then, now, chance)
    has_moved = beyond_chance and psi >= _SMALLEST_PSI and psi > _usual_swing(periods, chance)
    if isinstance(field, Number) and field.grows_to is not None:
        has_moved &= _has_fallen(overall, now)

    rise, fault = _worst_fault(field, then, now, outside, chance)
    before, after = then / then.sum(), now / rows
    place = int(np.abs(after - before)[:_REFUSED].argmax())  # The bin that changed most.
    label = histogram.labels(field)[place]
    change = f"{label}: {before[place]:.0%} in training, {after[place]:.0%} now"
    if rise >= _BROKEN_SHARE:
        return Shift(field=name, psi=psi, status="broken", detail=fault)
    if has_moved:
        unrecognisable = isinstance(field, Number) and psi >= _BROKEN_PSI
        detail = f"{change}; {fault}" if rise >= _SMALLEST_SHARE else change
        return Shift(
            field=name, psi=psi, status="broken" if unrecognisable else "moved", detail=detail
        )
    if rise >= _SMALLEST_SHARE:
        return Shift(field=name, psi=psi, status="moved", detail=fault)
    return Shift(field=name, psi=psi, status="stable", detail="")


def _worst_fault(
    field: Field | None, then: Rows, now: Rows, outside: int, chance: float
) -> tuple[float, str]:
    """The largest rise in the share of refused, blank or out-of-range cells, and its wording."""
    rows = now.sum()

    def rise(before: int, after: int) -> float:
        """The rise in the share of one kind of cell, or 0 if chance could explain it."""
        change = float(after / rows - before / then.sum())
        tables = np.array([before, then.sum() - before]), np.array([after, rows - after])
        return change if change > 0 and _g_statistic(*tables) > chi_squared(1, chance) else 0.0

    refused, blank = now[_REFUSED], now[_BLANK]
    wrong = (
        "not valid numbers" if isinstance(field, Number) else "values that the model does not know"
    )
    blanks_allowed = field is not None and field.may_be_blank and blank < _NEARLY_ALL_BLANK * rows
    blanks_rise = 0 if blanks_allowed else rise(then[_BLANK], blank)
    return max(
        (rise(0, refused), f"{refused / rows:.0%} of cells are {wrong}"),
        (blanks_rise, f"{blank / rows:.0%} of cells are blank"),
        (rise(0, outside), f"{outside / rows:.0%} of values are outside the training range"),
    )


def _usual_swing(periods: Sequence[Rows], chance: float) -> float:
    """The PSI up to which a move is normal, judging by how training's cut-offs differed."""
    if len(periods) < 2:
        return 0.0
    distances = np.full((len(periods),) * 2, np.inf)
    for (i, earlier), (j, later) in combinations(enumerate(periods), 2):
        distances[i, j] = distances[j, i] = _compare(earlier, later, chance)[0]
    from_earlier = [distances[place, :place].min() for place in range(1, len(periods))]
    # Some cut-offs are unlike all others for good reason, as after pay day. But the very oddest may
    # be a fault in the data, so the second oddest sets the bar.
    second_oddest = np.sort(distances.min(axis=1))[-2]
    return _SWINGS * float(max(np.quantile(from_earlier, _SWING_QUANTILE), second_oddest))


def _has_fallen(then: Rows, now: Rows) -> bool:
    """Whether values have clearly shifted downwards, which the passing of time cannot cause."""
    before, after = (
        counts[:_BLANK].cumsum() / max(int(counts[:_BLANK].sum()), 1) for counts in (then, now)
    )
    return bool((after - before).max() > _FALLEN_SHARE)


def _compare(then: Rows, now: Rows, chance: float) -> tuple[float, bool]:
    """The population stability index, and whether a G-test rejects that both are one population."""
    counts = np.array([then, now])
    # Bins too thin for the test on the smaller side are taken as one.
    thin = counts.sum(axis=0) / counts.sum() * counts.sum(axis=1).min() < _LEAST_EXPECTED
    counts = np.column_stack([counts[:, ~thin], counts[:, thin].sum(axis=1)])
    counts = counts[:, counts.any(axis=0)]
    before, after = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)
    psi = round(float((after - before) @ np.log(after / before)), 4)
    if not (freedom := counts.shape[1] - 1):
        return psi, False
    # Williams's correction. Without it, the test raises too many alarms on a hundred rows.
    rows, bins = ((counts.sum() / counts.sum(axis).clip(1)).sum() - 1 for axis in (1, 0))
    correction = 1 + rows * bins / (6 * counts.sum() * freedom)
    return psi, _g_statistic(*counts) / correction > chi_squared(freedom, chance)


def _g_statistic(then: Rows, now: Rows) -> float:
    """The likelihood-ratio statistic for whether two rows of counts have the same shares."""
    counts = np.array([then, now], float)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    seen = counts > 0
    return float(2 * counts[seen] @ np.log(counts[seen] / expected[seen]))
