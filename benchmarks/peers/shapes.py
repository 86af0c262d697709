"""The record and the reply, for the peers that validate with pydantic."""

from typing import TypedDict

from network import annotations
from pydantic import BaseModel, Field, create_model

Customer = create_model("Customer", **annotations(Field))


class Batch(BaseModel):
    customers: list[Customer]


class Score(TypedDict):
    customer_id: str
    churn_probability: float
    churn: bool


class Scores(TypedDict):
    predictions: list[Score]
