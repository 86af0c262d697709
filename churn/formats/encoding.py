"""Turns a text file into UTF-8, and shows how it was read if it was in another encoding."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import chardet

from churn.errors import InputError, Notice
from churn.formats.signatures import start_of, unsupported
from churn.scratch import scratch_file
from churn.tables.options import MB, ReadOptions, encoding_named

# Unicode, and the code pages in which Excel saves CSV. A longer list makes worse guesses.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1254", "cp932", "cp949", "gb18030"),
]
# The first accent may come late in a file, so much of it is examined. Chosen by judgement.
_EXAMINED = 40 * MB
# A few words are enough for a user to see whether the encoding is right.
_WORDS_SHOWN = 3
# A word with a letter outside ASCII, cut to 12 characters on each side of that letter.
_FOREIGN_WORD = re.compile(r"[A-Za-z]{0,12}+[^\x00-\x7f][^\x00-@\[-`{-\x7f]{0,12}")


def as_utf8(
    path: Path, name: str, options: ReadOptions, stack: ExitStack
) -> tuple[Path, Notice | None]:
    """A file of the text in UTF-8 with no byte-order mark, and a notice if it was not UTF-8.

    Until `stack` closes, any `InputError` ends with that notice, since a wrong guess may be its
    cause.
    """
    if not (encoding := encoding_named(options.encoding or _detected(path, name))):
        advice = f"{options.parameter('encoding')} names no known text encoding; try cp1252"
        raise InputError(advice=advice)
    is_utf8 = encoding in ("ascii", "utf-8", "utf-8-sig")
    if is_utf8 and start_of(path, len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
        return path, None
    target = stack.enter_context(scratch_file())
    try:
        words = _transcode(path, "utf-8" if is_utf8 else encoding, target, options)
    except UnicodeError:
        raise not_in(name, encoding, options) from None
    if is_utf8:
        return target, None
    shown = f", which gives {', '.join(words)}" if words else ""
    advice = f"if that is wrong, name its encoding with {options.parameter('encoding')}"
    notice = Notice(
        "encoding_guessed",
        f"{name} was read as {encoding}{shown}",
        advice,
        values={"encoding": encoding},
        personal=True,
    )
    stack.enter_context(_added_to_errors(notice))
    return target, notice


def not_in(name: str, encoding: str, options: ReadOptions, where: str = "") -> InputError:
    """The error for a file that is not in this encoding."""
    advice = f"name its encoding with {options.parameter('encoding')}"
    return InputError(f"{name} is not {encoding} throughout{where}", advice, code="wrong_encoding")


def _detected(path: Path, name: str) -> str:
    detection = chardet.detect(
        start_of(path, _EXAMINED), max_bytes=_EXAMINED, include_encodings=_ENCODINGS
    )
    if detection["encoding"] is None:
        raise unsupported(name)
    return detection["encoding"]


def _transcode(path: Path, encoding: str, target: Path, options: ReadOptions) -> list[str]:
    """Writes the text to `target` in UTF-8, and returns a few of its words that are not ASCII.

    They are the commonest, which are likely to be categories and not people's names.
    """
    words: list[str] = []
    with path.open(encoding=encoding, newline="") as text, target.open("wb") as file:
        block = text.read(MB).removeprefix("\ufeff")
        while block:
            options.take_disk(file.write(block.encode()))
            if not (words or block.isascii()):
                counts = Counter(_FOREIGN_WORD.findall(block))
                words = [word for word, _ in counts.most_common(_WORDS_SHOWN)]
            block = text.read(MB)
    return words


@contextmanager
def _added_to_errors(notice: Notice) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.messages.append(notice)
        raise
