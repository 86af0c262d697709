"""Synthetic customers in one flat table, and what becomes of them after a campaign."""

from pathlib import Path

import numpy as np
import polars as pl

from churn.campaign.plan_file import read_plan
from churn.formats.opening import open_sheets
from churn.records.schema import Floats

_SURNAMES = ["Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Maple", "Rowan", "Willow", "Yew"]


def customers(rows: int, seed: int = 0) -> pl.DataFrame:
    """The demo's columns. Each seed gives other customers, with other ids, from one population."""
    random = np.random.default_rng(seed)
    country = random.choice(["France", "Germany", "Spain"], rows, p=[0.5, 0.25, 0.25])
    female = random.random(rows) < 0.45
    retired = random.random(rows) < 0.13
    age = (
        np.where(retired, random.normal(57, 9, rows), random.normal(36.2, 7, rows))
        .clip(18, 90)
        .round()
    )
    funded = (country == "Germany") | (random.random(rows) < 0.52)
    products = 1 + (random.random(rows) < np.where(funded, 0.32, 0.74))
    products = np.where(
        random.random(rows) < 0.033, random.choice([3, 4], rows, p=[0.8, 0.2]), products
    )
    balance = np.where(funded, np.clip(random.normal(120_000, 30_000, rows), 4_000, 230_000), 0)
    active = random.random(rows) < 0.515
    table = pl.DataFrame(
        {
            "RowNumber": np.arange(1, rows + 1),
            "CustomerId": (seed + 1) * 100_000_000 + random.permutation(rows),
            "Surname": random.choice(_SURNAMES, rows),
            "CreditScore": np.clip(random.normal(650, 96, rows), 360, 850).round().astype(int),
            "Geography": country,
            "Gender": np.where(female, "Female", "Male"),
            "Age": age.astype(int),
            "Tenure": np.round(random.uniform(0, 10, rows)).astype(int),
            "Balance": balance.round(2),
            "NumOfProducts": products,
            "HasCrCard": (random.random(rows) < 0.705).astype(int),
            "IsActiveMember": active.astype(int),
            "EstimatedSalary": random.uniform(400, 199_800, rows).round(2),
        }
    )
    return table.with_columns(Exited=(random.random(rows) < risks(table)).astype(int))


def risks(table: pl.DataFrame) -> Floats:
    """The true chance that each of these customers leaves."""
    names = "Age", "IsActiveMember", "NumOfProducts", "Geography", "Gender", "Balance"
    age, active, products, country, gender, balance = (table[name].to_numpy() for name in names)
    log_odds = (
        -2.2
        + (2.2 + 1.8 * (1 - active)) * np.exp(-(((age - 55) / 12) ** 2))
        + np.array([0.2, -1.4, 3.0, 4.5])[products - 1]
        + 0.9 * (country == "Germany")
        + 0.5 * (gender == "Female")
        - 0.7 * active
        + 0.7 * (products == 2) * (balance > 0)
        - 0.6 * (products == 1) * (balance > 0)
    )
    return np.asarray(1 / (1 + np.exp(-log_odds)))


def outcomes(plan: Path, save_rate: float, seed: int = 0, drives_away: float = 0) -> pl.DataFrame:
    """Who leaves, if a plan's probabilities are right and a call keeps `save_rate` of leavers.

    With `drives_away`, it keeps only active members, and loses that share of the other stayers.
    """
    with open_sheets(plan) as sheets:
        planned = read_plan(sheets, str(plan))
    ids, called, risk = (
        planned.rows["customer_id"],
        planned.rows["called"],
        planned.rows["probability"],
    )
    effect = save_rate * risk
    if drives_away:
        effect = effect.zip_with(planned.inputs["IsActiveMember"] == 1, -drives_away * (1 - risk))
    risk = risk - effect * called.cast(pl.Int8)
    left = np.random.default_rng(seed).random(len(ids)) < risk.to_numpy()
    return pl.DataFrame({"CustomerId": ids, "Exited": left.astype(int)})
