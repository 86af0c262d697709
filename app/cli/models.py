from typing import Annotated

from typer import Argument, Option, Typer

from app.cli.options import Models
from app.cli.terminal import say, show_table
from app.settings import Settings
from churn.errors import ModelError
from churn.models.manifest import read_manifest

commands = Typer(help="List the store's versions, and choose the active one.", no_args_is_help=True)


@commands.command("list")
def list_versions(models: Models = None) -> None:
    """List each version, with when it was activated. A star marks the active one."""
    store = Settings.read(models, demo=False).store
    versions, history = store.versions(), store.activations()
    if not versions:
        raise ModelError(f"the store {store.root} is empty; `churn train FILE` adds a version")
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


@commands.command()
def use(
    version: Annotated[str, Argument(metavar="VERSION", help="The name of a version's folder.")],
    models: Models = None,
    force: Annotated[
        bool, Option("--force", help="Even if it could fail today's callers.")
    ] = False,
) -> None:
    """Make a version the active one. A running service follows within three seconds."""
    store = Settings.read(models, demo=False).store
    store.activate(version, force=force)
    say(f"Version {version} is now active in the store {store.root}")
