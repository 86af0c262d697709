"""Reasons against `shap`, with one network and one background; and on wide models.

On the demo's held-out customers the truth is exact. A wide model's is `shap` with 100 permutations.
Times are processor time, and so are those of one core.
"""

import argparse
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import shap
from sklearn.model_selection import StratifiedKFold

import training
from benchmarks.common import header, public_table, row, timed, wide_table
from benchmarks.workloads import DEMO
from churn.models.engines import predict


def compare(model, values, counts, truth=None):
    background = model.validator.check(model.manifest.background)[0].values
    network, walk = partial(predict, model.engine), 2 * values.shape[1] + 1
    sampled = shap.PermutationExplainer(network, background, seed=0)

    def permuted(count):
        return lambda rows: sampled(rows, max_evals=count * walk, silent=True).values

    methods = {f"shap, {count} permutations": permuted(count) for count in counts}
    if truth:
        methods = {f"shap, {truth} permutations": permuted(truth), **methods}
    else:
        exact = shap.ExactExplainer(network, background)
        methods = {"shap, exact": lambda rows: exact(rows, silent=True).values, **methods}
    found = []
    for name, explain in (methods | {"churn": model.explainer.effects}).items():
        explain(values[:1])  # shap compiles on first use.
        began = time.process_time()
        found.append(explain(values))
        each = 1000 * (time.process_time() - began) / len(values)
        same = np.mean(np.abs(found[-1]).argmax(axis=1) == np.abs(found[0]).argmax(axis=1))
        error = np.abs(found[-1] - found[0]).mean()
        row([values.shape[1], name, f"{each:.2f}", f"{same:.1%}", f"{error:.5f}"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fields", type=int, nargs="*", default=[], help="of wide models to train")
    parser.add_argument("--rows", type=int, help="time `churn score --reasons 3` on so many")
    given = parser.parse_args()
    header("fields", "method", "ms a customer", "same top reason", "mean error of an effect")
    table = pd.read_csv(public_table("Churn_Modelling.csv"))
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(table, table["Exited"])
    held_out = table.iloc[next(folds)[1]].to_dict("records")
    compare(DEMO, DEMO.validator.check(held_out)[0].values, (2, 8, 32))
    for fields in given.fields:
        with tempfile.TemporaryDirectory() as folder:
            model = training.train(wide_table(5_000, fields + 4), models=folder).model
            new = wide_table(3_000 // fields * 2, fields + 4).to_dicts()
            compare(model, model.validator.check(new)[0].values, (1,), truth=100)
            if given.rows and fields == given.fields[0]:
                wide_table(given.rows, fields + 4).write_parquet(path := Path(folder, "t.parquet"))
                command = Path(sys.executable).with_name("churn"), "score", path, "--reasons=3"
                seconds, peak, _ = timed(*command, "--models", folder, "-o", path.with_stem("out"))
                print(f"{given.rows:,} rows of {fields} fields: {seconds:.0f} s, {peak:,.0f} MB")


if __name__ == "__main__":
    main()
