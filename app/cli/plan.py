import shlex
from contextlib import ExitStack, nullcontext
from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Option

from app.cli import options as shared
from app.cli.terminal import progress, say, show
from app.settings import Settings
from churn.campaign.selection import Terms
from churn.errors import InputError
from churn.tables.options import ReadOptions


def plan(
    file: shared.File,
    budget: Annotated[float, Option(help="What may be spent on calls.")],
    cost: Annotated[float, Option(help="The cost of one call.")],
    value: Annotated[str, Option(metavar="AMOUNT|COL", help="What keeping a customer is worth.")],
    save_rate: Annotated[
        float | None, Option(help="The share of leavers whom a call keeps: 0.3.")
    ] = None,
    effects: shared.Effects = None,
    explore: Annotated[
        float, Option(metavar="SHARE", help="The budget's share for a random sample of the rest.")
    ] = 0,
    output: Annotated[Path, Option("--output", "-o", metavar="OUT")] = Path("plan.xlsx"),
    control: Annotated[float, Option(help="The share of the chosen to hold back.")] = 0.1,
    skip: shared.Skip = None,
    allow_unmatched_skip: shared.AllowUnmatchedSkip = False,
    skip_encoding: shared.SkipEncoding = None,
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
    from churn.history.file import files_of, is_history
    from churn.history.opening import open_customers

    worth = Terms.amount_or_column(value)
    terms = Terms(
        budget=budget,
        cost=cost,
        value=worth,
        save_rate=save_rate,
        control=control,
        explore=explore,
        seed=seed,
    )
    if refuse_table_target(output, "plan", *files_of(file), *skip or ()) and not force:
        raise InputError(
            f"{output} exists, and may be the only record of who was held back;"
            " write elsewhere, or add --force"
        )
    model = shared.chosen_model(models, demo)
    settings = Settings.read(models, demo, journal)
    learned = settings.load_effects(effects)
    with ExitStack() as stack:
        opened = stack.enter_context(settings.find_journal() or nullcontext())
        table = stack.enter_context(
            open_customers(
                file,
                model.manifest.history,
                ReadOptions(encoding, decimal, sheet),
                as_of if is_history(file) else None,  # It only dates a flat table's plan.
                also=[
                    *(learned.manifest.features if learned else ()),
                    *model.manifest.protected_features,
                    *([worth] if isinstance(worth, str) else []),
                ],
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
            effects=learned,
            as_of=as_of,
            id_column=id_column,
            target=target,
            positive=positive,
            ignore_drift=ignore_drift,
            allow_unmatched_skip=allow_unmatched_skip,
            journal=opened,
        )
    say(*(remark for each in (table, *chain(*skips)) for remark in each.notices))
    save([made.rows(reasons)], output, "plan")
    summary = made.summary
    if as_json:
        print(summary.model_dump_json(indent=2, exclude_none=True))
    else:
        show(*summary.sentences, *(f"Refused {refusal}" for refusal in summary.refusals))
        if summary.refused > len(summary.refusals):
            show("`churn score` lists every refused row.")
    if opened:
        options = {"--models": models, "--journal": journal and "://" not in journal and journal}
        where = "".join(f" {name} {shlex.quote(str(at))}" for name, at in options.items() if at)
        command = f"churn campaign start {shlex.quote(str(output))}{where}{' --demo' * demo}"
        say(f"Wrote {output}. Nothing is recorded yet. Before the first call: {command}")
    else:
        say(
            f"Wrote {output}. Keep it: it is the only record of who was held back.",
            "To remember campaigns and learn from them: churn journal init; churn campaign start",
        )
