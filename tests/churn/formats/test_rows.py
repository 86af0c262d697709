"""Every row of a file is scored or refused, and a refused one can be found."""

import csv
import io
import json
from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from churn import InputError
from churn.formats import splitting
from churn.formats.opening import open_table
from churn.tables.options import ReadOptions
from tests.files import FORMS, workbook
from tests.support import refused
from training import synthetic

CUSTOMERS = synthetic.customers(12, seed=4).drop("RowNumber").with_columns(Surname=pl.lit("Müller"))
CELLS = ["", " ", "a", "ü", "x^y", "\0", "#", '5" disk', '"a,b"', '"a\nb"', '"a""b"', '"a"b', '""']
rows = st.lists(st.sampled_from(CELLS), min_size=1, max_size=4).map(",".join)


@settings(max_examples=400)
@given(
    st.lists(rows, min_size=1), st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from([80, 999])
)
@example(["x^y,a,a"], "\n", 999)
def test_any_text_splits_into_the_rows_that_the_csv_module_finds(
    tmp_path_factory, lines, end, size
):
    # A row that runs over lines and also breaks CSV's rules is refused as an unclosed quote.
    assume(not any("\n" in line and '"a"b' in line for line in lines))
    text = end.join(["first,second,third", "a,a,a", *lines])
    reader, expected, line = csv.reader(io.StringIO(text, newline=""), skipinitialspace=True), [], 1
    for cells in reader:
        if line > 1 and "".join(cells).strip(' ",'):
            expected.append((line, [cell.strip() for cell in cells] if len(cells) == 3 else None))
        line = reader.line_num + 1
    (path := tmp_path_factory.getbasetemp() / "rows.csv").write_bytes(text.encode())
    with patch.object(splitting, "_BLOCK", size), open_table(path, ReadOptions("utf-8")) as table:
        if (table.names, table._dialect.width) != (["first", "second", "third"], 3):
            return  # Most rows end in a separator.
        read = table.whole(table.columns)
    cells = pl.DataFrame(list(read.by_position.values())).fill_null("").rows()
    found = [
        None if row in read.faults else [c.strip() for c in cells[row]] for row in range(read.size)
    ]
    assert list(zip(read.numbers.tolist(), found, strict=True)) == expected


@settings(max_examples=150)
@given(st.sampled_from(sorted(FORMS)), st.floats(0.3, 1))
def test_a_file_cut_anywhere_accounts_for_every_row_or_is_refused(
    demo, tmp_path_factory, form, share
):
    FORMS[form](CUSTOMERS, path := tmp_path_factory.mktemp("cut") / "table")
    part = max(path.glob("*.parquet")) if path.is_dir() else path
    part.write_bytes(cut := (whole := part.read_bytes())[: round(len(whole) * share)])
    try:
        scored = demo.score(path)
    except InputError:
        assert cut != whole
        return
    lines = len([line for line in cut.splitlines() if line.strip(b'"')])
    by_line = {"CSV": lines - 1, "quoted CSV": lines - 1, "JSON Lines": lines}
    assert len(scored) == by_line.get(form, len(CUSTOMERS))
    assert (scored["error"].is_null() == scored["churn_probability"].is_not_null()).all()


@pytest.mark.parametrize("columns", [["CustomerId", "Surname"], ["CustomerId"]])
def test_a_long_file_cut_inside_a_character_loses_only_that_row(demo, tmp_path, columns):
    table = synthetic.customers(75_000).with_columns(Surname=pl.lit("Müller"))
    rest = [name for name in table.columns if name not in (*columns, "Surname")]
    text = table.select(*columns, *rest, *{"Surname"} - {*columns}).write_csv().encode()
    (tmp_path / "cut.csv").write_bytes(text[: text.rindex("ü".encode()) + 1])
    errors = demo.score(tmp_path / "cut.csv")["error"]
    assert (len(errors), errors.drop_nulls().to_list()) == (
        75_000,
        ["line 75001: record is cut short"],
    )


def test_ditto_marks_do_not_swallow_the_rows_between_them(demo, tmp_path):
    lines = CUSTOMERS.write_csv().splitlines()
    lines[3], lines[6] = (lines[at].replace("Müller", '"') for at in (3, 6))
    lines[4] = lines[4].rpartition(",")[0]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    with refused("unclosed_quote") as caught:
        demo.score(tmp_path / "t.csv")
    caught.match("line 4")


def test_a_refused_row_is_named_by_its_id_and_its_line_or_sheet_row(server):
    table = CUSTOMERS.with_columns(Branch=pl.lit("B1"), Surname=pl.lit("two\nlines"))
    table[2, "Age"] = -5
    sheet = [[], ["Title"], table.columns, [], *table.rows()]
    files = {
        "line 8": ("Title\n\n" + table.write_csv()).encode(),
        "line 5": "\n\n".join(map(json.dumps, table.to_dicts())).encode(),
        "sheet row 7": workbook(Data=[[None, *row] for row in sheet]),
        "row 3": table.write_json().encode(),
    }
    for where, content in files.items():
        [refusal] = server.post("/predict/summary", content=content).json()["refusals"]
        assert refusal == f"{where}: Age must be at least 0 (id {table[2, 'CustomerId']})"
