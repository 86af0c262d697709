"""What a model's features reveal of the columns kept out of it, and what that costs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from churn.history.features import Feature
from churn.models.manifest import Protected
from churn.outcomes.labelled import Labelled
from churn.records.schema import Field, Flags, Floats, Number, Values
from churn.statistics.estimates import Estimate
from churn.statistics.groups import groups_of
from churn.statistics.metrics import auc, auc_difference, count_customers
from churn.statistics.parity import Audited

_MOST_ROWS = 30_000
# An AUC over fewer is too noisy to name the group that is revealed best.
_FEWEST_IN_A_GROUP = 50


@dataclass(frozen=True)
class KeptOut:
    """A column that is no feature, with its values for the training table and the test table."""

    kind: str
    feature: Feature | None
    train: Audited
    test: Audited | None


def examined(
    columns: Sequence[KeptOut], train: Labelled, test: Labelled, seed: int
) -> Iterator[Protected]:
    train = train[train.sample(_MOST_ROWS)]
    without = cache(lambda: _trees(train.values, train.left, test.values, seed))
    for one in columns:
        ours = one.train[train.rows]
        revealed = max(_revealed(train, ours, seed), default=(None, None))
        yield Protected(
            field=ours.field,
            kind=one.kind,
            feature=one.feature,
            revealed_auc=revealed[0],
            revealed_group=revealed[1],
            auc_lost=one.test
            and _auc_lost(train, test, ours, one.test[test.rows], without(), seed),
        )


def _revealed(train: Labelled, column: Audited, seed: int) -> Iterator[tuple[float, str]]:
    """For each group, how well trees tell it from the rest, among customers new to them."""
    unseen = (
        np.random.default_rng([seed, len(train)]).random(train.customers.max() + 1)[train.customers]
        < 0.4
    )
    groups = list(groups_of(column.field, column.values).items())
    for name, among in groups[:1] if len(groups) == 2 else groups:
        parts = (side & half for side in (among, ~among) for half in (unseen, ~unseen))
        if min(count_customers(train.customers[part]) for part in parts) >= _FEWEST_IN_A_GROUP:
            scores = _trees(train.values[~unseen], among[~unseen], train.values[unseen], seed)
            yield auc(among[unseen], scores), name


def _auc_lost(
    train: Labelled, test: Labelled, ours: Audited, theirs: Audited, without: Floats, seed: int
) -> Estimate:
    """`without` are the test scores of trees that lack the column."""
    widened = np.c_[train.values, _inputs(ours)], train.left, np.c_[test.values, _inputs(theirs)]
    lost, low, high = auc_difference(test.left, _trees(*widened, seed), without, test.customers)
    return Estimate(value=lost, low=low, high=high)


def _inputs(column: Audited) -> Values:
    field: Field = column.field
    if isinstance(field, Number):
        return column.values
    return np.asarray(column.values[:, None] == np.arange(len(field.values)), float)


def _trees(values: Values, labels: Flags, others: Values, seed: int) -> Floats:
    from catboost import CatBoostClassifier

    trees: Any = CatBoostClassifier(
        iterations=150,
        depth=4,
        learning_rate=0.08,
        border_count=32,
        random_seed=seed,
        allow_writing_files=False,
        logging_level="Silent",
    )
    odds: Floats = trees.fit(values, labels).predict(others, prediction_type="RawFormulaVal")
    return odds
