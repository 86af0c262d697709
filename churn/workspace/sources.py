"""Opens the tables that a request names, whether they are paths, frames or uploads."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from churn.formats.opening import open_sheets, open_table
from churn.history.features import Feature
from churn.history.file import is_history
from churn.history.opening import open_customers
from churn.models.version import ModelVersion
from churn.tables.options import Progress, ReadOptions
from churn.tables.table import Table
from churn.workspace.requests import Skipping, Upload


def open_flat(source: Any, reading: ReadOptions) -> AbstractContextManager[Table]:
    """Opens a flat table under a name without its folder, since the name may be stored."""
    name = Path(source).name if isinstance(source, str | os.PathLike) else None
    return open_table(*_located(source, reading, name))


def open_to_score(
    source: Any,
    model: ModelVersion,
    reading: ReadOptions,
    as_of: date | None,
    also: Sequence[str | Feature],
    progress: Progress,
) -> AbstractContextManager[Table]:
    """Opens a flat table, or computes a history's customers at `as_of`, with `also` beside them."""
    if is_history(source):
        history = model.manifest.history
        return open_customers(source, history, reading, as_of, also=also, progress=progress)
    return open_table(*_located(source, reading))


def open_list(source: Any, reading: ReadOptions) -> AbstractContextManager[Sequence[Table]]:
    """Opens a list of ids, with a table for each of its sheets."""
    return open_sheets(*_located(source, reading))


def open_skip_lists(request: Skipping, stack: ExitStack) -> list[Sequence[Table]]:
    reading = ReadOptions(request.skip_encoding, prefix="skip_")
    return [stack.enter_context(open_list(source, reading)) for source in request.skip]


def _located(
    source: Any, reading: ReadOptions, name: str | None = None
) -> tuple[Any, ReadOptions, str | None]:
    """The arguments of `open_table`. An upload brings its own name and limits."""
    if not isinstance(source, Upload):
        return source, reading, name
    chosen = {key: getattr(reading, key) for key in ("encoding", "decimal", "sheet", "prefix")}
    return source.path, replace(source.limits, **chosen), source.name
