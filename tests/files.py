"""Writes a frame in each form of file that churn reads."""

import io
import zipfile
from xml.sax.saxutils import escape

import polars as pl
import pyreadstat
import pyxlsbwriter
import xlsxwriter
import xlwt


def workbook(**sheets):
    data = io.BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}
    with xlsxwriter.Workbook(data, options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return data.getvalue()


def write_xls(frame, path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for number, row in enumerate([frame.columns, *frame.rows()]):
        for place, cell in enumerate(row):
            sheet.write(number, place, cell)
    book.save(path)


def write_xlsb(frame, path):
    with pyxlsbwriter.XlsbWriter(str(path)) as book:
        book.add_sheet("Data")
        book.write_sheet([frame.columns, *map(list, frame.rows())])


def ods(rows):
    """`rows` is the XML inside the one sheet."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        sheet = f'<table:table table:name="Data">{rows}</table:table>'
        archive.writestr("content.xml", f"<office:spreadsheet>{sheet}</office:spreadsheet>")
    return data.getvalue()


def write_ods(frame, path):
    def cell(value):
        if value is None:
            return "<table:table-cell/>"
        if isinstance(value, str):
            text = f"<text:p>{escape(value)}</text:p>"
            return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    rows = ("".join(map(cell, row)) for row in [frame.columns, *frame.rows()])
    path.write_bytes(ods("".join(f"<table:table-row>{row}</table:table-row>" for row in rows)))


def write_parts(frame, path):
    path.mkdir()
    for number, part in enumerate(frame.iter_slices(len(frame) // 3 + 1)):
        part.write_parquet(path / f"part-{number:05}.snappy.parquet")
        (path / f".part-{number:05}.snappy.parquet.crc").write_bytes(b"crc")
    (path / "_SUCCESS").touch()


FORMS = {
    "CSV": pl.DataFrame.write_csv,
    "quoted CSV": lambda frame, path: frame.write_csv(path, quote_style="non_numeric"),
    "JSON": pl.DataFrame.write_json,
    "JSON Lines": pl.DataFrame.write_ndjson,
    "Parquet": pl.DataFrame.write_parquet,
    "Parquet parts": write_parts,
    "xlsx": lambda frame, path: path.write_bytes(workbook(Data=[frame.columns, *frame.rows()])),
    "xls": write_xls,
    "xlsb": write_xlsb,
    "ods": write_ods,
    "SAS": pyreadstat.write_sas7bdat,
}
