from contextlib import ExitStack, nullcontext
from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from app.cli import options as shared
from app.cli.terminal import progress, say, show
from app.settings import Settings
from churn.campaign.selection import Terms
from churn.errors import InputError
from churn.tables.options import ReadOptions

commands = Typer(help="Choose whom to call, and measure what the calls did.", no_args_is_help=True)


@commands.command()
def plan(
    file: shared.File,
    budget: Annotated[float, Option(help="What may be spent on calls.")],
    cost: Annotated[float, Option(help="The cost of one call.")],
    value: Annotated[str, Option(metavar="AMOUNT|COL", help="What keeping a customer is worth.")],
    save_rate: Annotated[float, Option(help="The share of leavers whom a call keeps: 0.3.")],
    output: Annotated[Path, Option("--output", "-o", metavar="OUT")] = Path("plan.xlsx"),
    control: Annotated[float, Option(help="The share of the chosen to hold back.")] = 0.1,
    skip: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Ids not to call. Repeatable.")
    ] = None,
    allow_unmatched_skip: Annotated[
        bool, Option("--allow-unmatched-skip", help="Even if a skip list matches nobody.")
    ] = False,
    skip_encoding: Annotated[
        str | None, Option(metavar="NAME", help="The skip lists' text encoding.")
    ] = None,
    seed: Annotated[int, Option(help="Draws another control group.")] = 0,
    reasons: shared.Reasons = 3,
    as_of: shared.AsOf = None,
    id_column: shared.Id = None,
    target: shared.Target = None,
    positive: shared.Positive = None,
    ignore_drift: Annotated[
        bool, Option("--ignore-drift", help="Even if a column is broken.")
    ] = False,
    force: Annotated[bool, Option("--force", help="Overwrite an earlier plan.")] = False,
    as_json: shared.AsJson = False,
    journal: shared.Journal = None,
    database: shared.Database = None,
    models: shared.Models = None,
    demo: shared.Demo = False,
    encoding: shared.Encoding = None,
    decimal: shared.Decimal = None,
    sheet: shared.Sheet = None,
) -> None:
    """Plan the calls that a budget buys, with a control group held back."""
    from churn.campaign.plan import make_plan
    from churn.formats.opening import open_sheets
    from churn.formats.writers import refuse_table_target, save
    from churn.history.file import files_of
    from churn.history.tables import open_customers

    worth = Terms.amount_or_column(value)
    terms = Terms(
        budget=budget, cost=cost, value=worth, save_rate=save_rate, control=control, seed=seed
    )
    if refuse_table_target(output, "plan", *files_of(file), *skip or ()) and not force:
        raise InputError(
            f"{output} exists, and may be the only record of who was held back;"
            " write elsewhere, or add --force"
        )
    model = shared.chosen_model(models, demo)
    with ExitStack() as stack:
        opened = stack.enter_context(
            Settings.read(models, demo, journal).find_journal() or nullcontext()
        )
        table = stack.enter_context(
            open_customers(
                file,
                model.manifest.history,
                ReadOptions(encoding, decimal, sheet),
                as_of,
                also=[worth] if isinstance(worth, str) else [],
                progress=stack.enter_context(progress()),
            )
        )
        reading = ReadOptions(skip_encoding, prefix="skip_")
        skips = [stack.enter_context(open_sheets(path, reading)) for path in skip or ()]
        made = make_plan(
            model,
            table,
            terms,
            skips,
            id_column=id_column,
            target=target,
            positive=positive,
            ignore_drift=ignore_drift,
            allow_unmatched_skip=allow_unmatched_skip,
            journal=opened,
        )
    say(*(remark for each in (table, *chain(*skips)) for remark in each.remarks))
    save([made.rows(reasons)], output, "plan")
    summary = made.summary
    if as_json:
        print(summary.model_dump_json(indent=2, exclude_none=True))
    else:
        show(*summary.sentences, *(f"Refused {refusal}" for refusal in summary.refusals))
        if summary.refused > len(summary.refusals):
            show("`churn score` lists every refused row.")
    say(f"Wrote {output}. Keep it: it is the only record of who was held back.")


@commands.command()
def result(
    plan: Annotated[Path, Argument(metavar="PLAN", help="What `campaign plan` wrote.")],
    outcomes: Annotated[Path, Argument(metavar="OUTCOMES", help="A later table of who left.")],
    id_column: shared.Id = None,
    target: shared.Target = None,
    positive: shared.Positive = None,
    absent_means: shared.AbsentMeans = None,
    as_json: shared.AsJson = False,
    database: shared.Database = None,
    encoding: shared.Encoding = None,
    decimal: shared.Decimal = None,
    sheet: shared.Sheet = None,
) -> None:
    """Compare churn among those who were to be called with churn in the control group."""
    from churn.campaign.result import measure_campaign
    from churn.formats.opening import open_table

    with (
        open_table(plan) as planned,
        open_table(outcomes, ReadOptions(encoding, decimal, sheet)) as later,
    ):
        found = measure_campaign(
            planned,
            later,
            id_column=id_column,
            target=target,
            positive=positive,
            absent_means_left=absent_means == "left",
        )
    say(*later.remarks)
    if as_json:
        print(found.model_dump_json(indent=2, exclude_none=True))
    else:
        show(*found.sentences)
