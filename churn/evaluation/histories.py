"""Judges a version on the cut-offs of a history that came after its training."""

from datetime import date
from pathlib import Path

from churn.days import as_day
from churn.errors import InputError
from churn.evaluation.evaluate import Evaluation, evaluate
from churn.history.catalogue import CUT_OFF, LEFT
from churn.history.opening import require_history
from churn.history.tables import HistoryTable, past_of
from churn.models.version import ModelVersion
from churn.outcomes.labelled import Labelled, Weighing
from churn.records.ids import ID_KEY
from churn.records.schema import Floats
from churn.tables.options import Progress

# A sample of this size puts an AUC within about 0.003.
_MOST_ROWS = 1_000_000


def evaluate_history(
    model: ModelVersion,
    path: Path,
    as_of: date | str | None,
    against: ModelVersion | None,
    weighing: Weighing | None,
    progress: Progress,
) -> tuple[HistoryTable, tuple[Evaluation, Labelled, Floats]]:
    """The table of those cut-offs, and what `evaluate` gives for it."""
    manifests = [version.manifest for version in (model, against) if version]
    features = [require_history(manifest.history) for manifest in manifests]
    since = max(as_day(manifest.period.unseen_from) for manifest in manifests if manifest.period)
    ours, *theirs = (
        past_of(path, each, as_of, since=since, most=_MOST_ROWS, also=also, progress=progress)
        for each, also in zip(features, (m.protected_features for m in manifests), strict=True)
    )
    rows = ID_KEY, CUT_OFF, LEFT
    if theirs and not theirs[0].rows.select(rows).equals(ours.rows.select(rows)):
        raise InputError(
            "the two versions differ in their horizon or in who counts as a customer or a leaver,"
            " so they cannot be compared"
        )
    other = next(iter(theirs), None)
    return ours, evaluate(
        model, ours, target=LEFT, against=against, their_table=other, weighing=weighing
    )
