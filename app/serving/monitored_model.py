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

# The upper bounds of the buckets in which scores are counted.
SCORE_BOUNDS = np.arange(1, 11) / 10
# Drift is judged over a whole day, so that the time of day does not look like drift.
RECENT_HOURS = 24

# A backlog is counted while it is still small enough to hold up no request for long.
_BACKLOG_ROWS = 4_096
_BACKLOG_BATCHES = 64


class MonitoredModel:
    """A loaded version, with the decoder, counters and journal writer that serve it."""

    def __init__(
        self, model: ModelVersion, folder: SharedFolder | None, writer: JournalWriter | None
    ) -> None:
        self.model, self.writer = model, writer
        self.decoder = RecordDecoder(model.validator)
        self.gauge = CostGauge(model.schema)
        self._counter = BinCounter(model.manifest)
        self._places = {name: place for place, name in enumerate(model.schema.names)}
        name = f"{model.version} {model.manifest.files}"
        # Refused cells are counted for each field, and then for all other keys together.
        self.refusals = Counters(folder, f"refusals {name}", (len(self._places) + 1,))
        # Scores are counted up to each bound, and then summed in millionths.
        self.scores = Counters(folder, f"scores {name}", (len(SCORE_BOUNDS) + 1,))
        # Each row has an hour's number and then its bin counts. Rows are reused after a day.
        self._hours = Counters(folder, f"hours {name}", (RECENT_HOURS, 1 + self._counter.size))
        self._backlog: deque[Scores] = deque()
        self._backlog_rows = 0
        self._counting = threading.Lock()

    @cached_property
    def most_explained(self) -> int:
        """How many customers can be explained on the event loop. It is 0 for a very wide model."""
        return LIGHT_ROWS // self.model.explainer.cost

    def observers(self, receipts: Receipts | None = None) -> tuple[Observer, ...]:
        """The observers that record and count real customers' scores.

        Without `receipts`, recording waits for the journal's commit. With them it returns at once,
        and adds the pending commit to the list.
        """
        if self.writer is None:
            return (self.observe,)
        return partial(self.writer.record, self.model, receipts), self.observe

    def observe(self, scores: Scores) -> None:
        """Queues scores to be counted, since counting costs far less for each row in bulk."""
        self._backlog.append(scores)
        self._backlog_rows += len(scores.probabilities)
        if self._backlog_rows > _BACKLOG_ROWS or len(self._backlog) > _BACKLOG_BATCHES:
            self.flush()

    def flush(self) -> None:
        """Counts the scores that are queued."""
        with self._counting:
            self._backlog_rows = 0
            batches = [self._backlog.popleft() for _ in range(len(self._backlog))]
            if batches:
                self._count(batches)

    def publish(self) -> None:
        """Shares this worker's counts with the other workers."""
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
        """Compares the customers of the last day, over all workers, with those of training."""
        self.flush()
        slots = self._hours.by_worker()
        recent = slots[slots[..., 0] > _this_hour() - RECENT_HOURS]
        return self._counter.judge(recent[:, 1:].sum(axis=0), self.model.version)


def _this_hour() -> int:
    return int(time.time() // 3600)
