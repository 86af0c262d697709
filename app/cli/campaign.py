import json
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, confirm

from app.cli import options as shared
from app.cli.learn import learn
from app.cli.plan import plan
from app.cli.terminal import say, show, show_table
from app.settings import Settings
from churn.days import read_day
from churn.errors import InputError
from churn.models.store import user
from churn.tables.options import ReadOptions

commands = Typer(
    help="Choose whom to call, measure what the calls did, and learn from that.",
    no_args_is_help=True,
)
commands.command()(plan)

_PLAN_HELP = "What `campaign plan` wrote."


@commands.command()
def start(
    plan: Annotated[Path, Argument(metavar="PLAN", help=_PLAN_HELP)],
    name: Annotated[str | None, Option(help="The campaign's name.  [default: its day]")] = None,
    on: Annotated[
        str | None, Option(metavar="DATE", help="The first day of calls.  [default: today]")
    ] = None,
    horizon: Annotated[
        str | None, Option(help='For a model that has none, as in "90 days".')
    ] = None,
    skip: shared.Skip = None,
    allow_unmatched_skip: shared.AllowUnmatchedSkip = False,
    skip_encoding: shared.SkipEncoding = None,
    drop_barred: Annotated[
        bool, Option("--drop-barred", help="Start without those who may no longer be called.")
    ] = False,
    unchecked: Annotated[
        bool, Option("--unchecked", help="Start a plan that has no plan_id, from before 0.5.0.")
    ] = False,
    journal: shared.Journal = None,
    database: shared.Database = None,
    models: shared.Models = None,
    demo: shared.Demo = False,
) -> None:
    """Record a plan in the journal, before its first call."""
    from churn.campaign.plan_file import read_plan
    from churn.campaign.start import Start, start_campaign
    from churn.formats.opening import open_sheets

    settings = Settings.read(models, demo, journal)
    with ExitStack() as stack:
        opened = stack.enter_context(settings.require_journal())
        reading = ReadOptions(skip_encoding, prefix="skip_")
        how = Start(
            name=name,
            on=read_day(on, "on"),
            horizon=horizon,
            skips=[stack.enter_context(open_sheets(path, reading)) for path in skip or ()],
            allow_unmatched_skip=allow_unmatched_skip,
            drop_barred=drop_barred,
            unchecked=unchecked,
        )
        planned = read_plan(stack.enter_context(open_sheets(plan)), str(plan))
        show(*start_campaign(opened, planned, settings.load_version, how, user())[1])


@commands.command("list")
def list_all(
    as_json: shared.AsJson = False, journal: shared.Journal = None, models: shared.Models = None
) -> None:
    """List the journal's campaigns, and the effects that have been learned."""
    from churn.journal.campaigns import list_campaigns

    settings = Settings.read(models, False, journal)
    learned, found = settings.store_or_usual.effects_names(), []
    if opened := settings.find_journal() if learned else settings.require_journal():
        with opened:
            found = list_campaigns(opened)
    if as_json:
        listed = [one.model_dump(mode="json", exclude_none=True) for one in found]
        print(json.dumps({"campaigns": listed, "effects": learned}, indent=2))
        return
    rows = [
        (c.name, c.started, c.ends, c.status, f"{c.calls:,}", f"{c.control:,}", c.model_version)
        for c in found
    ]
    if rows:
        show_table([("campaign", "started", "ends", "status", "calls", "control", "model"), *rows])
    else:
        show("No campaign has been started.")
    show(*(f"Effects: {name}" for name in learned))


@commands.command()
def cancel(
    name: Annotated[str, Argument(metavar="NAME", help="The campaign.")],
    no_calls_made: Annotated[
        bool, Option("--no-calls-made", help="Confirm that no one on it has been called.")
    ] = False,
    journal: shared.Journal = None,
    models: shared.Models = None,
) -> None:
    """Take back a campaign that was started by mistake. Its groups are deleted for good."""
    from churn.journal import campaigns

    if not (no_calls_made or (sys.stdin.isatty() and confirm("Has no one been called?", err=True))):
        raise InputError(
            "calls that the journal forgets would mislead every later model; if no one on this"
            " campaign has been called, add --no-calls-made"
        )
    with Settings.read(models, False, journal).require_journal() as opened:
        campaigns.cancel(opened, name, user())
    say(f"Cancelled {name}. Its customers can be planned for again.")


@commands.command()
def result(
    plan: Annotated[
        Path | None,
        Argument(metavar="[PLAN]", help=f"{_PLAN_HELP}  [default: the journal's campaigns]"),
    ] = None,
    outcomes: Annotated[
        Path | None,
        Argument(metavar="[OUTCOMES]", help="A later table of who left.  [default: the journal's]"),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COL", help="Split by a field, as it was before the calls.")
    ] = None,
    campaign: shared.Campaigns = None,
    id_column: shared.Id = None,
    target: shared.Target = None,
    positive: shared.Positive = None,
    absent_means: shared.AbsentMeans = None,
    as_json: shared.AsJson = False,
    journal: shared.Journal = None,
    database: shared.Database = None,
    models: shared.Models = None,
    encoding: shared.Encoding = None,
    decimal: shared.Decimal = None,
    sheet: shared.Sheet = None,
) -> None:
    """Compare churn among those who were to be called with churn in the control group."""
    from churn.campaign.from_files import measure_campaign
    from churn.campaign.plan_file import read_plan
    from churn.formats.opening import open_sheets, open_table

    if plan and campaign:
        raise InputError("name either a plan or --campaign")
    planned = None
    if plan:
        with open_sheets(plan) as sheets:
            planned = read_plan(sheets, str(plan))
    if planned and outcomes:
        with open_table(outcomes, ReadOptions(encoding, decimal, sheet)) as later:
            found = measure_campaign(
                planned,
                later,
                id_column=id_column,
                target=target,
                positive=positive,
                absent_means_left=absent_means == "left",
                by=by,
            )
        say(*later.notices)
    elif id_column or target or positive or absent_means or encoding or decimal or sheet:
        raise InputError("these options are for a table of outcomes, and none is named")
    else:
        from churn.campaign.from_journal import measure_campaigns, name_of

        with Settings.read(models, False, journal).require_journal() as opened:
            names = [name_of(opened, planned)] if planned else campaign or []
            found = measure_campaigns(opened, names, by, user())
    if as_json:
        print(found.model_dump_json(indent=2, exclude_none=True))
    else:
        show(*found.sentences)


commands.command()(learn)
