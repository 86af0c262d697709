"""A model in service, with the counts of what it has scored. No customer's value is kept."""

import threading
import time
from collections import deque
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from app.serving.cost import LIGHT_ROWS, CostGauge
from app.serving.receipts import Receipts
from app.telemetry.counters import Counters, SharedFolder
from churn.drift.counts import BinCounter
from churn.drift.detection import Drift
from churn.models.version import ModelVersion
from churn.records.json_decoder import RecordDecoder
from churn.scoring.entry import Observer, Scores

if TYPE_CHECKING:
    from app.serving.journal_writer import JournalWriter

SCORE_BOUNDS = np.arange(1, 11) / 10
RECENT_HOURS = 24

# A backlog is counted while it is still small enough to hold up no request for long.
_BACKLOG_ROWS = 4_096
_BACKLOG_BATCHES = 64


class MonitoredModel:
    def __init__(
        self, model: ModelVersion, folder: SharedFolder | None, writer: JournalWriter | None
    ) -> None:
        self.model, self.writer = model, writer
        self.decoder = RecordDecoder(model.validator)
        self.gauge = CostGauge(model.schema)
        self._counter = BinCounter(model.manifest)
        self._places = {name: place for place, name in enumerate(model.schema.names)}
        name = f"{model.version} {model.manifest.files}"
        # Refusals by field, then all others. Scores by bucket, then their sum in millionths.
        self.refusals = Counters(folder, f"refusals {name}", (len(self._places) + 1,))
        self.scores = Counters(folder, f"scores {name}", (len(SCORE_BOUNDS) + 1,))
        # A ring of hours: which hour a row is for, then that hour's bin counts.
        self._hours = Counters(folder, f"hours {name}", (RECENT_HOURS, 1 + self._counter.size))
        self._backlog: deque[Scores] = deque()
        self._backlog_rows = 0
        self._counting = threading.Lock()

    @cached_property
    def most_explained(self) -> int:
        """How many customers' reasons are light work. 0 where one alone is not."""
        return LIGHT_ROWS // self.model.explainer.cost

    def observers(self, receipts: Receipts | None = None) -> tuple[Observer, ...]:
        """Those of real customers' scores. They wait for the journal, or else add to `receipts`."""
        if self.writer is None:
            return (self.observe,)
        return partial(self.writer.record, self.model, receipts), self.observe

    def observe(self, scores: Scores) -> None:
        """Counting costs far less a row in bulk, so it waits for a backlog or the next `flush`."""
        self._backlog.append(scores)
        self._backlog_rows += len(scores.probabilities)
        if self._backlog_rows > _BACKLOG_ROWS or len(self._backlog) > _BACKLOG_BATCHES:
            self.flush()

    def flush(self) -> None:
        with self._counting:
            self._backlog_rows = 0
            batches = [self._backlog.popleft() for _ in range(len(self._backlog))]
            if batches:
                self._count(batches)

    def publish(self) -> None:
        for counters in (self.refusals, self.scores, self._hours):
            counters.publish()

    def _count(self, batches: list[Scores]) -> None:
        for scores in batches:
            for notes in scores.checked.problems.values():
                for note in notes:
                    self.refusals.own[self._places.get(note.field, -1)] += 1
        ordered = np.sort(np.concatenate([scores.probabilities for scores in batches]))
        at_most = ordered.searchsorted(SCORE_BOUNDS, side="right")
        self.scores.own[:-1] += at_most
        self.scores.own[-1] += round(ordered[: at_most[-1]].sum() * 1e6)
        hour = _this_hour()
        slot = self._hours.own[hour % RECENT_HOURS]
        if slot[0] != hour:
            slot[1:], slot[0] = 0, hour
        slot[1:] += self._counter.count(batches)

    def drift(self) -> Drift:
        self.flush()
        slots = self._hours.by_worker()
        recent = slots[slots[..., 0] > _this_hour() - RECENT_HOURS]
        return self._counter.judge(recent[:, 1:].sum(axis=0), self.model.version)


def _this_hour() -> int:
    return int(time.time() // 3600)
