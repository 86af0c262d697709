"""Options that belong to the command line alone, and the workspace that they name."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field
from typer import Argument, Option

from app.cli.terminal import say
from app.settings import Settings, revealed
from churn import Workspace
from churn.database import names
from churn.models.store import Store
from churn.models.version import ModelVersion
from churn.parameters import Columns, Parameters
from churn.tables.options import Progress, quietly
from churn.workspace.model_finder import announce
from churn.workspace.requests import TABLE_FORMS, AsOf, KeyColumns


def _use_database(url: str | None) -> None:
    """Puts the URL in the environment, where each place that opens a table finds it."""
    if url:
        os.environ[names.VARIABLE] = url


File = Annotated[Path, Argument(metavar="FILE", help=f"{TABLE_FORMS}.")]
Models = Annotated[Path | None, Option(metavar="DIR", help="The model store.  [default: ./models]")]
Journal = Annotated[
    str | None,
    Option(metavar="PATH|URL", help="A SQLite file, or PostgreSQL.  [default: ./journal.db]"),
]
Database = Annotated[
    str | None,
    Option(metavar="URL", callback=_use_database, help="Where db:NAME and .sql files are."),
]
Demo = Annotated[bool, Option("--demo", help="Use the demo model.")]
AsJson = Annotated[bool, Option("--json", help="Print the figures as JSON.")]
NewName = Annotated[str | None, Option(help="The name to save it under.  [default: the time]")]


class CutOff(Parameters):
    """The day at which to take a history."""

    as_of: AsOf = None


class ColumnChoices(KeyColumns):
    """What to overrule of the way that training takes a table's columns."""

    exclude: Columns = Field([], description="Leave a column out.")
    category: Columns = Field([], description="Read a column as categories.")
    keep: Columns = Field([], description="Use a column that would be left out.")


class _TerminalWorkspace(Workspace):
    """Says which model it uses, before the work starts."""

    def load_model(self) -> ModelVersion:
        model = super().load_model()
        say(announce(model))
        return model


@dataclass(kw_only=True)
class JournalPlace:
    """Where the store and the journal are."""

    journal: Journal = None
    models: Models = None

    @property
    def settings(self) -> Settings:
        return Settings.read(self.models, False, self.journal)

    def workspace(self, progress: Progress = quietly) -> Workspace:
        settings = self.settings
        return _TerminalWorkspace(
            settings.models,
            revealed(settings.journal),
            demo=settings.demo,
            engine=settings.engine,
            progress=progress,
        )


@dataclass(kw_only=True)
class TablePlace(JournalPlace):
    """The same, for a command that reads or writes tables, which may be in a database."""

    database: Database = None


@dataclass(kw_only=True)
class ModelPlace(TablePlace):
    """The same, for a command that can use the demo model."""

    demo: Demo = False

    @property
    def settings(self) -> Settings:
        return Settings.read(self.models, self.demo, self.journal)


def store_of(models: Path | None) -> Store:
    return Settings.read(models, demo=False).finder.store


def chosen_model(models: Path | None, demo: bool) -> ModelVersion:
    return ModelPlace(models=models, demo=demo).workspace().load_model()
