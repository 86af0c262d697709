"""Checks that, within strata, nothing known of a customer tells which group they are in."""

import numpy as np
from scipy.stats import chi2, rankdata

from churn.campaign.comparison import Assignments
from churn.errors import InputError
from churn.models.encoder import Matrix
from churn.records.schema import Floats

# Learning stops below this p-value, so that only one fair trial in a thousand is refused.
_STOP_AT = 0.001
# A sample of this size shows any imbalance that matters. Chosen by judgement.
_MOST_ROWS = 100_000
# A direction with less variance than this repeats other columns, and is left out of the joint test.
_LEAST_VARIANCE = 0.05
# The normal curve holds in its far tail only if the smaller group expects so many of a rare value.
_FEWEST_EXPECTED = 10


def chances(places: Assignments) -> Floats:
    """For each row, the share of its stratum that was called."""
    return (
        np.bincount(places.strata, places.called)[places.strata]
        / np.bincount(places.strata)[places.strata]
    )


def require_balance(name: str, inputs: Matrix, names: list[str], places: Assignments) -> float:
    """Raises `InputError` if the groups differ beyond chance, and otherwise gives the p-value.

    That joins two tests: one of all columns at once, and one of the worst column alone.
    """
    # A customer may keep a group from row to row, and so counts once.
    firsts = np.zeros(len(inputs), bool)
    firsts[np.unique(places.customers, return_index=True)[1]] = True
    firsts &= np.random.default_rng(0).random(len(firsts)) * firsts.sum() < _MOST_ROWS
    places, ranks = places[firsts], rankdata(inputs[firsts], axis=0) / firsts.sum() - 0.5
    chance = chances(places)
    # The distance from the middle shows calls that went to those in between.
    columns = np.c_[ranks, np.abs(ranks)]
    sizes = np.maximum(np.bincount(places.strata), 1)
    means = np.array([np.bincount(places.strata, column) / sizes for column in columns.T]).T
    centred = columns - means[places.strata]
    variances = chance * (1 - chance) * (sizes / np.maximum(sizes - 1, 1))[places.strata]
    spread = variances @ centred**2
    # For a column of 0 and 1, this is about the count of the rarer value in the smaller group.
    is_testable = spread**2 > _FEWEST_EXPECTED * (variances @ centred**4) + 1e-9
    if not is_testable.any():
        return 1.0
    scaled = centred[:, is_testable] / np.sqrt(spread[is_testable])
    gaps = (places.called - chance) @ scaled
    spreads, axes = np.linalg.eigh(scaled.T @ (scaled * variances[:, None]))
    distinct = spreads > _LEAST_VARIANCE
    together = chi2.sf(((gaps @ axes[:, distinct]) ** 2 / spreads[distinct]).sum(), distinct.sum())
    alone = chi2.sf(gaps**2, 1) * len(gaps)
    p = float(min(2 * together, 2 * alone.min(), 1))
    if p < _STOP_AT:
        worst = names[np.flatnonzero(is_testable)[np.abs(gaps).argmax()] % len(names)]
        raise InputError(
            f"the groups in {name} do not look randomised (p = {max(p, 1e-99):.0e}): they differ"
            f" most in {worst}, so a difference in churn need not be the calls' doing",
            "if that was recorded after the calls, leave it out with {exclude}; if the chance of a"
            " call varied, name the column that it varied by with {stratum}",
            code="not_randomised",
        )
    return p
