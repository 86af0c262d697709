"""Logistic regression: every model's baseline, and the recipe of last resort."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from churn.models.encoder import Matrix
from churn.models.manifest import Logistic
from churn.records.schema import Flags


def fit_logistic(inputs: Matrix, left: Flags) -> Logistic:
    """Fitted on standardised numbers, with the scaling folded back into the weights."""
    scaler = StandardScaler().fit(inputs)
    # Stretching a rare 0/1 input would all but switch off its penalty.
    scale = np.where(((inputs == 0) | (inputs == 1)).all(axis=0), 1.0, scaler.scale_)
    fitted = LogisticRegression(max_iter=1000).fit((inputs - scaler.mean_) / scale, left)
    weights = fitted.coef_[0] / scale
    return Logistic(
        weights=weights.tolist(), intercept=fitted.intercept_[0] - weights @ scaler.mean_
    )
