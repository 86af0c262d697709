"""Reads a history file. Each fault in it is told with its line and its likely cure."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from churn.database.names import table_in
from churn.errors import InputError
from churn.history.definition import Definition, Leaving, TableDefinition
from churn.phrases import listed
from churn.records.spelling import fold_key
from churn.tables.options import MB, ReadOptions, encoding_named

# What `history init` writes where it cannot tell.
UNSETTLED = "?"

Key = tuple[str, ...]

_ONLY_DATED = ("kind", "ignore", "via", "exclude")
_ONLY_UNDATED = ("opened", "fixed")


def is_history(source: object) -> bool:
    return isinstance(source, str | Path) and Path(source).suffix.lower() == ".toml"


def files_of(path: Path) -> list[Path]:
    """A table's file; or a history file and those of its tables. No output may replace them."""
    if not is_history(path):
        return [path]
    file = HistoryFile(path)
    return [path, *(file.source(table)[0] for table in file.definition.tables.values())]


class HistoryFile:
    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path, self.name = path, name or str(path)
        try:
            if path.stat().st_size > MB:
                raise InputError(f"{self.name} is over the limit of 1 MB for a history file")
            self._text = path.read_text("utf-8-sig")
            written = tomllib.loads(self._text)
        except OSError as error:
            raise InputError(f"cannot read {self.name}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise InputError(f"{self.name} is not UTF-8, as TOML must be; save it so") from None
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            cure = "text goes in quotes, and a path with backslashes in single ones"
            raise InputError(f"{self.name} is not valid TOML: {error}; {cure}") from None
        for key in _unsettled(written):
            raise self.fault(key, f"{key[-1]} is still to be settled; see the comment above it")
        try:
            self.definition = Definition.model_validate(written)
        except ValidationError as error:
            # A misspelt key is also a missing one, and the misspelling is the cause.
            first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
            raise self._invalid(first) from None
        self._check_tables()
        self._check_leaving()

    def source(self, table: TableDefinition) -> tuple[Path, ReadOptions]:
        path = Path(table.source)
        path = self.path.parent / path.expanduser() if table_in(path) is None else path
        return path, ReadOptions(table.encoding, table.decimal, table.sheet)

    @contextmanager
    def naming_keys(self, table: str) -> Iterator[None]:
        """Words the reader's errors, which name options, with this table's keys instead."""
        try:
            yield
        except InputError as error:
            if str(error).startswith(self.name):
                raise
            raise self.fault(("tables", table), error.worded("the key {}".format)) from None

    def fault(self, key: Key, problem: str) -> InputError:
        """At the key's line; or, if it is not written, at that of its section."""
        best, section = (0, 0), []
        for number, line in enumerate(self._text.splitlines(), 1):
            if heading := re.match(r"\s*\[([^\]=]+)\]", line):
                here = section = _steps(heading[1])
            elif setting := re.match(r"([^#=]+)=", line):
                here = section + _steps(setting[1])
            else:
                continue
            if list(key[: len(here)]) == here and len(here) > best[0]:
                best = len(here), number
        return InputError(f"{self.name}{f', line {best[1]}' if best[1] else ''}: {problem}")

    def _invalid(self, error: ErrorDetails) -> InputError:
        key = tuple(step for step in error["loc"] if isinstance(step, str))
        if error["type"] == "extra_forbidden":
            keys = {1: Definition.model_fields, 2: Leaving.model_fields}
            known = keys.get(len(key), TableDefinition.model_fields)
            if key[-1] in Definition.model_fields:
                return self.fault(key, f"{key[-1]} belongs at the top, above every [section]")
            return self.fault(key, f"{key[-1]} is no key here{likely(key[-1], known)}")
        if error["type"] == "missing":
            where = f"[{'.'.join(key[:-1])}]" if key[1:] else "the file"
            return self.fault(key, f"{where} needs the key {key[-1]}")
        problem = re.sub("^Value error, |^Input ", "", error["msg"])
        problem = re.sub(r"a valid dictionary.*", "keys with values, as in { a = 1 }", problem)
        return self.fault(key, f"{key[-1]} {problem.replace('a valid string', 'text in quotes')}")

    def _check_tables(self) -> None:
        tables = self.definition.tables
        if not self.definition.dated:
            raise self.fault(("tables",), "no table has the key time, and a history needs one")
        for name, table in tables.items():
            at = "tables", name
            if not re.fullmatch(r"[\w-]+", name):
                raise self.fault(at, "a table's name takes letters, digits, - and _")
            for key in table.model_fields_set & {*(_ONLY_UNDATED if table.time else _ONLY_DATED)}:
                sort = "with no time" if table.time else "with a time"
                raise self.fault((*at, key), f"{key} is only for a table {sort}")
            if table.account and table.time and table.kind != "states":
                raise self.fault((*at, "account"), "account is not for events; see the key via")
            if fold_key(table.id) in map(fold_key, (table.time or "", *table.ignore)):
                raise self.fault(
                    (*at, "id"), f"{table.id} has another role; name the column of ids"
                )
            if table.encoding and not encoding_named(table.encoding):
                raise self.fault((*at, "encoding"), f"{table.encoding} is no known encoding")
            if table.via and table.via not in tables:
                raise self.fault(
                    (*at, "via"), f"{table.via} is no table{likely(table.via, tables)}"
                )
            if table.via and (tables[table.via].time or not tables[table.via].account):
                problem = (
                    "needs the key account, for the column that has this table's id, and no time"
                )
                raise self.fault((*at, "via"), f"[tables.{table.via}] {problem}")

    def _check_leaving(self) -> None:
        left, dated = self.definition.left, self.definition.dated
        if not (left.closed or left.inactive):
            raise self.fault(("left",), "[left] needs the key closed or inactive, or both")
        if left.inactive and left.inactive not in dated:
            problem = f"{left.inactive} is no table with a time{likely(left.inactive, dated)}"
            raise self.fault(("left", "inactive"), problem)
        undated = [name for name in self.definition.tables if name not in dated]
        if left.closed and not any(map(self.definition.closed_in, undated)):
            example = f'"{next(iter(undated), "customers")}.{left.closed.rpartition(".")[2]}"'
            problem = f"closed takes a table with no time and its column, as in {example}"
            raise self.fault(("left", "closed"), problem)


def likely(wrong: str, known: Iterable[str]) -> str:
    """The end of a message about a wrong name."""
    names = {name.casefold(): name for name in known if name}
    close = get_close_matches(wrong.casefold(), names, n=1)
    return (
        f"; did you mean {names[close[0]]}?"
        if close
        else f"; there are: {listed(names.values(), 40)}"
    )


def _steps(key: str) -> list[str]:
    return [step.strip(" \t\"'") for step in key.split(".")]


def _unsettled(written: object, key: Key = ()) -> Iterator[Key]:
    if written == UNSETTLED:
        yield key
    elif isinstance(written, dict):
        for name, inner in written.items():
            yield from _unsettled(inner, (*key, name))
