"""Estimates whether a request's work is light enough to do on the event loop.

A body's size does not tell, since records with many different keys cost far more to check.
"""

from collections.abc import Collection, Iterable

from churn.records.schema import Schema

# Costs are in cells that are read one at a time. Up to this many are read on the event loop.
_LIGHT_CELLS = 25_000
# Each set of keys is matched and read by itself, which costs this for each key and each field.
_KEY_COST = 4
# An unknown key is compared with each absent field that may be blank, for a misspelling.
_COMPARISON_COST = 10
# Reasons are light work up to this many rows of the network, which take a few milliseconds.
LIGHT_ROWS = 40_000


class HeavyWorkError(Exception):
    """The work is too heavy for the event loop. None of it is done yet: do it on a thread."""


class CostGauge:
    def __init__(self, schema: Schema) -> None:
        self._names = {*schema.names}
        self._may_be_blank = {field.name for field in schema.fields if field.may_be_blank}

    def refuse_heavy(self, customers: int, layouts: Iterable[Collection[object]]) -> None:
        """Raises `HeavyWorkError` if checking these customers would hold up the event loop.

        `layouts` are the different sets of keys that their records have.
        """
        cost = customers * len(self._names)
        for keys in layouts:
            if cost > _LIGHT_CELLS:
                break
            cost += _KEY_COST * (len(keys) + len(self._names))
            if absent := len(self._may_be_blank.difference(keys)):
                cost += _COMPARISON_COST * absent * len({*keys} - self._names)
        if cost > _LIGHT_CELLS:
            raise HeavyWorkError
