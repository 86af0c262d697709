"""Why a customer scores as they do: Shapley values over the fields, against a made-up background.

A walk starts at a background record and takes on the customer's fields one by one, crediting each
field with the change in score. Each walk's credits add up to the score less that record's, so the
mean over the background adds up to the score less the base. The walks are fixed, so a customer's
reasons do not depend on who else is scored.
"""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from churn.encoder import Matrix
from churn.engines import DIGITS, Engine
from churn.schema import Floats, Values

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
    """How far a field moved the probability: up if positive, down if negative."""

    field: str
    effect: float


class Explainer:
    def __init__(
        self, engine: Engine, names: Sequence[str], input_fields: Sequence[int], background: Values
    ) -> None:
        self._engine, self._names = engine, names
        self._background = engine.encode(background)
        self._starts = engine.run(self._background)
        self.base = round(float(self._starts.mean(dtype=float)), DIGITS)
        # RandomState's stream is frozen, so reasons stay the same across NumPy versions.
        rounds = int(np.clip(_MOST_ROWS // (2 * background.size), 1, _MOST_ROUNDS))
        draws = np.random.RandomState(0).rand(rounds, *background.shape)
        forward = draws.argsort(axis=-1)
        # The step at which each field is taken on: (round, direction, background record, field).
        self._steps = np.stack([forward, len(names) - 1 - forward], axis=1)
        self._input_steps = self._steps[..., input_fields].astype(np.int16)

    def reasons(self, values: Floats, count: int) -> list[Reason]:
        """The `count` fields with the largest effects, largest first."""
        effects = self.effects(values)
        largest = np.argsort(-np.abs(effects), kind="stable")[:count]
        return [
            {"field": self._names[place], "effect": round(float(effects[place]), DIGITS) + 0.0}
            for place in largest
        ]

    def effects(self, values: Floats) -> Floats:
        customer = self._engine.encode(values[None])
        score = self._engine.run(customer)[0]
        rounds: list[Floats] = []
        while len(rounds) < len(self._steps) and (
            len(rounds) < _FEWEST_ROUNDS or _close_call(rounds)
        ):
            rounds.append(self._walk(len(rounds), customer[0], score))
        effects: Floats = np.mean(rounds, axis=(0, 1))
        return effects

    def _walk(self, round_: int, customer: Matrix, score: float) -> Floats:
        """Each field's credit, for each background record."""
        fields, records = len(self._names), len(self._background)
        path = np.empty((2, records, fields + 1))
        path[..., 0], path[..., -1] = self._starts, score
        stops = np.arange(1, fields, dtype=np.int16)[:, None]
        at_once = max(1, _ROWS_AT_ONCE // (2 * fields))
        for start in range(0, records if fields > 1 else 0, at_once):
            some = slice(start, start + at_once)
            taken = self._input_steps[round_, :, some, None] < stops
            between = np.where(taken, customer, self._background[some, None])
            scores = self._engine.run(between.reshape(-1, len(customer)))
            path[:, some, 1:-1] = scores.reshape(taken.shape[:3])
        credits: Floats = np.take_along_axis(np.diff(path), self._steps[round_], -1).mean(axis=0)
        return credits


def _close_call(rounds: list[Floats]) -> bool:
    """Whether the largest effect leads the second by less than the walks' own noise allows."""
    credits = np.array(rounds)
    effects = credits.mean(axis=(0, 1))
    if len(effects) < 3:
        return False
    second, first = np.argsort(np.abs(effects))[-2:]
    leads = np.sign(effects[first]) * credits[..., first]
    leads -= np.sign(effects[second]) * credits[..., second]
    noise = np.sqrt(leads.var(axis=0, ddof=1).mean() / leads.size)
    return bool(leads.mean() < _CLEAR_LEAD * noise)
