"""Decodes the usual batch, whose records all have the same keys, straight into columns.

This only parses. The columns meet the same rules as any record, and a body that is unusual in any
way is left to `jsontext.parse`.
"""

import re
import struct
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from churn.records import Validator, as_array
from churn.rules import NumberRule

_FIRST_RECORD = re.compile(rb'\s*\{\s*"customers"\s*:\s*\[\s*(\{[^{}]{2,20000}\})')

Columns = tuple[tuple[str, ...], list[Any]]


class UniformBatches:
    def __init__(self, validator: Validator) -> None:
        self._validator = validator
        self._layout = lru_cache(maxsize=16)(self._compile)

    def columns(self, body: bytes) -> Columns | None:
        """The keys and a column of cells for each, if the batch is uniform."""
        try:
            first = _FIRST_RECORD.match(body)
            keys = tuple(msgspec.json.decode(first[1])) if first else ()
            if not keys:
                return None
            decoder, numbers = self._layout(keys)
            records = decoder.decode(body).customers
        except (ValueError, RecursionError):
            return None
        # Every record has every key, and each key has a colon. A further one may be a key repeated.
        if (
            np.count_nonzero(np.frombuffer(body, np.uint8) == ord(":"))
            != len(records) * len(keys) + 1
        ):
            return None
        columns: list[Any] = list(zip(*map(msgspec.structs.astuple, records), strict=True))
        for position in numbers:
            with suppress(struct.error):  # A column with a null stays as it is.
                columns[position] = as_array(columns[position])
        return keys, columns

    def _compile(self, keys: tuple[str, ...]) -> tuple[msgspec.json.Decoder[Any], set[int]]:
        bound = zip(self._validator.rules, self._validator.binder.bind(keys).fields, strict=True)
        numbers = {at for rule, at in bound if isinstance(rule, NumberRule) and at is not None}
        names = [f"key_{position}" for position in range(len(keys))]
        kinds = [float | None if position in numbers else Any for position in range(len(keys))]
        record = msgspec.defstruct(
            "Record",
            zip(names, kinds, strict=True),
            rename=dict(zip(names, keys, strict=True)),
            gc=False,
        )
        batch = msgspec.defstruct("Batch", [("customers", list[record])])  # type: ignore[valid-type]
        return msgspec.json.Decoder(batch), numbers
