"""The loose match of ids, for one text at a time. `churn.tables.loose_ids` does it for columns.

A text matches a customer loosely if it has their id in any case, with any punctuation or leading
zeros, alone or inside a note. Such a match may bar a call. It never joins or deletes a customer's
rows, since two people's ids can match loosely.
"""

import re
from collections.abc import Collection, Iterator

from churn.records.ids import canonical_id

# These patterns mean the same in Python and in Polars.
WORD = r"[^\s\x1c-\x1f,;|/()]+"
PARTS = WORD, r"[0-9]+", r"[0-9]{1,3}(?:[.,' ][0-9]{3})+"
_DATE = r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}"
DATE_OR_AMOUNT = rf"^({_DATE}|-?\d+[.,]\d+$)"
# An id may be written in groups, as `DE 1579 3688` is. Most IBANs have at most this many.
MOST_GROUPS = 8
# Numbers this short match ids by chance, so `12, 34` does not name 1234. Chosen by judgement.
SHORT_NUMBER = r"^[0-9]{1,6}$"

_GROUP = re.compile(r"[^\W_]+")


def loose_key(text: str) -> str:
    """The letters and digits of an id in lower case, or the id itself if it has none."""
    customer = canonical_id(text)
    return _folded(customer) or customer


def unpadded_key(text: str) -> str:
    """The loose key without leading zeros."""
    return loose_key(text).lstrip("0")


def keys_in(text: str, known_keys: Collection[str] = ()) -> set[str]:
    """The unpadded keys of every id that a text may name.

    A text that is as a whole one of the `known_keys` names that customer alone. So `DE-4711` names
    4711 too, but only if there is no customer DE-4711.
    """
    text = canonical_id(text)
    keys = {loose_key(text)}
    if keys.isdisjoint(known_keys) and not re.match(DATE_OR_AMOUNT, text):
        keys |= {_folded(part) or part for pattern in PARTS for part in re.findall(pattern, text)}
        for _, _, groups in _runs(text):
            if len(groups) == 1 or not re.match(SHORT_NUMBER, "".join(groups)):
                keys.add("".join(groups))
    return {key.lstrip("0") for key in keys}


def may_name(text: str, customer: str) -> bool:
    """Whether a text matches a customer loosely."""
    return unpadded_key(customer) in keys_in(text, [loose_key(customer)])


def other_ids_in(text: str, customer: str) -> str | None:
    """What is left of a text without a customer's id, as far as that could name anyone else.

    It is None if the id cannot be cut out, as 4711 cannot be from `DE4711` or `DE-4711`.

    >>> other_ids_in("K-17, K-18", "k17"), other_ids_in("K-17 (died 2026-01-05)", "k17")
    ('K-18', '')
    """
    text, key = canonical_id(text), unpadded_key(customer)
    if unpadded_key(text) == key:
        return ""
    spans = [
        (start, end)
        for start, end, groups in _runs(text)
        if "".join(groups).lstrip("0") == key and not re.search(r"\w-$", text[:start])
    ]
    if not spans:
        return None
    for start, end in spans:
        text = text[:start] + " " * (end - start) + text[end:]
    rest = " ".join(re.findall(WORD, re.sub(rf"(?<!\S)({_DATE})(?![\w-])", " ", text)))
    # Where ids have digits, a text without any is only a note.
    is_a_note = re.search(r"\d", customer) and not re.search(r"\d", rest)
    return "" if is_a_note else canonical_id(rest)


def _folded(text: str) -> str:
    # Lower case has two sigmas, of which one is for the end of a word.
    return "".join(_GROUP.findall(text.lower())).replace("ς", "\N{GREEK SMALL LETTER SIGMA}")


def _runs(text: str) -> Iterator[tuple[int, int, list[str]]]:
    """The start, end and folded groups of each run of neighbouring groups of letters and digits."""
    groups = list(_GROUP.finditer(text))
    folded = [_folded(group[0]) for group in groups]
    for first in range(len(groups)):
        for last in range(first, min(first + MOST_GROUPS, len(groups))):
            yield groups[first].start(), groups[last].end(), folded[first : last + 1]
