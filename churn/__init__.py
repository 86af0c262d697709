"""Scores a bank's customers for churn: `churn.load("models").score(customers)`."""

from churn.errors import ChurnError, InputError, ModelError
from churn.model import Model
from churn.store import demo_folder, load

__all__ = ["ChurnError", "InputError", "Model", "ModelError", "demo_folder", "load"]
