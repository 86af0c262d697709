"""Offline: a table in, a model version out. `training.train("customers.csv")`.

Training needs the `train` extra. Importing this package does not.
"""

from training.options import Options
from training.pipeline import Trained, retrain, train

__all__ = ["Options", "Trained", "retrain", "train"]
