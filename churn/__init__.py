"""Predicts which of a bank's customers will leave, and runs the campaigns that could keep them.

`churn.load("models").score(customers)` scores a table. `churn.Workspace` does every other job.
"""

from churn.api import Model, load
from churn.errors import (
    AmbiguousIdError,
    ChurnError,
    ForbiddenError,
    InputError,
    JournalError,
    ModelError,
    NotFoundError,
    Notice,
)
from churn.models.store import demo_folder
from churn.workspace.actor import Actor, Permission
from churn.workspace.requests import (
    CustomerRequest,
    EvaluateRequest,
    OptOutsRequest,
    OutcomesRequest,
    PlanRequest,
    ResultRequest,
    ScoreRequest,
    StartRequest,
)
from churn.workspace.workspace import Workspace

__all__ = [
    "Actor",
    "AmbiguousIdError",
    "ChurnError",
    "CustomerRequest",
    "EvaluateRequest",
    "ForbiddenError",
    "InputError",
    "JournalError",
    "Model",
    "ModelError",
    "NotFoundError",
    "Notice",
    "OptOutsRequest",
    "OutcomesRequest",
    "Permission",
    "PlanRequest",
    "ResultRequest",
    "ScoreRequest",
    "StartRequest",
    "Workspace",
    "demo_folder",
    "load",
]
