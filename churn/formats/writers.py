"""Writes tables for users: whole or not at all, and with no text that can run as a formula."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from churn.atomic import staged_file
from churn.database.names import Content, table_in
from churn.errors import InputError, TooLargeError
from churn.phrases import listed
from churn.scratch import scratch_folder

Frames = Iterable[pl.DataFrame]
Writer = Callable[[Frames, BinaryIO], None]

# A plan has each of the model's fields under this prefix. In a workbook, those and the other
# columns from `SECOND_SHEET` on are kept off the call list.
INPUT = "input_"
SECOND_SHEET = "chance"

# The rows that Excel allows in a sheet, less one for the header.
_SHEET_ROWS = 1_048_575
# The widths of a sheet's columns in characters, chosen to show an id and a few reasons whole.
_COLUMN_WIDTH, _REASONS_WIDTH = 20, 120
# The starts of text that a spreadsheet would run as a formula.
_FORMULA = r"\s*[=+\-@]|[\t\r]"


def write_csv(frames: Frames, file: BinaryIO) -> None:
    """Writes CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    for number, frame in enumerate(frames):
        guarded = (_guarded(cells) if cells.dtype == pl.String else cells for cells in _flat(frame))
        pl.DataFrame(list(guarded)).write_csv(file, include_header=not number)


def _guarded(cells: pl.Series) -> pl.Series:
    if not (risky := cells.str.contains(f"^'*(?:{_FORMULA})")).any():
        return cells
    risky &= ~cells.str.contains(r"^[+-][0-9]+$")
    return ("'" + cells).zip_with(risky.fill_null(False), cells).alias(cells.name)


def unguarded(cells: pl.Series) -> pl.Series:
    """Takes off the apostrophes that `write_csv` added."""
    return cells.str.replace(f"^'('*(?:{_FORMULA}))", "$1")


def _write_json_lines(frames: Frames, file: BinaryIO) -> None:
    for frame in frames:
        frame.write_ndjson(file)


def _write_parquet(frames: Frames, file: BinaryIO) -> None:
    import pyarrow.parquet

    tables = (frame.to_arrow() for frame in frames)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _write_workbook(frames: Frames, file: BinaryIO) -> None:
    from xlsxwriter.exceptions import FileCreateError

    try:
        file.write(_workbook(frames))
    except FileCreateError as error:
        raise error.args[0] from None  # The OSError that it wraps, such as a full disk's.


def _workbook(frames: Frames) -> memoryview:
    import xlsxwriter

    # Zipped in memory, because a zip that meets a full disk cannot be closed quietly.
    zipped = io.BytesIO()
    with scratch_folder() as scratch:
        book = xlsxwriter.Workbook(zipped, {"constant_memory": True, "tmpdir": scratch})
        sheets, row = list[Any](), 0
        for frame in map(_flat, frames):
            if row + len(frame) > _SHEET_ROWS:
                raise TooLargeError(f"a sheet holds {_SHEET_ROWS:,} rows; write CSV or Parquet")
            parts = _by_sheet(frame)
            sheets = sheets or [_add_sheet(book, *named) for named in parts.items()]
            for sheet, part in zip(sheets, parts.values(), strict=True):
                _write_rows(sheet, part, row + 1)
            row += len(frame)
        book.close()
    return zipped.getbuffer()


def _write_rows(sheet: Any, frame: pl.DataFrame, first: int) -> None:
    """Writes cells by their column's type, which is quicker than having each cell's type found."""
    methods = {pl.String: sheet.write_string, pl.Boolean: sheet.write_boolean}
    writers = [
        sheet.write_number if kind.is_numeric() else methods.get(type(kind), sheet.write)
        for kind in frame.dtypes
    ]
    for number, cells in enumerate(frame.iter_rows(), first):
        for place, cell in enumerate(cells):
            if cell is not None and writers[place](number, place, cell):
                raise TooLargeError("a text is too long for a sheet; write CSV or Parquet")


def _by_sheet(frame: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The columns for each sheet. Only a plan has a second sheet."""
    if not {SECOND_SHEET, "plan_id"} <= {*frame.columns}:
        return {"Sheet1": frame}
    split = frame.columns.index(SECOND_SHEET)
    return {"Sheet1": frame[:, :split], "For measuring": frame[:, :1].hstack(frame[:, split:])}


def _add_sheet(book: Any, name: str, frame: pl.DataFrame) -> Any:
    sheet, text = book.add_worksheet(name), book.add_format({"num_format": "@"})
    # Text in a column of any other type must stay text too.
    sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
    bold = book.add_format({"bold": True})
    for place, cells in enumerate(frame):
        width = _REASONS_WIDTH if cells.name == "reasons" else _COLUMN_WIDTH
        sheet.set_column(place, place, width, text if cells.dtype == pl.String else None)
        sheet.write_string(0, place, cells.name, bold)
    sheet.freeze_panes(1, 0)
    return sheet


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Turns lists of reasons into text, such as `Age +0.21; Balance -0.03` or a plan's words."""
    if "reasons" not in frame.columns:
        return frame
    parts = frame["reasons"].head(0).explode().struct.fields
    label = "sentence" if "sentence" in parts else "field"
    field, effect = (pl.element().struct.field(name) for name in (label, "effect"))
    sign = pl.when(effect < 0).then(pl.lit(" ")).otherwise(pl.lit(" +"))
    reason = pl.concat_str(field, sign, effect.cast(pl.Decimal(7, 6)))
    reason = pl.element().struct.field("words") if "words" in parts else reason
    return frame.with_columns(pl.col("reasons").list.eval(reason).list.join("; "))


WRITERS: dict[str, Writer] = {
    "csv": write_csv,
    "jsonl": _write_json_lines,
    "ndjson": _write_json_lines,
    "parquet": _write_parquet,
    "xlsx": _write_workbook,
}


def _writer_for(target: Path) -> Writer:
    try:
        return WRITERS[target.suffix.lower().lstrip(".")]
    except KeyError:
        endings = listed(f".{form}" for form in WRITERS)
        raise InputError(
            f"cannot tell what to write to {target}; end it in {endings}",
            code="unknown_output_format",
        ) from None


def refuse_target(target: Path, *inputs: Path | None) -> None:
    """Raises, before any work is done, if the result could not or should not go to `target`."""
    if table_in(target) is not None:
        raise InputError(
            f"cannot write {target}: this result is no table, and needs a file",
            code="unwritable_output",
        )
    if target.is_dir() or not target.resolve().parent.is_dir():
        cause = "it is a folder" if target.is_dir() else "its folder does not exist"
        raise InputError(f"cannot write {target}: {cause}", code="unwritable_output")
    if target.exists() and any(path and path.exists() and target.samefile(path) for path in inputs):
        raise InputError(
            f"{target} is an input of this command; write to another file", code="output_is_input"
        )
    if any(path and path.resolve() in target.resolve().parents for path in inputs):
        raise InputError(
            f"{target} is inside a folder that is an input; write it elsewhere",
            code="output_is_input",
        )


def refuse_table_target(target: Path, content: Content, *inputs: Path | None) -> bool:
    """Like `refuse_target`, for a table that `save` will write. Returns whether it exists."""
    if table_in(target) is None:
        _writer_for(target)
        refuse_target(target, *inputs)
        return target.exists()
    from churn.database.output import check_output

    if str(target).casefold() in (str(path).casefold() for path in inputs):
        raise InputError(
            f"{target} is an input of this command; write to another table", code="output_is_input"
        )
    return check_output(target, content)


@contextmanager
def writing(target: Path) -> Iterator[BinaryIO]:
    """Yields a file that takes the place of `target` only if the block succeeds."""
    try:
        with staged_file(target) as draft, draft.open("wb") as file:
            yield file
    except OSError as error:
        raise InputError(
            f"cannot write {target}: {error.strerror or error}", code="unwritable_output"
        ) from None


def save(frames: Frames, target: Path, content: Content = "scores") -> None:
    """Writes to `db:NAME`, or else in the form that the target's suffix names."""
    if table_in(target) is not None:
        from churn.database.output import write_output

        write_output(map(_flat, frames), target, content)
        return
    write = _writer_for(target)
    with writing(target) as file:
        write(frames, file)
