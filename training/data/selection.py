"""Chooses among a history's many features, by keeping those that boosted trees use."""

from collections.abc import Collection, Mapping

import numpy as np

from churn.days import Days
from churn.records.schema import Flags, Floats, Rows
from churn.tables.table import Column
from training.data.columns import ColumnValues
from training.data.splits import assign_folds

# More features would slow scoring and blur the reasons. Chosen by judgement, as are those below.
MOST_FEATURES = 32

# Where few leave, further stayers add little to a comparison of features.
_MOST_OF_A_CLASS = 24_000
# A feature tells the day if its commonest value has the first share of rows within each cut-off,
# and no more than the second over all of them.
_SHARED_ON_A_DAY, _SHARED_THROUGHOUT = 0.9, 0.4
# The numbers of features to try, each about half to two thirds of the one before.
_SIZES = 64, MOST_FEATURES, 20, 12, 8


def unused(
    columns: Mapping[Column, ColumnValues],
    kept: Collection[Column],
    rows: Rows,
    left: Flags,
    customers: Rows,
    seed: int,
) -> list[Column]:
    """The columns to drop, because the set without them does best.

    It drops some at a time, since features that say the same thing share their importance.
    Of the sets that are small enough, it takes the one that did best on the trees' validation rows.
    """
    shuffled = np.random.default_rng(seed).permutation(len(rows))
    sample = np.concatenate([shuffled[side[shuffled]][:_MOST_OF_A_CLASS] for side in (left, ~left)])
    rows, left = rows[sample], left[sample]
    validation = assign_folds(customers[rows], left, 4, seed) == 0
    chosen, tried = sorted(columns, key=lambda ref: ref.name), []
    while True:
        values = np.array([columns[ref].values[rows] for ref in chosen], np.float32).T
        loss, uses = _fit_trees(values, left, validation, seed)
        if len(chosen) <= MOST_FEATURES:
            tried.append((loss, chosen))
        if len(chosen) <= _SIZES[-1]:
            break
        size = next(size for size in _SIZES if size < len(chosen))
        best = np.argsort(-uses, kind="stable")[: min(size, max(np.count_nonzero(uses), 1))]
        chosen = [chosen[place] for place in sorted(best)]
    used = {*min(reversed(tried), key=lambda trial: trial[0])[1], *kept}
    return [ref for ref in columns if ref not in used]


def tells_the_day(values: Floats, days: Days) -> bool:
    """Whether nearly everyone shares a value at each cut-off, and not the same at the next.

    The days since a monthly fee are an example. A model would know each cut-off by it, and give
    later customers the churn of whichever fell on their day of the month.
    """

    def commonest(cells: Floats) -> int:
        return int(np.unique(cells, return_counts=True)[1].max())

    if commonest(values) > _SHARED_THROUGHOUT * len(values):
        return False
    by_day = (commonest(values[days == day]) for day in np.unique(days))
    return sum(by_day) >= _SHARED_ON_A_DAY * len(values)


def _fit_trees(
    values: np.ndarray, left: Flags, validation: Flags, seed: int
) -> tuple[float, Floats]:
    """The least loss on the rows `validation`, and how much each column was used."""
    from catboost import CatBoostClassifier

    trees = CatBoostClassifier(
        iterations=400,
        depth=4,
        learning_rate=0.1,
        rsm=min(1, 30 / values.shape[1]),
        border_count=32,
        early_stopping_rounds=30,
        random_seed=seed,
        allow_writing_files=False,
        logging_level="Silent",
    )
    trees.fit(
        values[~validation],
        left[~validation],
        eval_set=(values[validation], left[validation]),
        use_best_model=False,
    )
    return trees.get_best_score()["validation"]["Logloss"], trees.get_feature_importance()
