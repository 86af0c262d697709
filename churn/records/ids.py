"""Reads a customer's id from a cell of any type, and says when two texts are the same id.

Two texts are the same id if `canonical_id` gives the same for both. That exact identity governs
joins, lookups and deletion. `churn.records.loose_ids` has the looser rule, which only bars calls.
"""

import re
from decimal import Decimal
from math import isfinite
from uuid import UUID

import numpy as np

from churn.errors import InputError
from churn.phrases import figure
from churn.records.rules import Note, as_number, is_blank

ID_KEY = "customer_id"
LOST_DIGITS = Note(
    ID_KEY, "has lost digits, as long numbers do in a spreadsheet or a float; export it as text"
)
LONGEST_ID = 256
# `read_id` gives back a text without any of these characters as it stands.
SUSPECT_CHARACTERS = ".=+"
# A text in which this finds nothing is canonical. It means the same in Python and in Polars.
MAYBE_NOT_CANONICAL = r"^[\s\x1c-\x1f=]|[\s\x1c-\x1f]$|\x00|^-?[0-9]+[.,]|^[0-9][eE]\+"
# PostgreSQL's text cannot hold a NUL.
NUL_STAND_IN = "\ufffd"
# Spreadsheets keep 15 digits. A narrower float is exact up to 2 to the power of its precision.
MOST_DIGITS = 15

_NO_ID = Note(ID_KEY, "must be text or a number")
_TOO_LONG = Note(ID_KEY, f"is over the limit of {LONGEST_ID} characters")
_FORMULA = re.compile(r'="([^"]*)"')
# `15.000` is left as it is, since it may be fifteen thousand.
_WHOLE = re.compile(r"(?![0-9]{1,3}\.000$)(0|-?[1-9][0-9]*)\.(0+)")
_SCIENTIFIC = re.compile(r"([0-9])(?:[.,]([0-9]+)[eE]\+?|[eE]\+)([0-9]{1,3})")
_MAYBE_NOT_CANONICAL = re.compile(MAYBE_NOT_CANONICAL)
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_id(cell: object) -> tuple[str | None, Note | None]:
    """The id as a reply echoes it, or None if it is blank; or else a note that refuses it."""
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


def canonical_id(text: str) -> str:
    """The one spelling of an id, without padding or what a spreadsheet or a float has added.

    Letter case, punctuation and leading zeros are part of the id. A canonical id stays as it is.

    >>> canonical_id(" 4502.0 "), canonical_id('="004502"'), canonical_id("k-17")
    ('4502', '004502', 'k-17')
    """
    if text.isalnum() or not _MAYBE_NOT_CANONICAL.search(text):
        return text
    text = text.strip().replace("\0", NUL_STAND_IN)
    unwrapped = (_unwrapped(text) or "").strip()
    return canonical_id(unwrapped) if unwrapped and unwrapped != text else text


def asked_id(text: str) -> str:
    """The canonical form of an id that a user typed. Raises `InputError` if it is no id."""
    customer, note = read_id(text.strip())
    if customer is None:
        raise InputError(f"the id {note.problem if note else 'is blank'}", code="invalid_id")
    return canonical_id(customer)


def exact_below(precision: int) -> float:
    """Below this, a whole float with so many bits of precision has kept all its digits."""
    return min(2.0**precision, 10.0**MOST_DIGITS)


def _from_text(text: str) -> tuple[str | None, Note | None]:
    if len(text) > LONGEST_ID:
        return None, _TOO_LONG
    if not text.isascii() and _SURROGATE.search(text):
        return None, _NO_ID
    echo = _unwrapped(text)
    # Padding must not hide that an id is blank, or has lost digits.
    bare = _unwrapped(canonical_id(echo)) if echo and echo != echo.strip() else echo
    if bare is None:
        return None, LOST_DIGITS
    return (echo if bare.strip() else None), None


def _unwrapped(text: str) -> str | None:
    """The text without a formula's quotes or a float's notation, or None if it has lost digits."""
    if formula := _FORMULA.fullmatch(text):
        text = formula[1]
    if whole := _WHOLE.fullmatch(text):
        was_a_float = whole[2] == "0" and len(whole[1]) > MOST_DIGITS
        return None if was_a_float else whole[1]
    if scientific := _SCIENTIFIC.fullmatch(text):
        first, rest, power = scientific[1], scientific[2] or "", int(scientific[3])
        return first + rest if len(rest) == power < MOST_DIGITS else None
    return text
