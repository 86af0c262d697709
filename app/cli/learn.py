"""`churn campaign learn`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from app.cli.declaring import with_options
from app.cli.options import AsJson, ColumnChoices, ModelPlace, NewName
from app.cli.terminal import say, show, show_table
from churn.models.effects import Effects
from churn.models.manifest import REPORT
from churn.phrases import counted
from churn.workspace.requests import Reading


@with_options
def learn(
    *,
    trial: Annotated[
        Path | None,
        Argument(metavar="TRIAL", help="A trial's table.  [default: the journal's campaigns]"),
    ] = None,
    group: Annotated[str, Option(metavar="COL", help="The column of the groups.")] = "group",
    control: Annotated[str, Option(metavar="VALUE", help="The group not called.")] = "control",
    stratum: Annotated[
        list[str] | None,
        Option(metavar="COL", help="A column that the chance of a call varied by. Repeatable."),
    ] = None,
    campaign: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this campaign. Repeatable.")
    ] = None,
    name: NewName = None,
    columns: ColumnChoices,
    horizon: Annotated[str | None, Option(help='The period the outcome covers: "90 days".')] = None,
    seed: int = 0,
    as_json: AsJson = False,
    place: ModelPlace,
    how: Reading,
) -> None:
    """Learn whom calls help and whom they harm, from campaigns or from any randomised trial."""
    import training

    finder = place.settings.finder
    options = training.TrialOptions(
        **dict(columns),
        group=group,
        control=control,
        stratum=stratum or (),
        campaign=campaign or (),
        horizon=horizon,
        seed=seed,
        name=name,
    )
    effects, notices = training.learn(
        trial,
        options,
        models=finder.store.root,
        model=finder.load_model() if place.demo else None,
        reading=how.reading,
        journal=place.journal,
    )
    if as_json:
        plumbing = {"record_schema", "features", "inputs", "extents", "risks", "probes", "files"}
        print(effects.manifest.model_dump_json(indent=2, exclude=plumbing))
    else:
        _show(effects)
    say(*notices, f"Saved. To use them: churn campaign plan TABLE --effects {effects.name} ...")


def _show(effects: Effects) -> None:
    manifest = effects.manifest
    strata = f", in {manifest.strata} strata" if manifest.strata > 1 else ""
    show(
        f"Learned from {manifest.source}: {counted(manifest.calls, 'call')} and"
        f" {manifest.control:,} held back{strata}."
        f" The groups look randomised (p = {manifest.balance_p:.3f}).",
        f"The risk is {manifest.risk_source}.",
        *(f"{remark}." for remark in manifest.remarks),
        *(f"Left out {name}: {reason}." for name, reason in manifest.left_out.items()),
        "",
        *manifest.sentences,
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
        for row in manifest.kept
    ]
    show_table([("the best", "by effect", "by risk", "at random", "effect less risk"), *rows])
    show("", f"Report: {effects.folder / REPORT}")
