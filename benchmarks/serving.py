"""The service and its peers, side by side: one core each, the same network and records."""

import argparse
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import median

import polars as pl

from benchmarks import workloads
from benchmarks.common import header, row, spread
from benchmarks.servers import COMMANDS, started

SINGLE = workloads.singles(workloads.customers(1000))
WORK = {
    "single": SINGLE,
    "single, 4 connections": replace(SINGLE, connections=4),
    **{
        f"batch of {size:,}": workloads.batches(workloads.customers(size * 3), size)
        for size in (10, 100, 1000, 10_000)
    },
    "single, no id": workloads.singles(workloads.customers(1000).drop("CustomerId")),
    "batch of 1,000, no ids": workloads.batches(workloads.customers(3000).drop("CustomerId"), 1000),
    "batch of 1,000, some bad": workloads.batches(
        workloads.troubled(workloads.customers(3000)), 1000
    ),
    "batch of 1,000, all text": workloads.batches(workloads.customers(3000).cast(pl.String), 1000),
    "batch of 1,000, a tenth lack a key": workloads.lacking(workloads.customers(3000), 1000),
    "single, with a query": replace(SINGLE, path="/predict?what_if=false"),
    "single, two callers' keys": workloads.of_two_callers(workloads.customers(1000)),
    "single, with reasons": replace(SINGLE, path="/predict?reasons=3"),
    "v2, 1": workloads.tensors(workloads.customers(1)),
    "v2, 1,000": workloads.tensors(workloads.customers(1000)),
    "v2 binary, 1,000": workloads.tensors(workloads.customers(1000), binary=True),
}


def work_for(server):
    if server == "MLServer":
        return ["v2, 1", "v2, 1,000"]
    if server == "FastAPI + Keras":
        return ["single"]
    if server == "churn, plain uvicorn":
        return ["single", "batch of 1,000"]
    ours_alone = "v2|bad|text|key|with" + "|no id" * (server != "mosec")
    return [name for name in WORK if server == "churn" or not re.search(ours_alone, name)]


def measure(servers, rounds, seconds):
    found = defaultdict(list)
    for turn in range(rounds):
        for name in servers[:: -1 if turn % 2 else 1]:
            with started(COMMANDS[name], WORK[work_for(name)[0]]) as server:
                found[name, "start, s"].append(server.seconds_to_start)
                for place, kind in enumerate(work_for(name)):
                    work = WORK[kind]
                    work.check(server.post(work, work.bodies[0]))
                    result = server.load(work, seconds)
                    assert not result["failed"], (name, kind, result)
                    found[name, kind].append(result["requests"] / result["seconds"])
                    if not place:
                        found[name, "p99, ms"].append(result["p99_ms"])
                        found[name, "memory, MB"].append(server.megabytes())
    return found


def draw(found, servers, path):
    from matplotlib import pyplot

    figure, panels = pyplot.subplots(1, 2, figsize=(9, 2.8), sharey=True, layout="constrained")
    titles = {"One customer a request": 0, "1,000 customers a request": 1}
    for panel, (title, which) in zip(panels, titles.items(), strict=True):
        kinds = [("single", "batch of 1,000"), ("v2, 1", "v2, 1,000")]
        rates = [median(found[name, kinds[name == "MLServer"][which]]) for name in servers]
        names = [name.replace("MLServer", "MLServer (columns)") for name in servers]
        bars = panel.barh(names, rates, color=["#1f5fa8"] + ["#9aa5b3"] * (len(servers) - 1))
        panel.bar_label(bars, fmt="{:,.0f}", padding=3)
        panel.set(title=f"{title}: requests/s", xticks=[], xmargin=0.15, frame_on=False)
    panels[0].invert_yaxis()
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="*", choices=COMMANDS, default=list(COMMANDS)[1:])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="a PNG to draw")
    options = parser.parse_args()
    servers = ["churn", *options.peers]
    found = measure(servers, options.rounds, options.seconds)
    header("requests/s", *servers)
    for kind in [*WORK, "p99, ms", "start, s", "memory, MB"]:
        row([kind, *(spread(found[name, kind]) for name in servers)])
    if options.chart:
        draw(found, [name for name in servers if not re.search("Keras|plain", name)], options.chart)


if __name__ == "__main__":
    main()
