"""Failures that a user can mend. Anything else that is raised is a bug in churn.

A refused record is neither: it is a result, and its neighbours are still scored.
"""

INSTALL_TRAIN = "install the train extra: pip install '.[train]' in a clone"


class ChurnError(Exception):
    """Its message is one plain line that names the cause and, where there is one, the cure."""


class InputError(ChurnError):
    """A table, a request body or an option cannot be used."""


class TooLargeError(InputError):
    """The input is past a stated limit."""


class NoRowsError(InputError):
    """A table has a header and nothing below it."""


class ModelError(ChurnError):
    """A model version or the store is missing, damaged or cannot be written."""


class NotJsonError(InputError):
    """Text that was to be JSON is not. The message completes "it is"."""
