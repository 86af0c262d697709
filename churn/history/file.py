"""Reads and checks a history file. Each fault is reported with its line and its likely cure."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from churn.database.names import table_in
from churn.errors import InputError, TooLargeError
from churn.history.definition import Definition, Leaving, TableDefinition
from churn.phrases import listed
from churn.records.spelling import fold_key
from churn.tables.options import MB, ReadOptions, encoding_named

# What `history init` writes where it cannot tell.
UNSETTLED = "?"

# The steps to a key, such as ("tables", "ledger", "time").
Key = tuple[str, ...]

_ONLY_DATED = ("kind", "ignore", "via", "exclude")
_ONLY_UNDATED = ("opened", "fixed")
# What to say of a key, for each type of pydantic's errors. The braces take the error's context.
_EXPECTATIONS = {
    "string_type": "should be text in quotes",
    "dict_type": "should be keys with values, as in {{ a = 1 }}",
    "model_type": "should be keys with values, as in {{ a = 1 }}",
    "literal_error": "should be {expected}",
    "duration": "must be {expected}",
}


class HistoryFileError(InputError):
    """A fault that is already worded with the history file's name and line."""


def is_history(source: object) -> bool:
    return isinstance(source, str | Path) and Path(source).suffix.lower() == ".toml"


def files_of(path: Path) -> list[Path]:
    """The files that an input consists of, which no output may replace."""
    if not is_history(path):
        return [path]
    file = HistoryFile(path)
    return [path, *(file.source(table)[0] for table in file.definition.tables.values())]


class HistoryFile:
    """A history file, read and checked. Messages call it `name`, or else by its path."""

    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path, self.name = path, name or str(path)
        try:
            if path.stat().st_size > MB:
                raise TooLargeError(f"{self.name} is over the limit of 1 MB for a history file")
            self._text = path.read_text("utf-8-sig")
            written = tomllib.loads(self._text)
        except OSError as error:
            fact = f"cannot read {self.name}: {error.strerror}"
            raise InputError(fact, code="unreadable_file") from None
        except UnicodeDecodeError:
            fact = f"{self.name} is not UTF-8, as TOML must be; save it so"
            raise InputError(fact, code="wrong_encoding") from None
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            cure = "text goes in quotes, and a path with backslashes in single ones"
            fact = f"{self.name} is not valid TOML: {error}; {cure}"
            raise InputError(fact, code="not_toml") from None
        if key := next(unsettled_keys(written), None):
            problem = f"{key[-1]} is still to be settled; see the comment above it"
            raise self.fault(key, problem, "unsettled_key")
        try:
            self.definition = Definition.model_validate(written)
        except ValidationError as error:
            # A misspelt key is also a missing one, and the misspelling is the cause.
            first = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
            raise self._invalid(first) from None
        if not self.definition.dated:
            problem = "no table has the key time, and a history needs one"
            raise self.fault(("tables",), problem, "no_dated_table")
        for table_name, table in self.definition.tables.items():
            self._check_table(table_name, table)
        self._check_leaving()

    def source(self, table: TableDefinition) -> tuple[Path, ReadOptions]:
        """Where a table is, and how to read it."""
        path = Path(table.source)
        if table_in(path) is None:
            path = self.path.parent / path.expanduser()
        return path, ReadOptions(table.encoding, table.decimal, table.sheet)

    @contextmanager
    def naming_keys(self, table: str) -> Iterator[None]:
        """Rewords a reader's errors, so that they name this table's keys in place of options."""
        try:
            yield
        except HistoryFileError:
            raise
        except InputError as error:
            problem = error.worded(key_name)
            personal = any(message.personal for message in error.messages)
            raise self.fault(("tables", table), problem, error.code, personal=personal) from None

    def fault(
        self, key: Key, problem: str, code: str, *, personal: bool = False
    ) -> HistoryFileError:
        """An error that names the file and the line of a key."""
        line = self._line_of(key)
        place = f"{self.name}, line {line}" if line else self.name
        return HistoryFileError(f"{place}: {problem}", code=code, personal=personal)

    def _line_of(self, key: Key) -> int | None:
        """The number of the key's line or, if the key is not written, of its section's."""
        best_line, best_depth, section = None, 0, []
        for number, line in enumerate(self._text.splitlines(), 1):
            if heading := re.match(r"\s*\[([^\]=]+)\]", line):
                steps = section = _steps(heading[1])
            elif setting := re.match(r"([^#=]+)=", line):
                steps = section + _steps(setting[1])
            else:
                continue
            if list(key[: len(steps)]) == steps and len(steps) > best_depth:
                best_line, best_depth = number, len(steps)
        return best_line

    def _invalid(self, error: ErrorDetails) -> HistoryFileError:
        """Words one of pydantic's errors, by its type, in the terms of TOML."""
        key = tuple(step for step in error["loc"] if isinstance(step, str))
        name = key[-1]
        match error["type"]:
            case "extra_forbidden" if name in Definition.model_fields:
                problem = f"{name} belongs at the top, above every [section]"
                return self.fault(key, problem, "misplaced_key")
            case "extra_forbidden":
                keys_by_depth = {1: Definition.model_fields, 2: Leaving.model_fields}
                known = keys_by_depth.get(len(key), TableDefinition.model_fields)
                problem = f"{name} is no key here{suggestion(name, known)}"
                return self.fault(key, problem, "unknown_key")
            case "missing":
                section = f"[{'.'.join(key[:-1])}]" if key[1:] else "the file"
                return self.fault(key, f"{section} needs the key {name}", "missing_key")
        expectation = _EXPECTATIONS.get(error["type"], "cannot have this value")
        problem = f"{name} {expectation.format_map(error.get('ctx', {}))}"
        return self.fault(key, problem, "invalid_value")

    def _check_table(self, name: str, table: TableDefinition) -> None:
        tables, at = self.definition.tables, ("tables", name)
        if not re.fullmatch(r"[\w-]+", name):
            raise self.fault(at, "a table's name takes letters, digits, - and _", "invalid_name")
        for key in _ONLY_UNDATED if table.time else _ONLY_DATED:
            if key in table.model_fields_set:
                sort, cure = ("no time", "delete") if table.time else ("a time", "add")
                problem = (
                    f"{key} is only for a table with {sort}; delete it, or {cure} the key time"
                )
                raise self.fault((*at, key), problem, "misplaced_key")
        if table.account and table.time and table.kind != "states":
            problem = "account is not for events; see the key via"
            raise self.fault((*at, "account"), problem, "misplaced_key")
        if fold_key(table.id) in map(fold_key, (table.time or "", *table.ignore)):
            problem = f"{table.id} has another role; name the column of ids"
            raise self.fault((*at, "id"), problem, "column_has_two_roles")
        if table.encoding and not encoding_named(table.encoding):
            problem = f"{table.encoding} is no known encoding"
            raise self.fault((*at, "encoding"), problem, "unknown_encoding")
        if table.via and table.via not in tables:
            problem = f"{table.via} is no table{suggestion(table.via, tables)}"
            raise self.fault((*at, "via"), problem, "unknown_table")
        if table.via and (tables[table.via].time or not tables[table.via].account):
            problem = (
                f"[tables.{table.via}] needs the key account, for the column that has this table's"
                " id, and no time"
            )
            raise self.fault((*at, "via"), problem, "missing_key")

    def _check_leaving(self) -> None:
        left, dated = self.definition.left, self.definition.dated
        if not (left.closed or left.inactive):
            problem = "[left] needs the key closed or inactive, or both"
            raise self.fault(("left",), problem, "missing_key")
        if left.inactive and left.inactive not in dated:
            problem = f"{left.inactive} is no table with a time{suggestion(left.inactive, dated)}"
            raise self.fault(("left", "inactive"), problem, "unknown_table")
        undated = [name for name in self.definition.tables if name not in dated]
        if left.closed and not any(map(self.definition.closed_in, undated)):
            example = f'"{next(iter(undated), "customers")}.{left.closed.rpartition(".")[2]}"'
            problem = f"closed takes a table with no time and its column, as in {example}"
            raise self.fault(("left", "closed"), problem, "unknown_table")


def key_name(parameter: str) -> str:
    """What a history file calls one of the reader's parameters."""
    return f"the key {parameter}"


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """The end of a message about a wrong name: the nearest known name, or else all of them."""
    names = {name.casefold(): name for name in known if name}
    if nearest := get_close_matches(wrong.casefold(), names, n=1):
        return f"; did you mean {names[nearest[0]]}?"
    return f"; there are: {listed(names.values(), most=40)}"


def _steps(key: str) -> list[str]:
    return [step.strip(" \t\"'") for step in key.split(".")]


def unsettled_keys(written: object, key: Key = ()) -> Iterator[Key]:
    """The keys of a parsed history file that the user has still to settle."""
    if written == UNSETTLED:
        yield key
    elif isinstance(written, dict):
        for name, inner in written.items():
            yield from unsettled_keys(inner, (*key, name))
