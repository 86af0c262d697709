"""Compares customers with those the model was trained on, from counts alone."""

from collections.abc import Sequence
from itertools import combinations
from typing import Literal

import numpy as np

from churn.records.schema import Field, Frozen, Number, Rows
from churn.statistics.estimates import chi_squared
from churn.statistics.histogram import Histogram

FEWEST_ROWS = 100
SCORE = "churn_probability"

# A field has moved when chance cannot explain it, over all fields together, and it is not tiny.
_FALSE_ALARMS = 0.01
_SMALLEST_PSI = 0.05
_SMALLEST_SHARE = 0.01
# It must also be this many times the swings that training had between its cut-offs.
_SWINGS = 2.0
_FALLEN_SHARE = 0.1
# It is broken when this many of its cells are unusable, or its numbers are unrecognisable.
_BROKEN_SHARE = 0.1
_BROKEN_PSI = 2.0


class Shift(Frozen):
    field: str
    psi: float
    status: Literal["stable", "moved", "broken"]
    detail: str


class Drift(Frozen):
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
    """`parts` are a `BinCounter`'s counts for each field. The field None is the score."""
    # Each field is tested twice: for its distribution, and for cells that cannot be used.
    chance = _FALSE_ALARMS / (2 * len(parts))
    shifts = tuple(
        _judge(field, histogram, part, chance)
        for field, histogram, part in zip(fields, histograms, parts, strict=True)
    )
    rows = int(parts[0][:-1].sum())
    status: Literal["stable", "drift", "too few rows"] = "too few rows"
    if rows >= FEWEST_ROWS:
        status = "stable" if all(shift.status == "stable" for shift in shifts) else "drift"
    return Drift(model_version=model_version, rows=rows, status=status, fields=shifts)


def _judge(field: Field | None, histogram: Histogram, part: Rows, chance: float) -> Shift:
    now, outside = part[:-1], part[-1]
    name, rows = field.name if field else SCORE, now.sum()
    if not rows:
        return Shift(field=name, psi=0, status="stable", detail="")
    # Where training had cut-offs, it is enough to be like any one of them, as December is.
    overall, *periods = (
        np.array([*counts, 0]) for counts in (histogram.counts, *histogram.periods)
    )
    then = min([overall, *periods], key=lambda counts: _compare(counts, now, chance)[0])
    psi, beyond_chance = _compare(then, now, chance)
    has_moved = beyond_chance and psi >= _SMALLEST_PSI and psi > _usual_swing(periods, chance)
    if isinstance(field, Number) and field.grows_to is not None:
        has_moved &= _has_fallen(overall, now)

    def risen(before: int, after: int) -> float:
        """The rise in the share of some kind of cell, or 0 if chance could explain it."""
        rise = float(after / rows - before / then.sum())
        tables = np.array([before, then.sum() - before]), np.array([after, rows - after])
        return rise if rise > 0 and _g(*tables) > chi_squared(1, chance) else 0.0

    wrong = (
        "not valid numbers" if isinstance(field, Number) else "values that the model does not know"
    )
    blanks_allowed = field is not None and field.may_be_blank and now[-2] < 0.95 * rows
    rise, fault = max(
        (risen(0, now[-1]), f"{now[-1] / rows:.0%} of cells are {wrong}"),
        (
            0 if blanks_allowed else risen(then[-2], now[-2]),
            f"{now[-2] / rows:.0%} of cells are blank",
        ),
        (risen(0, outside), f"{outside / rows:.0%} of values are outside the training range"),
    )
    before, after = then / then.sum(), now / rows
    most = int(np.abs(after - before)[:-1].argmax())
    change = (
        f"{histogram.labels(field)[most]}: {before[most]:.0%} in training, {after[most]:.0%} now"
    )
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


def _usual_swing(periods: Sequence[Rows], chance: float) -> float:
    """How far a field may be from every cut-off, going by how far those were from each other."""
    if len(periods) < 2:
        return 0.0
    distances = np.full((len(periods),) * 2, np.inf)
    for (at, one), (to, other) in combinations(enumerate(periods), 2):
        distances[at, to] = distances[to, at] = _compare(one, other, chance)[0]
    from_earlier = [distances[place, :place].min() for place in range(1, len(periods))]
    # Some days of the month, as after pay day, are like no other. One alone may be a fault.
    second_oddest = np.sort(distances.min(axis=1))[-2]
    return _SWINGS * float(max(np.quantile(from_earlier, 0.75), second_oddest))


def _has_fallen(then: Rows, now: Rows) -> bool:
    """Whether clearly more lie below some bin's edge than did, which growing older cannot cause."""
    before, after = (
        counts[:-2].cumsum() / max(int(counts[:-2].sum()), 1) for counts in (then, now)
    )
    return bool((after - before).max() > _FALLEN_SHARE)


def _compare(then: Rows, now: Rows, chance: float) -> tuple[float, bool]:
    """The population stability index, and whether a G-test rejects that both are one population."""
    counts = np.array([then, now])
    # Bins too thin for the test on the smaller side are taken as one.
    thin = counts.sum(axis=0) / counts.sum() * counts.sum(axis=1).min() < 5
    counts = np.column_stack([counts[:, ~thin], counts[:, thin].sum(axis=1)])
    counts = counts[:, counts.any(axis=0)]
    before, after = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)
    psi = round(float((after - before) @ np.log(after / before)), 4)
    if not (freedom := counts.shape[1] - 1):
        return psi, False
    # Williams's correction. Without it, the test raises too many alarms on a hundred rows.
    rows, bins = ((counts.sum() / counts.sum(axis).clip(1)).sum() - 1 for axis in (1, 0))
    correction = 1 + rows * bins / (6 * counts.sum() * freedom)
    return psi, _g(*counts) / correction > chi_squared(freedom, chance)


def _g(then: Rows, now: Rows) -> float:
    counts = np.array([then, now], float)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    seen = counts > 0
    return float(2 * counts[seen] @ np.log(counts[seen] / expected[seen]))
