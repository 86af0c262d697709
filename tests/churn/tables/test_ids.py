"""An id is one text in any type, and its column is found by how it behaves."""

import io
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from churn import InputError
from churn.formats.opening import open_table
from churn.tables.id_column import IdFinder
from tests.files import FORMS
from tests.support import RECORD, assert_fails, run, says
from training import synthetic

CUSTOMERS = synthetic.customers(300, seed=6)
ONE = CUSTOMERS.head(1).to_dicts()[0]
NUMERIC = [
    pl.Int8,
    pl.UInt64,
    pl.Int128,
    pl.Float32,
    pl.Float64,
    pl.Decimal(38, 10),
    pl.Decimal(9, 0),
]


@given(st.integers(0, 10**15 - 1))
def test_an_id_is_one_text_in_any_type(demo, number):
    texts = str(number), f"{number}.0", f"{number}.0000000000", f'="{number}"'
    cells = (*texts, number, float(number), Decimal(number).quantize(Decimal("1e-10")))
    found = [demo.score([ONE | {"CustomerId": cell} for cell in cells])]
    found += [demo.score(pl.DataFrame([ONE | {"CustomerId": cell}])) for cell in cells]
    assert set(pl.concat(found)["customer_id"]) == {str(number)}


@pytest.mark.parametrize(
    "kept", ["0045", "45.10", "0045.00", "15.000", "A.0", "1e5", "+4915", "9" * 30]
)
def test_any_other_text_is_kept_as_it_is(server, kept):
    for sent in (kept, f'="{kept}"'):
        assert (
            server.post("/predict", json=RECORD | {"CustomerId": sent}).json()["customer_id"]
            == kept
        )


@pytest.mark.parametrize(
    "cell",
    [
        6.222021234567891e18,
        1234567890123456.0,
        np.float32(123456789),
        "6,22202E+18",
        "1.5E+07",
        "1234567890123456.0",
    ],
)
def test_an_id_that_has_lost_digits_is_refused(demo, cell):
    frame = pl.DataFrame([ONE]).with_columns(CustomerId=pl.Series(np.array([cell])))
    for customers in ([ONE | {"CustomerId": cell}], frame):
        assert "lost digits" in demo.score(customers)["error"][0]


@pytest.mark.parametrize("form", ["xlsx", "xls", "ods", "SAS", "JSON", "CSV"])
def test_a_long_id_that_was_saved_as_a_number_is_refused(demo, tmp_path, form):
    FORMS[form](pl.DataFrame([ONE | {"CustomerId": 4000123412341234.0}]), tmp_path / "t")
    assert "lost digits" in demo.score(tmp_path / "t")["error"][0]


@pytest.mark.parametrize("kind", NUMERIC, ids=str)
def test_flags_score_the_same_in_any_numeric_type(demo, kind):
    typed = CUSTOMERS.cast({"HasCrCard": kind, "IsActiveMember": kind, "Tenure": kind})
    for customers in (typed, typed.to_dicts()):
        assert_frame_equal(demo.score(customers), demo.score(CUSTOMERS))


def test_an_id_too_long_for_a_spreadsheets_cell_is_refused(demo, server):
    record = ONE | {"CustomerId": "x" * 40_000}
    errors = [demo.score(one)["error"][0] for one in ([record], pl.DataFrame([record]))]
    for error in (*errors, server.post("/predict", json=RECORD | record).text):
        assert "over the limit of 256 characters" in error


def test_a_flag_of_minus_zero_is_no_alone_and_in_a_batch(server):
    record, expected = (
        RECORD | {"HasCrCard": -0.0},
        server.post("/predict", json=RECORD | {"HasCrCard": 0}),
    )
    batch = server.post("/predict/batch", json={"customers": [record] * 100}).json()["predictions"]
    for reply in (server.post("/predict", json=record).json(), batch[-1]):
        assert reply["churn_probability"] == pytest.approx(
            expected.json()["churn_probability"], abs=1e-5
        )


def found_id(frame):
    with open_table(frame) as table:
        finder = IdFinder(table, table.whole(table.readable), table.find("Exited"))
        try:
            return [column.name for column in finder.candidates(table.readable, "")]
        except InputError as error:
            return str(error)


SCHEMES = {
    "prefixed": lambda random, n: [f"K-{x}" for x in random.permutation(10 * n)[:n]],
    "padded": lambda random, n: [f"{x:07}" for x in random.permutation(10 * n)[:n]],
    "long": lambda random, n: 40_000_000 + random.choice(30_000_000, n, replace=False),
    "in sequence": lambda random, n: 5_000 + random.permutation(n),
    "hexadecimal": lambda random, n: [random.bytes(8).hex() for _ in range(n)],
}
names = st.sampled_from(["kdnr", "Клиент", "高客", "who", "x7"])


def people(random, count):
    """With whole amounts that are nearly all different, and a column that numbers the rows."""
    return (
        synthetic.customers(count, seed=2)
        .drop("CustomerId", "RowNumber")
        .with_columns(
            Einkommen=random.lognormal(11, 0.6, count).astype(int), Zeile=np.arange(count) + 1
        )
    )


@given(
    st.sampled_from(sorted(SCHEMES)), names, st.integers(1, 6), st.booleans(), st.integers(0, 99)
)
def test_the_id_is_found_under_any_name_unique_or_repeated(scheme, name, rows, shuffled, seed):
    random = np.random.default_rng(seed)
    table = people(random, 300).with_columns(pl.Series(name, SCHEMES[scheme](random, 300)))
    table = pl.concat([table] * rows).sample(fraction=1, shuffle=shuffled, seed=seed)
    table = table.with_columns(
        Spend=random.integers(999, size=len(table)), Zeile=np.arange(len(table))
    )
    assert found_id(table) == [name]


@given(st.integers(30, 3000), st.integers(0, 99))
def test_amounts_and_row_numbers_are_never_ids(rows, seed):
    table = people(np.random.default_rng(seed), rows).with_columns(
        Rating=pl.col("CreditScore") // 100, Prime=pl.col("CreditScore") > 700
    )
    assert found_id(table) == []


@pytest.mark.parametrize(
    "rival",
    [
        pl.int_range(pl.len()).alias("id"),
        pl.format("R{}", pl.int_range(pl.len())).alias("customer_key"),
        pl.format("U{}", pl.int_range(pl.len()) % 30).alias("user_id"),
    ],
    ids=["row numbers", "a row's key", "a clerk's id"],
)
def test_a_column_that_is_only_named_like_an_id_gives_way(rival):
    panel = pl.concat([CUSTOMERS.drop("RowNumber").with_columns(Month=month) for month in range(7)])
    assert found_id(panel.select(rival, pl.all())) == ["CustomerId"]


@pytest.mark.parametrize("span", [(10**5, 10**6), (10**7, 10**8), (17 * 10**8, 18 * 10**8)])
def test_where_it_is_unclear_it_asks(span):
    random = np.random.default_rng(0)
    table = people(random, 300).with_columns(x=random.integers(*span, 300))
    assert "cannot tell whether x " in found_id(table)


def test_scoring_uses_an_id_under_another_name_and_says_so(tmp_path):
    table = CUSTOMERS.rename({"CustomerId": "Partner"}).with_columns(
        Old=pl.col("RowNumber") * 2 + 0.5
    )
    table.write_csv(tmp_path / "t.csv")
    for options, column in (([], "Partner"), (["--id=old"], "Old")):
        result = run("score", tmp_path / "t.csv", "--demo", *options)
        assert (
            pl.read_csv(io.StringIO(result.stdout))["customer_id"].to_list()
            == table[column].to_list()
        )
        assert ("has its ids in Partner; --id" in result.stderr) == (not options)
    table.with_columns(Ref=pl.format("R-{}", "RowNumber")).write_csv(tmp_path / "t.csv")
    assert_fails(run("score", tmp_path / "t.csv", "--demo"), "Partner, Ref", "--id")


def test_repeated_and_blank_ids_are_warned_of(demo, server, tmp_path, caplog):
    table = pl.concat([CUSTOMERS, CUSTOMERS.head(3)]).with_columns(Branch=pl.lit("B1"))
    table[[10, 11], "CustomerId"] = None
    table.write_csv(tmp_path / "t.csv")
    demo.score(table)
    upload = server.post("/predict/file", content=table.write_csv()).headers["X-Remarks"]
    for said in (run("score", tmp_path / "t.csv", "--demo").stderr, caplog.text, upload):
        assert says(said, "3 rows with a repeated id")
        assert says(said, "2 rows with a blank id")
