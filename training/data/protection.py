"""Measures what the features reveal of each protected column, and the AUC lost without it."""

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

# Several sets of trees are fitted for each column, so they learn from a sample of this size.
_MOST_ROWS = 30_000
# The share of customers on whom the trees are judged. It is large so that small groups have some.
_UNSEEN_SHARE = 0.4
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
    """The manifest's record of each column that is kept out."""
    train = train[train.sample(_MOST_ROWS)]
    without = cache(lambda: _trees(train.values, train.left, test.values, seed))
    for column in columns:
        in_train = column.train[train.rows]
        revealed = max(_revealed(train, in_train, seed), default=(None, None))
        yield Protected(
            field=in_train.field,
            kind=column.kind,
            feature=column.feature,
            revealed_auc=revealed[0],
            revealed_group=revealed[1],
            auc_lost=column.test
            and _auc_lost(train, test, in_train, column.test[test.rows], without(), seed),
        )


def _revealed(train: Labelled, column: Audited, seed: int) -> Iterator[tuple[float, str]]:
    """For each group, how well trees tell it from the rest, among customers new to them."""
    draws = np.random.default_rng([seed, len(train)]).random(train.customers.max() + 1)
    unseen = draws[train.customers] < _UNSEEN_SHARE
    groups = list(groups_of(column.field, column.values).items())
    for name, among in groups[:1] if len(groups) == 2 else groups:
        parts = (side & half for side in (among, ~among) for half in (unseen, ~unseen))
        if min(count_customers(train.customers[part]) for part in parts) >= _FEWEST_IN_A_GROUP:
            scores = _trees(train.values[~unseen], among[~unseen], train.values[unseen], seed)
            yield auc(among[unseen], scores), name


def _auc_lost(
    train: Labelled, test: Labelled, in_train: Audited, in_test: Audited, without: Floats, seed: int
) -> Estimate:
    """The AUC that trees gain from the column. `without` are their test scores without it."""
    widened = (
        np.c_[train.values, _inputs(in_train)],
        train.left,
        np.c_[test.values, _inputs(in_test)],
    )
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
