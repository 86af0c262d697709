"""The job of judging a model on customers whose outcome is known."""

from pathlib import Path

from pydantic import Field

from churn.errors import InputError, Notice
from churn.evaluation.evaluate import Evaluation, evaluate
from churn.evaluation.fairness import protected_fields, read_audited
from churn.evaluation.histories import evaluate_history
from churn.history.opening import is_history_for
from churn.outcomes.labelled import Weighing
from churn.workspace.actor import Permission
from churn.workspace.base import WorkspaceBase
from churn.workspace.requests import EvaluateRequest
from churn.workspace.sources import open_flat


class Evaluated(Evaluation):
    """An `Evaluation`, with the `notices` on its table and, if it was asked for, the `report`."""

    held_out_auc: float
    notices: tuple[Notice, ...]
    report: str | None = Field(None, exclude=True, repr=False)


def judge(workspace: WorkspaceBase, request: EvaluateRequest, with_report: bool) -> Evaluated:
    if request.table is None:
        raise InputError(advice="{table} is required")
    model, weighing = workspace.load_model(), _weighing(workspace)
    rival = None if request.against is None else workspace.models.store.load(request.against)
    audited = protected_fields(model.manifest) if with_report else []
    flat_only = request.model_dump(include={"id", "target", "positive", "dates"})
    if is_history_for(request.table, request.reading, request.as_of, **flat_only):
        history, (figures, customers, scores) = evaluate_history(
            model, Path(request.table), request.as_of, rival, weighing, workspace.progress
        )
        protected, notices = read_audited(audited, history), history.notices
    else:
        with open_flat(request.table, request.reading) as table:
            workspace.refuse_too_many_cells(table, model, "evaluate on")
            figures, customers, scores = evaluate(
                model,
                table,
                id_column=request.id,
                target=request.target,
                positive=request.positive,
                against=rival,
                dates=request.dates,
                weighing=weighing,
            )
            protected, notices = read_audited(audited, table), table.notices
    report = None
    if with_report:
        from churn.report.rendering import render_report

        report = render_report(model, customers, scores, protected, later=figures)
    held_out_auc = model.manifest.metrics.auc
    return Evaluated(**dict(figures), held_out_auc=held_out_auc, notices=notices, report=report)


def _weighing(workspace: WorkspaceBase) -> Weighing | None:
    """What takes the journal's calls out of the outcomes. Its effect shows who was called."""
    with workspace.any_journal(Permission.READ) as opened:
        if opened is None:
            return None
        from churn.journal.calls import Calls

        opened.log(workspace.actor, "read the campaigns to evaluate a model")
        with opened.journal.reading() as connection:
            return Calls(connection).copies
