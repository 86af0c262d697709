"""Why a customer scores as they do: Shapley values over the fields, on a synthetic background.

A walk starts at a background record and takes on the customer's fields one by one, crediting each
field with the change in score. Each walk's credits add up to the score less that record's, so the
mean over the background adds up to the score less the base. The walks are fixed, so a customer's
reasons do not depend on who else is scored.
"""

from collections.abc import Sequence
from math import sqrt
from typing import NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from churn.models.engines import DIGITS, Engine
from churn.records.schema import Floats, Schema, Values

MOST_REASONS = 50

# A round walks from every background record in one order of fields and in its reverse, which is
# exact for effects of one field or of two together. More rounds are spent only on close calls.
_FEWEST_ROUNDS = 2
_MOST_ROUNDS = 8
_CLEAR_LEAD = 2.0
# Wide models get fewer rounds, so that a customer costs no more than about this many rows.
_MOST_ROWS = 12_000
_ROWS_AT_ONCE = 2_048


class Reason(TypedDict):
    """How far a field moved the probability: up if positive, down if negative.

    A feature of a history has its `sentence` too.
    """

    field: str
    effect: float
    sentence: NotRequired[str]


class Explainer:
    def __init__(
        self, engine: Engine, schema: Schema, input_fields: Sequence[int], background: Values
    ) -> None:
        self._engine, self._sentences = engine, schema.sentences
        self._names = names = schema.names
        self._background = engine.encode(background)
        self._starts = engine.run(self._background)
        self.base = round(float(self._starts.mean(dtype=float)), DIGITS)
        # RandomState's stream is frozen, so reasons stay the same across NumPy versions.
        rounds = int(np.clip(_MOST_ROWS // (2 * background.size), 1, _MOST_ROUNDS))
        draws = np.random.RandomState(0).rand(rounds, *background.shape)
        forward = draws.argsort(axis=-1)
        # The step at which each field is taken on: (round, direction, background record, field).
        steps = np.stack([forward, len(names) - 1 - forward], axis=1)
        self._input_steps = steps[..., input_fields].astype(np.int16).reshape(rounds, 2, 1, -1)
        self._stops = np.arange(1, len(names), dtype=np.int16)[:, None]
        # Where each field's gain is, among a round's gains by (direction, step, record).
        records = np.arange(len(background))[:, None]
        self._gains = (np.arange(2)[:, None, None] * len(names) + steps) * len(records) + records

    def reasons(self, values: Floats, count: int) -> list[Reason]:
        """The `count` fields with the largest effects, largest first."""
        effects = self.effects(values)
        largest = np.argsort(-np.abs(effects), kind="stable")[:count]
        found: list[Reason] = [
            {"field": self._names[place], "effect": round(float(effects[place]), DIGITS) + 0.0}
            for place in largest
        ]
        for reason in found if self._sentences else ():
            reason["sentence"] = self._sentences[reason["field"]]
        return found

    def effects(self, values: Floats) -> Floats:
        customer = self._engine.encode(values[None])
        score = self._engine.run(customer)[0]
        # The bits in which each background record's inputs differ from the customer's.
        differences = (self._background.view(np.int32) ^ customer.view(np.int32)).ravel()
        credits = np.empty((len(self._gains), len(self._background), len(self._names)))
        for done in range(1, len(credits) + 1):
            credits[done - 1] = self._walk(done - 1, differences, score)
            effects: Floats = credits[:done].sum(axis=(0, 1)) / (done * len(self._background))
            if done >= _FEWEST_ROUNDS and not _close_call(credits[:done], effects):
                break
        return effects

    def _walk(self, round_: int, differences: NDArray[np.int32], score: float) -> Floats:
        """Each field's credit, for each background record."""
        records, inputs = self._background.shape
        path = np.empty((2, len(self._names) + 1, records))
        path[:, 0], path[:, -1], between = self._starts, score, path[:, 1:-1]
        at_once = max(1, _ROWS_AT_ONCE // (2 * records))
        for start in range(0, len(self._stops), at_once):
            some = slice(start, start + at_once)
            # Flipping those bits picks exactly as `np.where` would, and has no branch to guess.
            rows = (self._input_steps[round_] < self._stops[some]) * differences
            rows ^= self._background.view(np.int32).ravel()
            scores = self._engine.run(rows.view(np.float32).reshape(-1, inputs))
            between[:, some] = scores.reshape(2, -1, records)
        forward, backward = (path[:, 1:] - path[:, :-1]).take(self._gains[round_])
        credits: Floats = (forward + backward) / 2
        return credits


def _close_call(credits: Floats, effects: Floats) -> bool:
    """Whether the largest effect leads the second by less than the walks' own noise allows."""
    if len(effects) < 3:
        return False
    second, first = np.abs(effects).argsort()[-2:].tolist()
    leads = np.sign(effects[first]) * credits[..., first]
    leads -= np.sign(effects[second]) * credits[..., second]
    scatter = (leads - leads.sum(axis=0) / len(leads)).ravel()
    variance = scatter @ scatter / (leads.size - leads.shape[1])
    lead = abs(effects[first]) - abs(effects[second])
    return bool(lead < _CLEAR_LEAD * sqrt(variance / leads.size))
