"""Reasons against `shap` on the demo's held-out customers: one network, one background."""

import time
from functools import partial

import numpy as np
import pandas as pd
import shap
from sklearn.model_selection import StratifiedKFold

from benchmarks.common import header, public_table, row
from benchmarks.workloads import DEMO
from churn.models.engines import predict


def main():
    table = pd.read_csv(public_table("Churn_Modelling.csv"))
    _, held_out = next(
        StratifiedKFold(5, shuffle=True, random_state=0).split(table, table["Exited"])
    )
    values = DEMO.validator.check(table.iloc[held_out].to_dict("records"))[0].values
    background = DEMO.validator.check(DEMO.manifest.background)[0].values
    network, walk = partial(predict, DEMO.engine), 2 * values.shape[1] + 1
    exact, sampled = (
        shap.ExactExplainer(network, background),
        shap.PermutationExplainer(network, background, seed=0),
    )
    methods = {
        "shap, exact": lambda rows: exact(rows, silent=True).values,
        "churn": lambda rows: np.array([DEMO.explainer.effects(each) for each in rows]),
        **{
            f"shap, {count} permutations": lambda rows, count=count: (
                sampled(rows, max_evals=count * walk, silent=True).values
            )
            for count in (2, 8, 32)
        },
    }
    header("method", "ms a customer", "same top reason", "mean error of an effect")
    truth = None
    for name, explain in methods.items():
        explain(values[:2])  # shap compiles on first use.
        began = time.perf_counter()
        effects = explain(values)
        each = 1000 * (time.perf_counter() - began) / len(values)
        truth = effects if truth is None else truth
        agreement = np.mean(np.abs(effects).argmax(axis=1) == np.abs(truth).argmax(axis=1))
        row([name, f"{each:.2f}", f"{agreement:.1%}", f"{np.abs(effects - truth).mean():.5f}"])


if __name__ == "__main__":
    main()
