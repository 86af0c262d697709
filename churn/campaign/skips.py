"""Finds the customers whom a skip list names. In doubt it skips a customer, or stops the plan."""

from collections.abc import Sequence
from contextlib import suppress

import polars as pl

from churn.campaign.skip_match import SkipMatch
from churn.errors import InputError, NoRowsError
from churn.records.ids import ID_KEY, LONGEST_ID, LOST_DIGITS, read_id
from churn.records.loose_ids import SHORT_NUMBER
from churn.records.spelling import is_id_name
from churn.tables.appearance import filled_texts, numbers_the_rows
from churn.tables.ids import (
    every_row,
    ids_in,
    readable_ids,
    refuse_bad_ids,
    refuse_near_matches,
)
from churn.tables.loose_ids import keys_by_row, loose_keys, unpadded_keys
from churn.tables.table import Chunk, Column, Table

# Enough to show what kind of id fails to match. Chosen by judgement.
_UNMATCHED_SHOWN = 5
# A column of short numbers holds ids if this share are different customers'. Chosen by judgement.
_LEAST_SHARE_OF_IDS = 0.8
# A column is checked for damage if less than this share reads as ids. Chosen by judgement.
_LEAST_SHARE_READ = 0.5
_MARKS_OF_A_PLAN = ("group", "expected_gain", "call_cost"), ("chance", "plan_id")

# The sheets of one file.
SkipList = Sequence[Table]


def skipped(
    customers: pl.Series, lists: Sequence[SkipList], id_names: Sequence[str], allow_unmatched: bool
) -> tuple[pl.Series, list[SkipMatch]]:
    """Whether each customer is on any list, and what matched. `id_names` are the id's names."""
    keys, matches = loose_keys(customers), []
    listed_keys = [keys.clear()]
    for sheets in lists:
        columns = [
            column for sheet in sheets for column in _Sheet(sheet, customers, keys).read(id_names)
        ]
        if not allow_unmatched:
            _refuse_unmatched([match for match, _ in columns])
        matches += [match for match, _ in columns]
        listed_keys += [hits for _, hits in columns]
    return keys.is_in(pl.concat(listed_keys).implode()).fill_null(False), matches


def listed_ids(sheets: SkipList, known: pl.Series, id_names: Sequence[str]) -> list[pl.Series]:
    """For each sheet, every id on it, whether or not it is one of the `known` customers'."""
    keys = loose_keys(known)
    by_sheet = [_Sheet(sheet, known, keys).every_id(id_names).unique() for sheet in sheets]
    if not any(map(len, by_sheet)):
        fact = f"no column of {sheets[0].name} has ids"
        raise InputError(fact, "name their column with {id}", code="no_id_column")
    return by_sheet


def _refuse_unmatched(matches: list[SkipMatch]) -> None:
    """Refuses a file that matches nobody, or that has a sheet with ids that matches nobody."""
    if matched_sheets := {match.table for match in matches if match.matched}:
        matches = [match for match in matches if match.ids and match.table not in matched_sheets]
    if matches:
        raise InputError(
            f"a skip list matches nobody: {'; '.join(map(str, matches))}",
            "check that it has these customers' ids, and if none of them is on it,"
            " add {allow_unmatched_skip}",
            code="unmatched_skip_list",
            personal=True,
        )


class _Sheet:
    """One sheet of a skip list, in which every column is matched against the customers."""

    def __init__(self, table: Table, customers: pl.Series, keys: pl.Series) -> None:
        self._table, self._customers, self._keys = table, customers, keys
        self._rows, columns = Chunk(0, {}), []
        with suppress(NoRowsError):
            # The figures in a plan's other columns could match short ids by chance.
            is_plan = any({ID_KEY, *mark} <= {*table.names} for mark in _MARKS_OF_A_PLAN)
            wanted = [table.require(ID_KEY)] if is_plan else table.readable
            self._rows, columns = every_row(table, wanted), wanted
        self._ids = {column: self._read(self._rows[column]) for column in columns}
        self._hits = {column: self._matching(ids) for column, ids in self._ids.items()}
        # In a list with no header, the first id was taken for one. JSON may have ids in any list.
        self._other_cells = self._read(pl.Series(table.other_cells(), dtype=pl.String))

    def read(self, id_names: Sequence[str]) -> list[tuple[SkipMatch, pl.Series]]:
        """For each column of ids, what matched, and the loose keys of those customers."""
        name, chosen = self._table.name, self._id_columns(id_names)
        self._refuse_damage(chosen)
        self._refuse_near_matches(self._other_cells)
        matches = [(self._match_of(column), self._hits[column]) for column in chosen]
        if len(hits := self._matching(self._other_cells)):
            place = "the header or elsewhere"
            matches.append(
                (SkipMatch(table=name, column=place, ids=len(hits), matched=len(hits)), hits)
            )
        return matches or [(SkipMatch(table=name, ids=0, matched=0), self._keys.clear())]

    def every_id(self, id_names: Sequence[str]) -> pl.Series:
        """All that its columns of ids hold, with the first id if that was taken for a header."""
        table, chosen = self._table, self._id_columns(id_names)
        headers = [column.name for column in chosen]
        if len(table.names) == 1:
            chosen, headers = list(self._ids), table.names
        self._refuse_damage(chosen)
        is_named_elsewhere = self._keys.is_in(self._matching(self._other_cells).implode())
        ids = [
            self._customers.filter(is_named_elsewhere),
            *(self._ids[column] for column in chosen),
        ]
        if any(map(str.isdigit, "".join(headers))):
            ids.append(self._other_cells.filter(self._other_cells.str.contains("[0-9]")))
        return pl.concat(ids)

    def _match_of(self, column: Column) -> SkipMatch:
        ids = self._ids[column].unique(maintain_order=True)
        matching_rows = self._matching_rows(ids)["row"]
        unmatched = ids.filter(~pl.int_range(len(ids), eager=True).is_in(matching_rows.implode()))
        return SkipMatch(
            table=self._table.name,
            column=column.name,
            ids=len(ids),
            matched=len(self._hits[column]),
            unmatched=len(unmatched),
            first_unmatched=tuple(unmatched.head(_UNMATCHED_SHOWN)),
        )

    def _refuse_damage(self, chosen: list[Column]) -> None:
        """Refuses damaged ids in the chosen columns or, if those match no one, in any column."""
        table, rows = self._table, self._rows
        if any(read_id(cell.strip())[1] == LOST_DIGITS for cell in table.other_cells()):
            fact = f"{table.name} starts with an id that has lost digits"
            raise InputError(fact, code="damaged_id")
        matched = [column for column in chosen if len(self._hits[column])]
        for column in chosen if matched else self._ids:
            lengths = filled_texts(rows[column]).str.len_chars()
            short_cells = int((lengths <= LONGEST_ID).sum())
            if column in chosen or len(self._ids[column]) < _LEAST_SHARE_READ * short_cells:
                ids = ids_in(rows, column)
                if matched == [column]:
                    refuse_bad_ids(table, rows, ids, repeats=True)
            self._refuse_near_matches(self._ids[column])

    def _id_columns(self, id_names: Sequence[str]) -> list[Column]:
        """The columns that match any customer, except those of numbers that match by chance."""
        named = [column for column in self._ids if column.is_named(*id_names)]
        matching = [column for column, hits in self._hits.items() if len(hits)]
        counters = [
            column
            for column in matching
            if column not in named and numbers_the_rows(self._ids[column])
        ]
        matching = [column for column in matching if column not in counters] or matching
        like_ids = [column for column in self._ids if column in named or is_id_name(column.name)]
        if any(column in named and not numbers_the_rows(self._ids[column]) for column in matching):
            matching = [
                column
                for column in matching
                if column in like_ids or not self._may_be_chance(column)
            ]
        # A column with the id's own name is always checked for damage, even if nothing matches.
        return list(dict.fromkeys([*matching, *named])) or like_ids

    def _may_be_chance(self, column: Column) -> bool:
        """Whether only short numbers match, in a column that is not mostly of different ids."""
        ids = self._ids[column]
        if not self._hits[column].str.contains(SHORT_NUMBER).all():
            return False
        without_cents = ids.filter(~ids.str.contains("[.,][0-9]{1,2}$"))
        customers = unpadded_keys(without_cents).unique().is_in(self._keys.implode()).sum()
        is_mostly_ids = customers >= _LEAST_SHARE_OF_IDS * len(ids)
        return not is_mostly_ids or column.name == "value"

    def _read(self, cells: pl.Series) -> pl.Series:
        return readable_ids(self._table, cells).drop_nulls()

    def _refuse_near_matches(self, ids: pl.Series) -> None:
        unmatched = ids.filter(~loose_keys(ids).is_in(self._keys.implode()))
        refuse_near_matches(self._table.name, unmatched, self._customers)

    def _matching(self, ids: pl.Series) -> pl.Series:
        """The different loose keys of the customers whom the cells name."""
        return self._matching_rows(ids.unique())["key"].unique()

    def _matching_rows(self, ids: pl.Series) -> pl.DataFrame:
        return keys_by_row(ids, self._keys).filter(pl.col("key").is_in(self._keys.implode()))
