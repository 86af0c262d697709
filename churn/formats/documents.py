"""Reads a JSON document, or a list of records, as a table."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from churn.errors import InputError, TooLargeError
from churn.formats.unpack import too_large
from churn.records.json_parser import RepeatedKeys, containers_in, parse
from churn.records.schema import Rows
from churn.records.spelling import fold_key
from churn.records.validator import flattened, is_record
from churn.tables.options import ReadOptions
from churn.tables.table import Chunk, Table, cell_text, refuse_width

# Records take far more memory than columns, so their chunks are smaller. Chosen by judgement.
_RECORDS_A_CHUNK = 10_000
# What even an empty object takes in memory.
_BYTES_AN_OBJECT = 64
# The columns of a table share their rows' labels. If there are more than this many times as many
# labels as the longest column has, the objects are not columns. Chosen by judgement.
_MAX_LABELS_PER_ROW = 2

# Records, and the numbers of their lines if they have any.
_Batch = tuple[Sequence[Any], Rows | None]


class BrokenLine:
    """Stands for a line of JSON Lines that is not JSON."""


class RecordTable(Table):
    """A table of records. Its columns are all their keys, with nested ones as `account.balance`."""

    keeps_records = True

    def __init__(
        self,
        name: str,
        batches: Callable[[], Iterable[_Batch]],
        *,
        is_file: bool = True,
        document: object = None,
    ) -> None:
        self._document = document
        self._batches, self._total = batches, 0
        self.needs_every_column = is_file
        spellings: dict[str, str] = {}
        self._is_nested = False
        for batch, _ in batches():
            self._total += len(batch)
            records = [item for item in batch if type(item) is dict or is_record(item)]
            kinds = set(map(type, chain.from_iterable([item.values() for item in records])))
            if any(issubclass(kind, Mapping | RepeatedKeys) for kind in kinds):
                self._is_nested, records = True, list(map(flattened, records))
            for keys in dict.fromkeys(map(tuple, records)):
                for key in map(str, keys):
                    spellings.setdefault(fold_key(key), key)
            refuse_width(name, len(spellings))
        super().__init__(name, list(spellings.values()))
        self._positions = {key: position for position, key in enumerate(spellings)}

    def other_cells(self) -> list[str]:
        """The values in every list of plain values, wherever it is."""
        whole = self._document or [batch for batch, _ in self._batches()]
        return [text for cell in _listed(whole) if (text := cell_text(cell))]

    def _read(self, wanted: Sequence[int]) -> Iterator[Chunk]:
        done = 0
        for batch, lines in self._batches():
            for start in range(0, len(batch), _RECORDS_A_CHUNK):
                rows = slice(start, start + _RECORDS_A_CHUNK)
                records = list(map(flattened, batch[rows])) if self._is_nested else batch[rows]
                chunk = self._chunk(records, wanted)
                if lines is not None:
                    chunk.numbers, chunk.unit = lines[rows], "line"
                done += chunk.size
                self.share_read = done / self._total
                yield chunk

    def _chunk(self, records: Sequence[Any], wanted: Sequence[int]) -> Chunk:
        cells: dict[int, list[str | None]] = {at: [None] * len(records) for at in wanted}
        layouts: dict[tuple[object, ...], list[int]] = {}
        faults = {}
        for row, record in enumerate(records):
            if not is_record(record):
                broken = isinstance(record, BrokenLine)
                faults[row] = "is not valid JSON" if broken else "is not an object of fields"
            elif wanted:
                keys = tuple(record)
                if keys not in layouts:
                    layouts[keys] = [self._positions[fold_key(str(key))] for key in keys]
                by_position = dict(zip(layouts[keys], record.values(), strict=True))
                if len(by_position) < len(keys):
                    faults[row] = "has two keys for one column"
                    continue
                for at in wanted:
                    cells[at][row] = cell_text(by_position.get(at))
        try:
            columns = {at: pl.Series(column, dtype=pl.String) for at, column in cells.items()}
        except UnicodeError:
            raise InputError(
                f"{self.name} holds text that is not valid Unicode", code="wrong_encoding"
            ) from None
        return Chunk(len(records), columns, faults, records)


def open_json(name: str, path: Path, options: ReadOptions) -> RecordTable:
    if path.stat().st_size > options.most_in_memory:
        raise too_large(name, options.most_in_memory, "save it as JSON Lines")
    text, most = path.read_bytes(), options.most_in_memory // _BYTES_AN_OBJECT
    if containers_in(text) > most:
        raise TooLargeError(f"{name} has over {most:,} objects and lists; save it as JSON Lines")
    try:
        records = _records(document := parse(text))
    except InputError as error:
        raise InputError(f"{name}: {error}", code=error.code) from None
    return RecordTable(name, lambda: [(records, None)], document=document)


def _listed(document: object) -> Iterator[object]:
    """Yields each plain value that is an item of a list, at any depth."""
    pending = [document]
    while pending:
        part: Any = pending.pop()
        for item in part.values() if is_record(part) else part:
            if is_record(item) or isinstance(item, list):
                pending.append(item)
            elif isinstance(part, list):
                yield item


def _lists_of_records(objects: list[dict[str, Any]]) -> list[list[object]]:
    parts = (part for parent in objects for part in parent.values())
    return [part for part in parts if isinstance(part, list) and part and is_record(part[0])]


def _records(document: Any) -> list[object]:
    """The records of a list, an object around one list, one record, or pandas' other layouts."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    # An API may wrap the list twice: `{"result": {"customers": [...]}}`.
    inner = [part for part in document.values() if isinstance(part, dict)]
    nested = _lists_of_records([document]) or _lists_of_records(inner)
    if len(nested) > 1:
        raise InputError(
            "several lists in it could be the customers; keep only one", code="several_tables"
        )
    if nested:
        return nested[0]
    try:
        if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
            return [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
        if all(isinstance(part, list) for part in document.values()):
            rows = zip(*document.values(), strict=True)
            return [dict(zip(document, row, strict=True)) for row in rows]
    except ValueError, TypeError:
        raise _misaligned() from None
    if all(isinstance(part, dict) for part in document.values()):
        labels = dict.fromkeys(label for part in document.values() for label in part)
        if len(labels) > max(map(len, document.values())) * _MAX_LABELS_PER_ROW:
            raise _misaligned()
        return [{key: part.get(label) for key, part in document.items()} for label in labels]
    return [document]


def _misaligned() -> InputError:
    return InputError("its rows and columns do not line up", code="misaligned_columns")
