"""Learned effects on simulated trials, where the truth is known.

A churn model is trained once, on 10,000 other synthetic customers. Each trial calls half of its
customers. The figure is the true effect among the best tenth of 20,000 new customers, as a multiple
of that among the riskiest tenth.
"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import training
from benchmarks.common import header, row
from churn.formats.opening import open_table
from churn.scoring.tables import score_table
from training import synthetic
from training.synthetic.flat import risks


def one_save_rate(customers, risk):
    return 0.25 * risk


def active_helped(customers, risk):
    """Calls keep half of the active who would leave. Of the others, a few are reminded to go."""
    is_active = customers["IsActiveMember"].to_numpy()
    return np.where(is_active, 0.5 * risk, 0.04 * risk - 0.04 * (1 - risk))


def graded(customers, risk):
    """From help to harm by degrees, along two fields that have no say in the risk."""
    lean = (customers["CreditScore"] - 650) / 40 + (customers["Tenure"] - 5) / 2
    helped = 1 / (1 + np.exp(-lean.to_numpy()))
    return 0.5 * helped * risk - 0.75 * (1 - helped) * (1 - risk)


def trial(size, seed, effect):
    customers, random = synthetic.customers(size, seed), np.random.default_rng([seed, size])
    risk, called = risks(customers), random.random(size) < 0.5
    left = random.random(size) < risk - called * effect(customers, risk)
    return customers.with_columns(group=np.where(called, "call", "control"), Exited=left * 1)


def main():
    with tempfile.TemporaryDirectory() as store:
        model = training.train(synthetic.customers(10_000, 900), models=store).model
        new = synthetic.customers(20_000, 901)
        by_risk = model.score(new)["churn_probability"].to_numpy()
        header("calls", "customers", "trials", "moved", "mean", "worst", "knowing the truth")
        for effect, sizes in {
            one_save_rate: {1_000: 30, 3_000: 15, 10_000: 8, 100_000: 2},
            active_helped: {10_000: 10, 100_000: 2},
            graded: {10_000: 10, 100_000: 2},
        }.items():
            truth = effect(new, risks(new))

            def kept(scores, truth=truth):
                return truth[np.argsort(-scores)[: len(new) // 10]].mean()

            for size, count in sizes.items():
                ratios, moved = [], 0
                for seed in range(100, 100 + count):
                    how = training.TrialOptions(name=f"{effect.__name__}-{size}-{seed}")
                    learned, _ = training.learn(trial(size, seed, effect), how, models=Path(store))
                    with open_table(new) as table:
                        scored = pl.concat(score_table(model, table, effects=learned))
                    ratios.append(kept(scored["effect"].to_numpy()) / kept(by_risk))
                    moved += learned.manifest.moved > 0
                figures = np.mean(ratios), min(ratios), kept(truth) / kept(by_risk)
                name = effect.__name__.replace("_", " ")
                row([name, f"{size:,}", count, moved, *(f"{each:.3f}" for each in figures)])


if __name__ == "__main__":
    main()
