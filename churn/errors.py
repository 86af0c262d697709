"""Failures that a user can mend. Anything else that is raised is a bug in churn.

A refused record is neither: it is a result, and its neighbours are still scored.
"""

from collections.abc import Callable
from string import Formatter
from typing import NamedTuple

INSTALL_TRAIN = (
    "install churn again with its train extra, as pip install '.[train]' does in a clone"
)

Naming = Callable[[str], str]


class Message(NamedTuple):
    """Something to tell the user, which each interface words with its own names for parameters.

    `advice` names parameters in braces, as in "choose one with {sheet}". It is a template, so
    text that came from a user belongs in `fact`.
    """

    fact: str
    advice: str = ""

    @property
    def parameters(self) -> list[str]:
        return [name for _, name, _, _ in Formatter().parse(self.advice) if name]

    def worded(self, naming: Naming) -> str:
        advice = self.advice.format_map({name: naming(name) for name in self.parameters})
        return "; ".join(filter(None, (self.fact, advice)))

    def __str__(self) -> str:
        return self.worded("`{}`".format)


class ChurnError(Exception):
    """One plain line that names the cause and, where there is one, the cure.

    Args:
        fact: What is wrong.
        advice: The cure, with the names of parameters in braces.

    Attributes:
        messages: These two as a `Message`, and any that callers have added.

    >>> error = InputError("the workbook has several sheets", "choose one with {sheet}")
    >>> str(error), error.parameters
    ('the workbook has several sheets; choose one with `sheet`', ['sheet'])
    """

    def __init__(self, fact: str = "", advice: str = "") -> None:
        super().__init__(fact, advice)
        self.messages = [Message(fact, advice)]

    @property
    def parameters(self) -> list[str]:
        """The parameters that could mend it."""
        return list(dict.fromkeys(name for one in self.messages for name in one.parameters))

    def worded(self, naming: Naming) -> str:
        return ". ".join(message.worded(naming) for message in self.messages)

    def __str__(self) -> str:
        return ". ".join(map(str, self.messages))


class InputError(ChurnError):
    """A table, a request body or an option cannot be used."""


class TooLargeError(InputError):
    """The input is past a stated limit."""


class NoRowsError(InputError):
    """A table has a header and nothing below it."""


class ModelError(ChurnError):
    """A model version or the store is missing, damaged or cannot be written."""


class JournalError(ChurnError):
    """The journal is missing, or cannot be read or written."""


class NotJsonError(InputError):
    """Text that was to be JSON is not. The message completes "it is"."""
