"""The `churn` command. A failure that the user can mend is one line and exit status 2."""

import gc
import signal
import sys
import traceback
from importlib import metadata
from typing import Annotated

import typer

from app.commands import campaign, drift, evaluate, models, openapi, score, serve, train
from app.commands.terminal import as_option, say
from churn.errors import ChurnError
from churn.scratch import clear_abandoned

cli = typer.Typer(
    help="Train a bank's customer-churn model, score customers with it, and serve it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    serve.serve,
    train.train,
    score.score,
    evaluate.evaluate,
    drift.drift,
    openapi.openapi,
):
    cli.command()(command)
cli.add_typer(models.commands, name="models")
cli.add_typer(campaign.commands, name="campaign")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"churn {metadata.version('churn')}")
        raise typer.Exit


@cli.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show churn's version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Unwinding, rather than dying on the spot, removes drafts and unpacked copies of tables.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        clear_abandoned()
        cli()
    except (ChurnError, OSError) as error:
        say(f"churn: {error.worded(as_option) if isinstance(error, ChurnError) else error}")
        sys.exit(2)
    except Exception:
        # Python's own status for a crash is 1, which from `churn drift` would mean drift.
        traceback.print_exc()
        sys.exit(70)
    finally:
        gc.freeze()  # Spares the exit a walk through every library's objects.
