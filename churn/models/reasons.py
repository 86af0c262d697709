"""Why a customer scores as they do: Shapley values over the fields, on a synthetic background.

A walk starts at a background record and takes on the customer's fields one by one, crediting each
field with the change in score. Each walk's credits add up to the score less that record's, so the
mean over the background adds up to the score less the base. The walks are fixed, so a customer's
reasons do not depend on who else is scored.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from churn.models.encoder import Matrix
from churn.models.engines import DIGITS, Engine
from churn.models.manifest import Manifest
from churn.records.schema import Flags, Floats, Rows, Values
from churn.tables.threads import map_on_threads

if TYPE_CHECKING:
    from churn.models.walks import SplitNetwork

MOST_REASONS = 50

# A round walks from every background record in one order of fields and in its reverse, which is
# exact for effects of one field or of two together. More rounds are spent only on close calls.
_FEWEST_ROUNDS = 2
_MOST_ROUNDS = 8
_CLEAR_LEAD = 2.0
# Wide models get fewer rounds, so that a customer costs no more than about this many rows.
_MOST_ROWS = 12_000
# So many rows stay in the processor's cache.
_ROWS_AT_ONCE = 5_120
_CELLS_AT_ONCE = 2_000


class Reason(TypedDict):
    """How far a field moved the probability: up if positive, down if negative.

    A feature of a history has its `sentence` too.
    """

    field: str
    effect: float
    sentence: NotRequired[str]


class Largest(NamedTuple):
    """Reasons by (row, rank): the fields' places in the schema, and their effects."""

    places: Rows
    effects: Floats


@dataclass(frozen=True)
class _Round:
    """`fields` and `rest` are as `SplitNetwork.along` takes them.

    `gains` says where each field's gain is among the round's, by (direction, field, record).
    """

    fields: NDArray[np.int64]
    rest: Matrix
    gains: Rows


class Explainer:
    """`cost` is the rows of the network that a customer takes, at the least."""

    def __init__(
        self, stored: bytes, manifest: Manifest, engine: Engine, background: Values
    ) -> None:
        self._stored, self._manifest, self._engine = stored, manifest, engine
        self._names, self._sentences = (
            manifest.record_schema.names,
            manifest.record_schema.sentences,
        )
        self._background = engine.encode(background)
        self._starts = engine.run(self._background)
        self.base = round(float(self._starts.mean(dtype=float)), DIGITS)
        self._count = int(np.clip(_MOST_ROWS // (2 * background.size), 1, _MOST_ROUNDS))
        self.cost = 2 * background.size * min(self._count, _FEWEST_ROUNDS)

    def largest(self, values: Values, count: int) -> Largest:
        """For each row, the `count` fields with the largest effects, largest first."""
        effects = self.effects(values)
        places = np.argsort(-np.abs(effects), kind="stable")[:, :count]
        return Largest(places, np.take_along_axis(effects, places, 1).round(DIGITS) + 0.0)

    def listed(self, largest: Largest) -> list[list[Reason]]:
        names, (places, sizes) = self._names, largest
        found: list[list[Reason]] = [
            [{"field": names[place], "effect": size} for place, size in zip(*row, strict=True)]
            for row in zip(places.tolist(), sizes.tolist(), strict=True)
        ]
        for reason in chain(*found) if self._sentences else ():
            reason["sentence"] = self._sentences[reason["field"]]
        return found

    def effects(self, values: Values) -> Values:
        """By (row, field). Many rows are shared between two threads."""
        at_once = max(1, _CELLS_AT_ONCE // len(self._names))
        if len(values) <= at_once:
            return self._effects(values) if len(values) else values
        blocks = (values[start : start + at_once] for start in range(0, len(values), at_once))
        return np.concatenate(list(map_on_threads(self._effects, blocks)))

    @cached_property
    def _network(self) -> SplitNetwork:
        from churn.models.walks import SplitNetwork  # Its library is slow to import.

        fields = [one.field for one in self._manifest.inputs]
        return SplitNetwork(self._stored, fields, self._manifest.layers[0].name == "ramps")

    @cached_property
    def _rounds(self) -> list[_Round]:
        theirs, found = self._network.vectors(self._background).astype(float), []
        records, fields, _ = theirs.shape
        # RandomState's stream is frozen, so reasons stay the same across NumPy versions.
        for forward in np.random.RandomState(0).rand(self._count, records, fields).argsort(axis=-1):
            # The step at which each walk takes on each field, and the field at each step.
            steps = np.concatenate([forward, fields - 1 - forward])
            order, walks = steps.argsort(axis=1).T, np.arange(len(steps))
            given_up = theirs[walks % records, order].cumsum(axis=0)
            rest = (self._network.bias + given_up[-1] - given_up[:-1]).astype(np.float32)
            gains = (steps * len(walks) + walks[:, None]).reshape(2, records, fields).mT
            found.append(
                _Round(np.ascontiguousarray(order[:-1]), rest, np.ascontiguousarray(gains))
            )
        return found

    def _effects(self, values: Values) -> Values:
        inputs = self._engine.encode(values)
        vectors, scores = self._network.vectors(inputs), self._engine.run(inputs)
        effects, open_rows = np.empty(values.shape), np.arange(len(values))
        credits = np.empty((len(values), 0, len(self._names), len(self._starts)), np.float32)
        for done, round_ in enumerate(self._rounds, 1):
            walked = self._walk(round_, vectors[open_rows], scores[open_rows])
            credits = np.concatenate([credits, walked[:, None]], axis=1)
            if done >= min(_FEWEST_ROUNDS, self._count):
                effects[open_rows] = found = credits.mean(axis=(1, 3), dtype=float)
                if done == self._count or not (close := _close_calls(credits, found)).any():
                    break
                open_rows, credits = open_rows[close], credits[close]
        return effects

    def _walk(self, round_: _Round, vectors: Matrix, scores: Matrix) -> Matrix:
        """Each field's credit, by (customer, field, background record)."""
        path = np.empty((len(vectors), len(self._names) + 1, 2 * len(self._starts)), np.float32)
        path[:, 0], path[:, -1] = np.tile(self._starts, 2), scores[:, None]
        at_once = max(1, _ROWS_AT_ONCE // max(round_.fields.size, 1))
        for start in range(0, len(vectors) if round_.fields.size else 0, at_once):
            some = slice(start, start + at_once)
            path[some, 1:-1] = self._network.along(vectors[some], round_.fields, round_.rest)
        gains = (path[:, 1:] - path[:, :-1]).reshape(len(path), -1).take(round_.gains, axis=1)
        return np.asarray((gains[:, 0] + gains[:, 1]) / 2, np.float32)


def _close_calls(credits: Matrix, effects: Values) -> Flags:
    """Whether the largest effect leads the second by less than the walks' own noise allows."""
    rows, rounds, fields, records = credits.shape
    if fields < 3:
        return np.zeros(rows, bool)
    each, (second, first) = np.arange(rows), np.abs(effects).argsort()[:, -2:].T
    leads = np.sign(effects[each, first])[:, None, None] * credits[each, :, first]
    leads -= np.sign(effects[each, second])[:, None, None] * credits[each, :, second]
    scatter = leads - leads.sum(axis=1, keepdims=True) / rounds
    variance = (scatter**2).sum(axis=(1, 2)) / ((rounds - 1) * records)
    lead = np.abs(effects[each, first]) - np.abs(effects[each, second])
    return np.asarray(lead < _CLEAR_LEAD * np.sqrt(variance / (rounds * records)))
