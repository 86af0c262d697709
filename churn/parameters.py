"""The base of every job's request: named parameters with their defaults, help and checks.

The command line's options, the HTTP forms and the OpenAPI document are all made from these models,
so a parameter is written once, and means the same in each of them and in Python.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from churn.days import Duration, read_day, read_length
from churn.errors import InputError

# What a value must be, by the start of the name that pydantic gives its fault.
_RULES = {
    "missing": "is required",
    "float": "must be a number",
    "finite": "must be a number",
    "int": "must be a whole number",
    "bool": "must be true or false",
    "string": "must be text",
    "list": "must be a list",
    "literal": "must be {expected}",
    "greater": "must be at least {ge}",
    "less": "must be at most {le}",
}


@dataclass(frozen=True)
class Placeholder:
    """The word that stands for a parameter's value in help, and whether it needs no name."""

    word: str
    positional: bool = False


class Parameters(BaseModel):
    """Parameters that have been checked. A wrong one raises `InputError`, which names it."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        """Adds each parameter's description to the docstring, where `help` shows it."""
        lines = (f"    {name}: {field.description}" for name, field in cls.model_fields.items())
        cls.__doc__ = "\n".join([cls.__doc__ or "", "", "Args:", *lines])

    @model_validator(mode="wrap")
    @classmethod
    def _refuse_by_name(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        try:
            return validate(given)
        except ValidationError as error:
            fault = error.errors()[0]
        name, kind = str(fault["loc"][0]), fault["type"].partition("_")[0]
        if kind == "extra":
            raise InputError(f"this job has no parameter {name}", code="unknown_parameter")
        rule = _RULES.get(kind, "is not valid").format_map(fault.get("ctx", {}))
        raise InputError(advice=f"{{{name}}} {rule}")


def _day(given: date | str | None, about: ValidationInfo) -> date | None:
    return read_day(given, about.field_name or "")


def _duration(given: Duration | str | None, about: ValidationInfo) -> Duration | None:
    return None if given is None else read_length(str(given), about.field_name or "")


Column = Annotated[str | None, Placeholder("COL")]
Columns = Annotated[list[str], Placeholder("COL")]
Name = Annotated[str | None, Placeholder("NAME")]
Day = Annotated[date | None, BeforeValidator(_day), Placeholder("DATE")]
Period = Annotated[
    Duration | None, PlainValidator(_duration, json_schema_input_type=str), Placeholder("PERIOD")
]
