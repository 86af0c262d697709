"""`churn evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field
from typer import Option

from app.cli.declaring import with_options
from app.cli.in_use import evaluate_in_use
from app.cli.options import AsJson, ModelPlace
from app.cli.terminal import print_json, progress, say, show, show_cut_offs, show_metrics
from churn import EvaluateRequest, InputError
from churn.parameters import Parameters, Period

if TYPE_CHECKING:
    from churn.workspace.evaluating import Evaluated


class _InUse(Parameters):
    check: bool = Field(
        False, description="With no file: exit 1 if the active version has decayed."
    )
    horizon: Period = Field(
        None, description='With no file: for versions that have none, as in "90 days".'
    )


@with_options
def evaluate(
    request: EvaluateRequest,
    in_use: _InUse,
    place: ModelPlace,
    report: Annotated[
        Path | None, Option(metavar="OUT.html", help="Write the full report.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Judge the model on a later table or a history; with no file, on the journal's scores."""
    if request.table is None:
        if report or request.model_fields_set:
            raise InputError(
                advice="these options need a file; without one, see {check} and {horizon}"
            )
        evaluate_in_use(place.workspace(), in_use.horizon, in_use.check, as_json)
        return
    if in_use.check or in_use.horizon:
        raise InputError(advice="{check} and {horizon} are for the journal's scores; name no file")
    from churn.formats.writers import refuse_target, writing
    from churn.history.file import files_of

    if report:
        finder = place.settings.finder
        versions = [finder.load_model()]
        if request.against:
            versions.append(finder.store.load(request.against))
        model_files = (file for version in versions for file in version.files)
        refuse_target(report, *files_of(Path(request.table)), *model_files)
    with progress(log_stages=True) as show_progress:
        evaluated = place.workspace(show_progress).evaluate(request, with_report=bool(report))
    say(*evaluated.notices)
    if report and evaluated.report:
        with writing(report) as out:
            out.write(evaluated.report.encode())
        say(f"Wrote {report}")
    if as_json:
        say(*map(str, evaluated.trained_on))
        print_json(evaluated)
    else:
        _show(evaluated)


def _show(evaluated: Evaluated) -> None:
    metrics, rival = evaluated.metrics, evaluated.against
    counted = f"{metrics.rows:,} customers"
    if metrics.customers:
        counted = f"{metrics.customers:,} customers in {metrics.rows:,} rows"
    show(
        f"{counted}, of {'which' if metrics.customers else 'whom'} {metrics.leavers:,} left."
        " Not counted:"
        f" {evaluated.refused_rows:,} refused, {evaluated.unlabelled_rows:,} with no outcome"
        + (
            f", {evaluated.seen_rows:,} from the period of training."
            if evaluated.seen_rows
            else "."
        )
    )
    rivals = {rival.model_version: rival.metrics} if rival else {}
    show_metrics({evaluated.model_version: metrics, **rivals, **evaluated.baselines})
    show(
        f"The riskiest tenth holds {metrics.leavers_in_riskiest_tenth:.0%} of the leavers."
        f" Calibration error: {metrics.calibration_error:.4f}."
        f" Held-out AUC at training: {evaluated.held_out_auc:.4f}."
    )
    if rival:
        low, high = rival.interval
        show(
            f"AUC against {rival.model_version} on the {rival.rows:,} rows that both score:"
            f" {rival.auc_difference:+.4f} (paired 95% interval {low:+.4f} to {high:+.4f})."
            + (
                " The interval holds zero, so neither is shown to be better."
                if low <= 0 <= high
                else ""
            )
        )
    show_cut_offs(evaluated.cut_offs)
    show(*map(str, evaluated.trained_on))
