"""A customer's id is one text, in whatever type a file or a caller brings it."""

import re
from decimal import Decimal
from math import isfinite
from uuid import UUID

import numpy as np

from churn.phrases import figure
from churn.records.rules import Note, as_number, is_blank

ID_KEY = "customer_id"
LOST_DIGITS = Note(
    ID_KEY, "has lost digits, as long numbers do in a spreadsheet or a float; export it as text"
)
LONGEST_ID = 256
# Text without any of these characters is an id as it stands.
SUSPECT_CHARACTERS = ".=+"
# Spreadsheets keep 15 digits. A narrower float is exact up to 2 to the power of its precision.
_MOST_DIGITS = 15

_NO_ID = Note(ID_KEY, "must be text or a number")
_TOO_LONG = Note(ID_KEY, f"is over the limit of {LONGEST_ID} characters")
_FORMULA = re.compile(r'="([^"]*)"')
# `15.000` is left as it is, since it may be fifteen thousand.
_WHOLE = re.compile(r"(?![0-9]{1,3}\.000$)(0|-?[1-9][0-9]*)\.(0+)")
_SCIENTIFIC = re.compile(r"([0-9])(?:[.,]([0-9]+)[eE]\+?|[eE]\+)([0-9]{1,3})")
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_id(cell: object) -> tuple[str | None, Note | None]:
    """The id's text, or None if it is blank; or a note that refuses it."""
    if is_blank(cell):
        return None, None
    if isinstance(cell, str):
        return _from_text(cell)
    if not isfinite(as_number(cell)):
        return (str(cell), None) if isinstance(cell, UUID) else (None, _NO_ID)
    if isinstance(cell, float | np.floating):
        exact = abs(float(cell)) < exact_below(np.finfo(type(cell)).nmant + 1)
        return (figure(float(cell) + 0.0), None) if exact else (None, LOST_DIGITS)
    if isinstance(cell, Decimal):
        text = format(cell, "f")
        return (text.rstrip("0").removesuffix(".") if "." in text else text), None
    return _from_text(str(cell))


def exact_below(precision: int) -> float:
    """Below this, a whole float with so many bits of precision has kept all its digits."""
    return min(2.0**precision, 10.0**_MOST_DIGITS)


def _from_text(text: str) -> tuple[str | None, Note | None]:
    if len(text) > LONGEST_ID:
        return None, _TOO_LONG
    if formula := _FORMULA.fullmatch(text):
        text = formula[1]
    if whole := _WHOLE.fullmatch(text):
        was_a_float = whole[2] == "0" and len(whole[1]) > _MOST_DIGITS
        return (None, LOST_DIGITS) if was_a_float else (whole[1], None)
    if scientific := _SCIENTIFIC.fullmatch(text):
        first, rest, power = scientific[1], scientific[2] or "", int(scientific[3])
        return (first + rest, None) if len(rest) == power < _MOST_DIGITS else (None, LOST_DIGITS)
    if not text.isascii() and _SURROGATE.search(text):
        return None, _NO_ID
    return (text if text.strip() else None), None
