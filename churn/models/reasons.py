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

# The most reasons that a caller may ask for. It is chosen by judgement.
MOST_REASONS = 50

# A round walks from every background record in one order of fields and in its reverse, which is
# exact for effects of one field or of two together. More rounds are spent only on close calls.
_FEWEST_ROUNDS = 2
_MOST_ROUNDS = 8
# The top reason is settled once it leads the second by this many standard errors, the usual bar.
_CLEAR_LEAD = 2.0
# Wide models get fewer rounds, so that a customer costs no more than about this many rows.
_MOST_ROWS = 12_000
# The network runs on this many rows at a time, which keeps its work in the processor's cache.
_ROWS_AT_ONCE = 5_120
# A thread takes this many cells (rows times fields) at a time. It is chosen by judgement.
_CELLS_AT_ONCE = 2_000


class Reason(TypedDict):
    """How far a field moved the probability: up if positive, down if negative.

    `sentence` describes the field, if it is a feature of a history.
    """

    field: str
    effect: float
    sentence: NotRequired[str]


class Largest(NamedTuple):
    """Each row's largest reasons, by (row, rank): the fields' positions and their effects."""

    places: Rows
    effects: Floats


@dataclass(frozen=True)
class _Round:
    """One round of walks: forwards and backwards from every background record.

    Attributes:
        fields: The field that is taken on, by (step, walk). See `SplitNetwork.along`.
        rest: The part of the first layer's input that still comes from the background record.
        gains: The position of each field's change in score among all of the round's changes, by
            (direction, field, record).
    """

    fields: NDArray[np.int64]
    rest: Matrix
    gains: Rows


class Explainer:
    """Computes the reasons for a version's scores.

    Attributes:
        base: The mean score of the background. A customer's effects add up to their score less
            this.
        cost: The least number of rows that the network must run to explain one customer.
    """

    def __init__(
        self, onnx_bytes: bytes, manifest: Manifest, engine: Engine, background: Values
    ) -> None:
        self._onnx_bytes, self._manifest, self._engine = onnx_bytes, manifest, engine
        self._names = manifest.record_schema.names
        self._sentences = manifest.record_schema.sentences
        self._background = engine.encode(background)
        self._start_scores = engine.run(self._background)
        self.base = round(float(self._start_scores.mean(dtype=float)), DIGITS)
        self._round_count = int(np.clip(_MOST_ROWS // (2 * background.size), 1, _MOST_ROUNDS))
        self.cost = 2 * background.size * min(self._round_count, _FEWEST_ROUNDS)

    def largest(self, values: Values, count: int) -> Largest:
        """For each row, the `count` fields with the largest effects, largest first."""
        effects = self.effects(values)
        places = np.argsort(-np.abs(effects), kind="stable")[:, :count]
        return Largest(places, np.take_along_axis(effects, places, 1).round(DIGITS) + 0.0)

    def listed(self, largest: Largest) -> list[list[Reason]]:
        """The reasons of each row as dictionaries, for a reply."""
        names, (places, sizes) = self._names, largest
        reasons: list[list[Reason]] = [
            [{"field": names[place], "effect": size} for place, size in zip(*row, strict=True)]
            for row in zip(places.tolist(), sizes.tolist(), strict=True)
        ]
        if self._sentences:
            for reason in chain(*reasons):
                reason["sentence"] = self._sentences[reason["field"]]
        return reasons

    def effects(self, values: Values) -> Values:
        """Every field's effect, by (row, field). A long table is shared between threads."""
        at_once = max(1, _CELLS_AT_ONCE // len(self._names))
        if len(values) <= at_once:
            return self._effects(values) if len(values) else values
        blocks = (values[start : start + at_once] for start in range(0, len(values), at_once))
        return np.concatenate(list(map_on_threads(self._effects, blocks)))

    @cached_property
    def _network(self) -> SplitNetwork:
        from churn.models.walks import SplitNetwork  # Its library is slow to import.

        fields = [input_.field for input_ in self._manifest.inputs]
        return SplitNetwork(self._onnx_bytes, fields, self._manifest.layers[0].name == "ramps")

    @cached_property
    def _rounds(self) -> list[_Round]:
        background = self._network.vectors(self._background).astype(float)
        records, fields, _ = background.shape
        rounds = []
        # RandomState's stream is frozen, so reasons stay the same across NumPy versions.
        draws = np.random.RandomState(0).rand(self._round_count, records, fields)
        for forward in draws.argsort(axis=-1):
            # The step at which each walk takes on each field, and the field at each step.
            steps = np.concatenate([forward, fields - 1 - forward])
            order, walks = steps.argsort(axis=1).T, np.arange(len(steps))
            given_up = background[walks % records, order].cumsum(axis=0)
            rest = (self._network.bias + given_up[-1] - given_up[:-1]).astype(np.float32)
            gains = (steps * len(walks) + walks[:, None]).reshape(2, records, fields).mT
            rounds.append(
                _Round(np.ascontiguousarray(order[:-1]), rest, np.ascontiguousarray(gains))
            )
        return rounds

    def _effects(self, values: Values) -> Values:
        """Runs the fewest rounds for every row, and more for rows whose top reason is unsettled."""
        inputs = self._engine.encode(values)
        vectors, scores = self._network.vectors(inputs), self._engine.run(inputs)
        effects, open_rows = np.empty(values.shape), np.arange(len(values))
        credits = np.empty((len(values), 0, len(self._names), len(self._start_scores)), np.float32)
        for done, round_ in enumerate(self._rounds, 1):
            walked = self._walk(round_, vectors[open_rows], scores[open_rows])
            credits = np.concatenate([credits, walked[:, None]], axis=1)
            if done >= min(_FEWEST_ROUNDS, self._round_count):
                means = credits.mean(axis=(1, 3), dtype=float)
                effects[open_rows] = means
                if done == self._round_count:
                    break
                close = _close_calls(credits, means)
                if not close.any():
                    break
                open_rows, credits = open_rows[close], credits[close]
        return effects

    def _walk(self, round_: _Round, vectors: Matrix, scores: Matrix) -> Matrix:
        """Each field's credit, by (customer, field, background record)."""
        path = np.empty(
            (len(vectors), len(self._names) + 1, 2 * len(self._start_scores)), np.float32
        )
        path[:, 0], path[:, -1] = np.tile(self._start_scores, 2), scores[:, None]
        if round_.fields.size:  # With one field, a walk has no step between its two ends.
            at_once = max(1, _ROWS_AT_ONCE // round_.fields.size)
            for start in range(0, len(vectors), at_once):
                block = slice(start, start + at_once)
                path[block, 1:-1] = self._network.along(vectors[block], round_.fields, round_.rest)
        gains = (path[:, 1:] - path[:, :-1]).reshape(len(path), -1).take(round_.gains, axis=1)
        return np.asarray((gains[:, 0] + gains[:, 1]) / 2, np.float32)


def _close_calls(credits: Matrix, effects: Values) -> Flags:
    """For each row, whether the noise of the walks could swap its two largest effects."""
    rows, rounds, fields, records = credits.shape
    if fields < 3:
        return np.zeros(rows, bool)
    row, (second, first) = np.arange(rows), np.abs(effects).argsort()[:, -2:].T
    leads = np.sign(effects[row, first])[:, None, None] * credits[row, :, first]
    leads -= np.sign(effects[row, second])[:, None, None] * credits[row, :, second]
    scatter = leads - leads.sum(axis=1, keepdims=True) / rounds
    variance = (scatter**2).sum(axis=(1, 2)) / ((rounds - 1) * records)
    lead = np.abs(effects[row, first]) - np.abs(effects[row, second])
    return np.asarray(lead < _CLEAR_LEAD * np.sqrt(variance / (rounds * records)))
