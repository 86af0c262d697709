"""Synthetic customers in one flat table, and what becomes of them after a campaign."""

from pathlib import Path

import numpy as np
import polars as pl

from churn.formats.opening import open_table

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
    log_odds = (
        -2.2
        + (2.2 + 1.8 * ~active) * np.exp(-(((age - 55) / 12) ** 2))
        + np.array([0.2, -1.4, 3.0, 4.5])[products - 1]
        + 0.9 * (country == "Germany")
        + 0.5 * female
        - 0.7 * active
        + 0.7 * (products == 2) * funded
        - 0.6 * (products == 1) * funded
    )
    return pl.DataFrame(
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
            "Exited": (random.random(rows) < 1 / (1 + np.exp(-log_odds))).astype(int),
        }
    )


def outcomes(plan: Path, save_rate: float, seed: int = 0) -> pl.DataFrame:
    """Who leaves, if a plan's probabilities are right and a call keeps `save_rate` of leavers."""
    with open_table(plan) as table:
        positions = [table.require(name) for name in ("customer_id", "group", "churn_probability")]
        columns = table.whole(positions).columns
    ids, groups, probabilities = (columns[position] for position in positions)
    risk = probabilities.cast(pl.Float64) * (1 - save_rate * (groups == "contact").cast(pl.Int8))
    left = np.random.default_rng(seed).random(len(ids)) < risk.to_numpy()
    return pl.DataFrame({"CustomerId": ids, "Exited": left.astype(int)})
