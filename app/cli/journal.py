from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from app.cli import options as shared
from app.cli.terminal import progress, say, show_table
from app.settings import Settings, revealed
from churn.days import read_day
from churn.journal.location import DEFAULT_JOURNAL
from churn.models.store import user
from churn.tables.options import ReadOptions

commands = Typer(help="Keep a journal of scores and outcomes.", no_args_is_help=True)


@commands.command()
def init(
    force: Annotated[
        bool,
        Option("--force", help="Even if the store had another journal, or the secret is lost."),
    ] = False,
    journal: shared.Journal = None,
    models: shared.Models = None,
) -> None:
    """Make the journal, and mark the store, so that it is never used without it."""
    from churn.journal import setup

    settings = Settings.read(models, False, journal)
    store = settings.store_in_use
    store = store if store and (settings.models or store.root.is_dir()) else None
    location = revealed(settings.journal) or DEFAULT_JOURNAL
    made = setup.init(location, revealed(settings.journal_secret), store, user(), force)
    say(
        f"{'Made the journal' if made.is_new else 'The journal was already'} in {made.name}."
        " Every score that has an id is recorded there."
    )
    if made.secret_file:
        say(f"Its secret, which knows erased ids again, is {made.secret_file}. Back that up apart.")
    if store:
        say(f"The store {store.root} now goes only with it. Restart services that run elsewhere.")
    else:
        say("There is no store here to mark. Once there is, run this again.")


@commands.command()
def upgrade(journal: shared.Journal = None) -> None:
    """Bring the journal's tables up to this release. Back it up first."""
    from churn.journal import setup

    location = revealed(Settings.read(None, False, journal).journal) or DEFAULT_JOURNAL
    say("Upgraded the journal" if setup.upgrade(location, user()) else "The journal is up to date")


@commands.command()
def prune(
    older_than: Annotated[str, Option(metavar="PERIOD", help='The retention period: "2 years".')],
    journal: shared.Journal = None,
    models: shared.Models = None,
) -> None:
    """Delete what is older than a period. Erasures, opt-outs and running campaigns are kept."""
    from churn.journal import pruning

    with Settings.read(models, False, journal).require_journal() as opened:
        say(pruning.prune(opened, older_than, user()))


@commands.command()
def outcomes(
    file: shared.File,
    as_of: Annotated[
        str | None,
        Option(metavar="DATE", help="All who left before are in it.  [default: from its dates]"),
    ] = None,
    since: Annotated[
        str | None, Option(metavar="DATE", help="The first day that a list of leavers covers.")
    ] = None,
    absent_means: Annotated[
        Literal["left", "unknown"] | None, Option(help="Of scored customers whom the table lacks.")
    ] = None,
    id_column: shared.Id = None,
    target: shared.Target = None,
    positive: shared.Positive = None,
    dates: shared.Dates = None,
    journal: shared.Journal = None,
    database: shared.Database = None,
    models: shared.Models = None,
    encoding: shared.Encoding = None,
    decimal: shared.Decimal = None,
    sheet: shared.Sheet = None,
) -> None:
    """Record who left and when, from a table or a history file."""
    from churn.formats.opening import open_table
    from churn.history.opening import is_history_for
    from churn.journal.outcomes import add_outcomes
    from churn.journal.versions import id_names
    from churn.outcomes import departures

    reading, day = ReadOptions(encoding, decimal, sheet), read_day(as_of, "as_of")
    flat = {"id": id_column, "target": target, "positive": positive, "dates": dates, "since": since}
    with Settings.read(models, False, journal).require_journal() as opened:
        if is_history_for(file, reading, None, **flat):
            with progress(log_stages=True) as report:
                found = departures.of_history(file, day, report)
        else:
            with open_table(file, reading, file.name) as table:
                found = departures.of_table(
                    table,
                    id_column,
                    id_names(opened),
                    target=target,
                    positive=positive,
                    order=shared.date_order(dates),
                    since=read_day(since, "since"),
                    as_of=day,
                )
        for remark in add_outcomes(opened, found, absent_means, user()):
            say(remark)


@commands.command("opt-outs")
def opt_outs(
    file: Annotated[Path, Argument(metavar="FILE", help="Any list of ids, as for --skip.")],
    every_row: Annotated[
        bool, Option("--every-row", help="Even if it looks like a table of all customers.")
    ] = False,
    id_column: shared.Id = None,
    journal: shared.Journal = None,
    database: shared.Database = None,
    models: shared.Models = None,
    encoding: shared.Encoding = None,
) -> None:
    """Add customers who must not be called. Every plan skips them from then on."""
    from churn.campaign.opt_outs import opt_out_list
    from churn.formats.opening import open_sheets

    with (
        Settings.read(models, False, journal).require_journal() as opened,
        open_sheets(file, ReadOptions(encoding)) as sheets,
    ):
        say(*opt_out_list(opened, sheets, id_column, user(), every_row=every_row))


@commands.command()
def log(
    last: Annotated[int, Option(min=1, metavar="N", help="How many lines to show.")] = 50,
    journal: shared.Journal = None,
    models: shared.Models = None,
) -> None:
    """Show who has read or changed the journal."""
    from churn.journal.journal import last_lines

    with Settings.read(models, False, journal).require_journal() as opened:
        lines = last_lines(opened, last, user())
    rows = [(f"{at:%F %T}", who, customer or "", action) for at, who, action, customer in lines]
    show_table([("when (UTC)", "who", "customer", "what"), *rows])
