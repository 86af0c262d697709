"""The teacher: boosted trees, blended with logistic regression as validation rows ask."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from catboost import CatBoostClassifier
from scipy.optimize import minimize
from scipy.special import expit

from churn.evaluation.baselines import log_odds
from churn.models.encoder import Matrix
from churn.models.manifest import Logistic
from churn.records.schema import Flags, Floats, Rows
from churn.statistics.metrics import log_losses
from churn.tables.options import Progress
from training.recipes.linear import fit_logistic

FOLDS = 5

# Past this, each member and the student learn from a sample: more rows cost minutes and add little.
MOST_ROWS = 200_000
# Ordered boosting overfits a small table less, and is too slow for one of more cells than this.
_MOST_ORDERED_CELLS = 500_000


@dataclass(frozen=True)
class Teacher:
    """A set of trees for each fold, and their blend with logistic regression.

    The two losses are for each training row, from the member that did not learn from it.
    """

    members: list[Any]
    logistic: Logistic
    blend: Floats
    losses: Floats
    logistic_losses: Floats

    def __call__(self, inputs: Matrix) -> Floats:
        trees = np.mean([_tree_odds(member, inputs) for member in self.members], axis=0)
        return _blended(self.blend, trees, log_odds(self.logistic, inputs))


def fit_teacher(
    inputs: Matrix, left: Flags, folds: Rows, logistic: Logistic, seed: int, progress: Progress
) -> Teacher:
    random = np.random.default_rng(seed)
    members, trees, linear = [], np.empty(len(left)), np.empty(len(left))
    for fold in range(FOLDS):
        progress("Fitting the teacher", fold / FOLDS)
        unseen = folds == fold
        rows = random.permutation(np.flatnonzero(~unseen))[:MOST_ROWS]
        stop_rows = random.permutation(np.flatnonzero(unseen))[: MOST_ROWS // 4]
        ordered = fold % 2 == 0 and inputs.size <= _MOST_ORDERED_CELLS
        member = _trees(len(rows), ordered, seed + fold)
        member.fit(inputs[rows], left[rows], eval_set=(inputs[stop_rows], left[stop_rows]))
        members.append(member)
        trees[unseen] = _tree_odds(member, inputs[unseen])
        linear[unseen] = log_odds(fit_logistic(inputs[rows], left[rows]), inputs[unseen])
    progress("Fitting the teacher", 1)

    blend = _fit_blend(left, trees, linear)
    losses = log_losses(left, _blended(blend, trees, linear))
    return Teacher(members, logistic, blend, losses, log_losses(left, expit(linear)))


def _trees(rows: int, ordered: bool, seed: int) -> Any:
    return CatBoostClassifier(
        iterations=2000,
        depth=5,
        boosting_type="Ordered" if ordered else "Plain",
        learning_rate=0.1 if ordered else 0.05 * max(1, rows / 20_000) ** 0.5,
        early_stopping_rounds=40 if ordered else 100,
        random_seed=seed,
        allow_writing_files=False,
        logging_level="Silent",
    )


def _tree_odds(member: Any, inputs: Matrix) -> Floats:
    odds: Floats = member.predict(inputs, prediction_type="RawFormulaVal")
    return odds


def _blended(blend: Floats, trees: Floats, linear: Floats) -> Floats:
    """Blends two log odds. The floor is the share who leave whatever their record says."""
    of_trees, of_linear, shift, floor = blend
    probabilities: Floats = floor + (1 - floor) * expit(
        of_trees * trees + of_linear * linear + shift
    )
    return probabilities


def _fit_blend(left: Flags, trees: Floats, linear: Floats) -> Floats:
    def loss(blend: Floats) -> float:
        return float(log_losses(left, _blended(blend, trees, linear)).mean())

    bounds = [(0, 3), (0, 1.5), (-5, 5), (0, left.mean() / 3)]
    blend: Floats = minimize(loss, [1, 0, 0, 0], bounds=bounds).x
    return blend
