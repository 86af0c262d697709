from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from app.cli import options as shared
from app.cli.terminal import say, show, show_table
from app.settings import Settings
from churn.models.effects import Effects
from churn.models.manifest import REPORT
from churn.phrases import counted
from churn.tables.options import ReadOptions


def learn(
    trial: Annotated[
        Path | None,
        Argument(metavar="[TRIAL]", help="A trial's table.  [default: the journal's campaigns]"),
    ] = None,
    group: Annotated[str, Option(metavar="COL", help="The column of the groups.")] = "group",
    control: Annotated[str, Option(metavar="VALUE", help="The group not called.")] = "control",
    stratum: Annotated[
        list[str] | None, shared.columns("A column that the chance of a call varied by.")
    ] = None,
    campaign: shared.Campaigns = None,
    name: Annotated[str | None, Option(help="The effects' name.  [default: the time]")] = None,
    target: shared.Target = None,
    positive: shared.Positive = None,
    id_column: shared.Id = None,
    exclude: shared.Exclude = None,
    category: shared.Category = None,
    keep: shared.Keep = None,
    horizon: Annotated[str | None, Option(help='The period the outcome covers: "90 days".')] = None,
    seed: int = 0,
    as_json: shared.AsJson = False,
    journal: shared.Journal = None,
    database: shared.Database = None,
    models: shared.Models = None,
    demo: shared.Demo = False,
    encoding: shared.Encoding = None,
    decimal: shared.Decimal = None,
    sheet: shared.Sheet = None,
) -> None:
    """Learn whom calls help and whom they harm, from campaigns or from any randomised trial."""
    import training

    settings = Settings.read(models, demo)
    options = training.TrialOptions(
        group=group,
        control=control,
        stratum=stratum or (),
        campaign=campaign or (),
        target=target,
        positive=positive,
        id=id_column,
        exclude=exclude or (),
        category=category or (),
        keep=keep or (),
        horizon=horizon,
        seed=seed,
        name=name,
    )
    effects, notices = training.learn(
        trial,
        options,
        models=settings.store_or_usual.root,
        model=settings.load_model() if demo else None,
        reading=ReadOptions(encoding, decimal, sheet),
        journal=journal,
    )
    if as_json:
        plumbing = {"record_schema", "features", "inputs", "extents", "risks", "probes", "files"}
        print(effects.manifest.model_dump_json(indent=2, exclude=plumbing))
    else:
        _show(effects)
    say(*notices, f"Saved. To use them: churn campaign plan TABLE --effects {effects.name} ...")


def _show(effects: Effects) -> None:
    found = effects.manifest
    strata = f", in {found.strata} strata" if found.strata > 1 else ""
    show(
        f"Learned from {found.source}: {counted(found.calls, 'call')} and {found.control:,} held"
        f" back{strata}. The groups look randomised (p = {found.balance_p:.3f}).",
        f"The risk is {found.risk_source}.",
        *(f"{remark}." for remark in found.remarks),
        *(f"Left out {name}: {reason}." for name, reason in found.left_out.items()),
        "",
        *found.sentences,
        "",
        "Customers kept for 1,000 calls, held out, with 95% intervals",
    )
    rows = [
        (
            f"{row.share:.0%}",
            *(
                f"{one.value:,.0f} ({one.low:,.0f} to {one.high:,.0f})"
                for one in (row.by_effect, row.by_risk, row.at_random, row.lead_over_risk)
            ),
        )
        for row in found.kept
    ]
    show_table([("the best", "by effect", "by risk", "at random", "effect less risk"), *rows])
    show("", f"Report: {effects.folder / REPORT}")
