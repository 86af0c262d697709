"""Finds columns that know the outcome because they were written after it."""

import re
from dataclasses import dataclass

import numpy as np

from churn.records.schema import MIN_GROUP_SIZE, Flags, Floats, Rows
from churn.records.spelling import fold_key
from churn.statistics.metrics import auc
from churn.tables.table import Column
from training.data.columns import ColumnValues

# The AUC of one column at which it is left out, and at which it is only pointed out. In public
# churn tables the strongest honest column reaches 0.87, and the known leaks pass 0.99.
_LEAKING_AUC, _SUSPECT_AUC = 0.95, 0.9
# A column that is named like the outcome is suspect already, so this AUC is enough to leave it out.
_LEAKING_AUC_IF_NAMED = 0.75
# A target's name counts as part of another only from this length, since `y` is in many names.
_SHORTEST_TARGET_NAME = 4

_OUTCOME_STEMS = re.compile(
    r"churn|attrit|exited|abwander|k[üu]e?ndig|r[ée]sili|отток|流失|解約|이탈"
)
# These are a sign only where the target has them too: `closed_accounts` may be honest.
_LEAVING_STEMS = "clos", "cancel", "exit", "laps", "leav", "left", "lost", "termin"

# One value is a leak if this share of leavers have it. Honest tables have small groups that all
# leave: in the public ones, up to 4% of the leavers.
_LEAVERS_WITH_A_VALUE = 0.1
# Several values or columns together take in more of those small groups, so they need this share.
_LEAVERS_WITH_SEVERAL = 0.25
# Up to this share of stayers may have it too, as customers who gave notice and then stayed would.
_STAYERS_WITH_A_VALUE = 0.025
# It must be this many times as common among leavers, so that a strong, honest sign stays.
_TIMES_AS_COMMON = 25
# For that ratio, the count of stayers is raised by this many standard deviations and this many more
# stayers. So many would be no surprise, and in a small table they would matter.
_STAYER_DEVIATIONS, _SPARE_STAYERS = 1.5, 3
# A group is one of leavers only if this share of it left, which allows for a few who came back.
_LEAVERS_IN_A_PURE_GROUP = 0.98
# A number is a code, and not the tail of a strong column, if it has this many times as many leavers
# as each neighbouring value that stayers also lack.
_TIMES_ITS_NEIGHBOURS = 3

# A number with more different values than this is judged in so many bins, so that each has rows
# enough for a churn rate.
_MOST_UNBINNED, _BINS = 50, 20

# An export is from after customers left if nearly all leavers share a value, such as a balance
# of 0, that clearly fewer stayers have. That stops training, so chance must be all but ruled out.
_NEARLY_ALL_LEAVERS, _FAR_FEWER_STAYERS, _BY_CHANCE = 0.99, 0.8, 1e-6


@dataclass(frozen=True)
class Suspicion:
    """Why a column may know the outcome. Unless it `leaks`, it is only pointed out."""

    reason: str
    leaks: bool = True


def suspicion(column: ColumnValues, rows: Rows, left: Flags, target: str) -> Suspicion | None:
    """The strongest sign that this column alone knows the outcome, if there is any."""
    strength = _auc_alone(column, rows, left)
    if strength > _LEAKING_AUC:
        return Suspicion(f"alone it gives the answer away (AUC {strength:.3f}): a likely leak")
    if strength > _LEAKING_AUC_IF_NAMED and _is_named_like(column.name, target):
        reason = f"it is named like the outcome, and alone reaches an AUC of {strength:.3f}"
        return Suspicion(f"{reason}: a likely leak")
    if sign := _only_among_leavers(column, rows, left):
        return Suspicion(f"it is {sign}: a likely leak")
    advice = "check that it is known before a customer leaves"
    if sign := _telling(_where_only_leavers_are(column, rows, left), left, _LEAVERS_WITH_SEVERAL):
        if column.kind != "number":
            return Suspicion(f"it has values that few stayers have, {sign}: a likely leak")
        return Suspicion(
            f"{column.name} has a range that few stayers reach, {sign}; {advice}", leaks=False
        )
    if strength > _SUSPECT_AUC:
        return Suspicion(
            f"{column.name} alone reaches an AUC of {strength:.3f}; {advice}", leaks=False
        )
    return None


def leaking_together(
    columns: dict[Column, ColumnValues], rows: Rows, left: Flags
) -> dict[Column, str]:
    """The reasons to leave out columns that leak together, such as a flag for each way to close."""
    marks = {}
    for ref, column in columns.items():
        values = _with_blanks(column, rows)
        marked = values != _commonest(values[~left])
        is_pure = marked[left].sum() >= _LEAVERS_IN_A_PURE_GROUP * marked.sum()
        if is_pure and marked[left].sum() >= MIN_GROUP_SIZE / 2:
            marks[ref] = marked
    sign = marks and _telling(np.any(list(marks.values()), axis=0), left, _LEAVERS_WITH_SEVERAL)
    reason = f"it and others like it are set {sign}: a likely leak"
    return dict.fromkeys(marks, reason) if sign else {}


def _telling(marked: Flags, left: Flags, least_share: float) -> str | None:
    """Describes a mark that many leavers and almost no stayers have, beyond chance."""
    of_leavers, of_stayers = marked[left].mean(), marked[~left].mean()
    stayers = marked[~left].sum()
    at_most = (stayers + _STAYER_DEVIATIONS * stayers**0.5 + _SPARE_STAYERS) / (~left).sum()
    if (
        marked[left].sum() >= max(MIN_GROUP_SIZE, least_share * left.sum())
        and of_stayers <= _STAYERS_WITH_A_VALUE
        and at_most * _TIMES_AS_COMMON <= of_leavers
    ):
        return f"for {of_leavers:.0%} of leavers and {of_stayers:.1%} of stayers"
    return None


def _where_only_leavers_are(column: ColumnValues, rows: Rows, left: Flags) -> Flags:
    leavers, customers = _other_halfs_counts(column, rows, left)
    marked: Flags = (leavers >= 2) & (leavers >= _LEAVERS_IN_A_PURE_GROUP * customers)
    return marked


def _is_named_like(name: str, target: str) -> bool:
    key, target_key = fold_key(name), fold_key(target)
    shared = any(stem in key and stem in target_key for stem in _LEAVING_STEMS)
    return (
        bool(_OUTCOME_STEMS.search(key))
        or shared
        or (len(target_key) >= _SHORTEST_TARGET_NAME and target_key in key)
    )


def _only_among_leavers(column: ColumnValues, rows: Rows, left: Flags) -> str | None:
    """Describes a value, or having any but the stayers' usual one, that few stayers share."""
    values = _with_blanks(column, rows)
    usual, enough = (
        _commonest(values[~left]),
        max(MIN_GROUP_SIZE, _LEAVERS_WITH_A_VALUE * left.sum()),
    )
    distinct, places = np.unique(values, return_inverse=True)
    leavers, stayers = np.bincount(places, left), np.bincount(places, ~left)
    is_common = leavers >= enough
    if column.kind == "number":
        only = np.r_[0, leavers * (stayers <= _STAYERS_WITH_A_VALUE * stayers.sum()), 0]
        neighbours = np.maximum(only[:-2], only[2:])
        is_common &= (neighbours < leavers / _TIMES_ITS_NEIGHBOURS) | (distinct == np.inf)
    marks = {_shown(column, value): values == value for value in distinct[is_common]}
    other = "filled in" if usual == np.inf else f"other than {_shown(column, usual)}"
    marks = {other: values != usual} | marks
    for shown, marked in marks.items():
        if sign := _telling(marked, left, _LEAVERS_WITH_A_VALUE):
            return f"{shown} {sign}"
    return None


def _auc_alone(column: ColumnValues, rows: Rows, left: Flags) -> float:
    """How well the column alone ranks customers. Each half is judged by the other's churn rates."""
    values, ordered = column.values[rows], 0.5
    if column.kind == "number":
        ordered = auc(left, np.where(np.isnan(values), np.nanmedian(values), values))
    leavers, customers = _other_halfs_counts(column, rows, left)
    return max(auc(left, (leavers + left.mean()) / (customers + 1)), ordered, 1 - ordered)


def _other_halfs_counts(column: ColumnValues, rows: Rows, left: Flags) -> tuple[Floats, Floats]:
    """For each row, the leavers and the customers with a like value in the other half of rows."""
    values = column.values[rows]
    blank = np.isnan(values)
    edges = np.unique(values[~blank])
    if column.kind == "number" and len(edges) > _MOST_UNBINNED:
        # An edge on both sides of each quantile gives a much-used value a bin to itself.
        cuts = np.quantile(values[~blank], np.linspace(0, 1, _BINS + 1), method="nearest")
        edges = np.unique([cuts, np.nextafter(cuts, np.inf)])
    bins = np.where(blank, 0, np.searchsorted(edges, values, side="right"))
    leavers, customers = np.empty((2, len(values)))
    odd = np.where(left, np.cumsum(left), np.cumsum(~left)) % 2 == 1
    for half in (odd, ~odd):
        leavers[~half] = np.bincount(bins[half], left[half], len(edges) + 1)[bins[~half]]
        customers[~half] = np.bincount(bins[half], minlength=len(edges) + 1)[bins[~half]]
    return leavers, customers


def shared_by_leavers(column: ColumnValues, rows: Rows, left: Flags) -> str | None:
    """Describes a value that nearly every leaver has and far fewer stayers do, if there is one."""
    values = _with_blanks(column, rows)
    marked = values == (value := _commonest(values[left]))
    of_leavers, of_stayers = marked[left].mean(), marked[~left].mean()
    if (
        of_leavers < _NEARLY_ALL_LEAVERS
        or of_stayers > _FAR_FEWER_STAYERS
        or of_stayers ** marked[left].sum() > _BY_CHANCE
    ):
        return None
    shown = _shown(column, value)
    return (
        f"{column.name} is {shown} for {of_leavers:.0%} of leavers and {of_stayers:.0%} of stayers"
    )


def _with_blanks(column: ColumnValues, rows: Rows) -> Floats:
    """The values of these rows, with infinity for a blank since NaN does not equal itself."""
    return np.where(np.isnan(column.values[rows]), np.inf, column.values[rows])


def _commonest(values: Floats) -> float:
    candidates, counts = np.unique(values, return_counts=True)
    return float(candidates[counts.argmax()])


def _shown(column: ColumnValues, value: float) -> str:
    if value == np.inf:
        return "blank"
    return f"{value:g}" if column.kind == "number" else column.spellings[int(value)]
