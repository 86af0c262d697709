"""The record and the reply, for the peers that validate with pydantic."""

from network import annotations
from pydantic import BaseModel, Field, create_model
from typing_extensions import TypedDict

Customer = create_model("Customer", **annotations(Field))


class Batch(BaseModel):
    customers: list[Customer]


class Score(TypedDict):
    customer_id: str
    churn_probability: float
    churn: bool


class Scores(TypedDict):
    predictions: list[Score]
