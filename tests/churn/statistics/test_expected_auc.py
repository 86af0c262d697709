"""The AUC that scores are expected to have, where outcomes are known only as chances."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from churn.statistics.metrics import expected_auc


def test_each_customer_counts_as_part_leaver_and_part_stayer():
    random = np.random.default_rng(0)
    chances = random.random(300)
    scores = (chances + random.normal(0, 0.3, 300)).round(1)
    reference = roc_auc_score(
        np.repeat([1, 0], 300), np.tile(scores, 2), sample_weight=np.r_[chances, 1 - chances]
    )
    assert expected_auc(chances, scores) == pytest.approx(reference)
