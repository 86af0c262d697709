"""A million requests over changes of model; then the probe's wait behind the largest request."""

import json
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

import churn
from benchmarks import workloads
from benchmarks.common import header, row
from benchmarks.servers import BIN, KEY, LOAD_CORE, SERVER_CORE, started
from churn.models.store import Store

REQUESTS = 1_000_000
MOST_ROUNDS = 40


def change_over(server, store, version):
    """Seconds until twenty new connections in a row find the new version."""
    time.sleep(1)
    store.activate(version)
    began = last_old = time.perf_counter()
    with httpx.Client(headers={"Connection": "close"}) as client:
        in_a_row = 0
        while in_a_row < 20 and time.perf_counter() < began + 10:
            in_a_row += 1
            if client.get(f"{server.url}/ready").json()["model_version"] != version:
                in_a_row, last_old = 0, time.perf_counter()
    return last_old - began


def soak(server, store, work, pool):
    header("requests so far", "failed", "requests/s", "change of model, s", "memory, MB")
    done = 0
    for turn in range(MOST_ROUNDS):
        changing = pool.submit(change_over, server, store, "ba"[turn % 2])
        result = server.load(work, 5)
        done += result["requests"]
        rate = result["requests"] / result["seconds"]
        row(
            [
                f"{done:,}",
                result["failed"],
                f"{rate:,.0f}",
                f"{changing.result():.2f}",
                f"{server.megabytes():.0f}",
            ]
        )
        if done >= REQUESTS:
            return


def probe_behind_the_largest_request(server, pool):
    body = (
        json.dumps({"customers": workloads.customers(10_000).to_dicts()}).encode().ljust(16 * 2**20)
    )
    url, waits = f"{server.url}/predict/batch?reasons=50", []
    began = time.perf_counter()
    batch = pool.submit(httpx.post, url, content=body, headers={"X-API-Key": KEY}, timeout=300)
    with httpx.Client() as client:
        while not batch.done():
            waits.append(client.get(f"{server.url}/health").elapsed.total_seconds())
            time.sleep(0.01)
    batch.result().raise_for_status()
    print(f"\n10,000 customers with reasons, in 16 MB, took {time.perf_counter() - began:.1f} s.")
    print(f"The slowest of {len(waits):,} probes meanwhile took {1000 * max(waits):.0f} ms.")


def main():
    work = workloads.singles(workloads.customers(1000))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        store = Store(Path(scratch, "models"))
        for name in "ab":
            store.add(shutil.copytree(churn.demo_folder(), Path(scratch, name)))
        store.activate("a")
        command = [BIN / "churn", "serve", "--models", store.root]
        with started([*command, "--workers=2"], work, f"{SERVER_CORE},{LOAD_CORE}") as server:
            time.sleep(3)  # For the second worker.
            soak(server, store, work, pool)
        with started(command, work) as server:
            probe_behind_the_largest_request(server, pool)


if __name__ == "__main__":
    main()
