"""What each job may be asked: its parameters, with their defaults, help and checks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from churn.campaign.selection import Terms
from churn.errors import InputError
from churn.history.definition import Order
from churn.journal.replies import MOST_EARLIER, USUAL_EARLIER, USUAL_REASONS
from churn.models.reasons import MOST_REASONS
from churn.parameters import Column, Day, Name, Parameters, Period, Placeholder
from churn.tables.options import ReadOptions

_LONGEST_CAMPAIGN_NAME = 80

TABLE_FORMS = "CSV, a workbook, Parquet, JSON or SAS; db:NAME or a .sql file; or a history's .toml"


@dataclass(frozen=True)
class Upload:
    """A file that a caller sent. Messages call it `name`, and `limits` bound its reading."""

    path: Path
    name: str
    limits: ReadOptions


def _spaced(order: object) -> object:
    """A shell spells `day first` as `day-first`."""
    return order.replace("-", " ") if isinstance(order, str) else order


def _listed(tables: object) -> object:
    """One table stands for a list of one. Else pydantic would take a frame for its columns."""
    return tables if isinstance(tables, list | tuple) else [tables]


# A table is a path, a pandas or Polars frame, a list of records, or an `Upload`.
Source = Annotated[Any, Placeholder("FILE", positional=True)]
PlanSource = Annotated[Any, Placeholder("PLAN", positional=True)]
Reasons = Annotated[
    int,
    Field(ge=0, le=MOST_REASONS, description="Give this many fields that moved each score most."),
    Placeholder("N"),
]
AsOf = Annotated[
    Day, Field(description="Use only what came before this day. By default, all the data.")
]
Effects = Annotated[Name, Field(description="The name of effects that were learned.")]
Id = Annotated[Column, Field(description="The column of customer ids.")]
Dates = Annotated[
    Order | None,
    BeforeValidator(_spaced),
    Field(description="How to read a date such as 01/02/2026, where it is unclear."),
    Placeholder("[day-first|month-first|year-first]"),
]


class Reading(Parameters):
    """What a file may leave open about how to read it."""

    encoding: Name = Field(None, description="The table's text encoding.")
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark, where it is unclear."
    )
    sheet: Name = Field(None, description="The workbook's sheet to read.")

    @property
    def reading(self) -> ReadOptions:
        return ReadOptions(self.encoding, self.decimal, self.sheet)


class KeyColumns(Parameters):
    """The columns of ids and of who left, where their names do not show it."""

    id: Id = None
    target: Column = Field(None, description="The column that says who left.")
    positive: Annotated[str | None, Placeholder("VALUE")] = Field(
        None, description="The target's value for a leaver."
    )


class Skipping(Parameters):
    """Lists of customers who must not be called."""

    skip: Annotated[list[Any], BeforeValidator(_listed), Placeholder("FILE")] = Field(
        [], description="Lists of ids not to call."
    )
    skip_encoding: Name = Field(None, description="The skip lists' text encoding.")
    allow_unmatched_skip: bool = Field(False, description="Even if a skip list matches nobody.")


class ScoreRequest(Reading):
    """A table to score, for `Workspace.score`."""

    table: Source = Field(description=f"The customers: {TABLE_FORMS}.")
    reasons: Reasons = 0
    effects: Effects = None
    as_of: Day = Field(
        None, description="A history's cut-off, or the day of a flat table's scores in the journal."
    )
    id: Id = None
    ignore_drift: bool = Field(
        False, description="Even if a history's scores are implausibly high."
    )
    record: bool = Field(True, description="Record the scores, if there is a journal.")


class PlanRequest(Terms, Skipping, KeyColumns, Reading):
    """The customers and terms of a campaign, for `Workspace.plan`."""

    table: Source = Field(
        None, description=f"The customers: {TABLE_FORMS}. By default, the journal's current ones."
    )
    effects: Effects = None
    as_of: Day = Field(None, description="A history's cut-off, or the day of a flat table's data.")
    ignore_drift: bool = Field(False, description="Even if a column looks broken.")


class StartRequest(Skipping):
    """A plan to start, for `Workspace.start`."""

    plan: PlanSource = Field(description="The plan, or the file that it was saved to.")
    name: Name = Field(None, description="The campaign's name. By default, its first day.")
    on: Day = Field(None, description="The first day of calls. By default, today.")
    horizon: Period = Field(None, description='For a model that has none, as in "90 days".')
    drop_barred: bool = Field(False, description="Start without those who may no longer be called.")

    @field_validator("name")
    @classmethod
    def _plain(cls, name: str | None) -> str | None:
        if name is not None and not (name.strip() == name and name.isprintable()):
            raise InputError(advice="{name} must be plain text, with no space at either end")
        if name is not None and not 0 < len(name) <= _LONGEST_CAMPAIGN_NAME:
            raise InputError(advice=f"{{name}} takes up to {_LONGEST_CAMPAIGN_NAME} characters")
        return name


class OutcomesRequest(KeyColumns, Reading):
    """A table of who left, for `Workspace.outcomes`."""

    table: Source = Field(description=f"Who left, and when: {TABLE_FORMS}.")
    as_of: Day = Field(
        None, description="All who left before this day are in it. By default, from its dates."
    )
    since: Day = Field(None, description="The first day that a list of leavers covers.")
    absent_means: Literal["left", "unknown"] | None = Field(
        None, description="What became of scored customers whom the table lacks."
    )
    dates: Dates = None


class OptOutsRequest(Parameters):
    """A list of customers who must not be called, for `Workspace.opt_outs`."""

    table: Source = Field(description="Any list of ids, in the form of a skip list.")
    every_row: bool = Field(False, description="Even if it looks like a table of all customers.")
    id: Id = None
    encoding: Name = Field(None, description="The list's text encoding.")


class Pooling(Parameters):
    """Which of the journal's campaigns to measure, and how to split them."""

    campaign: Annotated[list[str], Placeholder("NAME")] = Field(
        [], description="Only these campaigns. By default, all that have their outcomes."
    )
    by: Column = Field(None, description="Split by a field, as it was before the calls.")


class ResultRequest(Pooling, KeyColumns, Reading):
    """The campaigns to measure, for `Workspace.result`."""

    plan: PlanSource = Field(None, description="One plan. By default, the journal's campaigns.")
    table: Annotated[Any, Placeholder("OUTCOMES", positional=True)] = Field(
        None, description="A later table of who left. By default, the journal's outcomes."
    )
    absent_means: Literal["left"] | None = Field(
        None, description="Customers whom the table of outcomes lacks have left."
    )


class EvaluateRequest(KeyColumns, Reading):
    """Customers whose outcome is known, for `Workspace.evaluate`."""

    table: Source = Field(None, description=f"The customers, with who left: {TABLE_FORMS}.")
    against: Annotated[str | None, Placeholder("VERSION")] = Field(
        None, description="Compare with this version on the same rows."
    )
    as_of: AsOf = None
    dates: Dates = None


class LookupOptions(Parameters):
    """How much to tell of a customer."""

    on: Day = Field(None, description="Give the score that stood on this day.")
    reasons: Reasons = USUAL_REASONS
    earlier: Annotated[int, Placeholder("N")] = Field(
        USUAL_EARLIER, ge=0, le=MOST_EARLIER, description="How many earlier scores to give."
    )


class CustomerRequest(LookupOptions):
    """A customer to look up, for `Workspace.customer`."""

    id: Annotated[str, Placeholder("ID", positional=True)] = Field(
        description="The customer's id, exactly as the exports have it.", coerce_numbers_to_str=True
    )
