"""The job of scoring a table, and of recording its scores."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial

import polars as pl

from churn.errors import InputError, Notice
from churn.history.file import is_history
from churn.models.version import ModelVersion
from churn.scoring.entry import Observer
from churn.scoring.tables import Totals, no_rows, score_table
from churn.tables.checking import TableChecker
from churn.workspace.actor import Permission
from churn.workspace.base import WorkspaceBase
from churn.workspace.requests import ScoreRequest
from churn.workspace.results import Scored, ScoreReport
from churn.workspace.sources import open_to_score


def score_to(
    workspace: WorkspaceBase,
    model: ModelVersion,
    request: ScoreRequest,
    write: Callable[[Iterable[pl.DataFrame]], object],
    observers: Sequence[Observer] = (),
) -> ScoreReport:
    effects, actor = workspace.load_effects(request.effects), workspace.actor
    totals, recorded = Totals(), list[Notice]()
    with ExitStack() as stack:
        opened = stack.enter_context(workspace.any_journal(None)) if request.record else None
        if request.as_of and not (opened or is_history(request.table)):
            raise InputError(advice="{as_of} is for a history file; a table is taken as it stands")
        also, progress = effects.manifest.features if effects else (), workspace.progress
        table = stack.enter_context(
            open_to_score(request.table, model, request.reading, request.as_of, also, progress)
        )
        if request.reasons and workspace.most_explained:
            table.refuse_rows_past(workspace.most_explained, "give reasons for")
        observers = [*observers, lambda _: progress("Scoring", table.share_read)]
        scoring = partial(
            score_table,
            model,
            table,
            request.reasons,
            id_column=request.id,
            effects=effects,
            ignore_drift=request.ignore_drift,
        )
        has_ids = TableChecker(model.validator, table, request.id).has_named_id
        if opened and has_ids:
            from churn.journal.table_recording import Recording

            recording = Recording(
                opened.journal,
                model,
                actor.name,
                recorded.append,
                is_run=actor.may(Permission.WRITE),
                names_journal=workspace.is_local,
            )
            write(totals.counting(recording.of(table, request.as_of, scoring, observers)))
        else:
            write(totals.counting(scoring(observers)))
    if opened and not has_ids:
        fact = f"Nothing is recorded in the journal, since {table.name} has no {model.id_name}"
        table.notices.append(Notice("not_recorded", fact, "confirm the id's column with {id}"))
    return ScoreReport(
        model=model,
        **vars(totals),
        has_ids=has_ids,
        encoding=table.encoding,
        notices=table.notices,
        # It tells who was there already and who has been erased, which is the journal's to know.
        recorded=recorded[0] if recorded and actor.may(Permission.READ) else None,
    )


def score_whole(workspace: WorkspaceBase, model: ModelVersion, request: ScoreRequest) -> Scored:
    """As `score_to`, with the scores gathered in one frame."""
    frames: list[pl.DataFrame] = []
    report = score_to(workspace, model, request, frames.extend)
    return Scored(**vars(report), rows=pl.concat(frames or [no_rows(model, request.reasons)]))
