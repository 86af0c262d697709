"""Parses JSON so that a fault such as NaN, 1e999 or a repeated key refuses only its record."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from churn.errors import NotJsonError

_decode = msgspec.json.Decoder().decode
# The length from which NumPy's speed at counting outweighs the cost of calling it, by judgement.
_LONG = 16_384
# The bytes that NumPy counts in at once, which are few enough to stay in the processor's cache.
_PIECE = 120_000


@dataclass(frozen=True, slots=True)
class RepeatedKeys:
    """A JSON object that names a key twice. A dict would silently keep the last value."""

    pairs: list[tuple[str, object]]

    def __iter__(self) -> Iterator[str]:
        return (key for key, _ in self.pairs)

    def values(self) -> list[object]:
        return [value for _, value in self.pairs]


def parse(text: bytes) -> Any:
    """Parses with msgspec, or with the slower `json` if that fails or may have lost a key."""
    try:
        document = _decode(text)
        if has_only(text, _keys_near_the_top(document)):
            return document
    except ValueError, RecursionError:
        if not text:
            raise NotJsonError("empty") from None
    try:
        return json.loads(text, object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise NotJsonError(f"not valid JSON at {where}: {error.msg}") from None
    except RecursionError:
        raise NotJsonError("nested too deeply; a record is a flat object") from None
    except ValueError:
        raise NotJsonError("not valid JSON: it is not UTF-8, or a number is endless") from None


def has_only(text: bytes, keys: int) -> bool:
    """Whether JSON that is known to hold this many keys can hold no more, such as one repeated.

    Each key brings a colon, after a quote or a space. Those in `12:30` or `https:` are no key's.
    """
    if _count(text, b":") == keys:
        return True
    characters = np.frombuffer(text, np.uint8)
    after_a_key = (characters[1:] == ord(":")) & (characters[:-1] <= ord('"'))
    return bool(np.count_nonzero(after_a_key) == keys)


def containers_in(text: bytes) -> int:
    """An upper bound on the number of objects and lists in JSON."""
    return _count(text, b"{") + _count(text, b"[")


def _count(text: bytes, mark: bytes) -> int:
    """Counts a byte. On long text NumPy is six times as fast as `bytes.count`."""
    if len(text) < _LONG:
        return text.count(mark)
    characters = np.frombuffer(text, np.uint8)
    pieces = (characters[at : at + _PIECE] for at in range(0, len(text), _PIECE))
    return sum(int(np.count_nonzero(piece == mark[0])) for piece in pieces)


def _keys_near_the_top(document: Any) -> int:
    """Counts the keys in a record, a list of records, or an object around lists of records."""
    if type(document) is list:
        return sum([len(item) for item in document if type(item) is dict])
    if type(document) is not dict:
        return 0
    if list not in map(type, document.values()):
        return len(document)
    lists = [value for value in document.values() if type(value) is list]
    return len(document) + sum(map(_keys_near_the_top, lists))


def _object(pairs: list[tuple[str, object]]) -> object:
    merged = dict(pairs)
    return merged if len(merged) == len(pairs) else RepeatedKeys(pairs)
