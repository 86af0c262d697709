"""Parses JSON so that a record's faults stay that record's: NaN, 1e999, a key given twice."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from churn.errors import InputError

_decode = msgspec.json.Decoder().decode


@dataclass(frozen=True, slots=True)
class RepeatedKeys:
    """A JSON object that names a key twice. A dict would silently keep the last value."""

    pairs: list[tuple[str, object]]

    def __iter__(self) -> Iterator[str]:
        return (key for key, _ in self.pairs)

    def values(self) -> list[object]:
        return [value for _, value in self.pairs]


def parse(text: bytes) -> Any:
    try:
        document = _decode(text)
        # Every key brings a colon. If the keys kept account for all colons, none was dropped.
        if _keys_near_the_top(document) == text.count(b":"):
            return document
    except (ValueError, RecursionError):
        pass
    try:
        return json.loads(text, object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"not valid JSON at {where}: {error.msg}") from None
    except RecursionError:
        raise InputError("nested too deeply; a record is a flat object") from None
    except ValueError:
        raise InputError("not valid JSON: it is not UTF-8, or a number is endless") from None


def _keys_near_the_top(document: Any) -> int:
    """Keys in a record, a list of records, or an object around lists of records."""
    if type(document) is list:
        return sum([len(item) for item in document if type(item) is dict])
    if type(document) is not dict:
        return 0
    lists = [value for value in document.values() if type(value) is list]
    return len(document) + sum(map(_keys_near_the_top, lists))


def _object(pairs: list[tuple[str, object]]) -> object:
    merged = dict(pairs)
    return merged if len(merged) == len(pairs) else RepeatedKeys(pairs)
