"""A `Column` stands for one column, even where its name is blank or repeated."""

import weakref

import polars as pl

from churn.formats.frames import FrameTable
from churn.formats.opening import open_table
from tests.support import refused


def test_columns_with_one_name_or_none_are_told_apart(tmp_path):
    (path := tmp_path / "t.csv").write_text("id,fee,,fee,Net Pay\na,1,x,2,3\nb,4,y,5,6\n")
    with open_table(path) as table:
        _, first, unnamed, second, pay = table.columns
        rows = table.whole([second, first])
        assert first != second
        assert (first.numbers(rows).to_list(), second.numbers(rows).to_list()) == ([1, 4], [2, 5])
        assert (unnamed.label, unnamed.whole().to_list()) == ("column 3", ["x", "y"])
        assert table.require("net_pay") == pay
        with refused("duplicate_column"):
            table.require("fee")


def test_a_table_is_freed_as_soon_as_its_last_column_is():
    column = FrameTable("t", pl.DataFrame({"a": [1]})).require("a")
    table = weakref.ref(column.table)
    assert column.whole().to_list() == [1]
    del column
    assert table() is None
