"""Of a history's many features, keeps those that boosted trees use."""

from collections.abc import Collection, Mapping

import numpy as np

from churn.records.schema import Flags, Rows
from training.data.columns import Column
from training.data.splits import assign_folds

MOST_FEATURES = 32

_MOST_ROWS = 120_000
# A feature must have this percentage of the trees' importance.
_LEAST_USED = 0.5


def unused(
    columns: Mapping[int, Column],
    kept: Collection[int],
    rows: Rows,
    left: Flags,
    customers: Rows,
    seed: int,
) -> list[int]:
    """Drops half at a time, since features that say the same thing share their importance."""
    from catboost import CatBoostClassifier

    sample = np.random.default_rng(seed).permutation(len(rows))[:_MOST_ROWS]
    rows, left = rows[sample], left[sample]
    stops = assign_folds(customers[rows], left, 5, seed) == 0
    chosen = sorted(columns, key=lambda position: columns[position].name)
    for most in (2 * MOST_FEATURES, MOST_FEATURES):
        values = np.array([columns[position].values[rows] for position in chosen], np.float32).T
        trees = CatBoostClassifier(
            iterations=400,
            depth=4,
            learning_rate=0.1,
            rsm=min(1, 30 / len(chosen)),
            border_count=32,
            early_stopping_rounds=30,
            random_seed=seed,
            allow_writing_files=False,
            logging_level="Silent",
        )
        trees.fit(
            values[~stops],
            left[~stops],
            eval_set=(values[stops], left[stops]),
            use_best_model=False,
        )
        uses = trees.get_feature_importance()
        best = np.argsort(-uses, kind="stable")[:most]
        least = _LEAST_USED if most == MOST_FEATURES else 0
        chosen = [chosen[place] for place in sorted(best) if uses[place] > least] or chosen
    return [position for position in columns if position not in (*chosen, *kept)]
