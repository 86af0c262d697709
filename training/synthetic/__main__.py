"""Writes synthetic tables.

python -m training.synthetic customers ROWS [--seed N] > customers.csv
python -m training.synthetic outcomes PLAN --save-rate R [--drives-away R] [--seed N] > outcomes.csv
python -m training.synthetic bank CUSTOMERS FOLDER [--seed N]
"""

import argparse
import sys
from pathlib import Path

from churn.errors import ChurnError
from training.synthetic import bank, customers, outcomes

parser = argparse.ArgumentParser(
    "python -m training.synthetic", description="Writes synthetic tables."
)
kinds = parser.add_subparsers(required=True, dest="kind")
of_customers, of_outcomes, of_bank = map(kinds.add_parser, ("customers", "outcomes", "bank"))
of_customers.add_argument("rows", type=int)
of_outcomes.add_argument("plan", type=Path)
of_outcomes.add_argument("--save-rate", type=float, required=True)
of_outcomes.add_argument("--drives-away", type=float, default=0)
of_bank.add_argument("customers", type=int)
of_bank.add_argument("folder", type=Path)
for kind in (of_customers, of_outcomes, of_bank):
    kind.add_argument("--seed", type=int, default=0)
given = parser.parse_args()

try:
    if given.kind == "bank":
        print("Wrote", *bank(given.customers, given.seed).save(given.folder))
    elif given.kind == "customers":
        customers(given.rows, given.seed).write_csv(sys.stdout.buffer)
    else:
        outcomes(given.plan, given.save_rate, given.seed, given.drives_away).write_csv(
            sys.stdout.buffer
        )
except ChurnError as error:
    parser.error(str(error))
