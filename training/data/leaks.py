"""Finds columns that know the outcome because they were written after it."""

import re
from dataclasses import dataclass

import numpy as np

from churn.records.schema import MIN_GROUP_SIZE, Flags, Floats, Rows
from churn.records.spelling import fold_key
from churn.statistics.metrics import auc
from training.data.columns import Column

# In public churn tables the strongest honest column reaches 0.87, and the known leaks pass 0.99.
_GIVES_IT_AWAY = 0.95
_WORTH_A_LOOK = 0.9
_STRONG = 0.75

_OUTCOME_STEMS = re.compile(
    r"churn|attrit|exited|abwander|k[üu]e?ndig|r[ée]sili|отток|流失|解約|이탈"
)
# These are a sign only where the target has them too: `closed_accounts` may be honest.
_LEAVING_STEMS = "clos", "cancel", "exit", "laps", "leav", "left", "lost", "termin"

# Honest tables have small groups that all leave: in the public ones, up to 4% of the leavers.
_MANY = 0.1
_ALMOST_NONE = 0.025
_TIMES_AS_COMMON = 25
_TOGETHER = 0.25

_NEARLY_ALL = 0.99
_FAR_FEWER = 0.8
_BY_CHANCE = 1e-6


@dataclass(frozen=True)
class Suspicion:
    """A column that `leaks` is left out. Any other is only pointed out."""

    reason: str
    leaks: bool = True


def suspicion(column: Column, rows: Rows, left: Flags, target: str) -> Suspicion | None:
    strength = auc_alone(column, rows, left)
    if strength > _GIVES_IT_AWAY:
        return Suspicion(f"alone it gives the answer away (AUC {strength:.3f}): a likely leak")
    if strength > _STRONG and _is_named_like(column.name, target):
        reason = f"it is named like the outcome, and alone reaches an AUC of {strength:.3f}"
        return Suspicion(f"{reason}: a likely leak")
    if sign := _only_among_leavers(column, rows, left):
        return Suspicion(f"it is {sign}: a likely leak")
    advice = "check that it is known before a customer leaves"
    if sign := _telling(_where_only_leavers_are(column, rows, left), left, _TOGETHER):
        if column.kind != "number":
            return Suspicion(f"it has values that few stayers have, {sign}: a likely leak")
        return Suspicion(
            f"{column.name} has a range that few stayers reach, {sign}; {advice}", False
        )
    if strength > _WORTH_A_LOOK:
        return Suspicion(f"{column.name} alone reaches an AUC of {strength:.3f}; {advice}", False)
    return None


def leaking_together(columns: dict[int, Column], rows: Rows, left: Flags) -> dict[int, str]:
    """Columns that are each set for only a few leavers, as one flag for each reason to close is."""
    marks = {}
    for position, column in columns.items():
        values = _with_blanks(column, rows)
        marked = values != _commonest(values[~left])
        if marked[left].sum() >= MIN_GROUP_SIZE / 2 and marked[~left].sum() <= marked.sum() / 50:
            marks[position] = marked
    sign = marks and _telling(np.any(list(marks.values()), axis=0), left, _TOGETHER)
    reason = f"it and others like it are set {sign}: a likely leak"
    return dict.fromkeys(marks, reason) if sign else {}


def _telling(marked: Flags, left: Flags, many: float) -> str | None:
    """Describes a mark that many leavers and almost no stayers have, beyond chance."""
    of_leavers, of_stayers = marked[left].mean(), marked[~left].mean()
    # A few stayers more would not be a surprise, and in a small table they would matter.
    stayers = marked[~left].sum()
    at_most = (stayers + 1.5 * stayers**0.5 + 3) / (~left).sum()
    if (
        marked[left].sum() >= max(MIN_GROUP_SIZE, many * left.sum())
        and of_stayers <= _ALMOST_NONE
        and at_most * _TIMES_AS_COMMON <= of_leavers
    ):
        return f"for {of_leavers:.0%} of leavers and {of_stayers:.1%} of stayers"
    return None


def _where_only_leavers_are(column: Column, rows: Rows, left: Flags) -> Flags:
    leavers, customers = _other_halfs_counts(column, rows, left)
    marked: Flags = (leavers >= 2) & (leavers >= 0.98 * customers)
    return marked


def _is_named_like(name: str, target: str) -> bool:
    key, theirs = fold_key(name), fold_key(target)
    shared = any(stem in key and stem in theirs for stem in _LEAVING_STEMS)
    return bool(_OUTCOME_STEMS.search(key)) or shared or (len(theirs) > 3 and theirs in key)


def _only_among_leavers(column: Column, rows: Rows, left: Flags) -> str | None:
    """Describes a value, or having any but the stayers' usual one, that few stayers share."""
    values = _with_blanks(column, rows)
    usual, enough = _commonest(values[~left]), max(MIN_GROUP_SIZE, _MANY * left.sum())
    distinct, places = np.unique(values, return_inverse=True)
    leavers, stayers = np.bincount(places, left), np.bincount(places, ~left)
    is_common = leavers >= enough
    if column.kind == "number":
        # A run of such values is the far end of a strong column, where a single one is a code.
        only = np.r_[0, leavers * (stayers <= _ALMOST_NONE * stayers.sum()), 0]
        is_common &= (np.maximum(only[:-2], only[2:]) < leavers / 3) | (distinct == np.inf)
    marks = {_shown(column, value): values == value for value in distinct[is_common]}
    other = "filled in" if usual == np.inf else f"other than {_shown(column, usual)}"
    marks = {other: values != usual} | marks
    for shown, marked in marks.items():
        if sign := _telling(marked, left, _MANY):
            return f"{shown} {sign}"
    return None


def auc_alone(column: Column, rows: Rows, left: Flags) -> float:
    """How well the column alone ranks customers. Each half is judged by the other's churn rates."""
    values, ordered = column.values[rows], 0.5
    if column.kind == "number":
        ordered = auc(left, np.where(np.isnan(values), np.nanmedian(values), values))
    leavers, customers = _other_halfs_counts(column, rows, left)
    return max(auc(left, (leavers + left.mean()) / (customers + 1)), ordered, 1 - ordered)


def _other_halfs_counts(column: Column, rows: Rows, left: Flags) -> tuple[Floats, Floats]:
    """For each row, the leavers and the customers with a like value in the other half of rows."""
    values = column.values[rows]
    blank = np.isnan(values)
    edges = np.unique(values[~blank])
    if column.kind == "number" and len(edges) > 50:
        # An edge on both sides of each quantile gives a much-used value a bin to itself.
        cuts = np.quantile(values[~blank], np.linspace(0, 1, 21), method="nearest")
        edges = np.unique([cuts, np.nextafter(cuts, np.inf)])
    bins = np.where(blank, 0, np.searchsorted(edges, values, side="right"))
    leavers, customers = np.empty((2, len(values)))
    odd = np.where(left, np.cumsum(left), np.cumsum(~left)) % 2 == 1
    for half in (odd, ~odd):
        leavers[~half] = np.bincount(bins[half], left[half], len(edges) + 1)[bins[~half]]
        customers[~half] = np.bincount(bins[half], minlength=len(edges) + 1)[bins[~half]]
    return leavers, customers


def shared_by_leavers(column: Column, rows: Rows, left: Flags) -> str | None:
    """Describes a value that nearly every leaver has and far fewer stayers do, if there is one."""
    values = _with_blanks(column, rows)
    marked = values == (value := _commonest(values[left]))
    of_leavers, of_stayers = marked[left].mean(), marked[~left].mean()
    if (
        of_leavers < _NEARLY_ALL
        or of_stayers > _FAR_FEWER
        or of_stayers ** marked[left].sum() > _BY_CHANCE
    ):
        return None
    shown = _shown(column, value)
    return (
        f"{column.name} is {shown} for {of_leavers:.0%} of leavers and {of_stayers:.0%} of stayers"
    )


def _with_blanks(column: Column, rows: Rows) -> Floats:
    """A blank is infinity here, which equals itself."""
    return np.where(np.isnan(column.values[rows]), np.inf, column.values[rows])


def _commonest(values: Floats) -> float:
    candidates, counts = np.unique(values, return_counts=True)
    return float(candidates[counts.argmax()])


def _shown(column: Column, value: float) -> str:
    if value == np.inf:
        return "blank"
    return f"{value:g}" if column.kind == "number" else column.spellings[int(value)]
