"""Where the public tables are, and how results are printed."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path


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
