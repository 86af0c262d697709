"""Builds a synthetic bank with a model, a year of scores and two campaigns, and serves it.

python -m app.cli.tour FOLDER
"""

import os
import secrets
import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path

import polars as pl

from app.cli.terminal import say
from churn.days import today
from training import synthetic

_CUSTOMERS = 20_000
_CHURN = str(Path(sys.executable).with_name("churn"))
# The synthetic bank's last day is 30 June 2026. Its dates are moved so that it was yesterday.
_SHIFT = today() - date(2026, 7, 1)
_MONTHS = [date(2025 + (6 + n) // 12, (6 + n) % 12 + 1, 1) for n in range(13)]
_TERMS = "--cost=10", "--value=2000", "--reasons=0", "-o", "plan.csv", "--force"
_BUILT = Path("built")


def _churn(*arguments: str) -> None:
    done = subprocess.run([_CHURN, *arguments], capture_output=True, text=True)
    if done.returncode not in (0, 3):
        sys.exit(done.stderr)


def _export(calls: pl.DataFrame | None = None) -> list[str]:
    tables = vars(synthetic.bank(_CUSTOMERS, cards=3, calls=calls)).values()
    shutil.rmtree("exports", ignore_errors=True)
    moved = synthetic.Bank(*(one.with_columns(pl.col(pl.Date) + _SHIFT) for one in tables))
    return [f"exports/{name}" for name in moved.save(Path("exports"))]


def _campaign(name: str, day: date, *terms: str) -> pl.DataFrame:
    """Gives its calls, by the bank's own calendar."""
    _churn("campaign", "plan", "history.toml", f"--as-of={day + _SHIFT}", *_TERMS, *terms)
    _churn("campaign", "start", "plan.csv", f"--name={name}", f"--on={day + _SHIFT}")
    return pl.read_csv("plan.csv").filter(group="contact").select(cif="customer_id", day=day)


def _build() -> None:
    say("Making a synthetic bank, and training on its history. All this takes a few minutes, once.")
    _churn("history", "init", *_export(), "--horizon=90 days")
    _churn(
        "train",
        "history.toml",
        f"--as-of={_MONTHS[0] + _SHIFT}",
        "--name=first",
        "--threshold=0.25",
    )
    _churn("journal", "init")
    say("Running the first campaign, and scoring month by month")
    _export(_campaign("First", _MONTHS[5], "--budget=15000", "--save-rate=0.3", "--control=0.5"))
    for month in _MONTHS:
        _churn("score", "history.toml", f"--as-of={month + _SHIFT}", "-o", "scores.parquet")
    say("Adding the outcomes, learning from them, and starting the second campaign")
    _churn("journal", "outcomes", "history.toml")
    _churn("campaign", "learn", "--name=first-calls")
    _campaign(
        "Second",
        _MONTHS[-1],
        "--budget=3000",
        "--effects=first-calls",
        "--control=0.3",
        "--explore=0.1",
    )
    _churn("history", "table", "history.toml", "-o", "customers-today.parquet")
    _BUILT.touch()


def main(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()) and not (folder / _BUILT).exists():
        sys.exit(f"{folder} holds no finished tour; delete it, or name another folder")
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    # No setting of the user's may lead the tour to a real store or journal.
    for name in [name for name in os.environ if name.startswith("CHURN_") and name != "CHURN_PORT"]:
        del os.environ[name]
    if not _BUILT.exists():
        _build()
    keys = {right: secrets.token_urlsafe(12) for right in ("write", "read")}
    os.environ["CHURN_JOURNAL_KEYS"] = f"analyst:write:{keys['write']},guest:read:{keys['read']}"
    address = f"http://127.0.0.1:{os.environ.get('CHURN_PORT', 8000)}"
    say(
        f"Open {address}/#key={keys['write']}",
        f"Or, to see what a read key sees: {address}/#key={keys['read']}",
        f"A file to score is {Path('customers-today.parquet').resolve()}",
    )
    os.execv(_CHURN, [_CHURN, "serve"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
