"""Histories against Featuretools and getML FastProp, each of those with bagged CatBoost.

Of the customers with a row in the horizon before a cut-off, who has none in the horizon after it?
The peers learn from cut-offs that step back 30 days from one horizon before the test. The product
gets the ledger alone: `history init`, then `train` and `score` as of that day, with no option.
`benchmarks/peers/install.sh` installs the peers.
"""

import argparse
import logging
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

import training
from benchmarks.accuracy import bagged_catboost
from benchmarks.common import header, public_table, row
from churn.days import as_day
from churn.history.file import HistoryFile
from churn.history.history import History
from churn.history.template import draft
from churn.tables.options import quietly
from training import synthetic

PEERS = Path(__file__).parent / "peers"
# getML reports its use to its maker, so it gets a network of nothing but loopback.
OFFLINE = "unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"


def complete_journey():
    rows = pl.read_parquet(public_table("dated/complete_journey_transactions.parquet"))
    others = "sales_value", "quantity", "retail_disc", pl.col("store_id").cast(pl.String)
    ledger = rows.select(*others, id="household_id", time="transaction_timestamp")
    return ledger, 60, date(2017, 11, 2)


def cdnow():
    rows = pl.read_csv(public_table("dated/cdnow.csv"))
    when = pl.col("date").cast(pl.String).str.to_datetime("%Y%m%d")
    ledger = rows.select("number_of_cds", "dollar_value", id="customer_id", time=when)
    return ledger, 90, date(1998, 4, 1)


def synthetic_bank():
    rows = synthetic.bank(3_000, seed=7, cards=3).ledger
    rows = rows.filter(
        ~pl.col("type").is_in(["interest", "fee"]), pl.col("posted") >= date(2025, 1, 1)
    )
    ledger = rows.select("amount", "type", id="cif", time=pl.col("posted").cast(pl.Datetime))
    return ledger, 60, date(2026, 5, 1)


def synthetic_shop(size=15_000):
    """Rare buyers, who each buy at their own rate until they stop for good (Pareto/NBD)."""
    random, days = np.random.default_rng(7), 540
    first = random.uniform(0, random.choice([90, days], size, p=[0.7, 0.3]))
    lives = np.minimum(random.exponential(1 / random.gamma(0.6, 1 / 100, size)), days - first)
    who = np.repeat(np.arange(size), random.poisson(random.gamma(0.6, 1 / 60, size) * lives))
    when = np.r_[first, first[who] + random.random(len(who)) * lives[who]]
    who = np.r_[np.arange(size), who]
    spent = (random.lognormal(3, 0.5, size)[who] * random.lognormal(0, 0.5, len(who))).round(2)
    times = (np.datetime64("2025-01-01") + when.astype(int)).astype("M8[us]")
    return pl.DataFrame({"spent": spent, "id": who, "time": times}), 90, date(2026, 3, 20)


LEDGERS = {
    "complete-journey": complete_journey,
    "cdnow": cdnow,
    "synthetic-bank": synthetic_bank,
    "synthetic-shop": synthetic_shop,
}


def moments_of(ledger, cut_offs, horizon):
    frames, length = [], timedelta(horizon)
    for day in cut_offs:
        before, after = (
            ledger.filter(pl.col("time").is_between(start, start + length, closed="left"))["id"]
            for start in (day - length, day)
        )
        left = (~pl.col("id").is_in(after.implode())).cast(pl.Int8)
        when = pl.lit(day).cast(pl.Datetime)
        frames.append(before.unique().sort().to_frame().with_columns(time=when, left=left))
    return pl.concat(frames)


def peer_features(peer, folder):
    python = Path(sys.prefix, "peers", peer, "bin", "python")
    files = (folder / f"{name}.parquet" for name in ("ledger", "moments", peer))
    command = [*OFFLINE, python, PEERS / f"features_with_{peer}.py", *files]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    seconds = next(float(line) for line in printed.splitlines() if line.replace(".", "").isdigit())
    values = pl.read_parquet(folder / f"{peer}.parquet").to_numpy().astype(np.float32)
    return np.where(np.isfinite(values), values, np.nan), seconds


def our_seconds(path, cut_offs):
    """Every feature on offer, with the outcomes and the checks, from the file."""
    began = time.perf_counter()
    with ExitStack() as stack:
        history = History(HistoryFile(path), stack, None, None, (), quietly)
        history.table(list(map(as_day, cut_offs)), history.features.features, labelled=True)
    return time.perf_counter() - began


def our_scores(path, day, tested):
    with tempfile.TemporaryDirectory() as store:
        model = training.train(path, training.Options(as_of=day), models=store).model
        scored = model.score(path, as_of=day)
    assert sorted(scored["customer_id"]) == sorted(tested["id"])
    found = tested.join(scored, left_on="id", right_on="customer_id", maintain_order="left")
    return found["churn_probability"].to_numpy()


def compare(name, folder, tests, peers):
    ledger, horizon, last = LEDGERS[name]()
    ledger = ledger.with_columns(pl.col("id").cast(pl.String))
    ledger.write_parquet(folder / "ledger.parquet")
    path = folder / "history.toml"
    path.write_text(draft([folder / "ledger.parquet"], f"{horizon} days", folder)[0])
    earliest = ledger["time"].min().date() + timedelta(60)
    steps = (last - timedelta(30 * back) for back in range(1_000))
    cut_offs = sorted(day for day in steps if day >= earliest)
    moments = moments_of(ledger, cut_offs, horizon)
    moments.write_parquet(folder / "moments.parquet")

    features, seconds = zip(*(peer_features(peer, folder) for peer in peers), strict=True)
    ours = float(np.median([our_seconds(path, cut_offs) for _ in range(3)]))
    times = (f"{each:.2f} s, {each / ours:.1f}x ours" for each in seconds)
    row([name, "features", f"{len(moments):,}", *times, f"{ours:.2f} s"])
    left, days, areas = moments["left"].to_numpy(), moments["time"].dt.date(), []
    for day in cut_offs[-tests:] if tests else ():
        known, tested = (days <= day - timedelta(horizon)).to_numpy(), (days == day).to_numpy()
        customers = moments["id"].rank("dense").to_numpy()[known]
        scores = [bagged_catboost(x[known], left[known], x[tested], customers) for x in features]
        scores.append(our_scores(path, day, moments.filter(tested)))
        areas.append([roc_auc_score(left[tested], each) for each in scores])
        row([name, day, f"{tested.sum():,}", *(f"{area:.4f}" for area in areas[-1])])
    if areas:
        row([name, "mean AUC", "", *(f"{area:.4f}" for area in np.mean(areas, axis=0))])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ledgers", nargs="*", default=list(LEDGERS))
    parser.add_argument("--tests", type=int, default=4, help="How many cut-offs to test at.")
    parser.add_argument("--peers", nargs="+", default=["featuretools", "getml"])
    logging.getLogger("churn").setLevel(logging.ERROR)
    given = parser.parse_args()
    header("ledger", "cut-off", "customers", *given.peers, "churn")
    for ledger_name in given.ledgers:
        with tempfile.TemporaryDirectory() as scratch:
            compare(ledger_name, Path(scratch), given.tests, given.peers)
