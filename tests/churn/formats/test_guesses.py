"""A guess about a table is made once, and is stated in a notice unless it is plain."""

from unittest.mock import patch

import polars as pl
import pytest

from churn.formats.opening import open_table
from churn.tables.checking import TableChecker
from churn.tables.options import ReadOptions
from tests.files import workbook
from tests.support import codes
from training import synthetic

CUSTOMERS = synthetic.customers(300, seed=6)
ROWS = [["id", "city", "age", "plan"], [1, "Paris", 30, "gold"], [2, "Lyon", 41, "basic"]]


@pytest.fixture
def opened(tmp_path):
    def open_content(content, **options):
        (tmp_path / "table").write_bytes(content.encode() if isinstance(content, str) else content)
        return open_table(tmp_path / "table", ReadOptions(**options), "the table")

    return open_content


def as_csv(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def as_sheet(rows):
    return workbook(Data=rows)


@pytest.mark.parametrize("write", [as_csv, as_sheet])
@pytest.mark.parametrize("title", [[], [["Customers"], ["Exported", "2026-03-31"]]])
def test_a_header_that_is_first_or_below_a_title_is_plain(opened, write, title):
    with opened(write([*title, *ROWS])) as table:
        assert (table.names, table.notices) == (ROWS[0], [])


@pytest.mark.parametrize(("write", "where"), [(as_csv, "line 3"), (as_sheet, "sheet row 3")])
def test_a_header_below_a_full_row_is_stated(opened, write, where):
    with opened(write([["Total", 2, 71, 0], [], *ROWS])) as table:
        assert (table.names, codes(table.notices)) == (ROWS[0], ["header_guessed"])
        assert where in table.notices[0].fact


def test_the_choice_among_sheets_is_stated_unless_the_user_made_it(opened):
    book = workbook(Notes=[["Read me"]], Data=ROWS)
    with opened(book, prefix="test_") as table:
        [notice] = table.notices
        assert (notice.code, notice.values) == ("sheet_guessed", {"sheet": "Data"})
        assert notice.parameters == ["test_sheet"]
    for content, sheet in ((book, "Data"), (workbook(Data=ROWS, Empty=[]), None)):
        with opened(content, sheet=sheet) as table:
            assert (table.names, table.notices) == (ROWS[0], [])


@pytest.mark.parametrize(
    ("text", "options", "value", "stated"),
    [
        ("x;y\n1.234;83.807,86\n", {}, 1234, [","]),
        ("x\ty\n1.234\t7\n", {}, 1.234, ["."]),
        ("x;y\n1.234;7\n2,5;7\n", {}, 1234, []),
        ("x,y\n1.234,7\n", {}, 1.234, []),
        ("x;y\n1.234;83.807,86\n", {"decimal": "."}, 1.234, []),
    ],
    ids=["from another column", "by default", "from its own column", "between commas", "named"],
)
def test_a_decimal_mark_that_its_column_does_not_prove_is_stated_once(
    opened, text, options, value, stated
):
    with opened(text, **options) as table:
        for _ in range(2):
            assert table.columns[0].numbers(table.whole(table.columns[:1]))[0] == value
        assert [(notice.code, notice.values) for notice in table.notices] == [
            ("decimal_mark_guessed", {"column": "x", "decimal": mark}) for mark in stated
        ]


@pytest.mark.parametrize(
    ("customers", "column", "stated"),
    [
        (CUSTOMERS.rename({"CustomerId": "Partner"}), "Partner", ["id_column_guessed"]),
        (CUSTOMERS.with_columns(customer_id=pl.col("CustomerId")), "CustomerId", []),
        (CUSTOMERS.drop("CustomerId"), None, []),
    ],
    ids=["under another name", "given twice", "absent"],
)
def test_the_checkers_of_a_table_look_for_its_id_once(demo, customers, column, stated):
    with open_table(customers) as table, patch.object(table, "chunks", wraps=table.chunks) as read:
        guesses = {TableChecker(demo.validator, table).id_column for _ in range(3)}
    assert [guess and guess.name for guess in guesses] == [column]
    assert (read.call_count, codes(table.notices)) == (1, stated)
