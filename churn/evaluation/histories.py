"""Judges a version on the cut-offs of a history that came after its training."""

from datetime import date
from pathlib import Path

from churn.errors import InputError
from churn.evaluation.cut_offs import with_last_seen
from churn.evaluation.evaluate import Evaluation, evaluate
from churn.history.catalogue import CUT_OFF, LEFT
from churn.history.opening import require_history
from churn.history.tables import HistoryTable, past_of
from churn.models.manifest import Manifest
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
    as_of: date | None,
    against: ModelVersion | None,
    weighing: Weighing | None,
    progress: Progress,
) -> tuple[HistoryTable, tuple[Evaluation, Labelled, Floats]]:
    """The table of the unseen cut-offs, and what `evaluate` gives for it."""
    manifests = [version.manifest for version in (model, against) if version]
    for manifest in manifests:
        require_history(manifest.history)
    since = max(manifest.period.unseen_from for manifest in manifests if manifest.period)

    def table_for(manifest: Manifest) -> HistoryTable:
        features, also = manifest.history, manifest.protected_features
        return past_of(
            path, features, as_of, since=since, most=_MOST_ROWS, also=also, progress=progress
        )

    table, their_table = table_for(model.manifest), None
    if against:
        their_table, keys = table_for(against.manifest), (ID_KEY, CUT_OFF, LEFT)
        if not their_table.rows.select(keys).equals(table.rows.select(keys)):
            raise InputError(
                "the two versions differ in their horizon or in who counts as a customer or a"
                " leaver, so they cannot be compared",
                code="versions_not_comparable",
            )
    evaluation, customers, scores = evaluate(
        model, table, target=LEFT, against=against, their_table=their_table, weighing=weighing
    )
    if (idle := table.idle(customers.rows)) is not None:
        cut_offs = with_last_seen(evaluation.cut_offs, customers, idle)
        evaluation = evaluation.model_copy(update={"cut_offs": cut_offs})
    return table, (evaluation, customers, scores)
