"""Writes a history file for a person to read, from what its tables look like."""

import json
import os
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from churn.database.names import table_in
from churn.days import read_length
from churn.errors import InputError
from churn.formats.opening import open_table
from churn.history.file import UNSETTLED
from churn.history.inference import SAMPLE_CELLS, Proposal, Sample, propose
from churn.tables.options import Progress, ReadOptions, quietly


def draft(
    tables: Sequence[Path], horizon: str, folder: Path, progress: Progress = quietly
) -> tuple[str, int]:
    """The text of a history file for `folder`, and how many keys it leaves unsettled."""
    read_length(horizon, "horizon")
    samples, sources, unread = {}, {}, {}
    for number, path in enumerate(tables):
        progress("Looking at the tables", number / len(tables))
        in_database = table_in(path)
        stem = in_database.split(".")[-1] if in_database else path.resolve().name.split(".")[0]
        name = re.sub(r"[^\w-]+", "_", stem).lower() or "table"
        if name in sources:
            raise InputError(f"two tables would be called {name}; join their rows, or rename one")
        is_far = in_database or (path.is_absolute() and not path.is_relative_to(folder.resolve()))
        sources[name] = (path if is_far else Path(os.path.relpath(path, folder))).as_posix()
        try:
            with open_table(path, ReadOptions(first_cells=SAMPLE_CELLS)) as table:
                samples[name] = Sample(table)
        except InputError as error:
            if not error.parameters:
                raise
            unread[name] = Proposal()
            unread[name].set(error.parameters[0], UNSETTLED, error.worded("the key {}".format))
            for key in ("id", "time"):
                unread[name].set(key, UNSETTLED)
    proposals = propose(samples) | unread
    if not any("time" in proposal.keys for proposal in proposals.values()):
        raise InputError(
            "none of the tables has dated rows of customers, as a ledger or month-end balances"
            " have; a table with one row for each customer is trained on as it is"
        )

    lines = [
        *_comment(
            "Describes dated tables for churn. Read it through, since it was inferred from their"
            f' first rows. Training stops until each "{UNSETTLED}" is settled.'
        ),
        "",
        *_setting("horizon", horizon.strip(), "A score is the chance of leaving within this."),
        *_setting(
            "every", "1 month", "The step between the past cut-offs that training learns from."
        ),
        "",
        "[left]",
        *_leaving(proposals),
    ]
    for name, source in sources.items():
        lines += ["", f"[tables.{_key(name)}]", *_setting("source", source)]
        proposal = proposals[name]
        for key, value in proposal.keys.items():
            lines += _setting(key, value, proposal.comments[key], key in proposal.offered)
        if "time" in proposal.keys and "lag" not in proposal.keys:
            lines += _setting(
                "lag", "2 days", "If its rows reach the warehouse late:", offered=True
            )
    return "\n".join(lines) + "\n", sum(line.endswith(f'= "{UNSETTLED}"') for line in lines)


def _leaving(proposals: Mapping[str, Proposal]) -> Iterator[str]:
    closings = [(name, proposal) for name, proposal in proposals.items() if proposal.closed]
    # Of a customer's closing and an account's, the customer's is meant.
    closings.sort(key=lambda pair: "account" in pair[1].keys)
    for name, proposal in closings[:1]:
        if proposal.closed == UNSETTLED:
            comment = (
                f'Cannot tell which column of {name} is the closing date. Write "{name}.COLUMN".'
            )
            yield from _setting("closed", UNSETTLED, comment)
        else:
            comment = "A customer has left on this date. With several accounts, on the last one's."
            yield from _setting("closed", f"{name}.{proposal.closed}", comment)
    dated = [name for name, proposal in proposals.items() if "time" in proposal.keys]
    busiest = max(
        dated, key=lambda n: (proposals[n].keys.get("kind") == "events", proposals[n].rows)
    )
    comment = "With no row in this table for a whole horizon, a customer has left"
    if closings:
        comment = "To count as leavers also those with no row in this table for a whole horizon:"
    else:
        comment += '. No closing date was found; if there is one, add closed = "TABLE.COLUMN".'
    yield from _setting("inactive", busiest, comment, offered=bool(closings))


def _setting(key: str, value: object, comment: str = "", offered: bool = False) -> list[str]:
    return [*_comment(comment), f"{'# ' * offered}{key} = {_value(value)}"]


def _comment(text: str) -> list[str]:
    printable = "".join(each if each.isprintable() else " " for each in text)
    return [f"# {line}" for line in textwrap.wrap(printable, 96)]


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _value(name)


def _value(value: object) -> str:
    if isinstance(value, dict):
        pairs = (f"{_key(key)} = {_value(inner)}" for key, inner in value.items())
        return f"{{ {', '.join(pairs)} }}"
    # JSON's strings and lists are TOML's too, but for this one character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
