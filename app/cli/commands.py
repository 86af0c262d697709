"""Gathers the subcommands. Each imports its heavy libraries only when it runs."""

from importlib import metadata
from typing import Annotated

import typer

from app.cli import (
    campaign,
    customer,
    drift,
    evaluate,
    history,
    journal,
    models,
    openapi,
    retrain,
    score,
    serve,
    train,
)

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
    retrain.retrain,
    score.score,
    evaluate.evaluate,
    drift.drift,
    openapi.openapi,
):
    cli.command()(command)
cli.add_typer(history.commands, name="history")
cli.add_typer(models.commands, name="models")
cli.add_typer(campaign.commands, name="campaign")
cli.add_typer(journal.commands, name="journal")
cli.add_typer(customer.commands, name="customer")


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


program = typer.main.get_command(cli)
