import numpy as np
import polars as pl
import pytest

from churn.drift.counts import DriftMonitor
from churn.drift.detection import judge
from churn.formats.opening import open_table
from churn.records.validator import Checked
from churn.scoring.entry import score
from churn.scoring.tables import score_table
from churn.statistics.histogram import Histogram
from churn.tables.checking import TableChecker
from tests.support import bank_table, run


def drift(model, frame):
    monitor = DriftMonitor(model)
    with open_table(frame) as table:
        list(score_table(model, table, observers=[monitor.add]))
    return monitor.drift()


@pytest.mark.parametrize(("rows", "draws"), [(100, 1000), (300, 1000), (3000, 200)])
def test_false_alarms_are_under_one_in_a_hundred(model, rows, draws):
    with open_table(bank_table(rows * draws, seed=10)) as table:
        checker = TableChecker(model.validator, table)
        population = np.concatenate([checker.check_values(c).values for c in checker.chunks()])
    alarms = []
    for sample in np.split(population, draws):
        monitor = DriftMonitor(model)
        score(model, Checked(sample), None, observers=[monitor.add])
        alarms.append(monitor.drift().status != "stable")
    assert sum(alarms) <= 0.01 * draws


@pytest.mark.parametrize(
    ("field", "change", "status", "detail"),
    [
        ("Age", pl.col("Age") + 6, "moved", "in training"),
        ("Balance", pl.col("Balance") * 100, "broken", "outside the training range"),
        ("Balance", pl.col("Balance") / 1000, "broken", "in training"),
        ("Geography", pl.col("Geography").replace("Spain", "Italy"), "broken", "does not know"),
        ("Age", pl.col("Age") * 12, "broken", "not valid numbers"),
        ("Age", pl.lit(None), "broken", "100% of cells are blank"),
        ("Tenure", pl.lit(None), "broken", "100% of cells are blank"),
    ],
)
def test_names_what_moved_even_in_refused_rows(model, field, change, status, detail):
    found = drift(model, bank_table(1000, seed=7).with_columns(change.alias(field)))
    [shift] = [shift for shift in found.fields[:-1] if shift.status != "stable"]
    assert (found.status, shift.field, shift.status) == ("drift", field, status)
    assert detail in shift.detail


@pytest.mark.parametrize(
    ("rows", "years", "status", "said"),
    [(1000, 0, 0, "No drift"), (1000, 8, 1, "Drift in Age"), (40, 8, 2, "too few rows")],
)
def test_the_exit_status_tells_the_verdict(store, tmp_path, rows, years, status, said):
    bank_table(rows, seed=7).with_columns(pl.col("Age") + years).write_csv(tmp_path / "new.csv")
    result = run("drift", tmp_path / "new.csv", "--models", store)
    assert result.returncode == status
    assert said in result.stdout + result.stderr


@pytest.mark.parametrize(("odd_days", "status"), [(1, "moved"), (2, "stable")])
def test_a_day_no_odder_than_those_of_training_is_no_drift(odd_days, status):
    usual, odd = (1000, 1000, 1000, 0), [(2400, 300, 300, 0), (300, 2400, 300, 0)]
    periods = (*[usual] * 12, *odd[:odd_days])
    histogram = Histogram(edges=(1, 2), counts=np.sum(periods, axis=0).tolist(), periods=periods)
    now = np.array([700, 700, 1600, 0, 0, 0])
    assert judge([None], [histogram], [now], "v").fields[0].status == status
