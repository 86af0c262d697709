"""`churn train` as a whole command: against the tutorial script, and on long and wide tables."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import churn
from benchmarks import workloads
from benchmarks.common import header, public_table, row, timed, wide_table
from benchmarks.servers import BIN, HERE, started
from training import synthetic


def train(table, store):
    seconds, peak, _ = timed(BIN / "churn", "train", table, "--models", store)
    return f"{seconds:.1f}", f"{peak:,.0f}", f"{churn.load(store).manifest.metrics.auc:.4f}"


def against_the_tutorial(folder):
    table = public_table("Churn_Modelling.csv")
    header("Churn_Modelling.csv", "seconds", "peak MB", "held-out AUC")
    row(["churn train", *train(table, folder / "store")])
    seconds, peak, auc = timed(sys.executable, HERE / "peers/train_as_tutorials_do.py", table)
    row(["6-6-1 tutorial script", f"{seconds:.1f}", f"{peak:,.0f}", auc.strip()])


def large_tables(folder):
    # Shops by size: a few large and a long tail, 50,000 in all.
    shops = np.r_[np.arange(50_000), np.random.default_rng(0).zipf(1.2, 450_000) % 50_000]
    tables = {
        "1,000,000 rows": synthetic.customers(1_000_000),
        "50,000 rows, 300 columns": wide_table(50_000),
        "500,000 rows, a column of 50,000 values": synthetic.customers(500_000).with_columns(
            Shop="shop " + pl.Series(shops).cast(pl.String)
        ),
    }
    header(
        "table", "train, s", "peak MB", "AUC", "score, s", "peak MB", "/predict/s", "reasons, ms"
    )
    for number, (name, table) in enumerate(tables.items()):
        path, store = folder / "table.csv", folder / str(number)
        table.write_csv(path)
        trained = train(path, store)
        seconds, peak, _ = timed(
            BIN / "churn", "score", path, "--models", store, "-o", folder / "out.csv"
        )
        work = workloads.singles(table.head(200), churn.load(store))
        with started([BIN / "churn", "serve", "--models", store], work) as server:
            plain = server.load(work, 3)
            work.path, work.connections = "/predict?reasons=3", 1
            explained = server.load(work, 3)
        rates = (
            f"{plain['requests'] / plain['seconds']:,.0f}",
            f"{1000 * explained['seconds'] / explained['requests']:.1f}",
        )
        row([name, *trained, f"{seconds:.1f}", f"{peak:,.0f}", *rates])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="the long and wide tables")
    with tempfile.TemporaryDirectory() as scratch:
        (large_tables if parser.parse_args().large else against_the_tutorial)(Path(scratch))
