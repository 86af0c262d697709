"""Estimates with confidence intervals, including intervals that hold for small groups."""

import math
import re
from statistics import NormalDist

import numpy as np

from churn.records.schema import Floats, Frozen, Rows

# A 95% interval reaches this many standard errors to each side.
Z95 = NormalDist().inv_cdf(0.975)


class Estimate(Frozen):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def holds_zero(self) -> bool:
        return self.low <= 0 <= self.high

    def times(self, factor: float) -> Estimate:
        return Estimate(value=self.value * factor, low=self.low * factor, high=self.high * factor)

    def __format__(self, spec: str) -> str:
        spec = re.sub("^[+]?", r"\g<0>z", spec)  # No minus before a zero.
        return f"{self.value:{spec}} (95% interval {self.low:{spec}} to {self.high:{spec}})"


def z_for(intervals: int) -> float:
    """How many standard errors make this many intervals hold together at 95% (Bonferroni)."""
    return NormalDist().inv_cdf(1 - 0.025 / max(intervals, 1))


def around(value: float, error: float, z: float = Z95) -> Estimate:
    """A value with an interval of `z` standard errors on each side."""
    return Estimate(value=value, low=value - z * error, high=value + z * error)


def wilson(share: float, size: float, z: float = Z95) -> Estimate:
    """A share of `size` independent rows, with Wilson's score interval."""
    low, high = wilson_ends(share, size, z)
    return Estimate(value=share, low=low, high=high)


def wilson_ends(share: float | Floats, size: float, z: float = Z95) -> tuple[Floats, Floats]:
    """The low and high ends of Wilson's score interval, for one share or for many."""
    middle = (share * size + z**2 / 2) / (size + z**2)
    reach = z * np.sqrt(np.maximum(size * share * (1 - share), 0) + z**2 / 4) / (size + z**2)
    return np.maximum(middle - reach, 0), np.minimum(middle + reach, 1)


def newcombe(first: Estimate, second: Estimate) -> Estimate:
    """The first share less the second, with Newcombe's interval from their Wilson intervals."""
    difference = first.value - second.value
    return Estimate(
        value=difference,
        low=difference - math.hypot(first.value - first.low, second.high - second.value),
        high=difference + math.hypot(first.high - first.value, second.value - second.low),
    )


def chi_squared(freedom: int, chance: float) -> float:
    """The critical value of chi-squared at this chance, by Wilson and Hilferty's formula."""
    variance = 2 / (9 * freedom)
    return float(freedom * (1 - variance + NormalDist().inv_cdf(1 - chance) * variance**0.5) ** 3)


def error_of_sum(terms: Floats, customers: Rows) -> float:
    """The standard error of a sum of centred terms, where a customer's rows may go together."""
    return float(np.linalg.norm(np.bincount(customers, terms)))
