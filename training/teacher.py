"""The teacher: boosted trees, leaning on logistic regression as far as validation rows ask."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from catboost import CatBoostClassifier
from scipy.special import expit

from churn.encoder import Matrix
from churn.manifest import Logistic
from churn.metrics import log_losses
from churn.schema import Flags, Floats, Rows
from training.linear import fit_logistic, log_odds
from training.options import Progress

FOLDS = 5

# Past this, each member learns from its own sample: more rows cost minutes and add little.
_MOST_ROWS = 200_000


@dataclass(frozen=True)
class Teacher:
    """The two losses are for each training row, from the member that did not learn from it."""

    members: list[Any]
    logistic: Logistic
    lean: float
    losses: Floats
    logistic_losses: Floats

    def __call__(self, inputs: Matrix) -> Floats:
        trees = np.mean([_tree_odds(member, inputs) for member in self.members], axis=0)
        return _mixed(trees, log_odds(self.logistic, inputs), self.lean)


def fit_teacher(
    inputs: Matrix, left: Flags, folds: Rows, logistic: Logistic, seed: int, progress: Progress
) -> Teacher:
    random = np.random.default_rng(seed)
    members, trees, linear = [], np.empty(len(left)), np.empty(len(left))
    for fold in range(FOLDS):
        progress("Fitting the teacher", fold / FOLDS)
        unseen = folds == fold
        rows = random.permutation(np.flatnonzero(~unseen))[:_MOST_ROWS]
        stop_rows = random.permutation(np.flatnonzero(unseen))[: _MOST_ROWS // 4]
        member = CatBoostClassifier(
            iterations=2000,
            depth=5,
            learning_rate=0.05 * max(1, len(rows) / 20_000) ** 0.5,
            early_stopping_rounds=100,
            random_seed=seed + fold,
            allow_writing_files=False,
            logging_level="Silent",
        ).fit(inputs[rows], left[rows], eval_set=(inputs[stop_rows], left[stop_rows]))
        members.append(member)
        trees[unseen] = _tree_odds(member, inputs[unseen])
        linear[unseen] = log_odds(fit_logistic(inputs[rows], left[rows]), inputs[unseen])
    progress("Fitting the teacher", 1)

    losses = {lean: log_losses(left, _mixed(trees, linear, lean)) for lean in np.linspace(0, 1, 11)}
    lean = min(losses, key=lambda lean: losses[lean].mean())
    return Teacher(members, logistic, lean, losses[lean], losses[1.0])


def _tree_odds(member: Any, inputs: Matrix) -> Floats:
    odds: Floats = member.predict(inputs, prediction_type="RawFormulaVal")
    return odds


def _mixed(trees: Floats, linear: Floats, lean: float) -> Floats:
    probabilities: Floats = expit((1 - lean) * trees + lean * linear)
    return probabilities
