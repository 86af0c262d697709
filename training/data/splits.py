"""Splits customers so that no one, and no copy of a row, is on two sides."""

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import StratifiedKFold

from churn.records.schema import Flags, Rows, Values


def group_rows(values: Values, customers: Rows) -> Rows:
    """A number for each row, shared by the rows of one customer and by repeated rows."""
    keys = [pl.DataFrame({"customer": customers})]
    if not repeats_by_chance(values):
        keys.append(pl.DataFrame(values, orient="row"))
    return linked(keys)


def linked(keys: list[pl.DataFrame]) -> Rows:
    """A number for each row, shared by rows that are equal in any of the frames."""
    size = len(keys[0])
    rows, firsts = [np.arange(size)], [np.arange(size)]
    for key in keys:
        first = pl.col("row").first().over(key.columns)
        links = key.with_row_index("row").drop_nulls().select("row", first=first)
        rows.append(links["row"].to_numpy())
        firsts.append(links["first"].to_numpy())
    ends = np.concatenate(rows), np.concatenate(firsts)
    graph = coo_array((np.ones(len(ends[0]), bool), ends), shape=(size, size))
    groups: Rows = connected_components(graph, directed=False)[1]
    return groups


def repeats_by_chance(values: Values) -> bool:
    """Whether different customers are likely to have equal rows, as with only a few flags."""
    frame = pl.DataFrame(values, orient="row")
    agreements = [((cells.unique_counts() / len(frame)) ** 2).sum() for cells in frame]
    return bool(np.prod(np.array(agreements, float)) * len(frame) > 1)


def assign_folds(groups: Rows, left: Flags, count: int, seed: int) -> Rows:
    """A fold for each row: `StratifiedKFold` over whole groups, so over rows where none repeats."""
    _, groups = np.unique(groups, return_inverse=True)
    has_leaver = np.bincount(groups, left) > 0
    splitter = StratifiedKFold(count, shuffle=True, random_state=seed)
    folds = np.empty(len(has_leaver), np.intp)
    for fold, (_, chosen) in enumerate(splitter.split(has_leaver, has_leaver)):
        folds[chosen] = fold
    return folds[groups]
