import doctest
import shutil
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal, assert_series_equal

from churn import InputError
from tests.support import bank_table, run

pytestmark = [
    pytest.mark.skipif(not shutil.which("java"), reason="Spark needs Java on PATH"),
    pytest.mark.filterwarnings("ignore"),
]


def test_spark_gives_what_the_command_gives(model, store, tmp_path, monkeypatch):
    from pyspark.sql import SparkSession

    import churn.spark
    from churn.spark import score

    path = tmp_path / "customers.parquet"
    bank_table(300, seed=2).with_columns(pl.col("Age").replace(30, 300)).write_parquet(path)
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
    with builder.getOrCreate() as spark:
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
        assert doctest.testmod(churn.spark) == (0, 5)
        for dropped in ("CustomerId", "Age"):
            with pytest.raises(InputError, match=dropped):
                score(model, customers.drop(dropped))
    run("score", path, "--models", store, "--reasons=2", "-o", tmp_path / "scores.parquet")
    expected = pl.read_parquet(tmp_path / "scores.parquet")
    assert expected["error"].count() > 0
    expected = expected.with_columns(pl.col("error").str.replace(r"row \d+: ", ""))
    assert_frame_equal(ours.sort("customer_id"), expected.sort("customer_id"), abs_tol=1e-5)
