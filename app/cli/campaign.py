"""The `churn campaign` commands."""

import sys
from typing import Annotated

from typer import Argument, Option, Typer, confirm

from app.cli.declaring import with_options
from app.cli.learn import learn
from app.cli.options import AsJson, JournalPlace, ModelPlace, TablePlace
from app.cli.plan import plan
from app.cli.terminal import print_json, say, show, show_table
from churn import JournalError, ResultRequest, StartRequest

commands = Typer(
    help="Choose whom to call, measure what the calls did, and learn from that.",
    no_args_is_help=True,
)
commands.command()(plan)


@commands.command()
@with_options
def start(request: StartRequest, place: ModelPlace) -> None:
    """Record a plan in the journal, before its first call."""
    show(*place.workspace().start(request).notices)


@commands.command("list")
@with_options
def list_all(place: JournalPlace, as_json: AsJson = False) -> None:
    """List the journal's campaigns, and the effects that have been learned."""
    workspace = place.workspace()
    effects = workspace.models.store.effects_names()
    try:
        campaigns = workspace.campaigns()
    except JournalError as error:
        if not (effects and error.code == "no_journal"):
            raise
        campaigns = []
    if as_json:
        print_json({"campaigns": campaigns, "effects": effects})
        return
    rows = [
        (c.name, c.started, c.ends, c.status, f"{c.calls:,}", f"{c.control:,}", c.model_version)
        for c in campaigns
    ]
    if rows:
        show_table([("campaign", "started", "ends", "status", "calls", "control", "model"), *rows])
    else:
        show("No campaign has been started.")
    show(*(f"Effects: {name}" for name in effects))


@commands.command()
@with_options
def cancel(
    name: Annotated[str, Argument(metavar="NAME", help="The campaign.")],
    place: JournalPlace,
    no_calls_made: Annotated[
        bool, Option("--no-calls-made", help="Confirm that no one on it has been called.")
    ] = False,
) -> None:
    """Take back a campaign that was started by mistake. Its groups are deleted for good."""
    if not no_calls_made and sys.stdin.isatty():
        no_calls_made = confirm("Has no one been called?", err=True)
    place.workspace().cancel(name, no_calls_made=no_calls_made)
    say(f"Cancelled {name}. Its customers can be planned for again.")


@commands.command()
@with_options
def result(request: ResultRequest, place: TablePlace, as_json: AsJson = False) -> None:
    """Compare churn among those who were to be called with churn in the control group."""
    measured = place.workspace().result(request)
    if as_json:
        print_json(measured)
    else:
        show(*measured.sentences)


commands.command()(learn)
