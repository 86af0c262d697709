"""Arguments and options that several commands share."""

import os
from pathlib import Path
from typing import Annotated, Literal, get_args

from typer import Argument, Option

from app.cli.terminal import say
from app.settings import Settings, announce
from churn.database import names
from churn.history.definition import Order
from churn.models.reasons import MOST_REASONS
from churn.models.version import ModelVersion

FILE_HELP = "CSV, a workbook, Parquet, JSON or SAS; db:NAME or a .sql file; or a history's .toml."
File = Annotated[Path, Argument(metavar="FILE", help=FILE_HELP)]
AsOf = Annotated[
    str | None,
    Option(
        metavar="DATE", help="Use only what came before.  [default: the day after the data end]"
    ),
]
Dates = Annotated[
    Literal["day-first", "month-first", "year-first"] | None,
    Option(help="How to read a date such as 01/02/2026, where it is unclear."),
]
Models = Annotated[Path | None, Option(metavar="DIR", help="The model store.  [default: ./models]")]
Journal = Annotated[
    str | None,
    Option(metavar="PATH|URL", help="A SQLite file, or PostgreSQL.  [default: ./journal.db]"),
]


def _use_database(url: str | None) -> None:
    """Tables are opened in many places, each of which finds the URL in the environment."""
    os.environ.update({names.VARIABLE: url} if url else {})


Database = Annotated[
    str | None,
    Option(metavar="URL", callback=_use_database, help="Where db:NAME and .sql files are."),
]
Demo = Annotated[bool, Option("--demo", help="Use the demo model.")]
Reasons = Annotated[
    int,
    Option(
        min=0, max=MOST_REASONS, metavar="N", help="Give the N fields that moved each score most."
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print the figures as JSON.")]

Effects = Annotated[str | None, Option(metavar="NAME", help="What `campaign learn` saved.")]
Campaigns = Annotated[
    list[str] | None, Option(metavar="NAME", help="Only this campaign. Repeatable.")
]
Skip = Annotated[list[Path] | None, Option(metavar="FILE", help="Ids not to call. Repeatable.")]
AllowUnmatchedSkip = Annotated[
    bool, Option("--allow-unmatched-skip", help="Even if a skip list matches nobody.")
]
SkipEncoding = Annotated[str | None, Option(metavar="NAME", help="The skip lists' text encoding.")]


def columns(help_text: str) -> object:
    return Option(metavar="COL", help=f"{help_text} Repeatable.")


Target = Annotated[str | None, Option(metavar="COL", help="The column that says who left.")]
Positive = Annotated[str | None, Option(metavar="VALUE", help="The target's value for a leaver.")]
Id = Annotated[str | None, Option("--id", metavar="COL", help="The column of customer ids.")]
Exclude = Annotated[list[str] | None, columns("Leave a column out.")]
Category = Annotated[list[str] | None, columns("Read a column as categories.")]
Keep = Annotated[list[str] | None, columns("Use a column that would be left out.")]
AbsentMeans = Annotated[
    Literal["left"] | None, Option(help="Customers whom the outcomes file lacks have left.")
]

Encoding = Annotated[str | None, Option(metavar="NAME", help="The table's text encoding.")]
Decimal = Annotated[Literal[".", ","] | None, Option(help="The decimal mark, where it is unclear.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet to read.")]


def date_order(dates: str | None) -> Order | None:
    """`day-first`, as a history file and Python spell it."""
    return next((order for order in get_args(Order) if order.replace(" ", "-") == dates), None)


def chosen_model(models: Path | None, demo: bool) -> ModelVersion:
    model = Settings.read(models=models, demo=demo).load_model()
    say(announce(model))
    return model
