"""Judges whether a request's work is light enough for the event loop. Its size alone cannot say."""

from collections.abc import Collection, Iterable

from churn.records.schema import Schema

# Costs are in cells that are read one at a time. Up to this many are read on the event loop.
_LIGHT = 25_000
# Each set of keys is matched and read by itself, which costs this for each key and each field.
_A_KEY = 4
# An unknown key is compared with each absent field that may be blank, for a misspelling.
_A_COMPARISON = 10
# For reasons, so many rows of the network take a few milliseconds.
LIGHT_ROWS = 40_000


class HeavyWorkError(Exception):
    """Raised before any of the work is done. The caller should do it on a thread."""


class CostGauge:
    def __init__(self, schema: Schema) -> None:
        self._names = {*schema.names}
        self._may_be_blank = {field.name for field in schema.fields if field.may_be_blank}

    def refuse_heavy(self, customers: int, layouts: Iterable[Collection[object]]) -> None:
        """`layouts` are the different sets of keys that the customers have."""
        cost = customers * len(self._names)
        for keys in layouts:
            if cost > _LIGHT:
                break
            cost += _A_KEY * (len(keys) + len(self._names))
            if absent := len(self._may_be_blank.difference(keys)):
                cost += _A_COMPARISON * absent * len({*keys} - self._names)
        if cost > _LIGHT:
            raise HeavyWorkError
