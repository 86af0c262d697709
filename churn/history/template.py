"""Writes the history file that `history init` proposes, with comments for a person to read."""

import os
import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

import tomlkit
from tomlkit.items import InlineTable, Table

from churn.database.names import table_in
from churn.days import read_length
from churn.errors import InputError
from churn.formats.opening import open_table
from churn.history.file import UNSETTLED, key_name, unsettled_keys
from churn.history.inference import SAMPLE_CELLS, Proposal, Sample, Setting, propose
from churn.tables.options import Progress, ReadOptions, quietly

# With its "# ", a line of a comment stays within 100 columns.
_COMMENT_WIDTH = 96
_INTRODUCTION = (
    "Describes dated tables for churn. Read it through, since it was inferred from their"
    f' first rows. Training stops until each "{UNSETTLED}" is settled.'
)
_EVERY = Setting("1 month", "The step between the past cut-offs that training learns from.")
_LAG = Setting("2 days", "If its rows reach the warehouse late:", is_offer=True)

type _Section = tomlkit.TOMLDocument | Table


def draft(
    tables: Sequence[Path], horizon: str, folder: Path, progress: Progress = quietly
) -> tuple[str, int]:
    """The text of a history file for `folder`, and how many keys it leaves unsettled."""
    read_length(horizon, "horizon")
    paths = _by_name(tables)
    proposals = _proposals(paths, progress)

    document = tomlkit.document()
    _add_comment(document, _INTRODUCTION)
    document.add(tomlkit.nl())
    horizon_setting = Setting(horizon.strip(), "A score is the chance of leaving within this.")
    _add_settings(document, {"horizon": horizon_setting, "every": _EVERY})
    document["left"] = _add_settings(tomlkit.table(), _leaving(proposals))
    sections = tomlkit.table(is_super_table=True)
    for name, path in paths.items():
        settings = {"source": Setting(_source(path, folder))} | proposals[name].settings
        if "time" in settings:
            settings.setdefault("lag", _LAG)
        sections[name] = _add_settings(tomlkit.table(), settings)
    document["tables"] = sections
    return document.as_string(), len(list(unsettled_keys(document.unwrap())))


def _by_name(tables: Sequence[Path]) -> dict[str, Path]:
    """The tables by the names that their sections will have."""
    paths: dict[str, Path] = {}
    for path in tables:
        in_database = table_in(path)
        stem = in_database.split(".")[-1] if in_database else path.resolve().name.split(".")[0]
        name = re.sub(r"[^\w-]+", "_", stem).lower() or "table"
        if name in paths:
            fact = f"two tables would be called {name}; join their rows, or rename one"
            raise InputError(fact, code="duplicate_table")
        paths[name] = path
    return paths


def _source(path: Path, folder: Path) -> str:
    """A table's path relative to `folder`, unless it is in a database or was given outside it."""
    if table_in(path) or (path.is_absolute() and not path.is_relative_to(folder.resolve())):
        return path.as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()


def _proposals(paths: Mapping[str, Path], progress: Progress) -> dict[str, Proposal]:
    """A proposal for each table. One that cannot be read without an answer gets a question."""
    samples, unread = {}, {}
    for number, (name, path) in enumerate(paths.items()):
        progress("Looking at the tables", number / len(paths))
        try:
            with open_table(path, ReadOptions(first_cells=SAMPLE_CELLS)) as table:
                samples[name] = Sample(table)
        except InputError as error:
            if not error.parameters:
                raise
            question = {error.parameters[0]: Setting(UNSETTLED, error.worded(key_name))}
            unread[name] = Proposal(question | dict.fromkeys(("id", "time"), Setting(UNSETTLED)))
    proposals = propose(samples) | unread
    if not any("time" in proposal.settings for proposal in proposals.values()):
        raise InputError(
            "none of the tables has dated rows of customers, as a ledger or month-end balances"
            " have; a table with one row for each customer is trained on as it is",
            code="no_dated_table",
        )
    return proposals


def _leaving(proposals: Mapping[str, Proposal]) -> dict[str, Setting]:
    """The settings of `[left]`: a closing date if a table has one, and otherwise inactivity."""
    dated = {name: proposal for name, proposal in proposals.items() if "time" in proposal.settings}
    busiest = max(dated, key=lambda name: (dated[name].value("kind") == "events", dated[name].rows))
    with_closings = [name for name, proposal in proposals.items() if proposal.closed]
    if not with_closings:
        comment = (
            "With no row in this table for a whole horizon, a customer has left."
            ' No closing date was found; if there is one, add closed = "TABLE.COLUMN".'
        )
        return {"inactive": Setting(busiest, comment)}

    # A customer's closing date is preferred to an account's.
    name = min(with_closings, key=lambda name: "account" in proposals[name].settings)
    if proposals[name].closed == UNSETTLED:
        comment = f'Cannot tell which column of {name} is the closing date. Write "{name}.COLUMN".'
        closed = Setting(UNSETTLED, comment)
    else:
        comment = "A customer has left on this date. With several accounts, on the last one's."
        closed = Setting(f"{name}.{proposals[name].closed}", comment)
    comment = "To count as leavers also those with no row in this table for a whole horizon:"
    return {"closed": closed, "inactive": Setting(busiest, comment, is_offer=True)}


def _add_settings(section: _Section, settings: Mapping[str, Setting]) -> _Section:
    for key, (value, comment, is_offer) in settings.items():
        _add_comment(section, comment)
        item = _inline(value) if isinstance(value, dict) else value
        if is_offer:
            section.add(tomlkit.comment(tomlkit.dumps({key: item}).strip()))
        else:
            section[key] = item
    return section


def _add_comment(section: _Section, text: str) -> None:
    printable = "".join(character if character.isprintable() else " " for character in text)
    for line in textwrap.wrap(printable, _COMMENT_WIDTH):
        section.add(tomlkit.comment(line))


def _inline(pairs: Mapping[str, object]) -> InlineTable:
    """A table on one line, with a space inside each brace."""
    table = tomlkit.inline_table()
    table.add(tomlkit.ws(" "))
    table.update(pairs)
    table.add(tomlkit.ws(" "))
    return table
