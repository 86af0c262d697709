import doctest
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal, assert_series_equal

from churn import InputError
from churn.history.tables import customers_of
from tests.histories import by_account
from tests.support import bank_table, refused, run

pytestmark = pytest.mark.filterwarnings("ignore")


def test_spark_gives_what_the_command_gives(model, store, tmp_path, spark):
    import churn.spark
    from churn.spark import score

    path = tmp_path / "customers.parquet"
    bank_table(300, seed=2).with_columns(pl.col("Age").replace(30, 300)).write_parquet(path)
    customers = spark.read.parquet(str(path)).repartition(3)
    ours = pl.DataFrame(score(model, customers, reasons=2).toArrow())
    odd = customers.selectExpr(
        "cast(CustomerId as decimal(38, 10)) as client_no",
        "cast(HasCrCard as decimal(38, 10)) as HasCrCard",
        "cast(IsActiveMember as float) as IsActiveMember",
        "'x' as `Acct. type`",
        "make_interval(1, 2) as Wait",
        "interval 3 months as Term",
        *{*customers.columns} - {"CustomerId", "HasCrCard", "IsActiveMember"},
    )
    typed = pl.DataFrame(score(model, odd, reasons=2).toArrow())
    assert_frame_equal(typed.sort("customer_id"), ours.sort("customer_id"), abs_tol=1e-5)
    customers.write.partitionBy("Geography").parquet(str(tmp_path / "parts"))
    parts = model.score(tmp_path / "parts").sort("customer_id")["churn_probability"]
    assert_series_equal(parts, ours.sort("customer_id")["churn_probability"], abs_tol=1e-5)
    assert doctest.testmod(churn.spark.scoring) == (0, 5)
    for dropped in ("CustomerId", "Age"):
        with pytest.raises(InputError, match=dropped):
            score(model, customers.drop(dropped))
    run("score", path, "--models", store, "--reasons=2", "-o", tmp_path / "scores.parquet")
    expected = pl.read_parquet(tmp_path / "scores.parquet")
    assert expected["error"].count() > 0
    expected = expected.with_columns(pl.col("error").str.replace(r"row \d+: ", ""))
    assert_frame_equal(ours.sort("customer_id"), expected.sort("customer_id"), abs_tol=1e-5)


def test_spark_gives_a_historys_features_and_scores(bank, history, history_model, spark):
    import churn.spark

    frames = {
        name: spark.createDataFrame(rows.to_arrow()) for name, rows in by_account(bank).items()
    }
    frames["ledger"] = frames["ledger"].withColumn(
        "posted", frames["ledger"]["posted"].cast("timestamp")
    )
    frames["balances"] = frames["balances"].selectExpr(
        "cif", "balance", "products", "date_format(month_end, 'dd/MM/yyyy') as month_end"
    )
    features = pl.DataFrame(churn.spark.features(history_model, frames, "2026-02-10").toArrow())
    ours = customers_of(history, history_model.manifest.history, date(2026, 2, 10)).rows
    assert_frame_equal(features.sort("customer_id"), ours, check_exact=True)
    scores = pl.DataFrame(churn.spark.score(history_model, frames, reasons=1).toArrow())
    assert_frame_equal(scores.sort("customer_id"), history_model.score(history, 1), abs_tol=1e-5)
    with refused("table_ends_early"):
        churn.spark.features(history_model, frames, "2027-01-01")
