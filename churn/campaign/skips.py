"""Finds the customers whom a skip list names. In doubt it skips a customer, or stops the plan."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from churn.campaign.summary import SkipMatch
from churn.errors import InputError, NoRowsError
from churn.records.ids import ID_KEY, LONGEST_ID, LOST_DIGITS, read_id
from churn.records.spelling import is_id_name
from churn.records.validator import Checked
from churn.tables.appearance import filled_texts, numbers_the_rows
from churn.tables.ids import every_row, id_texts, ids_in, refuse_bad_ids, refuse_near_matches
from churn.tables.table import Chunk, Table

_PARTS = r"[^\s,;|/()]+", r"[\pL0-9]+", r"[0-9]+", r"[0-9]{1,3}(?:[.,' ][0-9]{3})+"
_DATE_OR_AMOUNT = r"^(\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}|-?\d+[.,]\d+$)"
_MARKS_OF_A_PLAN = ("group", "expected_gain", "call_cost"), ("chance", "plan_id")

# The sheets of one file.
SkipList = Sequence[Table]


def skipped(
    customers: pl.Series, lists: Sequence[SkipList], id_names: Sequence[str], allow_unmatched: bool
) -> tuple[pl.Series, list[SkipMatch]]:
    """Whether each customer is on any list, and what matched. `id_names` are the id's names."""
    keys, listed, matches = _key(customers), [customers.clear()], []
    for sheets in lists:
        found = [one for sheet in sheets for one in _Sheet(sheet, customers, keys).read(id_names)]
        if unmatched := not allow_unmatched and _unmatched([match for match, _ in found]):
            raise InputError(
                f"a skip list matches nobody: {'; '.join(map(str, unmatched))}",
                "check that it has these customers' ids, and if none of them is on it,"
                " add {allow_unmatched_skip}",
            )
        matches += [match for match, _ in found]
        listed += [ids for _, ids in found]
    return keys.is_in(pl.concat(listed).implode()).fill_null(False), matches


def listed_ids(sheets: SkipList, known: pl.Series, id_names: Sequence[str]) -> list[pl.Series]:
    """For each sheet, every id on it, whether or not it is one of the `known` customers'."""
    keys = _key(known)
    found = [_Sheet(sheet, known, keys).every_id(id_names).unique() for sheet in sheets]
    if not any(map(len, found)):
        raise InputError(f"no column of {sheets[0].name} has ids", "name their column with {id}")
    return found


def named_by(cells: pl.Series, customers: pl.Series, *, in_parts: bool = True) -> pl.Series:
    """Whether each customer is named by some cell, in any spelling and with any leading zeros."""
    keys = _named(cells, _key(customers)) if in_parts else _key(cells)
    bare = (each.str.strip_chars_start("0") for each in (_key(customers), keys))
    return next(bare).is_in(next(bare).implode()).fill_null(False)


def _named(ids: pl.Series, known: pl.Series) -> pl.Series:
    """The keys that cells may mean, whole or in a part: `K123`, `4711 (deceased)`."""
    keys = _key(ids)
    rest = ids.filter(~keys.is_in(known.implode()) & ~ids.str.contains(_DATE_OR_AMOUNT))
    parts = (rest.str.extract_all(part).explode(empty_as_null=False) for part in _PARTS)
    keys = pl.concat([keys, *map(_key, parts)])
    return pl.concat([keys, keys.slice(len(ids)).str.strip_chars_start("0")]).unique()


def _unmatched(matches: list[SkipMatch]) -> list[SkipMatch]:
    """All, if the file matches nobody; or else those of sheets that have ids and match nobody."""
    matched = {match.table for match in matches if match.matched}
    return [one for one in matches if not matched or (one.ids and one.table not in matched)]


def _key(ids: pl.Series) -> pl.Series:
    """Someone who opted out must not be called because of a space, a dash or a capital."""
    bare = ids.str.to_lowercase().str.replace_all(r"[\W_]", "")
    return bare.zip_with((bare != "").fill_null(True), ids)


def _short(cells: pl.Series) -> pl.Series:
    filled = filled_texts(cells)
    return filled.filter(filled.str.len_chars() <= LONGEST_ID)


class _Sheet:
    def __init__(self, table: Table, customers: pl.Series, keys: pl.Series) -> None:
        self._table, self._customers, self._keys = table, customers, keys.implode()
        self._known = keys
        self._rows = Chunk(0, {})
        with suppress(NoRowsError):
            # The figures in a plan's other columns could match short ids by chance.
            is_plan = any({ID_KEY, *mark} <= {*table.columns} for mark in _MARKS_OF_A_PLAN)
            self._rows = every_row(table, [table.require(ID_KEY)] if is_plan else table.readable)
        self._ids = {at: self._read(cells) for at, cells in self._rows.columns.items()}
        self._hits = {at: self._matching(ids) for at, ids in self._ids.items()}

    def read(self, id_names: Sequence[str]) -> list[tuple[SkipMatch, pl.Series]]:
        """For each column of ids, how many matched and their keys."""
        table, chosen = self._table, self._id_columns(id_names)
        self._refuse_damage(chosen)
        found: list[tuple[str | None, int, pl.Series]]
        found = [(table.columns[at], self._ids[at].n_unique(), self._hits[at]) for at in chosen]
        # In a list with no header, the first id was taken for one. JSON may have ids in any list.
        above = self._read(pl.Series(table.other_cells(), dtype=pl.String))
        self._refuse_near_matches(above)
        if len(hits := self._matching(above)):
            found.append(("the header or elsewhere", len(hits), hits))
        return [
            (SkipMatch(table=table.name, column=column, ids=ids, matched=len(hits)), hits)
            for column, ids, hits in found or [(None, 0, self._customers.clear())]
        ]

    def every_id(self, id_names: Sequence[str]) -> pl.Series:
        """All that its columns of ids hold, with the first id if that was taken for a header."""
        table, chosen = self._table, self._id_columns(id_names)
        chosen = chosen or (list(self._ids) if len(table.columns) == 1 else [])
        self._refuse_damage(chosen)
        above = self._read(pl.Series(table.other_cells(), dtype=pl.String))
        hits = self._customers.filter(self._known.is_in(self._matching(above).implode()))
        heads = table.columns if len(table.columns) == 1 else [table.columns[at] for at in chosen]
        has_no_header = any(map(str.isdigit, "".join(heads)))
        above = above.filter(above.str.contains("[0-9]") & has_no_header)
        return pl.concat([above, hits, *(self._ids[at] for at in chosen)])

    def _refuse_damage(self, chosen: list[int]) -> None:
        """Where nothing matches, any column may have held the ids."""
        table, rows = self._table, self._rows
        if any(read_id(cell.strip())[1] == LOST_DIGITS for cell in table.other_cells()):
            raise InputError(f"{table.name} starts with an id that has lost digits")
        matched = [at for at in chosen if len(self._hits[at])]
        for position in chosen if matched else self._ids:
            mostly_lost = len(self._ids[position]) < len(_short(rows.columns[position])) / 2
            if position in chosen or mostly_lost:
                ids = ids_in(table, rows, position)
                if matched == [position]:
                    refuse_bad_ids(table, rows, ids, repeats=True)
            self._refuse_near_matches(self._ids[position])

    def _id_columns(self, id_names: Sequence[str]) -> list[int]:
        """Those that match any customer, but for columns of numbers that match by chance."""
        table = self._table
        named = [at for at in self._ids if table.is_named(at, id_names)]
        matching = [at for at, hits in self._hits.items() if len(hits)]
        counters = [at for at in matching if at not in named and numbers_the_rows(self._ids[at])]
        matching = [at for at in matching if at not in counters] or matching
        like_ids = [at for at in self._ids if at in named or is_id_name(table.columns[at])]
        if any(at in named and not numbers_the_rows(self._ids[at]) for at in matching):
            matching = [at for at in matching if at in like_ids or not self._may_be_chance(at)]
        # A column with the id's own name is always checked for damage, even if nothing matches.
        return list(dict.fromkeys([*matching, *named])) or like_ids

    def _may_be_chance(self, position: int) -> bool:
        """Short numbers match ids by chance, unless the column is made up of different ids."""
        ids, hits = self._ids[position], self._hits[position]
        whole = ids.filter(~ids.str.contains("[.,][0-9]{1,2}$"))
        exact = _key(whole).str.strip_chars_start("0").unique().is_in(self._keys).sum()
        short = hits.str.contains("^[0-9]{1,6}$").all()
        return short and (exact < 0.8 * len(ids) or self._table.columns[position] == "value")

    def _read(self, cells: pl.Series) -> pl.Series:
        ids = id_texts(self._table, cells, Checked(np.empty((len(cells), 0))))
        return ids.drop_nulls().str.strip_chars()

    def _refuse_near_matches(self, ids: pl.Series) -> None:
        unmatched = ids.filter(~_key(ids).is_in(self._keys))
        refuse_near_matches(self._table.name, unmatched, self._customers)

    def _matching(self, ids: pl.Series) -> pl.Series:
        keys = _named(ids, self._known)
        return keys.filter(keys.is_in(self._keys))
