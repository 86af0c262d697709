"""The baselines that a model must beat: logistic regression, and saying that everyone stays."""

from dataclasses import dataclass

import numpy as np

from churn.models.encoder import Encoder, Input, Matrix
from churn.models.engines import predict
from churn.models.manifest import Logistic
from churn.outcomes.labelled import Labelled
from churn.records.schema import Floats, Values

EVERYONE_STAYS = "everyone stays"
LOGISTIC = "logistic regression"


def baseline_scores(
    customers: Labelled,
    inputs: tuple[Input, ...],
    logistic: Logistic,
    churn_rate: float,
    threshold: float,
) -> dict[str, Floats]:
    """Each baseline's probabilities for these customers, by the baseline's name."""
    return {
        LOGISTIC: predict(_LogisticEngine(Encoder(inputs), logistic), customers.values),
        EVERYONE_STAYS: np.full(len(customers), min(churn_rate, threshold)),
    }


@dataclass(frozen=True)
class _LogisticEngine:
    encoder: Encoder
    logistic: Logistic

    def encode(self, values: Values) -> Matrix:
        return self.encoder(values)

    def run(self, inputs: Matrix) -> Matrix:
        return np.asarray(0.5 + 0.5 * np.tanh(log_odds(self.logistic, inputs) / 2), np.float32)


def log_odds(logistic: Logistic, inputs: Matrix) -> Floats:
    odds: Floats = inputs @ np.array(logistic.weights, np.float32) + np.float64(logistic.intercept)
    return odds
