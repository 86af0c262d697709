"""Tables to measure on, and how commands are timed and results printed."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

from training import synthetic


def public_table(name: str) -> Path:
    folder = os.environ.get("CHURN_PUBLIC_DATA")
    if not folder:
        print("Skipped: CHURN_PUBLIC_DATA does not name the folder of public tables.")
        sys.exit(0)
    return Path(folder, name)


def header(*cells: str) -> None:
    print()
    row(cells)
    row(["---"] * len(cells))


def row(cells: Sequence[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def spread(figures: Sequence[float]) -> str:
    """The median, and half the range as a share of it."""
    if not figures:
        return ""
    middle = median(figures)
    shown = f"{middle:,.0f}" if middle >= 100 else f"{middle:.3g}"
    if len(figures) == 1 or not middle:
        return shown
    return f"{shown} ±{(max(figures) - min(figures)) / 2 / middle:.0%}"


def timed(*command: object, statuses: Sequence[int] = (0,)) -> tuple[float, float, str]:
    """A whole command's seconds, peak megabytes and output."""
    with tempfile.TemporaryFile("w+") as output, tempfile.NamedTemporaryFile("r") as peak:
        began = time.perf_counter()
        # GNU time starts small; a child of this process would inherit its peak.
        watched = ["/usr/bin/time", "-qf%M", "-o", peak.name, *map(str, command)]
        done = subprocess.run(watched, stdout=output, stderr=subprocess.PIPE, text=True)
        seconds = time.perf_counter() - began
        assert done.returncode in statuses, done.stderr
        output.seek(0)
        return seconds, int(peak.read()) / 1024, output.read()


def wide_table(rows: int, columns: int = 300) -> pl.DataFrame:
    """Synthetic customers with further columns of noise: four numbers to each category."""
    table, random = synthetic.customers(rows, seed=5), np.random.default_rng(rows)
    extra = {
        f"x{place}": random.normal(size=rows).round(2)
        if place % 5
        else random.choice([*"abcd"], rows)
        for place in range(columns - table.width)
    }
    return table.with_columns(**extra)
