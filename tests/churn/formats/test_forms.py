"""The forms and types beyond CSV, and those that are refused by name."""

import bz2
import io
import json
import pickle
import uuid
import zipfile

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pyreadstat
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from churn.formats.opening import open_table
from churn.tables.table import refusing_panics
from tests.files import FORMS, ods, workbook, write_parts
from tests.support import assert_fails, refused, run
from training import synthetic

CLEAN = synthetic.customers(120, seed=3).with_columns(Surname=pl.lit("Lefèvre"))
MORE = {"SAS transport": lambda frame, path: pyreadstat.write_xport(frame, path)}


@pytest.mark.parametrize("form", FORMS | MORE)
def test_each_form_scores_as_the_frame_does(demo, tmp_path, form):
    (FORMS | MORE)[form](CLEAN, tmp_path / "table")
    assert_frame_equal(demo.score(tmp_path / "table"), demo.score(CLEAN))


def test_a_partitioned_folder_gives_its_folders_as_a_column(demo, tmp_path):
    for (country,), part in CLEAN.group_by("Geography"):
        write_parts(part.drop("Geography"), tmp_path / f"Geography={country}")
    ours, expected = (demo.score(each).sort("customer_id") for each in (tmp_path, CLEAN))
    assert_frame_equal(ours, expected)


@pytest.mark.parametrize(
    ("add", "code", "shown"),
    [
        (lambda folder: (folder / "_delta_log").mkdir(), "unsupported_format", "Delta"),
        (lambda folder: (folder / "_temporary").mkdir(), "unfinished_folder", "_temporary"),
        (lambda folder: CLEAN.write_csv(folder / "more.csv"), "unsupported_format", "more.csv"),
        (
            lambda folder: CLEAN.drop("Age").write_parquet(folder / "z"),
            "different_columns",
            "parts",
        ),
    ],
)
def test_a_folder_that_may_not_be_one_whole_table_is_refused(demo, tmp_path, add, code, shown):
    write_parts(CLEAN, tmp_path / "parts")
    add(tmp_path / "parts")
    with refused(code) as caught:
        demo.score(tmp_path / "parts")
    caught.match(shown)


def test_a_parquet_encoding_that_pyarrow_lacks_is_not_called_damage(demo, tmp_path):
    table = CLEAN.with_columns(pl.col("Geography").cast(pl.Categorical)).to_arrow()
    encodings = {"Geography": "DELTA_BYTE_ARRAY"}
    pa.parquet.write_table(table, tmp_path / "t", use_dictionary=False, column_encoding=encodings)
    with refused("unsupported_format"):
        demo.score(tmp_path / "t")


def test_uuids_and_bytes_are_ids(demo, tmp_path):
    ids = [uuid.uuid5(uuid.NAMESPACE_OID, str(number)) for number in range(len(CLEAN))]
    raw, texts = [one.bytes for one in ids], list(map(str, ids))
    for column, expected in (
        (pa.array(raw, pa.binary(16)).cast(pa.uuid()), texts),
        (pa.array(raw, pa.binary()), texts),
        (pa.array(texts).cast(pa.binary()), texts),
        (pa.array([b"\xff" + one[:7] for one in raw]), [f"ff{one.hex[:14]}" for one in ids]),
    ):
        table = CLEAN.drop("CustomerId").to_arrow().append_column("CustomerId", column)
        pyarrow.parquet.write_table(table, tmp_path / "t")
        assert demo.score(tmp_path / "t")["customer_id"].to_list() == expected
    for customers in (
        CLEAN.to_pandas().assign(CustomerId=ids),
        [record | {"CustomerId": one} for record, one in zip(CLEAN.to_dicts(), ids, strict=True)],
    ):
        assert demo.score(customers)["customer_id"].to_list() == texts


def test_sparse_pandas_columns_score_as_dense_ones(demo):
    sparse = {"Balance": pd.SparseDtype(float, 0), "HasCrCard": pd.SparseDtype(int, 0)}
    assert_frame_equal(demo.score(CLEAN.to_pandas().astype(sparse)), demo.score(CLEAN))


def test_a_type_that_cannot_be_read_is_refused_only_if_it_is_used(demo, tmp_path):
    table = CLEAN.to_arrow()
    wide = table["Balance"].cast(pa.decimal256(50, 2))
    pyarrow.parquet.write_table(table.append_column("Other", wide), tmp_path / "unused")
    assert_frame_equal(demo.score(tmp_path / "unused"), demo.score(CLEAN))
    pyarrow.parquet.write_table(
        table.drop("Balance").append_column("Balance", wide), tmp_path / "t"
    )
    for command in ("drift", "score"):
        assert_fails(
            run(command, tmp_path / "t", "--demo"), "Balance", "decimal256", code="unsupported_type"
        )


def test_a_librarys_panic_is_a_refusal():
    with refused("unreadable_file"), refusing_panics("the table"):
        pl.Series(pa.array([1.5]).cast(pa.decimal256(50, 2)))


def feather():
    pyarrow.feather.write_feather(CLEAN.to_arrow(), data := io.BytesIO())
    return data.getvalue()


@pytest.mark.parametrize(
    ("form", "content"),
    [
        ("ARFF", lambda: b"% A note, with a comma\n\n@RELATION bank\n@attribute Age numeric\n"),
        ("HTML", lambda: CLEAN.to_pandas().to_html().encode()),
        ("Feather", feather),
        ("pickle", lambda: pickle.dumps(CLEAN.to_dicts())),
        ("bzip2", lambda: bz2.compress(CLEAN.write_csv().encode())),
    ],
)
def test_any_other_form_is_named_as_unsupported(tmp_path, form, content):
    (tmp_path / "table").write_bytes(content())
    with refused("unsupported_format") as caught, open_table(tmp_path / "table"):
        pass
    caught.match(form)


def test_a_time_zone_that_is_an_offset_can_be_read():
    with open_table(pd.DataFrame({"opened": pd.to_datetime(["2026-01-05T10:00+05:30"])})) as table:
        assert table.columns[0].whole()[0].isoformat() == "2026-01-05T10:00:00"


def test_a_merged_cell_holds_for_each_of_its_rows(demo, tmp_path):
    ordered = CLEAN.sort("Geography", "CustomerId")
    ordered.to_pandas().set_index(["Geography", "CustomerId"]).to_excel(tmp_path / "t.xlsx")
    assert_frame_equal(demo.score(tmp_path / "t.xlsx"), demo.score(ordered))


def test_a_sheet_that_goes_on_with_the_table_is_not_passed_over(demo, tmp_path):
    rows = [CLEAN.columns, *CLEAN.rows()]
    (tmp_path / "t").write_bytes(workbook(One=rows[:100], Two=rows[100:]))
    with refused("several_sheets"):
        demo.score(tmp_path / "t")


def with_formulas(path, column, results):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Notes").write_formula(1, 1, "=1+1")
        sheet = book.add_worksheet("Data")
        for number, row in enumerate([CLEAN.columns, *CLEAN.head(4).rows()]):
            sheet.write_row(number + 1, 2, row)
        for number, result in enumerate(results, 2):
            sheet.write_formula(number, CLEAN.columns.index(column) + 2, "=A1", value=result)
    return path


def test_a_formula_that_was_never_calculated_refuses_its_row_if_it_is_used(demo, tmp_path):
    path = tmp_path / "t.xlsx"
    scored = demo.score(with_formulas(path, "Balance", [0, 0]))
    assert scored["error"].is_null().to_list() == [False, False, True, True]
    assert "sheet row 3: record has a formula in Balance that was never" in scored["error"][0]
    assert scored["customer_id"][0] == str(CLEAN["CustomerId"][0])
    assert demo.score(with_formulas(path, "Balance", [0, 9000]))["error"].count() == 0
    assert demo.score(with_formulas(path, "Exited", [0, 0]))["error"].count() == 0


def test_a_formula_with_no_result_at_all_is_not_a_blank(demo, tmp_path):
    source = with_formulas(tmp_path / "source.xlsx", "Tenure", [0])
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as new:
        for name in old.namelist():
            text = old.read(name).replace(b' fullCalcOnLoad="1"', b"")
            new.writestr(name, text.replace(b"</f><v>0</v>", b"</f><v></v>"))
    assert "never calculated" in demo.score(tmp_path / "t.xlsx")["error"][0]


def test_a_small_workbook_that_would_fill_memory_is_refused_as_an_upload(server):
    cell = 'table:number-columns-repeated="90" office:value-type="float" office:value="1"'
    row = f'table:number-rows-repeated="1000000"><table:table-cell {cell}/>'
    reply = server.post("/predict/file", content=ods(f"<table:table-row {row}</table:table-row>"))
    assert (reply.status_code, "MB of memory" in reply.text) == (413, True)


def test_objects_and_structs_become_columns(tmp_path):
    records = [{"id": "a", "account": {"balance": 5, "card": {"kind": "gold"}}}, {"id": "b"}]
    (tmp_path / "t.json").write_text(json.dumps(records))
    pl.DataFrame(records).write_parquet(tmp_path / "t.parquet")
    for source in (*tmp_path.iterdir(), records, pl.DataFrame(records), pd.DataFrame(records)):
        with open_table(source) as table:
            assert table.names == ["id", "account.balance", "account.card.kind"]
            assert table.columns[2].whole().to_list() == ["gold", None]


def test_rs_row_names_do_not_shift_the_columns_but_a_lost_last_name_is_not_taken_for_them(
    demo, tmp_path
):
    (tmp_path / "t").write_text(CLEAN.write_csv(separator="\t").removeprefix("RowNumber\t"))
    assert_frame_equal(demo.score(tmp_path / "t"), demo.score(CLEAN))
    text = CLEAN.select(pl.exclude("RowNumber", "Surname")).write_csv()
    (tmp_path / "t").write_text(text.replace(",Exited", ""))
    assert demo.score(tmp_path / "t")["error"].count() == len(CLEAN)
