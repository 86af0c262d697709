"""Reads a history's tables once, and then computes their customers' rows at any cut-offs."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import date
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np
import polars as pl

from churn.database.names import is_query, table_in
from churn.errors import InputError, Notice
from churn.formats.opening import open_table
from churn.history import quality
from churn.history.calendar import Calendar
from churn.history.catalogue import CUT_OFF, catalogue
from churn.history.definition import Definition
from churn.history.features import Feature, FeatureSet, Kind
from churn.history.file import HistoryFile
from churn.history.part import UNSORTED, Observations, Part
from churn.history.partitions import BUCKETS, Partitions
from churn.history.reading import TableSource
from churn.history.rows import NO_DATE, Tally, holders_in, through_accounts
from churn.phrases import counted, listed
from churn.records.ids import ID_KEY
from churn.records.schema import Flags
from churn.scratch import scratch_file
from churn.tables.options import Progress
from churn.tables.table import Table
from churn.tables.threads import map_on_threads

# A part has about this many rows, which bounds memory. It was chosen by judgement.
_PART_ROWS = 2_000_000

Extras = Sequence[str | Feature]


class _PartResult(NamedTuple):
    """What is kept of a part: its rows of features, and what the checks of quality need."""

    rows: pl.DataFrame
    ids_by_table: dict[str, pl.Series]
    counts: dict[str, Counter[str]]
    absences: pl.DataFrame
    in_doubt: int
    share: float


class History:
    """A history's tables, read and checked.

    Args:
        file: Says where the tables are.
        stack: Keeps the rows that are on disk, until it is closed.
        as_of: Rows of this day or later are not read. By default all are.
        trained: A version's features and rules. Without it, every feature on offer is computed.
        also: Further features, or columns to give as they stand, where the tables have them.
        progress: Is told how far the work has come.

    Attributes:
        notices: What was found or assumed so far. The `personal` ones may not be stored.
        left_out: The reason for each column that gives no feature.
        extras: The features that `also` asked for, by name.
    """

    def __init__(
        self,
        file: HistoryFile,
        stack: ExitStack,
        as_of: date | None,
        trained: FeatureSet | None,
        also: Extras,
        progress: Progress,
    ) -> None:
        self._file, self._progress = file, progress
        self.notices: list[Notice] = []
        self.left_out: dict[str, str] = {}
        self.definition = self._as_trained(trained.definition) if trained else file.definition
        self.extras: dict[str, Feature] = {}
        self._tallies: dict[str, Tally] = {}
        self._columns: dict[str, Sequence[tuple[str, Kind]]] = {}
        self._partitions: dict[str, Partitions] = {}
        self._holders: dict[str, pl.DataFrame] = {}
        # Accounts come first, since other tables' rows reach their customers through them.
        for name in sorted(self.definition.tables, key=lambda name: name in self.definition.dated):
            self._partitions[name] = Partitions(stack.enter_context(scratch_file()))
            self._read(name, as_of, trained, also)
        self._holders.clear()
        self.calendar = Calendar(self.definition, self._tallies, as_of, self.notices.append)
        if trained:
            quality.refuse_vanished_values(trained, self._tallies)
        self.features = trained or catalogue(
            self.definition, self._columns, self._tallies, self.calendar.spans()
        )

    def table(
        self,
        cut_offs: Sequence[int],
        features: Sequence[Feature],
        *,
        labelled: bool,
        most: int | None = None,
    ) -> pl.DataFrame:
        """A row for each customer at each cut-off, in order. Past `most` rows, it is a sample."""
        first, *others = self._parts()
        # The first part shows what share of the rows there is room for.
        room = most and most * len(first) / BUCKETS
        results = [self._of_part(cut_offs, features, labelled, first, room=room)]
        share = results[0].share
        of_part = partial(self._of_part, cut_offs, features, labelled, share=share)
        results += map_on_threads(of_part, others)

        id_counts = self._check_ids([result.ids_by_table for result in results])
        self.customers = id_counts[quality.main_table(self.definition, id_counts)]
        for name, customers in id_counts.items():
            counts = sum((result.counts[name] for result in results), Counter[str]())
            path = self._file.source(self.definition.tables[name])[0]
            if table_in(path) is not None or is_query(path):  # A database's rows have no order.
                del counts[UNSORTED]
            self.notices += quality.check_rows(self.definition, name, counts, customers)
        absences = pl.concat(result.absences for result in results)
        if labelled:
            quality.refuse_purged_leavers(absences)
            lacking = quality.lacking_shares(absences)
            self.features = self.features.model_copy(update={"lacking": lacking})
        else:
            quality.refuse_partial_exports(self.features, absences)
        if in_doubt := sum(result.in_doubt for result in results):
            fact = (
                f"{counted(in_doubt, 'customer')} left out, since rows with no readable date could"
                " make them seem inactive"
            )
            self.notices.append(Notice("outcomes_in_doubt", fact))
        if share < 1:
            fact = f"A random {share:.1%} of the customers at each cut-off is used"
            self.notices.append(Notice("sampled_rows", fact))
        rows = pl.concat(result.rows for result in results)
        return rows.sort(CUT_OFF, pl.col(ID_KEY).str.len_bytes(), ID_KEY)

    def departures(self, until: date) -> tuple[pl.DataFrame, pl.Series]:
        """Who left, as `Part.departures` gives it, and the ids of all whose outcome is known."""
        frames, sure, ids_of_parts = [], [], []
        for part in (self._part(buckets, "Finding who left") for buckets in self._parts()):
            sure.append(part.sure_ids(self._undated_share))
            rows = part.departures(until, self.calendar.coverages)
            frames.append(rows.filter(pl.col("id").is_in(sure[-1].implode())))
            ids_of_parts.append(part.ids_by_table)
        self._check_ids(ids_of_parts)
        return pl.concat(frames), pl.concat(sure)

    def _check_ids(self, ids_of_parts: Sequence[dict[str, pl.Series]]) -> dict[str, int]:
        """Checks the tables' ids against each other, and gives how many each table has."""
        ids = {name: pl.concat(part[name] for part in ids_of_parts) for name in self._partitions}
        self.notices += quality.check_ids(self.definition, ids)
        return {name: len(table_ids) for name, table_ids in ids.items()}

    def _part(self, buckets: range, stage: str) -> Part:
        self._progress(stage, buckets.start / BUCKETS)
        tables = {name: stored.take(buckets) for name, stored in self._partitions.items()}
        return Part(self.definition, tables)

    def _of_part(
        self,
        cut_offs: Sequence[int],
        features: Sequence[Feature],
        labelled: bool,
        buckets: range,
        *,
        room: float | None = None,
        share: float = 1,
    ) -> _PartResult:
        """Computes one part. Of labelled rows it takes a random `share`, or what fits `room`."""
        part = self._part(buckets, "Computing features")
        seen, left, in_doubt = part.customers_at(cut_offs), None, 0
        if labelled:
            doubtful = part.outcome_in_doubt(self._undated_share)
            seen, in_doubt = seen[~doubtful[seen.customers]], int(doubtful.sum())
            if room and room < len(seen):
                share = room / len(seen)
            if share < 1:
                seen = seen[_drawn(part, seen, share)]
            left = part.left(seen, cut_offs)
        absences = part.absences(seen, np.zeros(len(seen), bool) if left is None else left)
        rows = part.table(seen, features, self.calendar.coverages, left)
        return _PartResult(rows, part.ids_by_table, part.counts, absences, in_doubt, share)

    @property
    def _undated_share(self) -> float:
        """The share of rows with no readable date, in the table that shows activity."""
        tally = self._tallies.get(self.definition.left.inactive or "", Tally())
        return tally.faults[NO_DATE] / max(tally.rows, 1)

    def _parts(self) -> list[range]:
        """The buckets of each part."""
        rows = sum(stored.rows for stored in self._partitions.values())
        step = max(BUCKETS // ceil(rows / _PART_ROWS), 1)
        return [range(BUCKETS)[start : start + step] for start in range(0, BUCKETS, step)]

    def _read(
        self, name: str, as_of: date | None, trained: FeatureSet | None, also: Extras
    ) -> None:
        defined, stage = self.definition.tables[name], f"Reading {name}"
        path, options = self._file.source(defined)
        self._progress(stage, 0)
        with self._file.naming_keys(name), open_table(path, options, path.name) as table:
            self._find_extras(name, table, also)
            columns = trained.columns_of(name, self.extras.values()) if trained else None
            source = TableSource(self._file, self.definition, name, table, columns, as_of)
            held = []
            for rows in source.rows():
                if defined.via:
                    rows = through_accounts(rows, self._holders[defined.via], defined, source.tally)
                self._partitions[name].add(rows)
                if defined.account and not defined.time:
                    held.append(rows.select("account", "id", "opened"))
                self._progress(stage, table.share_read or 0.01)
        if held:
            self._holders[name] = holders_in(pl.concat(held))
        self._tallies[name], self._columns[name] = source.tally, source.columns
        self.left_out |= source.left_out
        # The reader's advice names options, which a history does not take.
        self.notices += [replace(notice, advice="") for notice in table.notices]
        source.check_date_columns()
        self.notices += quality.check_cells(name, source.tally)
        if not trained:
            source.check_ignored_values()

    def _find_extras(self, name: str, table: Table, also: Extras) -> None:
        """Adds to `extras` those of `also` that this table can give and no earlier one could."""
        defined = self.definition.tables[name]
        for extra in also:
            if isinstance(extra, str):
                if defined.time and defined.kind != "states":
                    continue
                statistic = "latest" if defined.time else "fixed"
                extra = Feature(name=extra, table=name, statistic=statistic, column=extra)
            needed = filter(None, (extra.column, extra.where[0] if extra.where else None))
            if extra.table == name and None not in map(table.find, needed):
                self.extras.setdefault(extra.name, extra)

    def _as_trained(self, trained: Definition) -> Definition:
        """Joins the file's word on where the data are with the version's rules for them."""
        written, tables, changed = self._file.definition, {}, []
        for name, table in trained.tables.items():
            in_file = written.tables.get(name)
            if in_file is None or bool(table.time) != bool(in_file.time):
                sort = "with a time" if table.time else "with no time"
                fact = f"{self._file.name} has no [tables.{name}] {sort}, as the model needs"
                raise InputError(fact, code="missing_table")
            if in_file.via and in_file.via not in trained.tables:
                problem = f"the model was trained without {in_file.via}"
                raise self._file.fault(("tables", name, "via"), problem, "unknown_table")
            rules = {key: getattr(table, key) for key in ("kind", "lag", "ignore")}
            rules["opened"] = table.opened and (in_file.opened or table.opened)
            tables[name] = in_file.model_copy(update=rules)
            changed += [f"{name}.{key}" for key in rules if getattr(in_file, key) != rules[key]]
        left = trained.left
        if left.closed and written.closed_table == trained.closed_table:
            left = left.model_copy(update={"closed": written.left.closed})
        if written.horizon_length != trained.horizon_length:
            changed.append("horizon")
        if written.left != left:
            changed.append("[left]")
        if changed:
            fact = (
                f"{self._file.name} has changed since training, in {listed(changed)}; the model's"
                " own settings are used until it is trained again"
            )
            self.notices.append(Notice("history_file_changed", fact))
        return trained.model_copy(update={"tables": tables, "left": left, "every": written.every})


def _drawn(part: Part, seen: Observations, share: float) -> Flags:
    """Draws a share of the rows by a hash, whatever their order and the size of parts."""
    pairs = pl.DataFrame({"id": part.ids.hash(1).gather(seen.customers), "day": seen.days})
    return np.asarray(pairs.hash_rows().to_numpy() / 2**64 <= share)
