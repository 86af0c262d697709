"""Takes a table out of its gzip, its zip or a pipe, into a file that can be read more than once."""

import gzip
import zipfile
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from churn.errors import InputError, TooLargeError
from churn.formats.signatures import is_zipped_workbook, start_of
from churn.phrases import listed
from churn.scratch import scratch_file
from churn.tables.options import MB, ReadOptions

# The bytes with which each kind of archive starts.
_GZIP, _ZIP, _EMPTY_ZIP = b"\x1f\x8b", b"PK\x03\x04", b"PK\x05\x06"


def unpacked(path: Path, name: str, options: ReadOptions, stack: ExitStack) -> Path:
    """The file itself if it is plain; otherwise a copy that lasts as long as `stack`."""

    def copy(read: Callable[[int], bytes]) -> Path:
        target = stack.enter_context(scratch_file())
        with target.open("wb") as file:
            while block := read(MB):
                options.take_disk(len(block))
                file.write(block)
                if file.tell() > options.most_unpacked:
                    raise too_large(name, options.most_unpacked)
        return target

    if not path.is_file():
        with path.open("rb") as pipe:
            path = copy(pipe.read)
    start = start_of(path, len(_ZIP))
    try:
        if start.startswith(_GZIP):
            with gzip.open(path) as packed:
                return copy(packed.read)
        if start in (_ZIP, _EMPTY_ZIP) and not is_zipped_workbook(path):
            with (
                zipfile.ZipFile(path) as archive,
                archive.open(_only_member(archive, name)) as member,
            ):
                return copy(member.read)
    except gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError:
        raise InputError(
            f"{name} is damaged or cut short; export it again", code="damaged_file"
        ) from None
    except RuntimeError:
        raise InputError(
            f"{name} needs a password or a rare unpacker; unzip it first", code="password_protected"
        ) from None
    return path


def _only_member(archive: zipfile.ZipFile, name: str) -> str:
    # macOS adds hidden companions to every zip that it makes.
    members = [
        member
        for member in archive.namelist()
        if not member.endswith("/") and not Path(member).name.startswith(".")
    ]
    if len(members) != 1:
        fact = f"{name} must hold one table, but holds: {listed(members) or 'nothing'}"
        raise InputError(fact, code="several_tables" if members else "empty_file")
    return members[0]


def too_large(name: str, limit: int, cure: str = "split it") -> TooLargeError:
    return TooLargeError(f"{name} is over the limit of {limit // MB:,} MB unpacked; {cure}")
