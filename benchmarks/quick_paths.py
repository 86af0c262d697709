"""What each quick path gains on the whole service, against the general path."""

import sys
from statistics import median

from benchmarks.common import header, row
from benchmarks.servers import started
from benchmarks.serving import WORK

# For each: the work that it helps most, and code that switches it off.
QUICK_PATHS = {
    "The fast protocol": ("single", "sys.argv.append('--no-fast-protocol')"),
    "The compiled JSON decoder": (
        "batch of 1,000",
        "from churn.records.json_decoder import RecordDecoder as d; d._learn = lambda *_: None",
    ),
    "Checking by column": (
        "v2 binary, 1,000",
        "from churn.records import validator; validator._COLUMN_AT = 10**9",
    ),
    "Tensors as arrays": ("v2, 1,000", "from app.kserve import tensors; tensors._FEW = 10**9"),
    "Counting colons with NumPy": (
        "batch of 10,000",
        "from churn.records import json_parser; json_parser._LONG = 10**9",
    ),
    "Splitting binary text": (
        "v2 binary, 1,000",
        "from app.kserve import tensors; tensors._short_texts = lambda _: None",
    ),
}
ROUNDS = 5


def churn(change, *arguments):
    program = f"import gc, sys, app.cli\ngc.set_threshold(50_000)\n{change}\napp.cli.main()"
    return [sys.executable, "-c", program, *arguments]


def rate(change, work):
    with started(churn(change, "serve", "--demo"), work) as server:
        result = server.load(work, 2)
    return result["requests"] / result["seconds"]


def main():
    header("quick path", "work", "gain")
    for name, (kind, off) in QUICK_PATHS.items():
        gain = median(rate("", WORK[kind]) / rate(off, WORK[kind]) for _ in range(ROUNDS))
        row([name, kind, f"{gain:.2f}x"])


if __name__ == "__main__":
    main()
