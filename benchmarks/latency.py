"""How long single requests wait, when the service and mosec are sent them at the same rate."""

import argparse
from collections import defaultdict

from benchmarks.common import header, row, spread
from benchmarks.servers import COMMANDS, started
from benchmarks.serving import SINGLE

SERVERS = {
    "churn": COMMANDS["churn"],
    **{f"mosec, batches of {n}": ["env", f"BATCH={n}", *COMMANDS["mosec"]] for n in (1, 4, 16)},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rates", type=int, nargs="*", default=[1_000, 5_000, 20_000])
    parser.add_argument("--rounds", type=int, default=3)
    options, found = parser.parse_args(), defaultdict(list)
    for turn in range(options.rounds):
        for name in list(SERVERS)[:: -1 if turn % 2 else 1]:
            with started(SERVERS[name], SINGLE) as server:
                for rate in options.rates:
                    result = server.load(SINGLE, 3, rate)
                    assert not result["failed"], (name, result)
                    kept_up = result["requests"] / result["seconds"] > 0.97 * rate
                    found[name, rate].append(result["p99_ms"] if kept_up else None)
    header("p99 in ms, at requests/s", *SERVERS)
    for rate in options.rates:
        columns = (found[name, rate] for name in SERVERS)
        row([f"{rate:,}", *("falls behind" if None in one else spread(one) for one in columns)])


if __name__ == "__main__":
    main()
