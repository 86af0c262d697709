import tomllib
from datetime import date

import polars as pl
import pytest

from churn.history.tables import past_of
from churn.history.template import draft
from tests.histories import by_account, tables_of
from tests.support import public_table, refused


def drafted(folder, tables):
    for name, rows in tables.items():
        rows.write_csv(folder / f"{name}.csv")
    text, unsettled = draft([folder / f"{name}.csv" for name in tables], "90 days", folder)
    (folder / "history.toml").write_text(text)
    assert unsettled == text.count('= "?"')
    return tomllib.loads(text)


def test_it_finds_ids_times_kinds_and_the_banks_own_postings(bank, tmp_path):
    found = drafted(tmp_path, by_account(bank) | {"complaints": bank.complaints})
    assert found["left"] == {"closed": "customers.closed"}
    assert {name: [*table.values()][1:] for name, table in found["tables"].items()} == {
        "customers": ["cif", "opened", ["birth_date", "sex"]],
        "accounts": ["cif", "account", "opened", []],
        "ledger": ["account", "accounts", "posted", "events", {"type": ["fee", "interest"]}],
        "balances": ["cif", "month_end", "states"],
        "complaints": ["cif", "received", "events"],
    }
    assert past_of(tmp_path / "history.toml").rows["left"].sum() > 100


def test_it_finds_ids_by_their_values_and_postings_by_their_days(bank, tmp_path):
    ledger = bank.ledger.rename({"cif": "kto"}).with_columns(pl.col("type").str.slice(0, 2))
    found = drafted(tmp_path, {"customers": bank.customers.drop("closed"), "ledger": ledger})
    assert found["tables"]["ledger"]["id"] == "kto"
    assert found["left"] == {"inactive": "ledger"}
    assert '# ignore = { type = ["fe", "in"] }' in (tmp_path / "history.toml").read_text()


@pytest.mark.parametrize(
    ("table", "change", "key"),
    [
        ("balances", {"month_end": pl.col("month_end").dt.strftime("01/%m/%Y")}, "dates"),
        ("ledger", {"posted": None, "first": pl.col("posted"), "second": pl.col("posted")}, "time"),
        ("customers", {"opened": None, "reviewed": date(2020, 1, 1)}, "opened"),
    ],
)
def test_what_it_cannot_tell_stops_training(bank, tmp_path, table, change, key):
    tables = tables_of(bank)
    tables[table] = tables[table].with_columns(**change)
    assert drafted(tmp_path, tables)["tables"][table][key] == "?"
    with refused("unsettled_key") as caught:
        past_of(tmp_path / "history.toml")
    assert caught.match(rf"line \d+: {key} ")


def test_a_columns_name_stays_text(bank, tmp_path):
    odd = 'type"\n[left]\\\x1b\x7fé'
    found = drafted(tmp_path, {"my ledger": bank.ledger.rename({"type": odd})})
    assert found["tables"]["my_ledger"]["ignore"] == {odd: ["fee", "interest"]}


def test_a_real_banks_forms(tmp_path):
    files = [public_table(f"dated/berka_{name}") for name in ("account.asc", "trans_sample.csv")]
    accounts, ledger = tomllib.loads(draft(files, "90 days", tmp_path)[0])["tables"].values()
    assert (accounts["id"], accounts["opened"]) == (ledger["id"], ledger["time"])
    assert ledger["id"] == "account_id"
    assert "interest credited" in ledger["ignore"]["k_symbol"]


def test_it_finds_closings_accounts_to_add_up_and_months_that_are_dated_by_their_start(
    bank, tmp_path
):
    halves = bank.balances.join(pl.DataFrame({"n": [0, 1]}), how="cross").select(
        "cif",
        account_no=pl.format("A{}-{}", "cif", "n"),
        month=pl.col("month_end").dt.month_start(),
        balance=pl.col("balance") / 2,
    )
    closures = bank.customers.select("cif", closed_date="closed").drop_nulls()
    tables = {"customers": bank.customers.drop("closed"), "closures": closures, "balances": halves}
    assert drafted(tmp_path, tables | {"ledger": bank.ledger})["left"] == {
        "closed": "closures.closed_date"
    }
    rows = past_of(tmp_path / "history.toml").rows.cast({"customer_id": pl.Int64})
    rows = (
        rows.filter(pl.col("cut_off").dt.day().is_between(3, 27))
        .sort("cut_off")
        .join_asof(
            bank.balances,
            left_on="cut_off",
            right_on="month_end",
            by_left="customer_id",
            by_right="cif",
            check_sortedness=False,
        )
    )
    assert (rows["balances_balance_latest"] - rows["balance"]).abs().max() < 0.001
