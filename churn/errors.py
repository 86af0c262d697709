"""Errors that a user can mend, and notices that say what was assumed or done.

Each has a stable code, by which programs and tests know it, and English text for people. Any other
exception is a bug in churn. A refused record is not an error but a result, and the records around
it are still scored.
"""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from string import Formatter
from typing import Any

INSTALL_TRAIN = (
    "install churn again with its train extra, as pip install '.[train]' does in a clone"
)

# Gives an interface's own name for a parameter.
Naming = Callable[[str], str]


@dataclass
class Notice:
    """Something to tell the user.

    Attributes:
        code: A name for this kind of notice, in snake case, which stays the same between releases.
        fact: What was found or done. It may quote the user's text.
        advice: What to do about it. This is a template that names parameters in braces, as in
            "choose one with {sheet}", so it never holds the user's text.
        values: The counts, days and names that a program may need, as JSON values.
        personal: Whether it may show a customer's data. Such a notice is shown to whoever asked,
            and is never stored or logged.
        message: The fact and the advice as one line, with parameters in backticks.
    """

    code: str
    fact: str
    advice: str = ""
    _: KW_ONLY
    values: Mapping[str, Any] = field(default_factory=dict)
    personal: bool = False
    message: str = field(init=False)

    def __post_init__(self) -> None:
        self.message = self.worded("`{}`".format)

    @property
    def parameters(self) -> list[str]:
        """The parameters that the advice names."""
        return [name for _, name, _, _ in Formatter().parse(self.advice) if name]

    def worded(self, naming: Naming) -> str:
        """The fact and the advice as one line, with an interface's own names for parameters."""
        advice = self.advice.format_map({name: naming(name) for name in self.parameters})
        return "; ".join(filter(None, (self.fact, advice)))

    def __str__(self) -> str:
        return self.message


class ChurnError(Exception):
    """One plain line that names the cause and, where there is one, the cure.

    Args:
        fact: What is wrong.
        advice: The cure, with the names of parameters in braces.
        code: The stable name of the cause. With advice and no fact, it is `invalid_parameter`.
        values: The counts, days and names that a program may need.
        personal: Whether the fact or the values may show a customer's data.

    Attributes:
        messages: All of these as a `Notice`, and then any notices that callers have added.

    >>> fact = "the workbook has several sheets"
    >>> error = InputError(fact, "choose one with {sheet}", code="several_sheets")
    >>> error.code, str(error), error.parameters
    ('several_sheets', 'the workbook has several sheets; choose one with `sheet`', ['sheet'])
    """

    default_code = "failed"

    def __init__(
        self,
        fact: str = "",
        advice: str = "",
        *,
        code: str | None = None,
        values: Mapping[str, Any] | None = None,
        personal: bool = False,
    ) -> None:
        super().__init__(fact, advice)
        code = code or (self.default_code if fact else "invalid_parameter")
        self.messages = [Notice(code, fact, advice, values=values or {}, personal=personal)]

    @property
    def code(self) -> str:
        """The stable name of the cause."""
        return self.messages[0].code

    @property
    def parameters(self) -> list[str]:
        """The parameters that could mend it."""
        return list(dict.fromkeys(name for one in self.messages for name in one.parameters))

    def worded(self, naming: Naming) -> str:
        """The whole error as one line, with an interface's own names for parameters."""
        return ". ".join(message.worded(naming) for message in self.messages)

    def __str__(self) -> str:
        return ". ".join(map(str, self.messages))


class InputError(ChurnError):
    """A table, a request body or an option cannot be used."""

    default_code = "invalid_input"


class TooLargeError(InputError):
    """The input is past a stated limit."""

    default_code = "too_large"


class NoRowsError(InputError):
    """A table has a header and nothing below it."""

    default_code = "no_rows"


class NotJsonError(InputError):
    """Text that should be JSON is not. The message completes a sentence that starts "it is"."""

    default_code = "not_json"


class NotFoundError(InputError):
    """There is no journal, or it holds nothing under the id that was asked for."""

    default_code = "not_found"


class AmbiguousIdError(InputError):
    """An id to erase matches others only loosely. `values["candidates"]` lists them."""

    default_code = "ambiguous_id"


class ForbiddenError(ChurnError):
    """The actor may not do this job."""

    default_code = "forbidden"


class ModelError(ChurnError):
    """A model version or the store is missing, damaged or cannot be written."""

    default_code = "unusable_model"


class JournalError(ChurnError):
    """The journal is missing, or cannot be read or written."""

    default_code = "unusable_journal"
