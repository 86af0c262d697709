"""By simulation: how often drift is reported, by the size of the sample and of the shift."""

import argparse
import tempfile
import time

import numpy as np
import polars as pl

import training
from app.serving.monitored_model import MonitoredModel
from benchmarks.common import header, row
from benchmarks.workloads import DEMO
from churn.drift.counts import DriftMonitor
from churn.formats.opening import open_table
from churn.records.validator import Checked
from churn.scoring.entry import score
from churn.scoring.tables import score_table
from training import synthetic

SIZES = 300, 1000, 10_000, 100_000
MODELS, DRAWS = 10, 20


def moved_to(country, share):
    moved = (pl.col("RowNumber") % 100 < 100 * share / 0.75) & (pl.col("Geography") != country)
    return pl.when(moved).then(pl.lit(country)).otherwise("Geography").alias("Geography")


SHIFTS = {
    "none (false alarms)": pl.col("Age"),
    **{f"age + {years} years": pl.col("Age") + years for years in (1, 2, 3, 5)},
    **{f"balances + {rise:.0%}": pl.col("Balance") * (1 + rise) for rise in (0.05, 0.1, 0.2)},
    **{
        f"Germany from 25% to {0.25 + rise:.0%}": moved_to("Germany", rise) for rise in (0.06, 0.15)
    },
    "3% in a new country": moved_to("Italy", 0.0225),
}


def reports_drift(model, customers):
    watcher = DriftMonitor(model)
    with open_table(customers) as table:
        list(score_table(model, table, observers=[watcher.add]))
    return watcher.drift().status == "drift"


def main():
    """Several models, since a training table is itself a sample of its population."""
    with tempfile.TemporaryDirectory() as store:
        tables = (synthetic.customers(10_000, seed) for seed in range(MODELS))
        models = [training.train(table, models=store).model for table in tables]
    alarms = np.zeros((len(SHIFTS), len(SIZES)))
    for column, rows in enumerate(SIZES):
        draws = MODELS * (DRAWS if rows < 100_000 else DRAWS // 4)
        for draw in range(draws):
            customers, model = synthetic.customers(rows, 100 + draw), models[draw % MODELS]
            found = [
                reports_drift(model, customers.with_columns(shift)) for shift in SHIFTS.values()
            ]
            alarms[:, column] += np.array(found) / draws
    header("shift", *(f"{rows:,} rows" for rows in SIZES))
    for name, shares in zip(SHIFTS, alarms, strict=True):
        row([name, *map("{:.1%}".format, shares)])


def cost():
    """What the service spends on its score and drift counts."""
    served = MonitoredModel(DEMO, None, None)
    header("customers scored together", "µs a customer to count them")
    for size in (1, 16, 1000):
        checked, _ = DEMO.validator.check(synthetic.customers(64_000).to_dicts())
        parts = np.split(checked.values, len(checked.values) // size)
        batches = [score(DEMO, Checked(part), None) for part in parts]
        began = time.perf_counter()
        for scores in batches:
            served.observe(scores)
        served.flush()
        row([size, f"{1e6 * (time.perf_counter() - began) / len(checked.values):.2f}"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cost", action="store_true", help="time the service's counting instead")
    cost() if parser.parse_args().cost else main()
