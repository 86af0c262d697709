"""The `churn history` commands."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from app.cli.declaring import with_options
from app.cli.options import CutOff, Database, Models, store_of
from app.cli.terminal import progress, say, show
from churn.errors import InputError
from churn.phrases import counted

commands = Typer(help="Learn from dated tables, such as a ledger.", no_args_is_help=True)


@commands.command()
def init(
    tables: Annotated[list[Path], Argument(metavar="TABLE...", help="The bank's exports.")],
    horizon: Annotated[str, Option(help='A score is the chance of leaving within: "90 days".')],
    output: Annotated[Path, Option("--output", "-o", metavar="OUT")] = Path("history.toml"),
    force: Annotated[bool, Option("--force", help="Overwrite an earlier file.")] = False,
    database: Database = None,
) -> None:
    """Write a history file that describes these tables, for you to read through."""
    from churn.formats.writers import refuse_target, writing
    from churn.history.file import UNSETTLED, is_history
    from churn.history.template import draft

    refuse_target(output, *tables)
    if not is_history(output):
        raise InputError(
            f"a history file's name ends in .toml, and {output} does not", code="not_a_history_file"
        )
    if output.exists() and not force:
        raise InputError(
            f"{output} exists", "write to another file, or add {force}", code="output_exists"
        )
    with progress() as report:
        text, unsettled = draft(tables, horizon, output.parent, report)
    with writing(output) as file:
        file.write(text.encode())
    show(*text.splitlines(), "")
    to_do = (
        f'Settle its {counted(unsettled, "key")} marked "{UNSETTLED}"' if unsettled else "Read it"
    )
    say(f"Wrote {output}. {to_do}, and then: churn train {shlex.quote(str(output))}")


@commands.command()
@with_options
def table(
    file: Annotated[Path, Argument(metavar="HISTORY", help="A history file.")],
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="OUT", help=".csv, .parquet, .xlsx, .jsonl or db:NAME"),
    ],
    cut_off: CutOff,
    past: Annotated[
        bool, Option("--past", help="Give every past cut-off, with who left, in place of one day.")
    ] = False,
    everything: Annotated[
        bool, Option("--all", help="Give every feature on offer, not only the active version's.")
    ] = False,
    database: Database = None,
    models: Models = None,
) -> None:
    """Write each customer's features as they stood at the start of a day."""
    from churn.formats.writers import refuse_table_target, save
    from churn.history.file import files_of
    from churn.history.tables import customers_of, past_of

    refuse_table_target(output, "features", *files_of(file))
    store = store_of(models)
    active = None if everything else store.active()
    trained = store.load(active).manifest.history if active else None
    if trained:
        say(f"These are the features of the active version, {active}; --all gives every one.")
    with progress(log_stages=True) as report:
        computed = (past_of if past else customers_of)(
            file, trained, cut_off.as_of, progress=report
        )
    save([computed.rows], output, "features")
    features = counted(len(computed.features.features), "feature")
    say(*computed.notices, f"Wrote {counted(len(computed.rows), 'row')} of {features} to {output}")
