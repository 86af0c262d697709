import io
import subprocess
import zipfile
from importlib.metadata import version

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from python_calamine import load_workbook

from tests.support import BIN, SAMPLE, assert_fails, run
from training import synthetic

COLUMNS = ["customer_id", "churn_probability", "churn", "model_version", "warnings", "error"]


def read_workbook(path):
    with load_workbook(path) as book:
        header, *rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python(
            empty_as_none=True
        )
    return pl.DataFrame(rows, header, orient="row", infer_schema_length=None)


READERS = {
    "csv": lambda path: pl.read_csv(path, schema_overrides={"customer_id": pl.String}),
    "parquet": pl.read_parquet,
    "jsonl": pl.read_ndjson,
    "xlsx": read_workbook,
}


@pytest.mark.parametrize("form", READERS)
def test_writes_the_form_that_the_suffix_names(demo, tmp_path, form):
    table = synthetic.customers(3).with_columns(Age=pl.Series([40, 110, 130]))
    table.write_csv(tmp_path / "in.csv")
    result = run("score", "in.csv", "--demo", "-o", f"out.{form}", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (3, "")
    assert result.stderr.splitlines()[-1] == "2 scored, 1 of them warned; 1 refused"
    assert_frame_equal(READERS[form](tmp_path / f"out.{form}"), demo.score(tmp_path / "in.csv"))


@pytest.mark.process
def test_reads_a_pipe_and_prints_csv_with_reasons():
    command = [BIN / "churn", "score", "/dev/stdin", "--demo", "--reasons=2"]
    text = synthetic.customers(5).write_csv().encode()
    scored = pl.read_csv(
        io.BytesIO(subprocess.run(command, input=text, capture_output=True, check=True).stdout)
    )
    assert scored.columns == [*COLUMNS, "reasons"]
    assert scored["reasons"].str.contains(r"^\w+ [+-]0\.\d{6}; \w+ [+-]0\.\d{6}$").all()


def test_ids_cannot_run_as_formulas(tmp_path):
    ids = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "{=A1}", "http://example.com", "-7"]
    synthetic.customers(7).with_columns(CustomerId=pl.Series(ids)).write_csv(tmp_path / "in.csv")
    for form in ("csv", "xlsx"):
        run("score", "in.csv", "--demo", "-o", f"out.{form}", cwd=tmp_path)
    guarded = [f"'{text}" for text in ids[:4]] + ids[4:]
    assert READERS["csv"](tmp_path / "out.csv")["customer_id"].to_list() == guarded
    assert read_workbook(tmp_path / "out.xlsx")["customer_id"].to_list() == ids
    with zipfile.ZipFile(tmp_path / "out.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet


def test_a_late_fault_leaves_no_half_result(tmp_path):
    (tmp_path / "in.csv").write_bytes(
        synthetic.customers(100_000).write_csv().encode() + b'1,"2\n' + b"1," * 20
    )
    (tmp_path / "out.csv").write_text("earlier")
    assert_fails(run("score", "in.csv", "--demo", "-o", "out.csv", cwd=tmp_path), "unclosed quote")
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv"]
    assert run("score", "in.csv", "--demo", cwd=tmp_path).stdout == ""


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("in.csv", "is an input"),
        ("link.csv", "is an input"),
        ("a.txt", ".parquet"),
        ("no/a.csv", "folder"),
    ],
)
def test_refuses_a_target_that_it_should_not_write(tmp_path, target, cause):
    (tmp_path / "in.csv").write_bytes(SAMPLE.read_bytes())
    (tmp_path / "link.csv").symlink_to("in.csv")
    assert_fails(run("score", "in.csv", "--demo", "-o", target, cwd=tmp_path), cause)
    assert (tmp_path / "in.csv").read_bytes() == SAMPLE.read_bytes()


@pytest.mark.parametrize("command", ["score", "evaluate", "drift"])
def test_the_demo_is_never_used_by_accident(tmp_path, command):
    assert_fails(run(command, SAMPLE, cwd=tmp_path), "--demo")
    assert_fails(run(command, SAMPLE, cwd=tmp_path, CHURN_DEMO=1), "--demo")


def test_the_command_says_its_version():
    assert run("--version").stdout == f"churn {version('churn')}\n"
