"""Offline: a table in, a model version out. `training.train("customers.csv")`.

Training needs the `train` extra. Importing this package does not.
"""

from training.learning import learn
from training.options import Options, TrialOptions
from training.pipeline import retrain, train
from training.trained import Trained

__all__ = ["Options", "Trained", "TrialOptions", "learn", "retrain", "train"]
