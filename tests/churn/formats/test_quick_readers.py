"""Readers that take a column at once give what reading each cell gives."""

import json
import zipfile

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from churn.formats import workbook
from churn.formats.json_lines import RegularLines
from churn.formats.opening import open_table
from churn.formats.writers import save
from tests.support import RECORD
from training import synthetic

KINDS = [
    st.sampled_from([0, 1, 2, 42, -3, 2**53 + 1, 10**17, 10**30]),
    st.sampled_from([0, 1.0, 0.5, 42, -0.0, 0.001, 123456789012345.0, 1e17, 1e300]),
    st.booleans(),
    st.sampled_from(["", " ", "1", "42", "4e1", " 42 ", "NaN", "inf", "NA", "1,5", "yes", "a:b"]),
    st.sampled_from(["Germany", "germany ", "Female", '"', "é\n", "007", "1.0", "=1"]),
]
columns = st.one_of([st.lists(kind | st.none(), min_size=3, max_size=3) for kind in KINDS])


def written(path, records):
    path.write_text("\n".join(map(json.dumps, records)))
    return path


@settings(max_examples=400)
@given(st.dictionaries(st.sampled_from(sorted(RECORD)), columns, max_size=2))
def test_json_lines_score_as_the_same_records_do(demo, tmp_path_factory, changes):
    records = [RECORD | {key: cells[row] for key, cells in changes.items()} for row in range(3)]
    records[1] = {key: cell for key, cell in records[1].items() if cell is not None}
    scored = demo.score(written(tmp_path_factory.getbasetemp() / "t.jsonl", records))
    errors = pl.col("error").str.replace("^line", "row")
    assert_frame_equal(scored.with_columns(errors), demo.score(records))


@pytest.mark.parametrize(
    ("change", "is_regular", "error"),
    [
        (lambda line: line.replace('"Age": 42', '"Age": 42.0'), True, None),
        (lambda line: line.replace('"Age": 42', '"Age": null'), True, "Age"),
        (lambda line: line.replace('"Age": 42', '"Age": true'), False, "Age"),
        (lambda line: line.replace('"Age": 42', '"Age": 42, "Age": 9'), False, "more than once"),
        (lambda line: line.replace('"Age": 42', '"Age": 42, "age": 9'), False, "more than once"),
        (lambda line: line.replace('"Age": 42, ', ""), True, "Age"),
        (lambda line: line.replace('"Age": 42', '"age": 42'), False, None),
        (lambda line: line.replace('"Age": 42', '"Tenure": 3'), False, "more than once"),
        (lambda line: line.replace('"Age": 42', '"Age": 42, "Note": "late"'), True, None),
        (lambda line: line + line, False, "not valid JSON"),
        (lambda line: line[:-1], False, "not valid JSON"),
    ],
)
def test_one_odd_line_late_in_a_long_file_costs_only_itself(
    demo, tmp_path, change, is_regular, error
):
    line, path = json.dumps(RECORD), tmp_path / "t.jsonl"
    path.write_text("\n".join([*[line] * 12_000, " \t", change(line), line]))
    with open_table(path) as table:
        assert isinstance(table, RegularLines) == is_regular
    scored = demo.score(path)
    assert (len(scored), scored["churn_probability"].drop_nulls().n_unique()) == (12_002, 1)
    found = scored["error"].drop_nulls().to_list()
    assert [e.startswith("line 12002") and error in e for e in found] == [True] * bool(error)


def test_an_ordinary_export_is_regular(tmp_path):
    synthetic.customers(100).write_ndjson(tmp_path / "t.jsonl")
    with open_table(tmp_path / "t.jsonl") as table:
        assert isinstance(table, RegularLines)


numbers = st.floats(-1e16, 1e16) | st.integers(-(10**16), 10**16) | st.sampled_from([1.234, 1e-4])


@settings(max_examples=300)
@given(st.lists(numbers | st.none(), min_size=1, max_size=3))
def test_a_sheets_column_of_numbers_reads_as_its_cells_do(cells):
    assert workbook._column(cells).to_list() == list(map(workbook._text, cells))


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_text_of_any_type_is_written_to_a_sheet_as_text(tmp_path, kind):
    save([pl.DataFrame({"note": ["=1+1"]}).cast(kind)], tmp_path / "t.xlsx")
    with zipfile.ZipFile(tmp_path / "t.xlsx") as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml")
    assert (b"<t>=1+1</t>" in sheet, b"<f>" in sheet) == (True, False)
