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

# More keys in a bucket would say less about each, but would need a larger table to show an overlap.
_KEYS_A_BUCKET = 4
# An overlap must be this far beyond chance, which gives a false one about once in 740 tables.
_STANDARD_ERRORS = 3
# A smaller overlap is not worth reporting. It is chosen by judgement.
_SMALLEST_SHARE = 0.05


class Sketch(Frozen):
    """A compact summary of a set of keys, from which the overlap with another is estimated.

    `bits` has one bit for each bucket, in base 64. `agreement` is the share of the sketch's own
    keys that agree with their bucket's bit.
    """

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
        """Estimates the share of the distinct `keys` that are in the sketch, or 0 if in doubt."""
        hashes, sides = _hashed(keys)
        bits = np.unpackbits(np.frombuffer(base64.b64decode(self.bits), np.uint8))
        excess = np.count_nonzero(bits[hashes % self.buckets] == sides) - len(hashes) / 2
        if excess <= _STANDARD_ERRORS * sqrt(len(hashes)) / 2 or self.agreement <= 0.5:
            return 0.0
        share = min(1.0, float(excess) / len(hashes) / (self.agreement - 0.5))
        return round(share, 2) if share >= _SMALLEST_SHARE else 0.0


def _hashed(keys: Iterable[bytes]) -> tuple[Rows, Flags]:
    """Each distinct key's hash, which picks its bucket, and its side."""
    digests = b"".join([hashlib.blake2b(key, digest_size=8).digest() for key in set(keys)])
    hashes = np.frombuffer(digests, "<u8")
    return (hashes >> 1).astype(np.intp), (hashes & 1).astype(bool)
