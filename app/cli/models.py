"""The `churn models` commands."""

from typing import Annotated

from typer import Argument, Option, Typer

from app.cli.declaring import with_options
from app.cli.options import AsJson, JournalPlace, Models, store_of
from app.cli.terminal import print_json, say, show, show_contest, show_table
from churn import Permission
from churn.errors import ModelError
from churn.models.manifest import read_manifest
from churn.models.store import user
from churn.phrases import counted

commands = Typer(help="List the store's versions, and choose the active one.", no_args_is_help=True)

_Version = Annotated[str, Argument(metavar="VERSION", help="The name of a version's folder.")]
_Reason = Annotated[str | None, Option(metavar="TEXT", help="Why, for the store's record.")]
_Force = Annotated[bool, Option("--force", help="Even if it could fail today's callers.")]


@commands.command("list")
def list_versions(models: Models = None) -> None:
    """List each version, with when it was activated. A star marks the active one."""
    store = store_of(models)
    versions, history = store.versions(), store.activations()
    if not versions:
        raise ModelError(
            f"the store {store.root} is empty; `churn train FILE` adds a version",
            code="empty_store",
        )
    say(f"Using the store {store.root}; the active version is {store.active() or 'none'}")
    rows = [("", "version", "recipe", "AUC", "trained on", "trained (UTC)", "activated (UTC)")]
    for version in versions:
        try:
            manifest = read_manifest(store.root / version)
            source = manifest.provenance
            about = (
                manifest.recipe,
                f"{manifest.metrics.auc:.4f}",
                source.file,
                f"{source.trained_at:%F %T}",
            )
        except ModelError:
            about = "damaged", "", "", ""
        times = ", ".join(f"{each.at:%F %T}" for each in history if each.version == version)
        rows.append(("*" if version == store.active() else "", version, *about, times or "never"))
    show_table(rows)
    if history:
        show("", "Activations")
        lines = [
            (
                f"{one.at:%F %T}",
                one.version,
                one.by or "",
                ": ".join(filter(None, ("rollback" if one.rollback else None, one.reason))),
            )
            for one in history
        ]
        show_table([("when (UTC)", "version", "by", "why"), *lines])


@commands.command()
def use(
    version: _Version, reason: _Reason = None, force: _Force = False, models: Models = None
) -> None:
    """Make a version the active one. A running service follows within three seconds."""
    store = store_of(models)
    store.activate(version, reason, force=force)
    say(f"Version {version} is now active in the store {store.root}")


@commands.command()
def rollback(reason: _Reason = None, force: _Force = False, models: Models = None) -> None:
    """Return to the version that was active before this one."""
    store = store_of(models)
    say(f"Version {store.roll_back(reason, force=force)} is active again in the store {store.root}")


@commands.command()
@with_options
def compare(version: _Version, place: JournalPlace, as_json: AsJson = False) -> None:
    """Replay the journal's records through a version, beside the active one."""
    from churn.journal import shadow

    workspace = place.workspace()
    active, challenger = workspace.models.store.load(), workspace.models.store.load(version)
    if version == active.version:
        raise ModelError(
            f"{version} is the active version; name the one to compare with it", code="same_version"
        )
    with workspace.the_journal(Permission.READ) as opened:
        replay = shadow.compare(opened.journal, active, challenger, user())
    if as_json:
        print_json(replay)
        return
    shift = replay.shift
    show(
        f"With {version} in place of {active.version}, for {counted(shift.customers, 'customer')}:",
        f"  The mean score goes from {shift.mean_now:.4f} to {shift.mean_then:.4f},"
        f" and a score moves by {shift.mean_change:.4f} on average.",
        f"  {counted(shift.verdicts_changed, 'verdict')} would change.",
        f"  {shift.riskiest_tenth_kept:.0%} of the riskiest tenth would stay in it.",
        "",
    )
    if replay.contest:
        show_contest(replay.contest, active.version, version)
    show(*replay.remarks)
