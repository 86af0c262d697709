"""What training makes of a table that no one has prepared."""

from contextlib import ExitStack
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from churn import InputError
from churn.formats.opening import open_table
from tests.support import public_table, refused, says
from training import Options, synthetic
from training.data.dataset import prepare

TABLE = synthetic.customers(1000)
FEATURES = TABLE.columns[3:-1]
ROW, LEFT = pl.col("RowNumber"), pl.col("Exited") == 1
DAYS = pl.Series([date(2015, 1, 1) + timedelta(days=day * 37 % 3001) for day in range(1000)])


def prepared(table, test=None, outcomes=None, **options):
    with ExitStack() as stack:
        opened = [
            t if t is None else stack.enter_context(open_table(t)) for t in (table, test, outcomes)
        ]
        return prepare(*opened, Options(**options))


def field(data, name):
    return data.schema.fields[data.schema.names.index(name)]


def labelled(leaver, stayer):
    return pl.when(LEFT).then(pl.lit(leaver)).otherwise(pl.lit(stayer))


PUBLIC = {
    "Churn_Modelling.csv": ("CustomerId", 2037, ["RowNumber", "Surname"]),
    "Churn_Modelling.xlsx": ("CustomerId", 2037, ["RowNumber", "Surname"]),
    "Churn_Modelling_10002.csv": ("CustomerId", 2038, ["RowNumber", "Surname"]),
    "Churn_yandex.csv": ("CustomerId", 2037, ["RowNumber", "Surname"]),
    "Customer-Churn-Records.csv": ("CustomerId", 2038, ["RowNumber", "Surname", "Complain"]),
    "Bank_Churn_DOJ.csv": ("CustomerId", 2037, ["RowNumber", "Bank DOJ"]),
    "BankCustomer.csv": (None, 2037, ["Name"]),
    "BankChurners.csv": ("CLIENTNUM", 1627, ["Marital_St", "Naive_Baye", "Naive_Baye"]),
    "Telco-Customer-Churn.csv": ("customerID", 1869, []),
    "mlc_churn.csv": (None, 707, ["rownames"]),
    "churn-bigml-80_semicolon.csv": (None, 388, []),
}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_tables_need_no_flags(name):
    data, (id_column, leavers, left_out) = prepared(public_table(name)), PUBLIC[name]
    assert data.schema.id_column == id_column
    assert data.train.left.sum() + data.test.left.sum() == pytest.approx(leavers, abs=1)
    assert [column[:10] for column in data.left_out] == left_out


def test_holds_out_a_stratified_fifth_and_fits_the_schema_on_the_rest():
    data = prepared(TABLE)
    assert (data.schema.names, len(data.train), len(data.test)) == (FEATURES, 800, 200)
    assert data.test.left.mean() == pytest.approx(data.train.left.mean(), abs=0.006)
    outlier = pl.when(int(data.test.rows[0]) + 1 == ROW).then(9e9).otherwise("Balance")
    assert prepared(TABLE.with_columns(Balance=outlier)).schema == data.schema


@pytest.mark.parametrize(
    ("name", "leaver", "stayer", "options"),
    [
        ("CHURN", "Yes", "no", {}),
        ("churned", True, False, {}),
        ("Churn", "VRAI", "FAUX", {}),
        ("是否流失", "是", "否", {}),
        ("attrition flag", "Attrited Customer", "Existing Customer", {}),
        ("Status", "Churned", "Not churned", {"target": "status"}),
        ("Status", "closed", "open", {"target": "Status", "positive": "Closed"}),
        ("Retained", 0, 1, {"target": "Retained", "positive": "0"}),
    ],
)
def test_finds_who_left(name, leaver, stayer, options):
    data = prepared(TABLE.select(*FEATURES, labelled(leaver, stayer).alias(name)), **options)
    assert data.train.left.tolist() == TABLE["Exited"].gather(data.train.rows).cast(bool).to_list()


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE.rename({"Exited": "Gone"}), {}, "candidates: Gender, .*Gone.*`target`"),
        (TABLE.with_columns(Churn="Exited"), {}, "candidates: Exited, Churn"),
        (TABLE, {"target": "Left"}, "no column Left"),
        (TABLE.with_columns(Exited=labelled("A", "B")), {}, "a, b; name it with `positive`"),
        (TABLE.with_columns(Exited=labelled(2, 1)), {}, "`positive`"),
        (TABLE.rename({"Exited": "Retained"}), {"target": "Retained"}, "`positive`"),
        (TABLE, {"positive": "gone"}, "never gone"),
        (TABLE.with_columns(age="Age"), {}, "two columns named Age"),
    ],
)
def test_asks_rather_than_guesses(table, options, message):
    with pytest.raises(InputError, match=message):
        prepared(table, **options)


@pytest.mark.parametrize(
    ("table", "options", "code"),
    [
        (TABLE.with_columns(Exited=0), {}, "one_class"),
        (TABLE.head(50), {}, "too_few_outcomes"),
        (TABLE.select("CustomerId", "Exited"), {}, "no_features"),
        (TABLE, {"limits": {"Gender": (0, 1)}}, "limits_need_a_number"),
        (TABLE, {"limits": {"Age": (0, 30)}}, "outside_limits"),
        (TABLE, {"keep": ["Exited"]}, "conflicting_roles"),
        (TABLE, {"keep": ["Age"], "protected": ["Age"]}, "conflicting_roles"),
        (TABLE, {"aliases": {"age": "Tenure"}}, "alias_in_use"),
        (TABLE, {"aliases": {"Name__c": "Surname"}}, "alias_of_unused_column"),
    ],
)
def test_what_cannot_be_trained_on_is_refused_with_its_cause(table, options, code):
    with refused(code):
        prepared(table, **options)


def test_the_id_takes_an_alias_even_where_the_table_has_no_ids():
    aliases = {"Contact__c": "customer_id", "Years": "age"}
    data = prepared(TABLE.drop("CustomerId"), aliases=aliases)
    assert (data.schema.id_column, data.schema.id_aliases) == (None, ("Contact__c",))
    assert field(data, "Age").aliases == ("Years",)


def test_columns_without_names_are_told_apart(tmp_path):
    text = TABLE.with_columns(first="Age", second="Tenure").write_csv()
    (tmp_path / "t.csv").write_text(text.replace("first,second", ","))
    left_out = prepared(tmp_path / "t.csv").left_out
    assert list(left_out) == ["RowNumber", "Surname", "column 15", "column 16"]


@pytest.mark.parametrize(
    ("name", "cells", "decision"),
    [
        ("RegionID", ROW % 4, "category"),
        ("Area code", 400 + ROW % 3, "category"),
        ("Office", pl.format("00{}", ROW % 6), "category"),
        ("ProductsNo", ROW % 4, "number"),
        ("Income per year", 30_000 + ROW * 7919 % 9973, "number"),
        ("Months on book", ROW % 50, "number"),
        ("Online", (ROW % 3 == 0), "flag"),
        ("Paperless", (ROW % 2).replace_strict({0: "No", 1: "Yes"}), "flag"),
        ("Currency", pl.lit("EUR"), "same value"),
        ("Fax", pl.lit(None), "empty"),
        ("Line", ROW + 40, "numbers the rows"),
        ("AccountNo", ROW * 7919, "identifier"),
        ("Token", pl.format("ab-{}", ROW * 31), "identifier"),
        ("First name", (ROW % 2).replace_strict({0: "Ash", 1: "Fir"}), "holds names"),
        ("Employer", pl.format("Firm no {}", ROW % 400), "too rare"),
        ("Joined", DAYS, "a date"),
        ("Joined", DAYS.dt.strftime("%d/%m/%Y"), "a date"),
        ("Joined", DAYS.dt.strftime("%b %d, %Y"), "a date"),
        ("Joined", DAYS.dt.strftime("%Y-%m"), "a date"),
        ("Joined", DAYS.dt.strftime("%Y%m%d").cast(int), "a date"),
        ("JoinYear", DAYS.dt.year(), "a date"),
        ("open_date", DAYS.cast(int) + 25569, "a date"),
        ("Complained", LEFT ^ (ROW % 200 == 0), "gives the answer away"),
        ("Closing fee", pl.when(LEFT).then(ROW % 90), "gives the answer away"),
        ("Calls", ROW % 10 + 5 * LEFT, "number"),
    ],
)
def test_decides_what_a_column_is(name, cells, decision):
    data = prepared(TABLE.with_columns(cells.alias(name)))
    if decision in ("category", "flag", "number"):
        assert field(data, name).kind == decision
    else:
        assert name not in data.schema.names
        assert says(data.left_out[name], decision)


def test_options_overrule_the_decisions():
    table = TABLE.with_columns(Complained=LEFT, Ref=ROW * 3)
    data = prepared(
        table, id="ref", exclude=["gender"], category=["NumOfProducts"], keep=["Complained"]
    )
    assert (data.schema.id_column, field(data, "NumOfProducts").values) == ("Ref", (1, 2, 3, 4))
    assert list(data.left_out) == ["RowNumber", "CustomerId", "Surname", "Gender"]


def test_stray_cells_ragged_rows_and_missing_labels_are_named(tmp_path):
    table = TABLE.with_columns(
        Age=pl.when(ROW.is_in([7, 9])).then(pl.lit("unknown")).otherwise("Age"),
        Exited=pl.when(ROW != 12).then("Exited"),
    )
    (tmp_path / "t.csv").write_text(table.write_csv().replace("\n21,", "\n21,,"))
    data = prepared(tmp_path / "t.csv")
    assert (field(data, "Age").kind, field(data, "Age").may_be_blank) == ("number", False)
    strays, ragged, unlabelled, *_ = data.remarks
    assert ragged.endswith("the other rows have 14): line 22")
    assert unlabelled.endswith("(no outcome is given): line 13")
    assert strays.startswith("Age has 2 cells")
    assert strays.endswith("line 8, 10")


def test_a_slip_in_a_category_is_pointed_out():
    slip = pl.when(ROW == 3).then(pl.lit("Frnace")).otherwise("Geography")
    remarks = prepared(TABLE.with_columns(Geography=slip)).remarks
    assert "Geography has values seen only once or twice: Frnace" in remarks


def test_stops_on_an_export_made_after_people_left():
    zeroed = TABLE.with_columns(Balance=pl.when(LEFT).then(0).otherwise("Balance"))
    with refused("exported_after_leaving") as caught:
        prepared(zeroed)
    assert caught.match(r"Balance is 0 for 100% of leavers.*`outcomes`")
    assert "Balance" in prepared(zeroed, keep=["Balance"]).schema.names


def test_outcomes_come_from_a_later_file_by_id():
    snapshot, expected = TABLE.drop("Exited"), prepared(TABLE).fingerprint
    later = TABLE.select("CustomerId", "Exited").reverse()
    assert prepared(snapshot, outcomes=later).fingerprint == expected
    stayers = later.filter(~LEFT).drop("Exited")
    assert prepared(snapshot, outcomes=stayers, absent_means="left").fingerprint == expected
    with pytest.raises(InputError, match="`absent_means`"):
        prepared(snapshot, outcomes=later.filter(~LEFT))
    gone = prepared(TABLE.with_columns(Exited=ROW <= 30), outcomes=later)
    assert "Exited" in gone.left_out
    assert min(*gone.train.rows, *gone.test.rows) == 30


@pytest.mark.parametrize(
    "repeat",
    [TABLE.with_columns(pl.col("Age") + 1), TABLE.with_columns(pl.col("CustomerId") + 5000)],
    ids=["one customer", "one row"],
)
def test_repeats_stay_on_one_side(repeat):
    data = prepared(pl.concat([TABLE, repeat]))
    assert len(data.test) == 400
    assert not np.intersect1d(data.train.rows % 1000, data.test.rows % 1000).size


def test_a_test_file_replaces_the_split_and_loses_customers_seen_in_training():
    data = prepared(TABLE, test=pl.concat([TABLE.head(10), synthetic.customers(300, seed=1)]))
    assert (len(data.train), data.test.rows.tolist()) == (1000, list(range(10, 310)))
    with refused("test_repeats_training"):
        prepared(TABLE, test=TABLE.head(100))
