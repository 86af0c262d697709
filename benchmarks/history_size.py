"""Trains and scores synthetic banks of growing size, through the command."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.common import header, row, timed
from training import synthetic

CHURN = Path(sys.executable).with_name("churn")
TABLES = "customers", "ledger", "balances", "complaints"
BLOCK = 50_000


def write_bank(folder, customers):
    """Folders of Parquet, with about 100 ledger rows for each customer. Gives the ledger's size."""
    size = 0
    for seed in range(-(-customers // BLOCK)):
        bank = synthetic.bank(min(BLOCK, customers - seed * BLOCK), seed, cards=1.75)
        size += len(bank.ledger)
        for name in TABLES:
            (folder / name).mkdir(exist_ok=True)
            getattr(bank, name).write_parquet(folder / name / f"part-{seed:03}.parquet")
    return size


def measure(folder, customers):
    size, history = write_bank(folder, customers), folder / "history.toml"
    tables, store = [folder / name for name in TABLES], ("--models", folder / "models")
    commands = (
        ("history", "init", *tables, "--horizon", "90 days", "-o", history),
        ("train", history, *store),
        ("score", history, *store, "-o", folder / "scores.parquet"),
    )
    costs = (timed(CHURN, *command)[:2] for command in commands)
    row([f"{customers:,}", f"{size:,}", *(f"{s:.1f} s, {mb:,.0f} MB" for s, mb in costs)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("customers", nargs="*", type=int, default=[100_000, 1_000_000])
    header("customers", "ledger rows", "init", "train", "score")
    for count in parser.parse_args().customers:
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), count)
