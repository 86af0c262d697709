import shutil
import sys
import tempfile
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from app.cli import options as shared
from app.cli.terminal import progress, say
from app.settings import Settings
from churn.models.store import user
from churn.tables.options import ReadOptions


def score(
    file: shared.File,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="OUT",
            help=".csv, .parquet, .xlsx, .jsonl or db:NAME; else CSV is printed.",
        ),
    ] = None,
    reasons: shared.Reasons = 0,
    effects: shared.Effects = None,
    as_of: shared.AsOf = None,
    id_column: shared.Id = None,
    ignore_drift: Annotated[
        bool, Option("--ignore-drift", help="Even if a history's scores are implausibly high.")
    ] = False,
    record: Annotated[bool, Option(help="Record the scores, if there is a journal.")] = True,
    journal: shared.Journal = None,
    database: shared.Database = None,
    models: shared.Models = None,
    demo: shared.Demo = False,
    encoding: shared.Encoding = None,
    decimal: shared.Decimal = None,
    sheet: shared.Sheet = None,
) -> None:
    """Score a table. Exits 0 if every row was scored, 3 if some were refused, 2 on a bad file."""
    from churn.formats.writers import refuse_table_target, save, write_csv
    from churn.history.file import files_of, is_history
    from churn.history.opening import open_customers
    from churn.scoring.plausibility import refuse_implausible
    from churn.scoring.tables import Totals, score_table

    if output:
        refuse_table_target(output, "scores", *files_of(file))
    model, totals = shared.chosen_model(models, demo), Totals()
    history, reading = model.manifest.history, ReadOptions(encoding, decimal, sheet)
    settings = Settings.read(models, demo, journal)
    learned = settings.load_effects(effects)
    also = learned.manifest.features if learned else ()
    opened = settings.find_journal() if record else None
    # A flat table is taken as it stands. The day only dates its scores in the journal.
    cut_off = None if opened and not is_history(file) else as_of
    with opened or nullcontext(), tempfile.TemporaryFile() as held:
        with (
            progress() as report,
            open_customers(file, history, reading, cut_off, also=also, progress=report) as table,
        ):
            refuse_implausible(model, table, ignore_drift)
            observers = [lambda _: report("Scoring", table.share_read)]
            scoring = partial(
                score_table, model, table, reasons, id_column=id_column, effects=learned
            )
            if opened:
                from churn.journal.table_recording import Recording

                recording = Recording(opened, model, user(), table.notices.append)
                scored = recording.of(table, id_column, as_of, scoring, observers)
            else:
                scored = scoring(observers)
            frames = totals.counting(scored)
            # Printing waits for the end, so that a fault late in the file leaves no half result.
            save(frames, output) if output else write_csv(frames, held)
        held.seek(0)
        shutil.copyfileobj(held, sys.stdout.buffer)
    say(*table.notices)
    if reasons:
        say(f"Reasons are measured from a base probability of {model.explainer.base}")
    say(f"{totals.scored:,} scored, {totals.warned:,} of them warned; {totals.refused:,} refused")
    raise Exit(3 if totals.refused else 0)
