"""`churn evaluate` with no file, which judges the scores in the journal."""

from typer import Exit

from app.cli.terminal import show, show_table
from churn import InputError, JournalError, Workspace
from churn.days import Duration
from churn.journal.in_use import VersionInUse


def evaluate_in_use(
    workspace: Workspace, horizon: Duration | None, check: bool, as_json: bool
) -> None:
    try:
        accuracy = workspace.accuracy_in_use(horizon)
    except JournalError as error:
        if error.code != "no_journal":
            raise
        fact = "name a table that says who left; without one, it takes a journal"
        raise InputError(fact, code=error.code) from None
    if not accuracy.versions:
        raise InputError("the journal has no scores", code="no_scores")
    if as_json:
        print(accuracy.model_dump_json(indent=2))
    else:
        show(f"Outcomes are known before {accuracy.outcomes_known_before}.")
        for version in accuracy.versions:
            _show(version)

    store = workspace.models.store_in_use
    name = (store and store.active()) or accuracy.versions[-1].model_version
    active = next((one for one in reversed(accuracy.versions) if one.model_version == name), None)
    if active and not active.horizon:
        fact = f"{name} has no horizon in days, weeks, months or years"
        raise InputError(fact, 'give it one with {horizon}, as in "90 days"', code="no_horizon")
    if check and (not active or active.decayed is None):
        raise InputError(
            f"{name} {active.verdict if active else 'has no scores in the journal'}",
            code="cannot_be_judged",
        )
    raise Exit(1 if check and active and active.decayed else 0)


def _show(version: VersionInUse) -> None:
    show("", f"Version {version.model_version} {version.verdict}.")
    rows = [
        (
            one.month,
            f"{one.customers:,}",
            f"{one.leavers:,}",
            f"{one.predicted:.1%}",
            f"{one.actual:.1%}",
            "" if one.auc is None else f"{one.auc:.3f}",
            "{:.3f} to {:.3f}".format(*one.auc_interval) if one.auc_interval else "",
        )
        for one in version.months
    ]
    if rows:
        header = "month", "customers", "leavers", "predicted", "actual", "AUC", "95% interval"
        show_table([header, *rows, ("training", *[""] * 4, f"{version.auc_at_training:.3f}", "")])
    if version.left_out.get("assigned a call"):
        show("Controls stand in for those called, so rates and AUCs are weighted, and counts not.")
    if version.left_out:
        show("Not counted: " + "; ".join(f"{n:,} {why}" for why, n in version.left_out.items()))
