"""`churn campaign plan`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from app.cli.declaring import with_options
from app.cli.options import AsJson, ModelPlace
from app.cli.terminal import print_json, progress, say, show
from churn import InputError, PlanRequest
from churn.campaign.summary import CALL_REASONS
from churn.parameters import Parameters
from churn.workspace.requests import Reasons


class _Saving(Parameters):
    reasons: Reasons = CALL_REASONS


@with_options
def plan(
    request: PlanRequest,
    saving: _Saving,
    place: ModelPlace,
    output: Annotated[Path, Option("--output", "-o", metavar="OUT")] = Path("plan.xlsx"),
    force: Annotated[bool, Option("--force", help="Overwrite an earlier plan.")] = False,
    as_json: AsJson = False,
) -> None:
    """Plan the calls that a budget buys, with a control group held back."""
    from churn.formats.writers import refuse_table_target, save
    from churn.history.file import files_of

    inputs = [*(files_of(Path(request.table)) if request.table else ()), *map(Path, request.skip)]
    if refuse_table_target(output, "plan", *inputs) and not force:
        fact = f"{output} exists, and may be the only record of who was held back"
        raise InputError(fact, "write elsewhere, or add {force}", code="output_exists")
    with progress() as show_progress:
        made = place.workspace(show_progress).plan(request)
    summary = made.summary
    say(*summary.table_notices)
    save([made.rows(saving.reasons)], output, "plan")
    if as_json:
        print_json(summary)
    else:
        show(*summary.sentences, *(f"Refused {refusal}" for refusal in summary.refusals))
        if summary.refused > len(summary.refusals):
            show("`churn score` lists every refused row.")
    if made.consulted_journal:
        command = _start_command(output, place)
        say(f"Wrote {output}. Nothing is recorded yet. Before the first call: {command}")
    else:
        say(
            f"Wrote {output}. Keep it: it is the only record of who was held back.",
            "To remember campaigns and learn from them: churn journal init; churn campaign start",
        )


def _start_command(plan_file: Path, place: ModelPlace) -> str:
    """The command that starts this plan. It leaves out a journal's URL, which has a password."""
    words = ["churn", "campaign", "start", str(plan_file)]
    if place.models:
        words += ["--models", str(place.models)]
    if place.journal and "://" not in place.journal:
        words += ["--journal", place.journal]
    if place.demo:
        words.append("--demo")
    return shlex.join(words)
