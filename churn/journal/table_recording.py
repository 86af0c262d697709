"""Records a table's scores once all of it is scored, so that a run that fails records nothing."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from operator import itemgetter
from pathlib import Path

import numpy as np
import polars as pl
import sqlalchemy as sql

from churn.database.inserting import insert_rows
from churn.days import today
from churn.errors import InputError, Notice
from churn.journal.journal import Journal, Lock, log_action
from churn.journal.recording import Row, rows_of
from churn.journal.schema import runs, scores, timestamp
from churn.models.version import ModelVersion
from churn.outcomes.labels import outcome_column, read_labels
from churn.phrases import counted
from churn.records.schema import Values
from churn.scoring.dating import days_shown
from churn.scoring.entry import Observer, Scores
from churn.scratch import scratch_file
from churn.tables.ids import canonical_ids
from churn.tables.table import Table

# Each slice is a transaction, short enough that the service's own writes hardly wait.
_SLICE = 20_000
# So many of the spooled numbers, about 17 MB, are in memory at a time.
_NUMBERS_AT_ONCE = 2_200_000


class _Spool:
    """Holds a table's scores until they are recorded: the ids in memory, the rest in a file."""

    def __init__(
        self, journal: Journal, model: ModelVersion, as_of: date | None, file: Path
    ) -> None:
        self._journal, self._model, self._as_of, self._file = journal, model, as_of, file
        self._ids = [pl.Series(dtype=pl.String)]
        self._adding, self._total = threading.Lock(), 0.0

    def observe(self, found: Scores) -> None:
        ids = pl.Series(found.ids, dtype=pl.String)
        is_kept = ids.is_not_null().to_numpy() & ~np.isnan(found.probabilities)
        numbers = np.column_stack([found.probabilities, found.checked.values])[is_kept]
        with self._adding, self._file.open("ab") as file:
            file.write(np.ascontiguousarray(numbers).data)
            self._total += numbers[:, 0].sum()
            self._ids.append(canonical_ids(ids.filter(is_kept)))

    def commit(self, who: str, marked: int, names_journal: bool) -> str:
        """Writes the scores to the journal, and says in words what was recorded."""
        journal, ids, at = self._journal, pl.concat(self._ids, rechunk=True), timestamp()
        version, new, erased = journal.version_id(self._model), 0, 0
        # The time between two transactions is the service's turn to write.
        for names, numbers in self._slices(ids):
            rows = rows_of(names, numbers[:, 0], numbers[:, 1:], version, at, self._as_of)
            with journal.writing(Lock.TABLES) as connection:
                if gone := journal.erased.among(connection, names):
                    rows = [row for row in rows if row[1] not in gone]
                erased += len(names) - len(rows)
                if self._as_of:
                    rows = self._not_yet_there(connection, rows)
                insert_rows(connection, scores, rows)
                new += len(rows)
        day = self._as_of or at.date()
        action = f"recorded {counted(new, 'score')} of {self._model.version} as of {day}"
        with journal.writing() as connection:
            log_action(connection, who, action)
            if new and self._as_of:
                run = {
                    "as_of": self._as_of,
                    "version": version,
                    "customers": len(ids),
                    "marked": marked,
                }
                connection.execute(
                    runs.insert(), run | {"mean_probability": self._total / len(ids)}
                )
        remark = f"Recorded {counted(new, 'score')} as of {day}"
        if names_journal:
            remark += f" in {journal.name}"
        if again := len(ids) - new - erased:
            remark += f"; {again:,} were there already"
        if erased:
            remark += f"; {erased:,} of erased customers were not recorded"
        return remark

    def _slices(self, ids: pl.Series) -> Iterator[tuple[list[str], Values]]:
        """Gives the scores in the order of the journal's key, so that each page is written once."""
        shape, order = (len(ids), 1 + len(self._model.schema.fields)), ids.arg_sort().to_numpy()
        at_once = _NUMBERS_AT_ONCE // shape[1]
        for start in range(0, len(ids), at_once):
            places = order[start : start + at_once]
            numbers, stretches = np.empty((len(places), shape[1])), places // at_once
            # The file is mapped anew for each stretch of it, so that little of it is in memory.
            for some in (stretches == stretch for stretch in np.unique(stretches)):
                numbers[some] = np.memmap(self._file, float, "r", shape=shape)[places[some]]
            for part in (slice(at, at + _SLICE) for at in range(0, len(places), _SLICE)):
                yield ids.gather(places[part]).to_list(), numbers[part]

    def _not_yet_there(self, connection: sql.Connection, rows: list[Row]) -> list[Row]:
        """Leaves out those that the day's latest table with that customer gave already."""
        ids, kept = [row[1] for row in rows], scores.c
        of_day = sql.select(kept.customer_id, kept.scored_at, kept.version, kept.inputs).where(
            kept.as_of == self._as_of, kept.from_table
        )
        if not rows:
            return rows
        between = of_day.where(kept.customer_id >= ids[0], kept.customer_id <= ids[-1])
        earlier = connection.execute(between.limit(most := 4 * len(ids))).all()
        if len(earlier) == most:  # These ids are a few among many.
            earlier = connection.execute(of_day.where(kept.customer_id.in_(ids))).all()
        latest = {customer: at for customer, at, _, _ in sorted(earlier, key=itemgetter(1))}
        there = {(c, version, inputs) for c, at, version, inputs in earlier if at == latest[c]}
        return [row for row in rows if (row[1], row[4], row[7]) not in there] if there else rows


@dataclass(frozen=True)
class Recording:
    """Records one table's scores, and gives `tell` a notice of what was recorded.

    Only a table that `is_run` has a day of its own, and can become the list of current customers.
    The scores of any other are recorded as single requests are, as of today.
    """

    journal: Journal
    model: ModelVersion
    who: str
    tell: Callable[[Notice], None]
    is_run: bool = True
    names_journal: bool = True

    def of(
        self,
        table: Table,
        as_of: date | None,
        score: Callable[[Sequence[Observer]], Iterable[pl.DataFrame]],
        observers: Sequence[Observer],
    ) -> Iterator[pl.DataFrame]:
        """Passes on the frames that `score` gives, and records them before it ends."""
        model = self.model
        day = _day_of_run(model, table, as_of) if self.is_run else None
        with scratch_file() as file:
            spool = _Spool(self.journal, model, day, file)
            yield from score([*observers, spool.observe])
            marked = _marked_as_gone(model, table) if self.is_run else 0
            self.tell(Notice("scores_recorded", spool.commit(self.who, marked, self.names_journal)))


def _day_of_run(model: ModelVersion, table: Table, as_of: date | None) -> date:
    first, day = days_shown(model, table, as_of)
    if first < day:
        raise InputError(
            f"{table.name} has several dates, from {first} on, and the journal takes the scores"
            " of one day at a time; split it, or score it without recording",
            code="several_days",
        )
    # Somewhere on earth it is tomorrow already, and a table may show the end of that day.
    if day > today() + timedelta(2):
        fact = f"scores as of {day} cannot be recorded: that day is yet to come"
        raise InputError(fact, code="future_day")
    return day


def _marked_as_gone(model: ModelVersion, table: Table) -> int:
    with suppress(InputError):
        if outcome := outcome_column(table, model.manifest.target):
            column, target = outcome
            return int((read_labels(table.whole([column]), column, target) == 1).sum())
    return 0
