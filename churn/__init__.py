"""Scores a bank's customers for churn: `churn.load("models").score(customers)`."""

from churn.api import Model, load
from churn.errors import ChurnError, InputError, ModelError
from churn.models.store import demo_folder

__all__ = ["ChurnError", "InputError", "Model", "ModelError", "demo_folder", "load"]
