"""The quick reader of delimited blocks must read any text as the careful one does."""

from unittest.mock import patch

import polars as pl
from hypothesis import example, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from churn.scoring import score_table
from churn.tables import delimited, open_table
from churn.tables.regular import read_regular
from training import synthetic

CLEAN = synthetic.customers(12, seed=4).drop("RowNumber")
ODD = [
    *("", " ", "\t", " 42", "42 ", "+42", "42.", ".5", "4e1", "4E+1", "4e", "1.234", "0x2A", "4_2"),
    *(
        "42abc",
        "4 2",
        "-0",
        "--4",
        "nan",
        "inf",
        "-Infinity",
        "1e999",
        "NA",
        "null",
        "true",
        "４２",
    ),
    *(
        "$42",
        "42%",
        "x^y",
        "x\x01",
        "(µ/ý",
        "\0",
        "4\x002",
        "#",
        "a,b",
        "a\nb",
        "a\rb",
        "\n",
        "'4'",
    ),
]
WHOLE_ROWS = ["", " ", "," * 12, " ," * 12, "7" + "," * 12]
changes = st.tuples(st.integers(0, 11), st.integers(0, 12), st.sampled_from(ODD))


@settings(max_examples=150)
@given(
    st.lists(changes, max_size=2),
    st.dictionaries(st.integers(0, 11), st.sampled_from(WHOLE_ROWS), max_size=1),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([1, 300, 10**6]),
)
@example([(0, 0, "x^y")], {}, "\n", 10**6)
@example([(1, 0, "a,b"), (2, 3, "a\nb")], {}, "\n", 10**6)
def test_any_cells_score_as_when_arrow_reads_them(demo, tmp_path_factory, cells, rows, end, block):
    table = [list(map(str, row)) for row in CLEAN.rows()]
    for row, column, cell in cells:
        table[row][column] = cell
    lines = [rows.get(number, ",".join(row)) for number, row in enumerate(table)]
    path = tmp_path_factory.getbasetemp() / "regular.csv"
    path.write_bytes(end.join([",".join(CLEAN.columns), *lines]).encode())
    with patch.object(delimited, "_BLOCK", block):
        scored = demo.score(path)
    with open_table(path) as careful:
        careful._rows_are_lines = False
        expected = pl.concat(score_table(demo, careful))
    assert_frame_equal(scored, expected, abs_tol=1e-5)


def test_a_clean_block_is_read_quickly_and_a_short_row_beside_a_long_one_is_not():
    keys, numbers = read_regular(b"a,1.5,x\r\nb,,y\r\n", ",", 3, [0, 1], {1})
    assert (keys.to_list(), numbers.to_list()) == (["a", "b"], [1.5, None])
    assert read_regular(b"a,1\nb,2,y,z\n", ",", 3, [0, 1], {1}) is None
