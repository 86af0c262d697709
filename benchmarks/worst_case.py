"""A worker's peak memory under the default limits, with the costliest legal requests at once."""

import gzip
import io
import json
import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import httpx
import polars as pl
import psutil

from benchmarks import workloads
from benchmarks.common import header, row
from benchmarks.servers import COMMANDS, KEY, LOAD_CORE, SERVER_CORE, started
from training import synthetic

MB = 2**20
PLAN = "/campaign/plan?budget=900000&cost=10&value=5000&save_rate=0.3&format=json"


def uploads():
    """Each is near a limit: on a JSON document, a workbook, a plan's rows, and a file's size."""
    customers = synthetic.customers(1_000_000, seed=78)
    customers.head(125_000).write_excel(workbook := io.BytesIO())
    padding = [{f"k{number % 900}": [number]} for number in range(400_000)]
    document = json.dumps({"customers": customers.head(150_000).to_dicts(), "x": [0, *padding]})
    rows = customers.head(250_000).write_csv(include_header=False).encode()
    large = gzip.compress(customers.head(0).write_csv().encode() + rows * 58, 1)
    return {
        "a 60 MB JSON document": ("/predict/file?format=xlsx", document.encode()),
        "a workbook of 60 MB unpacked": ("/predict/file", workbook.getvalue()),
        "a plan for a million": (
            PLAN,
            customers.with_columns(pl.col("CustomerId").cast(str).str.zfill(60))
            .write_csv()
            .encode(),
        ),
        "1 GB of CSV": ("/predict/summary", large),
    }


def batch():
    """Nearly 16 MB of small objects, which swell the most when they are parsed."""
    records = [
        {f"key {n}": [{"a": f"{n} {m}"} for m in range(47)], "x": "y" * 800} for n in range(10_000)
    ]
    return json.dumps({"customers": records}).encode()


def measure(path, content, body):
    first = workloads.singles(workloads.customers(1))
    peak, slowest, done = [0], [0.0], threading.Event()
    with (
        started(COMMANDS["churn"], first, f"{SERVER_CORE},{LOAD_CORE}") as server,
        httpx.Client(base_url=server.url, headers={"X-API-Key": KEY}, timeout=600) as client,
        ThreadPoolExecutor(50) as pool,
        ExitStack() as stack,
    ):

        def watch():
            while not done.wait(0.02):
                with suppress(psutil.NoSuchProcess):
                    peak[0] = max(peak[0], server.megabytes())

        def probe():
            while not done.wait(0.1):
                began = time.perf_counter()
                client.get("/health")
                slowest[0] = max(slowest[0], time.perf_counter() - began)

        def keep_sending():
            until = time.monotonic() + 45
            while not done.wait(0.2) and time.monotonic() < until:
                with suppress(httpx.TransportError):
                    client.post("/predict/batch", content=body)

        head = f"POST /predict/batch HTTP/1.1\r\nX-API-Key: {KEY}\r\nContent-Length: {len(body)}"
        for number in range(2_000):
            address = "127.0.0.1", urlsplit(server.url).port
            connection = stack.enter_context(socket.create_connection(address))
            # A few never read their reply, and the rest stop after nearly the longest head.
            connection.sendall(
                f"{head}\r\n\r\n".encode() + body if number < 4 else b"GET /" + b"a" * 60_000
            )
        others = [pool.submit(job) for job in (watch, probe, *[keep_sending] * 12)]
        replies = list(pool.map(lambda _: client.post(path, content=content), range(2)))
        done.set()
        for job in others:
            job.result()
    statuses = Counter(reply.status_code for reply in replies)
    return f"{peak[0]:,.0f}", f"{slowest[0]:.2f}", dict(statuses)


def main():
    header("two uploads of", "peak MB", "slowest /health, s", "their statuses")
    body = batch()
    assert 15 * MB < len(body) < 16 * MB, len(body) / MB
    for name, (path, content) in uploads().items():
        row([name, *measure(path, content, body)])


if __name__ == "__main__":
    main()
