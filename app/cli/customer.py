import sys
from typing import Annotated

import msgspec
from typer import Argument, Option, Typer, confirm

from app.cli import options as shared
from app.cli import terminal
from app.cli.terminal import say, show_table
from app.settings import Settings
from churn.days import read_day
from churn.errors import InputError
from churn.journal.replies import (
    MOST_EARLIER,
    NOTHING_HELD,
    USUAL_EARLIER,
    USUAL_REASONS,
    CustomerReply,
    LatestScore,
)
from churn.models.store import user
from churn.phrases import counted

commands = Typer(
    help="Look a customer up in the journal, opt them out, or erase them.", no_args_is_help=True
)

_Customer = Annotated[str, Argument(metavar="ID", help="The customer's id.")]


@commands.command()
def show(
    customer: _Customer,
    on: Annotated[
        str | None, Option(metavar="DATE", help="Give the score that stood on this day.")
    ] = None,
    reasons: shared.Reasons = USUAL_REASONS,
    earlier: Annotated[
        int, Option(min=0, max=MOST_EARLIER, metavar="N", help="How many earlier scores to give.")
    ] = USUAL_EARLIER,
    as_json: shared.AsJson = False,
    journal: shared.Journal = None,
    models: shared.Models = None,
) -> None:
    """Give the latest score with its reasons, the earlier ones, outcomes and campaigns."""
    from churn.journal.lookup import Lookup

    settings, day = Settings.read(models, False, journal), read_day(on, "on")
    with settings.require_journal() as opened:
        found = Lookup(opened, settings.load_version)(customer, user(), reasons, earlier, day)
    if found is None:
        raise InputError(NOTHING_HELD + f", up to {on}" * bool(on))
    print(msgspec.json.format(msgspec.json.encode(found)).decode()) if as_json else _show(found, on)


@commands.command()
def forget(
    customer: _Customer,
    yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False,
    journal: shared.Journal = None,
    models: shared.Models = None,
) -> None:
    """Erase a customer from the journal. They are never recorded or planned for again."""
    from churn.journal import erasure

    with Settings.read(models, False, journal).require_journal() as opened:
        if sys.stdin.isatty() and not yes:
            confirm(f"Erase {customer!r} for good?", abort=True, err=True)
        done = erasure.forget(opened, customer, user())
    say(
        f"Erased {counted(done.scores, 'score')} and {counted(done.outcomes, 'outcome')}, and the"
        f" id from {counted(done.campaigns, 'campaign')}.",
        *(f"{warning}." for warning in done.warnings),
        "The id will not be recorded again, nor planned for a call.",
        f"An erasure cannot reach: {'; '.join(done.not_reached)}.",
    )


@commands.command("opt-out")
def opt_out(
    customer: _Customer,
    undo: Annotated[bool, Option("--undo", help="They may be called again.")] = False,
    journal: shared.Journal = None,
    models: shared.Models = None,
) -> None:
    """Record that a customer must not be called."""
    from churn.campaign import opt_outs
    from churn.journal.lookup import asked_id

    with Settings.read(models, False, journal).require_journal() as opened:
        if not undo:
            say(*opt_outs.opt_out(opened, [asked_id(customer)], user()))
        else:
            opt_outs.opt_in(opened, asked_id(customer), user())
            say("The opt-out is taken back.")


def _show(found: CustomerReply, on: str | None) -> None:
    terminal.show(f"Customer {found.customer_id}")
    if found.latest:
        _show_latest(found.latest)
    else:
        terminal.show("No score was recorded by then" if on else "No score is recorded")
    if found.earlier:
        terminal.show("", "Earlier scores")
        rows = [
            (one.as_of, f"{one.churn_probability:.6f}", one.model_version, f"{one.scored_at:%F %T}")
            for one in found.earlier
        ]
        show_table([("as of", "score", "version", "scored (UTC)"), *rows])
    if found.more_earlier:
        terminal.show("There are earlier ones still; --earlier N shows them.")
    terminal.show("")
    for one in found.outcomes:
        when = f"on {one.left_on}" if one.left_on else f"by {one.left_by}"
        terminal.show(f"Left {when}{f', and was back on {one.back_on}' if one.back_on else ''}")
    known = found.outcomes_known_before
    if not found.outcomes:
        terminal.show(f"Not among those who left before {known}" if known else "No outcomes yet")
    for place in found.campaigns:
        terminal.show(f"In the {place.group} group of {place.name}, from {place.started}")
    if found.opted_out_on:
        terminal.show(f"Opted out of calls on {found.opted_out_on}")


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
