"""Learns how far a call lowers each customer's chance of leaving.

It starts from risk times one save rate, and moves only as far as held-out customers support.

No one is seen both called and not called. But each customer has a *signal*: their outcome less the
expected one, divided by the chance of their group, and signed. Its mean is the true effect, however
wrong the expectation. Learners propose corrections to the start, each for customers that it
has not seen, and they are blended by how well they predict the signals.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from catboost import CatBoostClassifier, CatBoostRegressor, Pool
from scipy.optimize import nnls
from scipy.special import expit, logit
from scipy.stats import norm, rankdata
from sklearn.linear_model import RidgeCV

from churn.campaign.comparison import Assignments
from churn.models.encoder import Matrix
from churn.records.schema import Flags, Floats, Rows
from churn.statistics.estimates import Z95, Estimate, around, error_of_sum
from training.data.splits import assign_folds
from training.effects.balance import chances

_FOLDS = 5
# Each fit learns from a sample of this size, since more rows cost minutes and add little.
_MOST_ROWS = 200_000
# Early stopping on one noisy fold may end at once, so at least this many trees are grown.
_FEWEST_TREES = 30
# In standard errors of evidence: where the correction starts to count, and where it counts in full.
_EVIDENCE = 2.3, 4.3
_QUIET = {"allow_writing_files": False, "logging_level": "Silent", "border_count": 32}


@dataclass(frozen=True)
class Learned:
    """What a trial shows of the effect of a call.

    Attributes:
        signals: Each row's noisy but unbiased measure of its effect.
        save_rate: The rate to plan with, which is positive unless harm is shown.
        evidence: How many standard errors speak for moving from one save rate.
        moved: The share of the correction that this evidence admits, from 0 to 1.
        correction: What to add to each row's risk times the save rate.
        held_out: Each row's effect, as learned without that row, for judging.
    """

    signals: Floats
    risks: Floats
    measured_save_rate: Estimate
    save_rate: float
    evidence: float
    moved: float
    correction: Floats
    held_out: Floats


def learn_effects(inputs: Matrix, places: Assignments, risks: Floats | None, seed: int) -> Learned:
    """Learns from one trial. If `risks` are given, they are also the last column of `inputs`."""
    folds, chance = assign_folds(places.customers, places.left, _FOLDS, seed), chances(places)
    if_held, if_called = _outcomes(inputs, places, risks, folds, seed)
    has_risks, risks = risks is not None, if_held if risks is None else risks
    # A stratum tells the more, the nearer its groups are to equal.
    weights = chance * (1 - chance)
    expected = chance * if_held + (1 - chance) * if_called
    signals = (chance - places.called) / weights * (places.left - expected)

    rate = float(weights @ signals / (weights @ risks))
    rest = signals - rate * risks
    error = error_of_sum(weights * rest, places.customers) / float(weights @ risks)
    proposals = np.column_stack(
        [
            if_held - if_called - rate * risks,
            -rate * risks,  # Once it is centred, this gives everyone the same effect.
            *_regressions(inputs, risks, rest, weights, folds, seed),
        ]
    )
    # A fold's mean errs against that of the others, which says nothing of any customer.
    for fold in _each_fold(folds):
        proposals[fold] -= np.average(proposals[fold], axis=0, weights=weights[fold])

    def blend(rows: Flags) -> tuple[Floats, float, float]:
        root = np.sqrt(weights[rows])
        shares = nnls(proposals[rows] * root[:, None], rest[rows] * root)[0]
        gains = (weights * rest * (proposals @ shares))[rows]
        evidence = (
            float(gains.sum() / error_of_sum(gains, places.customers[rows])) if gains.any() else 0
        )
        moved = float(np.interp(evidence, _EVIDENCE, (0, 1)))
        return moved * shares, evidence, moved

    shares, evidence, moved = blend(np.ones(len(rest), bool))
    in_use = _save_rate(rate, error)
    held_out = in_use * risks
    if moved:
        for fold in _each_fold(folds):
            held_out[fold] += proposals[fold] @ blend(~fold)[0]
    # The churn model's risks will differ from those learned here, so the trees take these over.
    correction = proposals @ shares + (0 if has_risks else moved * in_use * risks)
    measured = around(rate, error)
    return Learned(signals, risks, measured, in_use, evidence, moved, correction, held_out)


def _save_rate(rate: float, error: float) -> float:
    """The save rate to plan with: the measured one if harm is shown, and else a positive one.

    That is the mean of the measured rate's normal distribution, cut off at zero.
    A rate that is below zero by chance would turn the ranking upside down.
    """
    if rate < -Z95 * error:
        return rate
    return rate + error * float(norm.pdf(rate / error) / norm.cdf(rate / error))


def _each_fold(folds: Rows) -> list[Flags]:
    return [folds == number for number in range(_FOLDS)]


def _sample(rows: Flags, seed: int) -> Rows:
    return np.random.default_rng(seed).permutation(np.flatnonzero(rows))[:_MOST_ROWS]


def _outcomes(
    inputs: Matrix, places: Assignments, risks: Floats | None, folds: Rows, seed: int
) -> tuple[Floats, Floats]:
    """Each row's chance of leaving if held back and if called, from trees that did not see it."""
    left, predicted = places.left, np.empty((2, len(folds)))
    odds = np.zeros(len(left)) if risks is None else logit(risks.clip(1e-4, 1 - 1e-4))
    odds += logit(left.mean()) - logit(expit(odds).mean())
    with_group = np.c_[inputs, places.called].astype(np.float32)

    def pool(rows: Flags) -> Any:
        sample = _sample(rows, seed)
        return Pool(with_group[sample], left[sample].astype(int), baseline=odds[sample])

    def classifier(iterations: int) -> Any:
        return CatBoostClassifier(iterations, 0.1, 4, random_seed=seed, **_QUIET)

    # One trial run sets the number of trees, so that each fold's can learn from all the others.
    trial = classifier(600).fit(
        pool(folds > 0), eval_set=pool(folds == 0), early_stopping_rounds=30
    )
    for unseen in _each_fold(folds):
        trees = classifier(max(trial.tree_count_, _FEWEST_TREES)).fit(pool(~unseen))
        for called in (0, 1):
            asked = np.c_[inputs[unseen], np.full(unseen.sum(), called, np.float32)]
            shift = trees.predict(asked, prediction_type="RawFormulaVal")
            predicted[called, unseen] = expit(odds[unseen] + shift)
    return predicted[0], predicted[1]


def _regressions(
    inputs: Matrix, risks: Floats, rest: Floats, weights: Floats, folds: Rows, seed: int
) -> Iterator[Floats]:
    """Proposes corrections by ridge regression on ranks and by shallow trees, fold by fold."""
    ranks = rankdata(inputs, axis=0).astype(np.float32) / len(inputs)
    # Stretching a rare 0/1 input would all but switch off its penalty.
    ranks = (ranks - ranks.mean(axis=0)) / np.maximum(ranks.std(axis=0), 0.25)
    scaled = (risks / np.sqrt(np.mean(risks**2))).astype(np.float32)
    learners: list[tuple[Matrix, Callable[[], Any]]] = [
        (np.c_[ranks, ranks * scaled[:, None]], lambda: RidgeCV(np.logspace(1, 6, 11))),
        (
            inputs,
            lambda: CatBoostRegressor(
                iterations=100,
                depth=3,
                learning_rate=0.04,
                l2_leaf_reg=200,
                random_strength=2,
                random_seed=seed,
                **_QUIET,
            ),
        ),
    ]
    for columns, learner in learners:
        predicted = np.empty(len(rest))
        for unseen in _each_fold(folds):
            rows = _sample(~unseen, seed)
            fitted = learner().fit(
                columns[rows], rest[rows], sample_weight=weights[rows] / weights.mean()
            )
            predicted[unseen] = fitted.predict(columns[unseen])
        yield predicted


def taught_trees(inputs: Matrix, correction: Floats, seed: int) -> Any:
    """One set of trees that gives the blend's correction, and smooths over its folds."""
    rows = _sample(np.ones(len(inputs), bool), seed)
    # The trees are stored, so no split is left as one customer's figure.
    steps = 10 ** (np.floor(np.log10(np.abs(inputs[rows]) + 1e-12)) - 2)
    trees = CatBoostRegressor(
        iterations=150, depth=5, learning_rate=0.15, random_seed=seed, **_QUIET
    )
    return trees.fit(np.rint(inputs[rows] / steps) * steps, correction[rows])
