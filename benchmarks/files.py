"""Scoring files: the command and the upload against two scripts; then the other commands."""

import argparse
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import workloads
from benchmarks.common import header, row, spread, timed
from benchmarks.servers import BIN, COMMANDS, HERE, KEY, LOAD_CORE, SERVER_CORE, started
from training import synthetic

CHURN = BIN / "churn"


def scoring(table, out, url):
    upload = "curl", "-sf", "-H", f"X-API-Key: {KEY}", f"{url}/predict/file", "-F", f"file=@{table}"
    return {
        "churn score": (CHURN, "score", table, "--demo", "-o", out),
        "/predict/file": (*upload, "-o", out),
        "Polars + ONNX Runtime": (sys.executable, HERE / "peers/file_with_polars.py", table, out),
        "pandas + Keras": (sys.executable, HERE / "peers/file_with_pandas.py", table, out),
    }


def against_scripts(tables, out, rounds):
    first = workloads.singles(workloads.customers(1))
    header("seconds, peak MB", *scoring("", "", ""))
    with started(COMMANDS["churn"], first, f"{SERVER_CORE},{LOAD_CORE}") as server:
        for rows, table in tables.items():
            seconds, peaks, expected = defaultdict(list), {}, None
            for _ in range(rounds):
                for name, command in scoring(table, out, server.url).items():
                    took, peaks[name], _ = timed(*command)
                    seconds[name].append(took)
                    scores = pl.read_csv(out, columns=["churn_probability"]).to_series()
                    expected = scores if expected is None else expected
                    np.testing.assert_allclose(scores, expected, atol=1e-5)
            status = Path(f"/proc/{server.process.pid}/status").read_text()
            peaks["/predict/file"] = int(status.partition("VmHWM:")[2].split()[0]) / 1024
            row([f"{rows:,} rows", *(f"{spread(seconds[n])}, {peaks[n]:,.0f}" for n in seconds)])


def other_commands(folder):
    """At two sizes, to show how the cost grows."""
    sizes = 100_000, 1_000_000
    terms = "--budget=10000", "--cost=10", "--value=500", "--save-rate=0.3", "--force"
    forms = {
        "clean.csv": pl.DataFrame.write_csv,
        "a tenth warned, a tenth refused.csv": lambda table, path: workloads.troubled(
            table
        ).write_csv(path),
        "decimal commas.csv": lambda table, path: table.write_csv(
            path, separator=";", decimal_comma=True
        ),
        "clean.parquet": pl.DataFrame.write_parquet,
        "clean.jsonl": pl.DataFrame.write_ndjson,
        "clean.xlsx": pl.DataFrame.write_excel,
    }
    commands = {f"score, {name}": ("score", name, "-o", folder / "out.csv") for name in forms}
    commands |= {name: (name, "clean.csv") for name in ("evaluate", "drift")}
    commands["campaign plan"] = ("campaign plan", "clean.csv", *terms, "-o", folder / "plan.xlsx")
    for rows in sizes:
        for name, write in forms.items():
            write(synthetic.customers(rows, seed=78), folder / f"{rows} {name}")
    header("seconds, peak MB", *(f"{rows:,} rows" for rows in sizes))
    for name, (command, form, *options) in commands.items():
        runs = [
            timed(
                CHURN,
                *command.split(),
                folder / f"{rows} {form}",
                *options,
                "--demo",
                statuses=(0, 1, 3),
            )
            for rows in sizes
        ]
        row([name, *(f"{seconds:.2f}, {peak:,.0f}" for seconds, peak, _ in runs)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="*", type=int, default=[10**4, 10**5, 10**6, 10**7])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--others", action="store_true", help="time the other forms and commands")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.others:
            other_commands(Path(scratch))
            return
        tables = {rows: Path(scratch, f"{rows}.csv") for rows in options.rows}
        for rows, path in tables.items():
            synthetic.customers(rows, seed=78).write_csv(path)
        against_scripts(tables, Path(scratch, "out.csv"), options.rounds)


if __name__ == "__main__":
    main()
