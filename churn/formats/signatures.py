"""Tells a file's form from its first bytes, and names the forms that churn does not read."""

import re
import zipfile
from pathlib import Path
from typing import Literal

from churn.errors import InputError

Form = Literal["parquet", "workbook", "sas7bdat", "xport", "text"]

# The bytes in which a signature is looked for. This leaves room for comments or spaces before it.
_EXAMINED = 65_536
_SUPPORTED = "CSV, Excel and OpenDocument workbooks, Parquet, JSON and SAS data sets"
_JSON = re.compile(rb'\s*(\[\s*[\[\]{]|\{\s*["}])')
_READ: dict[Form, bytes] = {
    "parquet": rb"PAR1",
    "workbook": rb"\xd0\xcf\x11\xe0",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_NOT_READ = {
    "ARFF": rb"(?i)(\xef\xbb\xbf)?(\s*%[^\n]*\n)*\s*@relation\s",
    "HTML or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|head|meta|table)\b",
    "PDF": rb"%PDF-",
    "Arrow or Feather": rb"ARROW1|FEA1|\xff{4}",
    "ORC": rb"ORC[\x00-\x08\x0b-\x1f]|ORC\n.?[\x00-\x08]",
    "Avro": rb"Obj\x01",
    "SQLite": rb"SQLite format 3\x00",
    "DuckDB": rb"(?s).{8}DUCK.\x00",
    "Access": rb"(?s)\x00\x01\x00\x00Standard (Jet|ACE)",
    "SPSS": rb"\$FL[23]@",
    "Stata": rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\x00",
    "R data": rb"RD[AX][23]\n|X\n\x00\x00\x00",
    "HDF5": rb"\x89HDF",
    "a pickle": rb"\x80[\x02-\x05]",
    "packed by bzip2, xz, Zstandard, 7-Zip, RAR or tar": (
        rb"(?s)BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|.{257}ustar[ \x00]"
    ),
}


def start_of(path: Path, size: int = _EXAMINED) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def form_of(path: Path, name: str) -> Form:
    """The form of a file or a folder. Raises for a known form that churn does not read."""
    if path.is_dir():
        return "parquet"
    if is_zipped_workbook(path):
        return "workbook"
    start = start_of(path)
    for form, signature in _READ.items():
        if re.match(signature, start):
            return form
    for other, signature in _NOT_READ.items():
        if re.match(signature, start):
            raise unsupported(name, other)
    return "text"


def is_zipped_workbook(path: Path) -> bool:
    if not (start_of(path, 2) == b"PK" and zipfile.is_zipfile(path)):
        return False
    with zipfile.ZipFile(path) as archive:
        members = {*archive.namelist()}
    return bool({"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & members)


def is_json(path: Path) -> bool:
    return bool(_JSON.match(start_of(path)))


def unsupported(name: str, form: str = "not a table in any known form") -> InputError:
    return InputError(
        f"{name} is {form}, which is unsupported; churn reads {_SUPPORTED}",
        code="unsupported_format",
    )
