"""Scores Spark DataFrames through the same core. Needs the `spark` extra on every executor."""

from churn.spark.history import features
from churn.spark.scoring import score

__all__ = ["features", "score"]
