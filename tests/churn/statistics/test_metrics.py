import numpy as np
import pytest
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from churn.statistics.metrics import auc, auc_difference, calibration, measure, ranking


def sample(seed, rows=1000):
    random = np.random.default_rng(seed)
    scores = random.beta(2, 5, rows)
    return random.random(rows) < scores, scores


@pytest.mark.parametrize("digits", [2, 6], ids=["with ties", "without"])
def test_each_metric_is_scikit_learns(digits):
    left, scores = sample(0)
    scores = scores.round(digits).clip(0.01)
    ours, verdicts = measure(left, scores, 0.4), scores > 0.4
    expected = {
        "auc": reference.roc_auc_score(left, scores),
        "average_precision": reference.average_precision_score(left, scores),
        "log_loss": reference.log_loss(left, scores),
        "brier": reference.brier_score_loss(left, scores),
        "accuracy": reference.accuracy_score(left, verdicts),
        "precision": reference.precision_score(left, verdicts),
        "recall": reference.recall_score(left, verdicts),
        "f1": reference.f1_score(left, verdicts),
    }
    assert {name: getattr(ours, name) for name in expected} == pytest.approx(expected)
    matrix = [
        [ours.true_negatives, ours.false_positives],
        [ours.false_negatives, ours.true_positives],
    ]
    assert matrix == reference.confusion_matrix(left, verdicts).tolist()

    observed, predicted = calibration_curve(left, scores, n_bins=10, strategy="quantile")
    np.testing.assert_allclose(calibration(left, scores)[:2], [predicted, observed])
    false_rate, true_rate, _ = reference.roc_curve(left, scores, drop_intermediate=False)
    flagged, caught = ranking(left, scores)
    np.testing.assert_allclose(
        [caught / left.sum(), (flagged - caught) / (~left).sum()], [true_rate, false_rate]
    )


def test_the_riskiest_tenth_and_the_calibration_error():
    left, scores = sample(1)
    ours, order = measure(left, scores, 0.5), np.argsort(scores)
    assert ours.leavers_in_riskiest_tenth == pytest.approx(left[order[-100:]].sum() / left.sum())
    gaps = (scores - left)[order].reshape(10, 100).mean(axis=1)
    assert ours.calibration_error == pytest.approx(np.abs(gaps).mean())


def test_intervals_count_customers_not_rows():
    left, scores = sample(2, 500)
    customers = np.repeat(np.arange(500), 11)
    repeated = measure(left[customers], scores[customers], 0.5, customers)
    assert repeated.auc_interval == pytest.approx(measure(left, scores, 0.5).auc_interval)
    assert (repeated.rows, repeated.customers) == (5500, 500)

    # Where a customer's rows differ, and some end in leaving, a bootstrap by customer is the judge.
    random = np.random.default_rng(0)
    left = left[customers] & (random.random(5500) < 0.7)
    scores = scores[customers] + random.normal(0, 0.05, 5500)
    draws = ((11 * random.integers(500, size=(500, 1)) + np.arange(11)).ravel() for _ in range(500))
    expected = np.quantile([auc(left[rows], scores[rows]) for rows in draws], [0.025, 0.975])
    assert measure(left, scores, 0.5, customers).auc_interval == pytest.approx(expected, abs=0.008)


def test_the_intervals_cover_the_truth_19_times_in_20():
    def draw(seed, rows):
        left, scores = sample(seed, rows)
        return left, scores, scores + np.random.default_rng([seed, 1]).normal(0, 0.1, rows)

    left, scores, noisier = draw(0, 1_000_000)
    area, gap = measure(left, scores, 0.5).auc, auc_difference(left, scores, noisier)[0]
    covered = []
    for left, scores, noisier in (draw(seed, 500) for seed in range(1, 601)):
        low, high = measure(left, scores, 0.5).auc_interval
        _, gap_low, gap_high = auc_difference(left, scores, noisier)
        covered.append([low < area < high, gap_low < gap < gap_high])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.025)
