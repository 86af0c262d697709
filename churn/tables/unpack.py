"""Turns a file as it was saved into a plain one: out of its gzip or zip, and into UTF-8."""

import codecs
import gzip
import zipfile
import zlib
from collections.abc import Callable
from itertools import filterfalse
from pathlib import Path

import chardet

from churn.errors import InputError, TooLargeError
from churn.phrases import listed
from churn.reading import MB, ReadOptions

# Tables are mostly digits. With so little text to go on, a longer list makes worse guesses.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "gb18030"),
]
_SAMPLE = 32_768


def start_of(path: Path, size: int = 4096) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def is_workbook(path: Path) -> bool:
    if not (start_of(path).startswith(b"PK") and zipfile.is_zipfile(path)):
        return False
    with zipfile.ZipFile(path) as archive:
        return "xl/workbook.xml" in archive.namelist()


def unpacked(path: Path, name: str, options: ReadOptions, scratch: Path) -> Path:
    """A file that can be read more than once, and is neither a gzip nor a zip of a table."""
    if not path.is_file():
        with path.open("rb") as pipe:
            path = _copy(pipe.read, scratch / "piped", name, options)
    start = start_of(path)
    try:
        if start.startswith(b"\x1f\x8b"):
            with gzip.open(path) as packed:
                path = _copy(packed.read, scratch / "unpacked", name, options)
        elif start.startswith((b"PK\x03\x04", b"PK\x05\x06")) and not is_workbook(path):
            with zipfile.ZipFile(path) as archive, archive.open(_only(archive, name)) as member:
                path = _copy(member.read, scratch / "unpacked", name, options)
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError):
        raise InputError(f"{name} is damaged or cut short; export it again") from None
    except RuntimeError:
        raise InputError(f"{name} needs a password or a rare unpacker; unzip it first") from None
    if start_of(path).startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{name} is an .xls file or has a password; save it as plain .xlsx")
    return path


def _only(archive: zipfile.ZipFile, name: str) -> str:
    # macOS adds hidden companions to every zip that it makes.
    members = [
        member
        for member in archive.namelist()
        if not member.endswith("/") and not Path(member).name.startswith(".")
    ]
    if len(members) != 1:
        raise InputError(f"{name} must hold one table, but holds: {listed(members) or 'nothing'}")
    return members[0]


def _copy(read: Callable[[int], bytes], target: Path, name: str, options: ReadOptions) -> Path:
    with target.open("wb") as file:
        while block := read(MB):
            file.write(block)
            if file.tell() > options.most_unpacked:
                raise too_large(name, options.most_unpacked)
    return target


def too_large(name: str, limit: int, cure: str = "split it") -> TooLargeError:
    return TooLargeError(f"{name} is over the limit of {limit // MB:,} MB unpacked; {cure}")


def as_utf8(path: Path, name: str, options: ReadOptions, scratch: Path) -> tuple[Path, str | None]:
    """The text in UTF-8 with no byte-order mark, and the encoding it was in if that was another."""
    encoding = options.encoding or _encoding_of(path, name)
    try:
        known_as = codecs.lookup(encoding).name
        other = None if known_as in ("ascii", "utf-8", "utf-8-sig") else known_as
        if not other and not start_of(path).startswith(codecs.BOM_UTF8):
            return path, None
        target = scratch / "utf-8"
        with path.open(encoding=other or "utf-8", newline="") as text, target.open("wb") as file:
            file.write(text.read(1).lstrip("\ufeff").encode())
            while block := text.read(MB):
                file.write(block.encode())
    except UnicodeError:
        raise not_in(name, encoding) from None
    except (LookupError, ValueError):
        raise InputError("--encoding names no known text encoding; try cp1252 or gb18030") from None
    return target, other


def not_in(name: str, encoding: str) -> InputError:
    return InputError(f"{name} is not {encoding} throughout; name its encoding with --encoding")


def _encoding_of(path: Path, name: str) -> str:
    """Asked of the file's start or, where that is all ASCII, of the first lines that are not."""
    with path.open("rb") as file:
        sample = file.read(_SAMPLE) + file.readline(_SAMPLE)
        if sample.isascii() and b"\0" not in sample:
            blocks = iter(lambda: file.read(_SAMPLE), b"")
            block = next(filterfalse(bytes.isascii, blocks), b"") + file.readline(_SAMPLE)
            sample = b"\n".join(line for line in block.splitlines() if not line.isascii())
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"{name} is not a table, or is in an encoding that --encoding must name")
    return encoding
