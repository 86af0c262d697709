"""The journal: serving with it, looking a customer up in it, and a nightly job in PostgreSQL."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from datetime import date, timedelta
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import psycopg

from benchmarks import workloads
from benchmarks.common import header, row, spread, timed
from benchmarks.servers import BIN, COMMANDS, HERE, started
from churn.formats.opening import open_table
from churn.journal.journal import Journal
from churn.journal.table_recording import Recording
from churn.scoring.tables import score_table
from tests import postgresql
from training import synthetic

CHURN = BIN / "churn"
SINGLES = workloads.singles(workloads.customers(1000))
BATCHES = workloads.batches(workloads.customers(3000), 1000)
KEY = "a-key-of-the-journal"


def new_journals(folder, server):
    journals = {"SQLite": tempfile.mkdtemp(dir=folder) + "/journal.db"}
    journals["PostgreSQL"] = server.new_database()
    for journal in journals.values():
        command = CHURN, "journal", "init", "--journal", journal
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return journals


def serving(folder, server, rounds):
    commands = {"churn, no journal": COMMANDS["churn"]}
    for kind, journal in new_journals(folder, server).items():
        commands[f"churn, {kind}"] = [*COMMANDS["churn"], "--journal", journal]
    commands["FastAPI + ONNX Runtime, no journal"] = COMMANDS["FastAPI + ONNX Runtime"]
    found, works = defaultdict(list), {"single": SINGLES, "batch of 1,000": BATCHES}
    for turn in range(rounds):
        for name in list(commands)[:: -1 if turn % 2 else 1]:
            with started(commands[name], SINGLES) as running:
                found[name, "start, s"].append(running.seconds_to_start)
                for kind, work in works.items():
                    result = running.load(work, 3)
                    assert not result["failed"], (name, result)
                    found[name, kind].append(result["requests"] / result["seconds"])
                    if work is SINGLES:
                        found[name, "p99, ms"].append(result["p99_ms"])
                        found[name, "memory, MB"].append(running.megabytes())
    header("requests/s", *commands)
    for kind in (*works, "p99, ms", "start, s", "memory, MB"):
        row([kind, *(spread(found[name, kind]) for name in commands)])


def record_nights(location, customers, nights):
    """As `churn score` does, without starting it a hundred times."""
    with Journal(location, KEY).checked() as journal, open_table(customers) as table:
        recording = Recording(journal, workloads.DEMO, "benchmark", lambda remark: None)
        scoring = partial(score_table, workloads.DEMO, table, 0)
        for night in nights:
            list(recording.of(table, None, date(2026, 1, 1) + timedelta(night), scoring, ()))


def lookups(folder, server, rounds):
    """100,000 customers are scored on one night, and then on each of 99 more."""
    customers = synthetic.customers(100_000, seed=3)
    header("GET /customers/{id}, median and p99 ms", "100,000 scores", "10,000,000 scores")
    for kind, journal in new_journals(folder, server).items():
        figures, where = [], ("--demo", "--journal", journal)
        for nights in (range(1), range(1, 100)):
            record_nights(journal, customers, nights)
            with (
                started(
                    [CHURN, "serve", *where],
                    workloads.Work("/predict?what_if=1", SINGLES.bodies, None),
                ) as running,
                closing(HTTPConnection(running.url.removeprefix("http://"))) as client,
            ):
                times = []
                for customer in customers["CustomerId"].sample(300 * rounds, seed=0):
                    began = time.perf_counter()
                    client.request("GET", f"/customers/{customer}", headers={"X-API-Key": KEY})
                    body = client.getresponse().read()
                    times.append(time.perf_counter() - began)
                    assert len(json.loads(body)["latest"]["reasons"]) == 3
                    assert len(json.loads(body)["earlier"]) == min(nights[-1], 24)
            figures.append("{:.1f}, {:.1f}".format(*np.quantile(times, [0.5, 0.99]) * 1e3))
        row([kind, *figures])


def nightly(folder, server, rounds):
    customers, url = synthetic.customers(1_000_000, seed=3), server.new_database()
    kinds = {"String": "text", "Int64": "bigint", "Float64": "float8"}
    columns = ", ".join(f'"{name}" {kinds[str(kind)]}' for name, kind in customers.schema.items())
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE TABLE customers ({columns})")
        with connection.cursor().copy("COPY customers FROM STDIN (FORMAT csv)") as copy:
            copy.write(customers.write_csv(include_header=False))
        connection.execute("VACUUM ANALYZE customers")
    ours = CHURN, "score", "db:customers", "-o", "db:scores", "--demo", "--database", url
    commands = {"churn, no journal": ours}
    for kind, journal in new_journals(folder, server).items():
        commands[f"churn, recorded in {kind}"] = (*ours, "--journal", journal, "--as-of")
    peer = HERE / "peers" / "database_with_pandas.py"
    commands["pandas.read_sql + to_sql"] = sys.executable, peer, url, "customers", "theirs"
    found = defaultdict(list)
    for turn in range(rounds):
        for name, command in commands.items():
            day = [date(2026, 1, 1 + turn)] if command[-1] == "--as-of" else []
            found[name].append(timed(*command, *day)[:2])
    header("1,000,000 customers", "seconds", "peak MB")
    for name, costs in found.items():
        row([name, *(spread(figures) for figures in zip(*costs, strict=True))])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (serving, lookups, nightly)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=" or ".join(parts))
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    os.environ |= {"CHURN_JOURNAL_SECRET": KEY, "CHURN_JOURNAL_KEYS": f"benchmark:read:{KEY}"}
    for name in given.parts:
        with tempfile.TemporaryDirectory() as scratch, postgresql.running() as database:
            parts[name](Path(scratch), database, given.rounds)
