"""`churn score`."""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from app.cli.declaring import with_options
from app.cli.options import ModelPlace
from app.cli.terminal import progress, say
from churn import ScoreRequest

_OUTPUT_HELP = ".csv, .parquet, .xlsx, .jsonl or db:NAME; else CSV is printed."


@with_options
def score(
    request: ScoreRequest,
    place: ModelPlace,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT", help=_OUTPUT_HELP)
    ] = None,
) -> None:
    """Score a table. Exits 0 if every row was scored, 3 if some were refused, 2 on a bad file."""
    from churn.formats.writers import refuse_table_target, save, write_csv
    from churn.history.file import files_of

    if output:
        refuse_table_target(output, "scores", *files_of(Path(request.table)))
    # Printing waits for the end, so that a fault late in the file leaves no half result.
    with tempfile.TemporaryFile() as held:
        write = partial(save, target=output) if output else partial(write_csv, file=held)
        with progress() as show_progress:
            report = place.workspace(show_progress).score_to(request, write)
        held.seek(0)
        shutil.copyfileobj(held, sys.stdout.buffer)
    say(*report.notices)
    if report.recorded:
        say(report.recorded)
    if request.reasons:
        say(f"Reasons are measured from a base probability of {report.model.explainer.base}")
    say(f"{report.scored:,} scored, {report.warned:,} of them warned; {report.refused:,} refused")
    raise Exit(3 if report.refused else 0)
