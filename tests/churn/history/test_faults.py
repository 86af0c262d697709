"""Faults in a history's file and tables are told, and none turns into leavers."""

from contextlib import contextmanager
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from churn.errors import InputError, Notice
from churn.formats.opening import open_table
from churn.history.file import HistoryFile
from churn.history.tables import customers_of, past_of
from tests.histories import BY_ACCOUNT, PLAIN, by_account, said, tables_of, write_history
from tests.support import codes, refused, says

POSTED = pl.col("posted")
MARCH = POSTED.is_between(date(2025, 3, 1), date(2025, 3, 31))


@pytest.fixture
def changed(bank, tmp_path):
    def write(text=PLAIN, **tables):
        return write_history(tmp_path, tables_of(bank) | tables, text)

    return write


@pytest.fixture(scope="module")
def clean(bank, tmp_path_factory):
    return past_of(write_history(tmp_path_factory.mktemp("clean"), tables_of(bank)))


def leavers(table):
    return {*table.rows.filter(left=1).select("customer_id", "cut_off").rows()}


@pytest.mark.parametrize(
    ("old", "new", "code", "phrase"),
    [
        ("horizon", "horizn", "unknown_key", "line 2: horizn .* did you mean horizon?"),
        ('"90 days"', '"a quarter"', "invalid_value", 'line 2: horizon .* "90 days"'),
        ('"90 days"', '"0 days"', "invalid_value", "line 2: horizon .* at least a day"),
        ('"90 days"', "90", "invalid_value", "line 2: horizon .* in quotes"),
        ('"90 days"', "90 days", "not_toml", "line 2"),
        ('"posted"', '"postd"', "missing_column", "line 17: .* postd; did you mean posted?"),
        ('"posted"', '"?"', "unsettled_key", "line 17: time "),
        ('"posted"', '"amount"', "not_dates", "line 17: amount in ledger.parquet"),
        ("customers.closed", "customers.status", "not_dates", "line 5: status in "),
        ('"cif"\ntime = "po', '"type"\ntime = "po', "column_has_two_roles", "line 16: type "),
        ('"states"', '"state"', "invalid_value", "line 24: kind .* 'events' or 'states'"),
        ('"states"', '"states"\nhorizon = "1 day"', "misplaced_key", "line 25: horizon .* top"),
        ('"states"', '"states"\nfixed = ["balance"]', "misplaced_key", "line 25: fixed .* no time"),
        (
            '{ type = ["interest", "fee"] }',
            '"fee"',
            "invalid_value",
            "line 18: ignore .* { a = 1 }",
        ),
        ('"fee"', '"fees"', "unknown_value", "line 18: .* ledger has type fees; did you mean fee?"),
        ('= "ledger"', '= "leger"', "unknown_table", "line 6: .* did you mean ledger?"),
        ('"customers.closed"', '"closed"', "unknown_table", 'line 5: .* "customers.closed"'),
        ("customers.closed", "customers.close", "missing_column", "line 5: .* you mean closed?"),
        ('"sex"', '"closed"', "column_has_two_roles", "line 12: closed "),
        ('source = "ledger.parquet"\n', "", "missing_key", r"line 14: \[tables.ledger\] .* source"),
        ('"90 days"', '"3 years"', "no_cut_offs", "3 years"),
    ],
)
def test_a_wrong_key_is_told_with_its_line_and_cure(changed, old, new, code, phrase):
    with refused(code) as caught:
        past_of(changed(PLAIN.replace(old, new)))
    assert caught.match(phrase)


def test_a_readers_error_keeps_its_code_and_gains_the_line(changed, tmp_path):
    with pytest.raises(InputError) as plain, open_table(tmp_path / "gone.csv"):
        pass
    with refused(plain.value.code) as caught:
        past_of(changed(PLAIN.replace("ledger.parquet", "gone.csv")))
    assert caught.match("line 14: cannot read gone.csv")


def test_an_error_gains_the_line_even_if_it_starts_with_the_files_name(changed):
    file = HistoryFile(changed(), "ledger")
    with refused("several_sheets") as caught, file.naming_keys("ledger"):
        raise InputError("ledger.xlsx has two", "use {sheet}", code="several_sheets", personal=True)
    assert str(caught.value) == "ledger, line 14: ledger.xlsx has two; use the key sheet"
    assert caught.value.messages[0].personal


def test_a_tables_notices_keep_their_code_and_privacy(changed, monkeypatch):
    @contextmanager
    def opened_with_a_notice(*arguments):
        with open_table(*arguments) as table:
            table.notices.append(Notice("odd_cell", "K-17 is odd", "see {sheet}", personal=True))
            yield table

    monkeypatch.setattr("churn.history.history.open_table", opened_with_a_notice)
    personal = [notice for notice in customers_of(changed()).notices if notice.personal]
    assert personal == [Notice("odd_cell", "K-17 is odd", personal=True)] * 3


def test_a_clean_bank_earns_no_notice_on_its_dates(clean):
    on_dates = {"missing_days", "stray_rows", "cut_offs_not_covered", "churn_spike"}
    assert not {*on_dates, "table_ends_early"} & {*codes(clean.notices)}


@pytest.mark.parametrize("stragglers", [False, True])
def test_a_missing_month_makes_no_leavers(bank, changed, clean, stragglers):
    stays = (pl.col("type") == "interest") | (pl.col("cif") % 50 == 0) if stragglers else False
    path = changed(ledger=bank.ledger.filter(~MARCH | stays))
    found = past_of(path)
    assert "ledger is missing from 2025-03-0" in said(found)
    assert leavers(found) < leavers(clean)
    # Later rates are over the days that were observed.
    later = pl.col("cut_off").is_between(date(2025, 5, 1), date(2025, 8, 1))
    rates = [each.rows.filter(later)["ledger_count_180d"].mean() for each in (found, clean)]
    assert rates[0] == pytest.approx(rates[1], rel=0.02)
    with refused("day_not_covered") as caught:
        customers_of(path, as_of=date(2025, 4, 10))
    assert caught.match("2025-04-10: ledger is missing")


def test_a_missing_snapshot_is_told(bank, changed):
    balances = bank.balances.filter(pl.col("month_end") != date(2025, 3, 31))
    assert says(said(past_of(changed(balances=balances))), "balances is missing from 2025-03-31")


def test_stray_dates_do_not_move_the_ends(bank, changed, clean):
    strays = bank.ledger.head(3).with_columns(
        posted=pl.Series([date(1970, 1, 1), date(2026, 7, 20), date(2062, 1, 1)]), cif=0
    )
    found = past_of(changed(ledger=pl.concat([bank.ledger, strays.cast(bank.ledger.schema)])))
    assert_frame_equal(found.rows, clean.rows)
    assert says(said(found), "3 stray rows")
    assert "ledger has 1 id of" in said(found)


def test_a_table_that_ends_early_stops_everything(bank, changed):
    path = changed(ledger=bank.ledger.filter(date(2026, 5, 1) > POSTED))
    for read in (customers_of, past_of):
        with refused("table_ends_early") as caught:
            read(path)
        assert caught.match(r"ledger ends on 2026-04-30.*as_of")
    assert len(customers_of(path, as_of=date(2026, 5, 1)).rows)
    with refused("table_ends_early") as caught:
        customers_of(changed(), as_of=date(2026, 9, 1))
    assert caught.match("2026-09-01")


def test_a_table_that_is_a_few_days_short_is_seen_from_its_own_end(bank, changed):
    path = changed(ledger=bank.ledger.filter(date(2026, 6, 26) > POSTED))
    found, then = customers_of(path), customers_of(path, as_of=date(2026, 6, 26))
    both = found.rows.join(then.rows, "customer_id")
    assert (both["ledger_count_7d"] == both["ledger_count_7d_right"]).all()
    assert "table_ends_early" in codes(found.notices)


def test_bad_dates_make_no_leavers(bank, changed, clean):
    spoilt = (pl.col("cif") % 40 == 0) & (date(2025, 9, 1) < POSTED)
    dates = pl.when(spoilt).then(pl.lit("31/31/2025")).otherwise(POSTED.cast(pl.String))
    found = past_of(changed(ledger=bank.ledger.with_columns(posted=dates)))
    count = len(bank.ledger.filter(spoilt))
    assert f"ledger has {count:,} rows with no readable date" in said(found)
    assert leavers(found) <= leavers(clean)


def test_an_unreadable_closing_is_neither_leaving_nor_staying(bank, changed, clean):
    cif = int(clean.rows.filter(left=1)["customer_id"][0])
    closed = pl.col("closed").cast(pl.String).fill_null("9999-12-31")
    closed = pl.when(cif=cif).then(pl.lit("in May")).otherwise(closed)
    found = past_of(changed(customers=bank.customers.with_columns(closed=closed)))
    assert_frame_equal(found.rows, clean.rows.filter(pl.col("customer_id") != str(cif)))
    assert says(said(found), "1 row with no readable date in closed")


def test_stale_closing_dates_give_no_outcomes_after_them(bank, changed):
    closed = pl.when(pl.col("closed") < date(2025, 10, 1)).then("closed")
    found = past_of(changed(customers=bank.customers.with_columns(closed=closed)))
    assert found.rows["cut_off"].max() <= date(2025, 7, 3)
    assert "outcomes_end_early" in codes(found.notices)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        'horizon = "90 days"\nleft.inactive = "ledger"\n' + PLAIN[PLAIN.index("[tables.ledger") :],
    ],
)
def test_ids_that_change_their_spelling_are_no_leavers(bank, changed, text):
    cif = pl.col("cif").cast(pl.String)
    padded = pl.when(date(2025, 6, 1) < POSTED).then(cif.str.zfill(10)).otherwise(cif)
    with pytest.raises(InputError, match="leading zeros"):
        past_of(changed(text, ledger=bank.ledger.with_columns(cif=padded)))


def test_a_table_of_only_todays_customers_stops_training(bank, changed):
    still_here = bank.customers.filter(pl.col("closed").is_null())["cif"]
    balances = bank.balances.filter(pl.col("cif").is_in(still_here.implode()))
    text = PLAIN.replace('inactive = "ledger"', "")
    with refused("purged_leavers") as caught:
        past_of(changed(text, balances=balances))
    assert caught.match("^balances ")


def test_a_ledger_by_account_gives_what_one_by_customer_gives(bank, changed, clean):
    tables = by_account(bank)
    found = past_of(changed(BY_ACCOUNT, **tables))
    assert_frame_equal(found.rows.select(clean.names), clean.rows)
    with refused("unknown_account") as caught:
        past_of(changed(BY_ACCOUNT, **tables | {"accounts": tables["accounts"].head(2000)}))
    assert caught.match("that accounts does")


def test_snapshots_of_accounts_are_added_up_only_if_they_share_their_days(bank, changed, clean):
    halves = pl.concat(
        bank.balances.select(
            "month_end", pl.col("balance") / 2, account=pl.format(f"A{{}}-{sort}", "cif")
        )
        for sort in (0, 1)
    )
    text = BY_ACCOUNT.replace(
        '"cif"\ntime = "month_end"', '"account"\nvia = "accounts"\ntime = "month_end"'
    )
    found = past_of(changed(text, **by_account(bank) | {"balances": halves}))
    name = ["balances_balance_latest"]
    assert_frame_equal(found.rows.select(name), clean.rows.select(name))
    earlier = pl.duration(days=pl.col("account").str.ends_with("1").cast(pl.Int8))
    halves = halves.with_columns(pl.col("month_end") - earlier)
    with refused("accounts_out_of_step"):
        past_of(changed(text, **by_account(bank) | {"balances": halves}))


def test_a_version_computes_what_it_was_trained_on(bank, changed, clean):
    today = customers_of(changed(), clean.features)
    edited = customers_of(changed(PLAIN.replace('"interest", ', "")), clean.features)
    assert_frame_equal(edited.rows, today.rows)
    assert "changed since training, in ledger.ignore" in said(edited)
    renamed = bank.ledger.with_columns(pl.col("type").replace("card", "pos"))
    with refused("vanished_value") as caught:
        customers_of(changed(ledger=renamed), clean.features)
    assert caught.match("ledger has type card")
    with refused("missing_column") as caught:
        customers_of(changed(ledger=bank.ledger.rename({"amount": "sum"})), clean.features)
    assert caught.match("amount, which the model needs")


def test_an_export_of_the_last_two_years_gives_the_features_of_the_whole(bank, changed, clean):
    whole = customers_of(changed(), clean.features)
    recent = customers_of(
        changed(ledger=bank.ledger.filter(date(2024, 6, 1) < POSTED)), clean.features
    )
    assert_frame_equal(recent.rows, whole.rows)
    short = changed(ledger=bank.ledger.filter(date(2026, 3, 1) < POSTED))
    assert "the model looks back 730 days" in said(customers_of(short, clean.features))


def test_columns_that_would_mean_something_else_next_year_are_left_out(bank, changed):
    ledger = bank.ledger.with_columns(week=POSTED.cast(pl.Int32) // 7, settled=POSTED)
    found = customers_of(changed(ledger=ledger.with_row_index("entry_no", 10**6)))
    assert [*found.left_out] == ["ledger.entry_no", "ledger.week", "ledger.settled"]


def test_old_closing_dates_stop_scoring(bank, changed):
    closed = pl.when(pl.col("closed") < date(2026, 1, 1)).then("closed")
    path = changed(customers=bank.customers.with_columns(closed))
    with refused("closings_end_early") as caught:
        customers_of(path)
    assert caught.match("customers end on 2025-12")
    assert "known only before 20" in said(past_of(path))


def test_scheduled_payments_do_not_move_the_end(bank, changed):
    ahead = bank.ledger.filter(date(2026, 6, 1) <= POSTED).sample(fraction=0.2, seed=0)
    ledger = pl.concat([bank.ledger, ahead.with_columns(POSTED.dt.offset_by("30d"))])
    found = customers_of(changed(ledger=ledger))
    assert found.rows["cut_off"][0] <= date(2026, 7, 2)  # A fifth of the rents fill a day.
    assert "stray_rows" in codes(found.notices)


def test_rows_missing_for_some_customers_make_no_leavers(bank, changed, clean):
    missing = POSTED.is_between(date(2025, 3, 1), date(2025, 7, 15)) & (pl.col("cif") % 5 < 3)
    found = past_of(changed(ledger=bank.ledger.filter(~missing)))
    assert "churn_spike" in codes(found.notices)
    assert "as when some customers' rows are missing: 2025-0" in said(found)
    assert found.rows["left"].mean() < 1.2 * clean.rows["left"].mean()


def test_scores_that_only_a_broken_export_could_explain_are_refused(bank, history_model, tmp_path):
    tables = by_account(bank)
    fallen = pl.when(pl.col("month_end") > date(2026, 5, 1)).then(0.01).otherwise(1)
    balances = bank.balances.with_columns(pl.col("balance") * fallen, pl.col("products") * fallen)
    path = write_history(tmp_path, tables | {"balances": balances}, BY_ACCOUNT)
    with pytest.raises(InputError, match=r"the mean score is .* add `ignore_drift`"):
        history_model.score(path)
    assert history_model.score(path, ignore_drift=True)["error"].count() == 0


def test_an_export_that_was_cut_short_is_refused(bank, changed, clean):
    path = changed(balances=bank.balances.sort("cif").head(len(bank.balances) * 2 // 3))
    with refused("partial_export") as caught:
        customers_of(path, clean.features)
    assert caught.match(r"3\d% .* in balances")


def test_a_list_of_closings_gives_what_a_column_of_them_does(bank, changed, clean):
    closings = bank.customers.select("cif", "closed").drop_nulls()
    text = PLAIN.replace("customers.closed", "closings.closed")
    text += '[tables.closings]\nsource = "closings.parquet"\nid = "cif"\n'
    path = changed(text, customers=bank.customers.drop("closed"), closings=closings)
    assert_frame_equal(past_of(path).rows, clean.rows)


def test_rent_has_not_stopped_on_the_first_after_a_long_month(changed):
    rows = customers_of(changed(), as_of=date(2026, 2, 1)).rows
    paid = rows.filter(pl.col("ledger_type_rent_recency_365d") == 31)
    assert len(paid) > 100
    assert paid.select("^ledger_type_rent_count_.*_vs_.*$").to_series().min() > -0.2


def test_many_new_customers_with_no_rows_are_ordinary(bank, changed):
    text = PLAIN.replace('inactive = "ledger"', "")
    trained = past_of(changed(text)).features
    new = bank.customers.head(600).with_columns(
        pl.col("cif") + 5000, opened=date(2026, 6, 20), closed=pl.lit(None, pl.Date)
    )
    found = customers_of(changed(text, customers=pl.concat([bank.customers, new])), trained)
    assert found.rows["balances_balance_latest"].null_count() >= 600
