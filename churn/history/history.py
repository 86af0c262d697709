"""A history file's tables, read once and then seen at any cut-offs."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np
import polars as pl

from churn.database.names import is_query, table_in
from churn.errors import InputError
from churn.formats.opening import open_table
from churn.history import quality
from churn.history.calendar import Calendar
from churn.history.catalogue import CUT_OFF, catalogue
from churn.history.dates import NEVER
from churn.history.definition import Definition
from churn.history.features import Feature, FeatureSet, Kind
from churn.history.file import HistoryFile, likely
from churn.history.part import UNSORTED, Observations, Part
from churn.history.partitions import BUCKETS, Partitions
from churn.history.reading import TableSource
from churn.history.rows import NO_DATE, Tally, holders_in, through_accounts
from churn.phrases import counted, listed
from churn.records.ids import ID_KEY
from churn.records.schema import Flags
from churn.records.spelling import fold_key, fold_value
from churn.scratch import scratch_file
from churn.tables.options import Progress
from churn.tables.threads import map_on_threads

_PART_ROWS = 2_000_000

Extras = Sequence[str | Feature]


class _Found(NamedTuple):
    """What is kept of a part: its rows of features, and what the checks of quality need."""

    rows: pl.DataFrame
    known: dict[str, pl.Series]
    counts: dict[str, Counter[str]]
    absences: pl.DataFrame
    in_doubt: int
    share: float


class History:
    """With `trained`, the features and the rules are a version's. Otherwise they are all on offer.

    `also` are further features, or columns to give as they stand, where the tables have them.
    `remarks` hold no customer's data, and `notices` may. `stack` keeps the rows that are on disk.
    """

    def __init__(
        self,
        file: HistoryFile,
        stack: ExitStack,
        as_of: int | None,
        trained: FeatureSet | None,
        also: Extras,
        progress: Progress,
    ) -> None:
        self._file, self._progress = file, progress
        self.remarks: list[str] = []
        self.notices: list[str] = []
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
            self._read(name, NEVER if as_of is None else as_of, trained, also)
        self._holders.clear()
        self.calendar = Calendar(self.definition, self._tallies, as_of)
        if trained:
            quality.of_values(trained, self._tallies)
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
        """The customers at each cut-off, in order; past `most` rows, about so many at random."""
        first, *others = self._parts()
        # The first part shows what share of the rows there is room for.
        room = most and most * len(first) / BUCKETS
        found = [self._of_part(cut_offs, features, labelled, first, room=room)]
        share = found[0].share
        of_part = partial(self._of_part, cut_offs, features, labelled, share=share)
        found += map_on_threads(of_part, others)

        ids = {name: pl.concat(one.known[name] for one in found) for name in self._partitions}
        self.remarks += quality.of_ids(self.definition, ids)
        for name in ids:
            counts = sum((one.counts[name] for one in found), Counter[str]())
            path = self._file.source(self.definition.tables[name])[0]
            if table_in(path) is not None or is_query(path):  # A database's rows have no order.
                del counts[UNSORTED]
            self.remarks += quality.of_rows(self.definition, name, counts, len(ids[name]))
        absences = pl.concat(one.absences for one in found)
        if labelled:
            quality.of_purges(absences)
            lacking = quality.lacking(absences)
            self.features = self.features.model_copy(update={"lacking": lacking})
        else:
            quality.of_lacking(self.features.lacking, quality.lacking(absences))
        if in_doubt := sum(one.in_doubt for one in found):
            self.remarks.append(
                f"{counted(in_doubt, 'customer')} left out, since rows with no readable date could"
                " make them seem inactive"
            )
        if share < 1:
            self.remarks.append(f"A random {share:.1%} of the customers at each cut-off is used")
        self.customers = len(ids[self.definition.roster or max(ids, key=lambda n: len(ids[n]))])
        rows = pl.concat(one.rows for one in found)
        return rows.sort(CUT_OFF, pl.col(ID_KEY).str.len_bytes(), ID_KEY)

    def departures(self, until: int) -> tuple[pl.DataFrame, pl.Series]:
        """As `Part.departures`, and the ids of all whose fate is known."""
        frames, sure, known = [], [], []
        for part in (self._part(buckets, "Finding who left") for buckets in self._parts()):
            sure.append(part.sure_ids(self._undated_share))
            rows = part.departures(until, self.calendar.coverages)
            frames.append(rows.filter(pl.col("id").is_in(sure[-1].implode())))
            known.append(part.known)
        ids = {name: pl.concat(one[name] for one in known) for name in self._partitions}
        self.remarks += quality.of_ids(self.definition, ids)
        return pl.concat(frames), pl.concat(sure)

    def _part(self, buckets: range, stage: str) -> Part:
        self._progress(stage, buckets.start / BUCKETS)
        return Part(
            self.definition, {n: each.take(buckets) for n, each in self._partitions.items()}
        )

    def _of_part(
        self,
        cut_offs: Sequence[int],
        features: Sequence[Feature],
        labelled: bool,
        buckets: range,
        *,
        room: float | None = None,
        share: float = 1,
    ) -> _Found:
        """Takes a random `share` of the labelled rows, or as many as there is `room` for."""
        part = self._part(buckets, "Computing features")
        seen, left, in_doubt = part.customers_at(cut_offs), None, 0
        if labelled:
            doubtful = part.outcome_in_doubt(self._undated_share)
            seen, in_doubt = seen[~doubtful[seen.customers]], int(doubtful.sum())
            share = room / len(seen) if room and room < len(seen) else share
            seen = seen[_drawn(part, seen, share)] if share < 1 else seen
            left = part.left(seen, cut_offs)
        absences = part.absences(seen, np.zeros(len(seen), bool) if left is None else left)
        rows = part.table(seen, features, self.calendar.coverages, left)
        return _Found(rows, part.known, part.counts, absences, in_doubt, share)

    @property
    def _undated_share(self) -> float:
        tally = self._tallies.get(self.definition.left.inactive or "", Tally())
        return tally.faults[NO_DATE] / max(tally.rows, 1)

    def _parts(self) -> list[range]:
        """The buckets of each part."""
        rows = sum(each.rows for each in self._partitions.values())
        step = max(BUCKETS // ceil(rows / _PART_ROWS), 1)
        return [range(BUCKETS)[start : start + step] for start in range(0, BUCKETS, step)]

    def _read(self, name: str, as_of: int, trained: FeatureSet | None, also: Extras) -> None:
        defined, stage = self.definition.tables[name], f"Reading {name}"
        path, options = self._file.source(defined)
        self._progress(stage, 0)
        with self._file.naming_keys(name), open_table(path, options, path.name) as table:
            for extra in also:
                if isinstance(extra, str):
                    if defined.time and defined.kind != "states":
                        continue
                    statistic = "latest" if defined.time else "fixed"
                    extra = Feature(name=extra, table=name, statistic=statistic, column=extra)
                needed = filter(None, (extra.column, *(extra.where or ())[:1]))
                if extra.table == name and None not in map(table.find, needed):
                    self.extras.setdefault(extra.name, extra)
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
        self.notices += [notice.fact for notice in table.notices if notice.personal]
        self.remarks += [notice.fact for notice in table.notices if not notice.personal]
        if wrong := quality.key_at_fault(self.definition, name, source.tally):
            problem = f"{wrong[1]} in {path.name} holds no dates; name the column that does"
            raise self._file.fault(wrong[0], problem)
        self.remarks += quality.of_cells(name, source.tally)
        if not trained:
            self._check_ignored(name, source.tally)

    def _check_ignored(self, name: str, tally: Tally) -> None:
        """A misspelt value would leave the bank's own postings counting as activity."""
        for column, values in self.definition.tables[name].ignore.items():
            seen = {*map(fold_value, tally.values[fold_key(column)])}
            if unseen := [value for value in values if fold_value(value) not in seen]:
                problem = (
                    f"no row of {name} has {column} {unseen[0]}{likely(unseen[0], sorted(seen))}"
                )
                raise self._file.fault(("tables", name, "ignore"), problem)

    def _as_trained(self, trained: Definition) -> Definition:
        """The file says where the data are, and the version what to make of them."""
        written, tables, changed = self._file.definition, {}, []
        for name, table in trained.tables.items():
            if name not in written.tables or bool(table.time) != bool(written.tables[name].time):
                sort = "with a time" if table.time else "with no time"
                raise InputError(
                    f"{self._file.name} has no [tables.{name}] {sort}, as the model needs"
                )
            rules = {key: getattr(table, key) for key in ("kind", "lag", "ignore")}
            rules["opened"] = table.opened and (written.tables[name].opened or table.opened)
            tables[name] = written.tables[name].model_copy(update=rules)
            changed += [
                f"{name}.{k}" for k in rules if getattr(written.tables[name], k) != rules[k]
            ]
            if (via := tables[name].via) and via not in trained.tables:
                raise self._file.fault(
                    ("tables", name, "via"), f"the model was trained without {via}"
                )
        left = trained.left
        if left.closed and (written.left.closed or "").split(".")[0] == trained.closed_table:
            left = left.model_copy(update={"closed": written.left.closed})
        changed += ["horizon"] * (written.horizon_length != trained.horizon_length)
        changed += ["[left]"] * (written.left != left)
        if changed:
            self.remarks.append(
                f"{self._file.name} has changed since training, in {listed(changed)}; the model's"
                " own settings are used until it is trained again"
            )
        return trained.model_copy(update={"tables": tables, "left": left, "every": written.every})


def _drawn(part: Part, seen: Observations, share: float) -> Flags:
    """By a hash, so that neither the order of rows nor the size of parts has a say."""
    pairs = pl.DataFrame({"id": part.ids.hash(1).gather(seen.customers), "day": seen.days})
    return np.asarray(pairs.hash_rows().to_numpy() / 2**64 <= share)
