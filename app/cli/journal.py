"""The `churn journal` commands."""

from typing import Annotated

from typer import Option, Typer

from app.cli.declaring import with_options
from app.cli.options import Journal, JournalPlace, TablePlace
from app.cli.terminal import progress, say, show_table
from app.settings import Settings, revealed
from churn import OptOutsRequest, OutcomesRequest, Permission
from churn.days import read_length
from churn.journal.location import DEFAULT_JOURNAL
from churn.models.store import user

commands = Typer(help="Keep a journal of scores and outcomes.", no_args_is_help=True)


@commands.command()
@with_options
def init(
    place: JournalPlace,
    force: Annotated[
        bool,
        Option("--force", help="Even if the store had another journal, or the secret is lost."),
    ] = False,
) -> None:
    """Make the journal, and mark the store, so that it is never used without it."""
    from churn.journal import setup

    settings = place.settings
    store = (
        settings.finder.store if settings.models or settings.finder.store.root.is_dir() else None
    )
    location = revealed(settings.journal) or DEFAULT_JOURNAL
    made = setup.init(location, revealed(settings.journal_secret), store, user(), force)
    say(
        f"{'Made the journal' if made.is_new else 'The journal was already'} in {made.name}."
        " Every score that has an id is recorded there."
    )
    if made.secret_file:
        say(
            f"Its secret, by which it recognises erased ids, is {made.secret_file}."
            " Back that up, apart from the journal."
        )
    if store:
        say(f"The store {store.root} now goes only with it. Restart services that run elsewhere.")
    else:
        say("There is no store here to mark. Once there is, run this again.")


@commands.command()
def upgrade(journal: Journal = None) -> None:
    """Bring the journal's tables up to this release. Back it up first."""
    from churn.journal import setup

    location = revealed(Settings.read(None, False, journal).journal) or DEFAULT_JOURNAL
    say("Upgraded the journal" if setup.upgrade(location, user()) else "The journal is up to date")


@commands.command()
@with_options
def prune(
    older_than: Annotated[str, Option(metavar="PERIOD", help='The retention period: "2 years".')],
    place: JournalPlace,
) -> None:
    """Delete what is older than a period. Erasures, opt-outs and running campaigns are kept."""
    from churn.journal import pruning

    period = read_length(older_than, "older_than", "2 years")
    with place.workspace().the_journal(Permission.WRITE) as opened:
        say(pruning.prune(opened.journal, period, user()))


@commands.command()
@with_options
def outcomes(request: OutcomesRequest, place: TablePlace) -> None:
    """Record who left and when, from a table or a history file."""
    with progress(log_stages=True) as show_progress:
        recorded = place.workspace(show_progress).outcomes(request)
    say(*recorded.notices)


@commands.command("opt-outs")
@with_options
def opt_outs(request: OptOutsRequest, place: TablePlace) -> None:
    """Add customers who must not be called. Every plan skips them from then on."""
    say(*place.workspace().opt_outs(request).notices)


@commands.command()
@with_options
def log(
    place: JournalPlace,
    last: Annotated[int, Option(min=1, metavar="N", help="How many lines to show.")] = 50,
) -> None:
    """Show who has read or changed the journal."""
    from churn.journal.journal import last_lines

    with place.workspace().the_journal(Permission.READ) as opened:
        lines = last_lines(opened.journal, last, user())
    rows = [(f"{at:%F %T}", who, customer or "", action) for at, who, action, customer in lines]
    show_table([("when (UTC)", "who", "customer", "what"), *rows])
