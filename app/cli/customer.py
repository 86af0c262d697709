"""The `churn customer` commands."""

import sys
from datetime import date
from typing import Annotated

from typer import Argument, Option, Typer, confirm

from app.cli import terminal
from app.cli.declaring import with_options
from app.cli.options import AsJson, JournalPlace
from app.cli.terminal import print_json, say, show_table
from churn import AmbiguousIdError, CustomerRequest
from churn.journal.replies import CustomerReply, LatestScore
from churn.phrases import counted

commands = Typer(
    help="Look a customer up in the journal, opt them out, or erase them.", no_args_is_help=True
)

_Customer = Annotated[str, Argument(metavar="ID", help="The customer's id.")]


@commands.command()
@with_options
def show(request: CustomerRequest, place: JournalPlace, as_json: AsJson = False) -> None:
    """Give the latest score with its reasons, the earlier ones, outcomes and campaigns."""
    reply = place.workspace().customer(request)
    if as_json:
        print_json(reply)
    else:
        _show(reply, request.on)


@commands.command()
@with_options
def forget(
    customer: _Customer,
    place: JournalPlace,
    yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False,
    exact: Annotated[
        bool, Option("--exact", help="Erase this spelling, though only similar ids are known.")
    ] = False,
) -> None:
    """Erase a customer from the journal. They are never recorded or planned for again."""
    workspace, may_ask = place.workspace(), sys.stdin.isatty() and not yes
    if may_ask:
        confirm(f"Erase {customer!r} for good?", abort=True, err=True)
    try:
        erased = workspace.forget(customer, exact=exact)
    except AmbiguousIdError as error:
        if not may_ask:
            raise
        say(f"Nothing is erased yet: {error.messages[0].fact}.")
        candidates = error.messages[0].values["candidates"]
        meant = next((one for one in candidates if confirm(f"Erase {one!r}?", err=True)), None)
        if meant is None:
            raise
        erased = workspace.forget(meant)
    say(
        f"Erased {counted(erased.scores, 'score')} and {counted(erased.outcomes, 'outcome')}, and"
        f" the id from {counted(erased.campaigns, 'campaign')}.",
        *(f"{warning}." for warning in erased.warnings),
        "The id will not be recorded again, nor planned for a call.",
        f"An erasure cannot reach: {'; '.join(erased.not_reached)}.",
    )


@commands.command("opt-out")
@with_options
def opt_out(
    customer: _Customer,
    place: JournalPlace,
    undo: Annotated[bool, Option("--undo", help="They may be called again.")] = False,
) -> None:
    """Record that a customer must not be called."""
    if undo:
        place.workspace().opt_in(customer)
        say("The opt-out is taken back.")
    else:
        say(*place.workspace().opt_out(customer).notices)


def _show(reply: CustomerReply, on: date | None) -> None:
    terminal.show(f"Customer {reply.customer_id}")
    if reply.latest:
        _show_latest(reply.latest)
    else:
        terminal.show("No score was recorded by then" if on else "No score is recorded")
    if reply.earlier:
        terminal.show("", "Earlier scores")
        rows = [
            (one.as_of, f"{one.churn_probability:.6f}", one.model_version, f"{one.scored_at:%F %T}")
            for one in reply.earlier
        ]
        show_table([("as of", "score", "version", "scored (UTC)"), *rows])
    if reply.more_earlier:
        terminal.show("There are earlier ones still; --earlier N shows them.")
    terminal.show("")
    for one in reply.outcomes:
        when = f"on {one.left_on}" if one.left_on else f"by {one.left_by}"
        terminal.show(f"Left {when}{f', and was back on {one.back_on}' if one.back_on else ''}")
    known = reply.outcomes_known_before
    if not reply.outcomes:
        terminal.show(f"Not among those who left before {known}" if known else "No outcomes yet")
    for place in reply.campaigns:
        terminal.show(f"In the {place.group} group of {place.name}, from {place.started}")
    if reply.opted_out_on:
        terminal.show(f"Opted out of calls on {reply.opted_out_on}")


def _show_latest(latest: LatestScore) -> None:
    terminal.show(
        f"Score {latest.churn_probability:.6f}, {'above' if latest.churn else 'not above'} the"
        f" threshold of {latest.threshold:g}, as of {latest.as_of}"
        f" ({counted(latest.age_days, 'day')} old)",
        f"Given by version {latest.model_version} at {latest.scored_at:%F %T} UTC",
        *(f"Warning: {warning}" for warning in latest.warnings),
    )
    if latest.reasons:
        terminal.show("", f"Reasons, from a base probability of {latest.base_probability}")
        for one in latest.reasons:
            terminal.show(f"  {one['effect']:+.3f}  {one['words']}")
