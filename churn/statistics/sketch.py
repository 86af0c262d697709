"""Tells what share of a table a model was trained on, and next to nothing about any one customer.

Each training row is hashed to a bucket and to a side, and a bucket of about four rows keeps one
bit: the side that most of them took. About 69% of training rows agree with their bucket's bit, and
50% of any others. That is little to go on for one row, and plain over thousands.
"""

import base64
import hashlib
from collections.abc import Iterable
from math import sqrt

import numpy as np

from churn.records.schema import Flags, Frozen, Rows

_KEYS_A_BUCKET = 4
_STANDARD_ERRORS = 3
_SMALLEST_SHARE = 0.05


class Sketch(Frozen):
    """`bits` is in base 64. `agreement` is the share of its own keys that agree with it."""

    buckets: int
    bits: str
    agreement: float

    @classmethod
    def of(cls, keys: Iterable[bytes]) -> Sketch:
        hashes, sides = _hashed(keys)
        size = len(hashes) // _KEYS_A_BUCKET + 1
        bits = np.bincount(hashes % size, 2 * sides - 1, size) > 0
        return cls(
            buckets=size,
            bits=base64.b64encode(np.packbits(bits).tobytes()).decode(),
            agreement=round(float(np.mean(bits[hashes % size] == sides)), 4),
        )

    def share_of(self, keys: Iterable[bytes]) -> float:
        """About what share of the different `keys` it was made of; 0 if chance could explain it."""
        hashes, sides = _hashed(keys)
        bits = np.unpackbits(np.frombuffer(base64.b64decode(self.bits), np.uint8))
        excess = np.count_nonzero(bits[hashes % self.buckets] == sides) - len(hashes) / 2
        if excess <= _STANDARD_ERRORS * sqrt(len(hashes)) / 2 or self.agreement <= 0.5:
            return 0.0
        share = min(1.0, float(excess) / len(hashes) / (self.agreement - 0.5))
        return round(share, 2) if share >= _SMALLEST_SHARE else 0.0


def _hashed(keys: Iterable[bytes]) -> tuple[Rows, Flags]:
    digests = b"".join([hashlib.blake2b(key, digest_size=8).digest() for key in set(keys)])
    hashes = np.frombuffer(digests, "<u8")
    return (hashes >> 1).astype(np.intp), (hashes & 1).astype(bool)
