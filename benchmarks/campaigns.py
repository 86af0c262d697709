"""Four campaigns in a row at the synthetic bank, with and without learning, by the commands.

The bank is lived twice for each campaign, with and without its calls, so the customers kept within
the horizon are known exactly. Both ways hold back 30% and may spend the same.
"""

import argparse
import shutil
import sys
import tempfile
from contextlib import chdir
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from benchmarks.common import header, row, timed
from training import synthetic

CHURN = Path(sys.executable).parent / "churn"
DAYS = date(2025, 4, 1), date(2025, 7, 1), date(2025, 10, 1), date(2026, 1, 1)


def export(bank):
    shutil.rmtree("exports", ignore_errors=True)
    return [f"exports/{name}" for name in bank.save(Path("exports"))]


def campaigns(size, seed, learns):
    """For each: calls, customers kept, and the share of calls that went to the dormant."""
    calls, bank = (
        pl.DataFrame(schema={"cif": pl.String, "day": pl.Date}),
        synthetic.bank(size, seed),
    )
    export(bank)
    timed(CHURN, "journal", "init", "--force", f"--journal={learns}.db")
    journal = f"--journal={learns}.db"
    for number, day in enumerate(DAYS):
        how = ["--save-rate=0.3"]
        if learns and number:
            timed(CHURN, "journal", "outcomes", "history.toml", f"--as-of={day}", journal)
            timed(CHURN, "campaign", "learn", f"--name=e{number}", journal)
            how = [f"--effects=e{number}"]
        how += [f"--budget={size // 2}", "--cost=10", "--value=2000", "--control=0.3", journal]
        how += ["--reasons=0", "-o", "plan.csv", "--force", f"--as-of={day}"]
        timed(CHURN, "campaign", "plan", "history.toml", *how)
        timed(CHURN, "campaign", "start", "plan.csv", f"--on={day}", journal)
        called = pl.read_csv("plan.csv", infer_schema=False).filter(group="contact")["customer_id"]
        calls = pl.concat([calls, pl.DataFrame({"cif": called, "day": day})])
        before, bank = bank, synthetic.bank(size, seed, calls=calls)
        export(bank)
        gone = [(b.customers["closed"] < day + timedelta(90)).sum() for b in (before, bank)]
        states = bank.truth.filter(pl.col("cif").is_in(called.cast(int).implode()), month=day)
        yield len(called), gone[0] - gone[1], (states["state"] == "dormant").mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", type=int, default=60_000)
    parser.add_argument("--seed", type=int, default=11)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        tables = export(synthetic.bank(given.customers, given.seed))
        timed(CHURN, "history", "init", *tables, "--horizon=90 days")
        timed(CHURN, "train", "history.toml", f"--as-of={DAYS[0]}")
        header("ranked by", "campaign", "calls", "kept", "for 1,000 calls", "calls to the dormant")
        for learns in (False, True):
            found = campaigns(given.customers, given.seed, learns)
            for day, (calls, kept, dormant) in zip(DAYS, found, strict=True):
                way = "effect" if learns and day > DAYS[0] else "risk"
                row([way, day, f"{calls:,}", kept, f"{1000 * kept / calls:.0f}", f"{dormant:.0%}"])


if __name__ == "__main__":
    main()
