"""Opens a history file wherever a table is wanted. The heavy imports wait until one is given."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from churn.errors import InputError
from churn.formats.opening import Customers, open_table
from churn.history.features import Feature, FeatureSet
from churn.history.file import is_history
from churn.tables.options import Progress, ReadOptions, quietly
from churn.tables.table import Table


@contextmanager
def open_customers(
    source: Customers,
    trained: FeatureSet | None,
    reading: ReadOptions | None = None,
    as_of: date | None = None,
    *,
    also: Sequence[str | Feature] = (),
    progress: Progress = quietly,
) -> Iterator[Table]:
    """Opens a table, or a history file as its customers with a version's features."""
    if is_history_for(source, reading, as_of):
        from churn.history.tables import customers_of

        yield customers_of(
            Path(str(source)), require_history(trained), as_of, also=also, progress=progress
        )
    else:
        with open_table(source, reading) as table:
            yield table


def is_history_for(
    source: object, reading: ReadOptions | None, as_of: date | None, **flat: object
) -> bool:
    """Whether it is a history file. Raises `InputError` on an option that is for the other kind.

    `flat` are further options that only a flat table takes.
    """
    if not is_history(source):
        if as_of is not None:
            raise InputError(advice="{as_of} is for a history file; a table is taken as it stands")
        return False
    flat |= {key: getattr(reading, key, None) for key in ("encoding", "decimal", "sheet")}
    if given := [name for name, value in flat.items() if value is not None]:
        advice = f"{{{given[0]}}} is for a flat table; a history file settles that itself"
        raise InputError(advice=advice)
    return True


def require_history(trained: FeatureSet | None) -> FeatureSet:
    """A version's features of a history. Raises `InputError` if it has none."""
    if trained is None:
        raise InputError(
            "this model was trained on a flat table, and so cannot score a history;"
            " train on the history file, and make that version active",
            code="flat_table_needed",
        )
    return trained
