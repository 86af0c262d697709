"""Logistic regression: every model's baseline, and the recipe of last resort."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from churn.models.encoder import Matrix
from churn.models.manifest import Logistic
from churn.records.schema import Flags

# The scaler sees this many rows at a time, so that it never copies the whole matrix.
_BLOCK = 20_000
# A larger matrix is fitted in single precision, to halve its copy.
_MOST_IN_DOUBLES = 20_000_000


def fit_logistic(inputs: Matrix, left: Flags) -> Logistic:
    """Fitted on standardised numbers, with the scaling folded back into the weights."""
    scaler, is_flag = StandardScaler(), np.ones(inputs.shape[1], bool)
    for block in np.split(inputs, range(_BLOCK, len(inputs), _BLOCK)):
        scaler.partial_fit(block)
        is_flag &= ((block == 0) | (block == 1)).all(axis=0)
    # Stretching a rare 0/1 input would all but switch off its penalty.
    scale = np.where(is_flag, 1.0, scaler.scale_)
    scaled = inputs.astype(float if inputs.size <= _MOST_IN_DOUBLES else np.float32)
    scaled -= scaler.mean_
    scaled /= scale
    fitted = LogisticRegression(max_iter=1000).fit(scaled, left)
    weights = fitted.coef_[0] / scale
    return Logistic(
        weights=weights.tolist(), intercept=fitted.intercept_[0] - weights @ scaler.mean_
    )
