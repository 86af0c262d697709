"""Counts scored customers into the bins that training used. No customer's value is kept."""

import threading
from math import inf, nextafter
from operator import sub

import numpy as np

from churn.drift.detection import Drift, judge
from churn.models.manifest import Manifest
from churn.models.version import ModelVersion
from churn.records.rules import REQUIRED, WHOLE_RECORD
from churn.records.schema import Field, Floats, Number, Rows
from churn.scoring.entry import Scores


class BinCounter:
    """Counts customers into one vector, which can be summed over chunks, hours and workers.

    For each field in turn, the vector has its histogram's bins, its blanks, its refused cells, and
    its numbers outside the training range. The score comes last, in the same form.
    """

    def __init__(self, manifest: Manifest) -> None:
        self._fields: list[Field | None] = [*manifest.record_schema.fields, None]
        self._places = {name: place for place, name in enumerate(manifest.record_schema.names)}
        self._histograms = [*manifest.histograms, manifest.score_histogram]
        self._ends = np.cumsum([len(histogram.counts) + 2 for histogram in self._histograms])
        self.size = int(self._ends[-1])
        # Each column's cuts are the edges of its bins, and then the two ends of its training range.
        self._cuts = [
            np.array([-inf, *histogram.edges, inf, *_training_range(field)])
            for field, histogram in zip(self._fields, self._histograms, strict=True)
        ]

    def count(self, batches: list[Scores]) -> Rows:
        refused = np.zeros(len(self._fields), np.intp)
        by_field = np.concatenate([self._readable(batch, refused).T for batch in batches], axis=1)
        scores = np.concatenate([batch.probabilities for batch in batches])
        columns = [*by_field, scores[~np.isnan(scores)]]
        counts = []
        for column, cuts, refused_cells in zip(columns, self._cuts, refused.tolist(), strict=True):
            column.sort()  # NaN sorts last.
            *ends, low, high = column.searchsorted(cuts).tolist()
            known = ends[-1]
            blank = len(column) - known - refused_cells
            outside = low + known - high
            counts += [*map(sub, ends[1:], ends, strict=False), blank, refused_cells, outside]
        return np.array(counts)

    def _readable(self, scores: Scores, refused: Rows) -> Floats:
        """The values of the rows that were not refused whole. Adds refused cells to `refused`."""
        values, unreadable = scores.checked.values, []
        for row, notes in scores.checked.problems.items():
            if notes[0].field == WHOLE_RECORD and WHOLE_RECORD not in self._places:
                unreadable.append(row)
            for note in notes:
                place = self._places.get(note.field)
                if place is not None and note.problem != REQUIRED and np.isnan(values[row, place]):
                    refused[place] += 1
        return np.delete(values, unreadable, axis=0) if unreadable else values

    def judge(self, counts: Rows, model_version: str) -> Drift:
        """Compares a vector of counts with those of training."""
        parts = np.split(counts, self._ends[:-1])
        return judge(self._fields, self._histograms, parts, model_version)


class DriftMonitor:
    """Keeps running counts of one model's scores, which any thread may add to."""

    def __init__(self, model: ModelVersion) -> None:
        self._version, self._counter = model.version, BinCounter(model.manifest)
        self._counts = np.zeros(self._counter.size, np.intp)
        self._adding = threading.Lock()

    def add(self, scores: Scores) -> None:
        counts = self._counter.count([scores])
        with self._adding:
            self._counts += counts

    def drift(self) -> Drift:
        return self._counter.judge(self._counts, self._version)


def _training_range(field: Field | None) -> tuple[float, float]:
    if isinstance(field, Number):
        return field.low, nextafter(field.ordinary_high, inf)
    return -inf, inf
