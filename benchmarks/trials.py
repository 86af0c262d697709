"""Learned effects against CausalML and EconML on two public trials, in five folds.

The figure is the effect, in points, among the best 10%, 20% … 50% of the test fold, averaged.
"Did not visit" and "did not buy" are read as "left". The product gets `train` on the controls,
`campaign learn` and `score --effects`, with no option. `benchmarks/peers/install.sh` installs the
peers. Times are of whole commands, and the product's is that of `campaign learn` with `score`.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedKFold

from benchmarks.common import header, public_table, row, timed

PEERS, BIN = Path(__file__).parent / "peers", Path(sys.executable).parent


def hillstrom():
    rows = pl.read_csv(public_table("trials/hillstrom.csv"), infer_schema_length=None)
    rows = rows.filter(pl.col("segment") != "Mens E-Mail")
    rows = rows.with_columns(called=pl.col("segment") != "No E-Mail", left=1 - pl.col("visit"))
    return rows.drop("segment", "visit", "conversion", "spend")


def information():
    rows = pl.read_parquet(public_table("trials/information_insurance.parquet"))
    rows = rows.with_columns(called="TREATMENT", left=1 - pl.col("PURCHASE"))
    return rows.drop("TREATMENT", "PURCHASE", "UNIQUE_ID")


def among_the_best(test, scores):
    ranked = test.with_columns(score=scores).sort("score", descending=True, maintain_order=True)
    tops = (ranked.head(len(ranked) * tenths // 10) for tenths in range(1, 6))
    rates = ([top.filter(called=side)["left"].mean() for side in (0, 1)] for top in tops)
    return 100 * np.mean([control - contact for control, contact in rates])


def with_churn(train, test, folder):
    files = {"controls": train.filter(called=0).drop("called"), "trial": train, "new": test}
    for name, rows in files.items():
        rows.write_parquet(folder / f"{name}.parquet")
    churn, store = BIN / "churn", ("--models", folder / "models")
    timed(churn, "train", folder / "controls.parquet", "--target=left", "--activate", *store)
    how = "--group=called", "--control=0", "--target=left", "--name=e"
    seconds = timed(churn, "campaign", "learn", folder / "trial.parquet", *how, *store)[0]
    how = "--effects=e", "-o", folder / "scores.parquet"
    seconds += timed(churn, "score", folder / "new.parquet", *how, *store, statuses=(0, 3))[0]
    return pl.read_parquet(folder / "scores.parquet").fill_null(0), seconds


def with_peer(name, rows, parts, folder):
    plain = rows.to_dummies(pl.selectors.string())
    files = [folder / file for file in ("a.parquet", "b.parquet", "out.npy")]
    for part, file in zip(parts, files, strict=False):
        plain[part].write_parquet(file)
    python = BIN.parent / "peers" / name / "bin" / "python"
    seconds = timed(python, PEERS / f"effects_with_{name}.py", *files)[0]
    return np.load(files[2]), seconds


def main():
    names = "by risk", "churn", "causalml", "econml"
    header("trial", *names)
    for trial in (hillstrom, information):
        rows = trial().cast({"called": pl.Int8, "left": pl.Int8})
        figures, times = defaultdict(list), defaultdict(list)
        folds = StratifiedKFold(5, shuffle=True, random_state=0)
        for parts in folds.split(rows, 2 * rows["called"] + rows["left"]):
            with tempfile.TemporaryDirectory() as folder:
                ours, seconds = with_churn(rows[parts[0]], rows[parts[1]], Path(folder))
                found = {
                    "by risk": (ours["churn_probability"], 0),
                    "churn": (ours["effect"], seconds),
                }
                found |= {name: with_peer(name, rows, parts, Path(folder)) for name in names[2:]}
            for name, (scores, seconds) in found.items():
                figures[name].append(among_the_best(rows[parts[1]], scores))
                times[name].append(seconds)
        cells = (
            f"{np.mean(figures[n]):.1f} ± {np.std(figures[n], ddof=1) / 5**0.5:.1f}"
            + (f", {np.median(times[n]):.1f} s" if any(times[n]) else "")
            for n in names
        )
        row([trial.__name__, *cells])


if __name__ == "__main__":
    main()
