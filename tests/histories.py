"""History files and their tables, for the tests."""

import polars as pl

PLAIN = """
horizon = "90 days"

[left]
closed = "customers.closed"
inactive = "ledger"

[tables.customers]
source = "customers.parquet"
id = "cif"
opened = "opened"
fixed = ["birth_date", "sex"]

[tables.ledger]
source = "ledger.parquet"
id = "cif"
time = "posted"
ignore = { type = ["interest", "fee"] }

[tables.balances]
source = "balances.parquet"
id = "cif"
time = "month_end"
kind = "states"
"""
BY_ACCOUNT = (
    PLAIN.replace(
        'id = "cif"\ntime = "posted"', 'id = "account"\nvia = "accounts"\ntime = "posted"'
    )
    + """
[tables.accounts]
source = "accounts.parquet"
id = "cif"
account = "account"
opened = "opened"
"""
)


def tables_of(bank):
    return {"customers": bank.customers, "ledger": bank.ledger, "balances": bank.balances}


def by_account(bank):
    """Each customer has one account for cards and one for the rest."""
    accounts = bank.customers.select("cif", "opened").join(
        pl.DataFrame({"sort": [0, 1]}), how="cross"
    )
    number = pl.format("A{}-{}", "cif", "sort").alias("account")
    ledger = bank.ledger.with_columns(sort=(pl.col("type") == "card").cast(pl.Int8))
    return tables_of(bank) | {
        "accounts": accounts.select(number, "cif", "opened"),
        "ledger": ledger.select(number, "posted", "amount", "type"),
    }


def write_history(folder, tables, text=PLAIN):
    for name, rows in tables.items():
        rows.write_parquet(folder / f"{name}.parquet")
    (folder / "history.toml").write_text(text)
    return folder / "history.toml"


def said(table):
    return " | ".join(map(str, table.notices))
