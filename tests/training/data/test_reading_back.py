"""What training read, scoring reads; and what is no customer or no honest feature is left out."""

import json
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import training
from churn import InputError
from churn.formats.opening import open_table
from churn.records.validator import Validator
from churn.tables.checking import TableChecker
from tests import support
from tests.files import FORMS
from tests.support import public_table
from tests.training.data.test_dataset import LEFT, ROW, TABLE, field, prepared
from training import Options

MARKERS = ["?", "nan", "-", "NULL", "n/a", "unbekannt", "inf", "999999999", "-9999"]
spoils = st.tuples(
    st.sampled_from(["Age", "Tenure", "HasCrCard"]), st.sampled_from(MARKERS), st.integers(1, 25)
)


def spoiled(table, column, marker, rows):
    return table.with_columns(pl.when(rows).then(pl.lit(marker)).otherwise(column).alias(column))


def refused(schema, source):
    with open_table(source) as table:
        checker = TableChecker(Validator(schema), table)
        return len(checker.check(table.whole(table.readable))[0].problems)


@settings(max_examples=60)
@given(st.lists(spoils, max_size=2), st.sampled_from(sorted(FORMS)), st.sampled_from(sorted(FORMS)))
def test_a_model_refuses_none_of_its_own_rows_but_those_that_training_reported(
    tmp_path_factory, changes, trained_on, scored_from
):
    table, folder = TABLE.head(600), tmp_path_factory.mktemp("forms")
    for start, (column, marker, count) in enumerate(changes):
        table = spoiled(table, column, marker, ROW.is_in(range(start + 1, 23 * count, 23)))
    FORMS[trained_on](table, folder / "train")
    FORMS[scored_from](table, folder / "score")
    try:
        data = prepared(folder / "train")
    except InputError as error:
        assert "the service would refuse" in str(error)  # noqa: PT017
        return
    reports = [r.split()[4] for r in data.remarks if r.startswith("The service would refuse")]
    assert refused(data.schema, folder / "score") <= sum(map(int, reports))


@pytest.mark.parametrize("marker", MARKERS)
def test_a_marker_that_ten_customers_have_is_a_blank_in_service(tmp_path, marker):
    spoiled(TABLE, "Age", marker, ROW <= 10).write_csv(tmp_path / "t.csv")
    schema, record = prepared(tmp_path / "t.csv").schema, TABLE.row(0, named=True)
    checked, _ = Validator(schema).check(
        [record | {"Age": cell} for cell in (marker.upper(), "other")]
    )
    assert np.isnan(checked.values[0, schema.names.index("Age")])
    assert (list(checked.warnings), list(checked.problems)) == ([0], [1])


def test_a_marker_that_fewer_customers_have_is_not_stored_however_many_rows_they_have():
    table = spoiled(TABLE, "Age", "see Ms Elm", ROW <= 3)
    data = prepared(pl.concat([table.with_columns(pl.col("Tenure") + month) for month in range(4)]))
    assert field(data, "Age").blank_markers == ()
    assert "Elm" not in str(data.remarks)


def test_training_stops_if_the_service_would_refuse_over_2_percent_of_the_held_out_rows():
    test = training.synthetic.customers(500, seed=1)
    assert len(prepared(TABLE, test=spoiled(test, "Geography", "Italy", ROW <= 10)).test) == 490
    with pytest.raises(InputError, match=r"refuse 11 of the 500 held-out.*Geography must be"):
        prepared(TABLE, test=spoiled(test, "Geography", "Italy", ROW <= 11))


def test_rare_placeholders_are_named_and_not_learned_but_a_long_tail_is():
    tail = np.random.default_rng(0).lognormal(5, 2, len(TABLE))
    table = spoiled(TABLE, "Balance", 999_999_999, ROW.is_in([2, 3, 5])).with_columns(Turnover=tail)
    data = prepared(table)
    assert np.nanmax(data.train.values) < 1e7
    [remark] = data.remarks
    assert remark.startswith("Balance has 3 cells")
    assert remark.endswith("placeholder, read as blank: row 2, 3, 5")


@pytest.mark.training
def test_nested_records_train_and_score_in_a_file_and_one_by_one(tmp_path):
    inner = pl.struct("Balance", card=pl.struct(has="HasCrCard"))
    records = TABLE.select(pl.exclude("Balance", "HasCrCard"), account=inner, tags=[1]).to_dicts()
    (tmp_path / "t.json").write_text(json.dumps(records))
    model = training.train(tmp_path / "t.json", Options(recipe="logistic"), models=tmp_path).model
    assert model.schema.names[-2:] == ["account.Balance", "account.card.has"]
    assert "lists" in model.manifest.left_out["tags"]
    assert model.score(tmp_path / "t.json")["error"].count() == 0
    assert not model.validator.check(records[:2])[0].problems


def totals(table, how):
    numbers = getattr(pl.col("Balance", "EstimatedSalary", "Exited"), how)()
    return table.select(numbers, Surname=pl.lit("Gesamt"))


@pytest.mark.parametrize(
    "parts",
    [
        [TABLE, totals(TABLE, "sum")],
        [totals(TABLE, "sum"), TABLE],
        [TABLE, totals(TABLE, "sum"), totals(TABLE, "mean")],
        [
            TABLE[:400],
            totals(TABLE[:400], "sum"),
            TABLE[400:],
            totals(TABLE[400:], "sum"),
            totals(TABLE, "sum"),
        ],
    ],
    ids=["below", "above", "with an average", "with subtotals"],
)
def test_totals_are_left_out_and_said(parts):
    data = prepared(pl.concat(parts, how="diagonal_relaxed").select(TABLE.columns))
    assert data.fingerprint == prepared(TABLE).fingerprint
    assert "is a total" in data.remarks[0]


NOISE = pl.Series(np.random.default_rng(1).normal(size=len(TABLE)))


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("Churn Score", LEFT * 2 + NOISE, "named like the outcome"),
        ("exit_risk", LEFT * 2 + NOISE, "named like the outcome"),
        ("closed_accounts", LEFT * 1.2 + NOISE, None),
        ("Code", pl.format("c{}", ROW % 12 + 20 * (LEFT & (ROW % 5 > 0))), "few stayers have"),
        ("ExitedBefore", NOISE, None),
        ("Grund", pl.when(LEFT & (ROW % 3 == 0)).then(ROW % 4), "filled in for"),
        ("Fee", (LEFT & (ROW % 3 == 0)) * (ROW + 0.5), "other than 0 for"),
        ("Stage", pl.when(LEFT & (ROW % 4 == 0)).then(-1).otherwise(ROW % 5), "-1 for"),
        ("__index_level_0__", ROW * 3 + ROW % 2, "numbers the rows"),
    ],
)
def test_leaks_are_left_out(name, cells, reason):
    data = prepared(TABLE.with_columns(cells.alias(name)))
    assert reason in data.left_out[name] if reason else name in data.schema.names


def test_a_leak_that_is_spread_over_many_flags_is_left_out():
    flags = {f"r{number}": LEFT & (number == ROW % 14) for number in range(12)}
    assert prepared(TABLE.with_columns(**flags)).schema.names == prepared(TABLE).schema.names


@pytest.mark.parametrize("rows", [300, 500, 1000, 3000])
def test_no_part_of_a_public_table_loses_an_honest_column(rows):
    for name in ("Churn_Modelling.csv", "Telco-Customer-Churn.csv", "mlc_churn.csv"):
        for part in list(pl.read_csv(public_table(name), infer_schema=False).iter_slices(rows))[
            :-1
        ]:
            with suppress(InputError):
                assert "leak" not in str(prepared(part).left_out)


def test_a_marker_in_a_category_is_a_blank_from_any_form(tmp_path):
    gaps = TABLE.with_columns(Geography=pl.when(ROW % 9 > 0).then("Geography"))
    gaps.write_csv(tmp_path / "null.csv", null_value="NULL")
    assert refused(prepared(tmp_path / "null.csv").schema, gaps) == 0
    assert refused(prepared(gaps).schema, tmp_path / "null.csv") == 0


def test_a_placeholder_is_known_in_a_32_bit_column():
    table = spoiled(TABLE, "Balance", 999_999_999, ROW <= 10)
    record = table.cast({"Balance": pl.Float32}).row(0, named=True)
    checked, _ = Validator(prepared(table).schema).check([record])
    assert str(checked.warnings[0][0]) == "Balance is blank and was scored as blank"


def test_a_second_header_is_left_out():
    text = TABLE.cast(pl.String)
    joined = pl.concat(
        [text[:500], pl.DataFrame([TABLE.columns], TABLE.columns, orient="row"), text[500:]]
    )
    assert prepared(joined).fingerprint == prepared(TABLE).fingerprint


def test_any_other_strong_column_is_named():
    data = prepared(TABLE.with_columns(Visits=LEFT * 2.1 + NOISE))
    assert [remark[:33] for remark in data.remarks] == ["Visits alone reaches an AUC of 0."]


@pytest.mark.parametrize("target", ["Exited", "Churn"])
def test_own_scores_are_neither_features_nor_the_outcome(demo, target):
    scores = demo.score(TABLE).drop("customer_id")
    table = TABLE.rename({"Exited": target}).hstack(scores.with_columns(at_risk="churn"))
    assert prepared(table).fingerprint == prepared(TABLE).fingerprint
    with support.refused("conflicting_roles"):
        prepared(table, keep=["churn_probability"])
    with pytest.raises(InputError, match="from a model: churn_probability, churn"):
        prepared(table.drop(target))


@pytest.mark.parametrize("options", [{}, {"exclude": ["kdnr"]}], ids=["by the id", "without it"])
def test_repeated_customers_stay_on_one_side_whatever_their_id_is_called(options):
    people = TABLE.head(300).drop("RowNumber").rename({"CustomerId": "kdnr"})
    data = prepared(pl.concat([people.with_columns(Month=month) for month in range(5)]), **options)
    assert not np.intersect1d(data.train.rows % 300, data.test.rows % 300).size
    assert data.test.count() == 60
