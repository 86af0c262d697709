"""A seeded generator of synthetic bank customers. No row describes a real person.

`python -m training.synthetic ROWS [SEED] > customers.csv`
"""

import sys

import numpy as np
import polars as pl

_SURNAMES = ["Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Maple", "Rowan", "Willow", "Yew"]


def customers(rows: int, seed: int = 0) -> pl.DataFrame:
    """The demo's columns. Each seed gives other customers, with other ids, from one population."""
    random = np.random.default_rng(seed)
    country = random.choice(["France", "Germany", "Spain"], rows, p=[0.5, 0.25, 0.25])
    female = random.random(rows) < 0.45
    age = np.clip(np.round(17 + random.gamma(4.6, 4.75, rows)), 18, 90)
    products = random.choice([1, 2, 3, 4], rows, p=[0.508, 0.459, 0.027, 0.006])
    funded = (country == "Germany") | (random.random(rows) < 0.52)
    balance = np.where(funded, np.clip(random.normal(120_000, 30_000, rows), 4_000, 230_000), 0)
    active = random.random(rows) < 0.515
    log_odds = (
        -2.0
        + (1.6 + 1.4 * ~active) * np.exp(-(((age - 56) / 11) ** 2))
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


if __name__ == "__main__":
    customers(*map(int, sys.argv[1:])).write_csv(sys.stdout.buffer)
