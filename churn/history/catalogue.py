"""Lists the features that a history's columns offer. Training keeps those that help.

The windows and thresholds were chosen by judgement.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Literal

from churn.history.columns import is_level, main_amount
from churn.history.definition import Definition, TableDefinition
from churn.history.features import Feature, FeatureSet, Kind
from churn.history.rows import Tally
from churn.records.ids import ID_KEY
from churn.records.spelling import fold_key, fold_value

CUT_OFF = "cut_off"
LEFT = "left"

# The windows, in days. A month is five weeks, since thirty days can fall between two months' pay
# or rent, which would look as if it had stopped.
_WEEK, _MONTH, _QUARTER, _HALF_YEAR, _YEAR, _TWO_YEARS = 7, 35, 90, 180, 365, 730
_WINDOWS = _WEEK, _MONTH, _QUARTER, _HALF_YEAR, _YEAR, _TWO_YEARS
# A trend is a window, and the longer time before it that it is compared with.
_TRENDS = (_MONTH, _HALF_YEAR), (_QUARTER, 3 * _QUARTER)
# Of a column's values, the ignored ones get features of their own, and so do this many of the
# commonest. One in under this share of the rows is had by too few customers to learn from.
_MOST_VALUES = 8
_RAREST_SHARE = 0.002
# With so few values, their own features say more than the number of different ones would.
_FEW_VALUES = 3

Columns = Sequence[tuple[str, Kind]]


def catalogue(
    definition: Definition,
    columns: Mapping[str, Columns],
    tallies: Mapping[str, Tally],
    spans: Mapping[str, int],
) -> FeatureSet:
    """Every feature on offer. `spans` say how many days each dated table covers."""
    offered: list[Feature] = []
    has_openings = any(table.opened for table in definition.tables.values())
    # How far most features look back: a year, or two for a horizon of over half a year.
    memory = _TWO_YEARS if definition.horizon_length.about > _YEAR / 2 else _YEAR
    for name, table in definition.tables.items():
        if not table.time:
            offered += _of_undated(name, table, columns[name], tallies[name], definition)
        elif table.kind == "states":
            offered += _of_states(name, columns[name], memory)
        else:
            # Rare customers are told apart only over years, where the table has them.
            longest = _TWO_YEARS if spans[name] > _YEAR else memory
            offered += _of_activity(name, memory, longest)
            if not has_openings:
                offered += _of_beginnings(name, (memory, longest))
            offered += _of_event_columns(name, table, columns[name], tallies[name], memory)
    features = _with_names(list(dict.fromkeys(offered)))
    recencies = [
        feature for feature in features if feature.statistic == "recency" and not feature.where
    ]
    return FeatureSet(
        definition=definition.without_folders(),
        features=features,
        last_seen=max(
            recencies,
            key=lambda feature: (
                feature.table == definition.left.inactive,
                tallies[feature.table].rows,
            ),
            default=None,
        ),
        spans=dict(spans),
        shares={
            feature.name: round(share_of(tallies[feature.table], *feature.where), 5)
            for feature in features
            if feature.where
        },
    )


def share_of(tally: Tally, column: str, value: str) -> float:
    """The share of a table's rows that have this value, in any spelling."""
    return _value_counts(tally, column)[fold_value(value)] / max(tally.rows, 1)


def _of_activity(table: str, memory: int, longest: int) -> Iterator[Feature]:
    feature, windows = partial(Feature, table=table), [days for days in _WINDOWS if days <= longest]
    for statistic in ("recency", "usual_gap", "last_gap", "longest_gap", "overdue"):
        yield feature(statistic=statistic, days=memory)
    for days in windows:
        yield feature(statistic="count", days=days)
        yield feature(statistic="active_days", days=days)
    for days in windows[1:]:
        yield feature(statistic="fading", days=days)
    for days, against in _TRENDS:
        yield feature(statistic="count", days=days, against=against)
        yield feature(statistic="active_days", days=days, against=against)


def _of_beginnings(table: str, windows: Sequence[int]) -> Iterator[Feature]:
    """Features that stand in for a tenure, and say how much a rare customer's rates rest on.

    Until the table fills their window they grow with it, so a true tenure is preferred.
    """
    for days in windows:
        yield Feature(table=table, statistic="first", days=days)
        yield Feature(table=table, statistic="days_in_all", days=days)


def _of_event_columns(
    name: str, table: TableDefinition, columns: Columns, tally: Tally, memory: int
) -> Iterator[Feature]:
    feature = partial(Feature, table=name)
    amounts = [column for column, kind in columns if kind == "number"]
    for column in amounts:
        flows: Sequence[Literal["in", "out"] | None] = [None]
        if tally.signs[fold_key(column)] == {-1, 1}:
            flows = "in", "out"
        yield feature(statistic="latest", column=column)
        if is_level(column):
            for days in (_MONTH, memory):
                yield feature(statistic="mean", column=column, days=days)
            continue
        for flow in flows:
            of_amount = partial(feature, column=column, flow=flow)
            for days in (_MONTH, _QUARTER, memory):
                yield of_amount(statistic="total", days=days)
            for days, against in _TRENDS:
                yield of_amount(statistic="total", days=days, against=against)
            yield of_amount(statistic="mean", days=memory)
            yield of_amount(statistic="largest", days=_QUARTER)

    main = main_amount(amounts)
    for column, kind in columns:
        if kind == "code" or len(_value_counts(tally, column)) > _FEW_VALUES:
            yield feature(statistic="distinct", column=column, kind=kind, days=_QUARTER)
        if kind != "text":
            continue
        for value in _common_values(table, tally, column):
            of_value = partial(feature, where=(column, value))
            yield of_value(statistic="recency", days=memory)
            yield of_value(statistic="count", days=_QUARTER)
            yield of_value(statistic="share", days=memory)
            yield of_value(statistic="count", days=_MONTH, against=_HALF_YEAR)
            if main:
                yield of_value(statistic="total", column=main, days=_QUARTER)


def _of_states(name: str, columns: Columns, memory: int) -> Iterator[Feature]:
    for column, kind in columns:
        feature = partial(Feature, table=name, column=column, kind=kind)
        yield feature(statistic="latest")
        if kind == "number":
            for days in (_MONTH, _QUARTER, memory):
                yield feature(statistic="change", days=days)
            yield feature(statistic="mean", days=_HALF_YEAR)
            yield feature(statistic="lowest", days=_QUARTER)
        elif kind == "text":
            yield feature(statistic="changes", days=_HALF_YEAR)


def _of_undated(
    name: str, table: TableDefinition, columns: Columns, tally: Tally, definition: Definition
) -> Iterator[Feature]:
    feature = partial(Feature, table=name)
    if table.opened:
        yield feature(statistic="tenure")
    # With no opening dates, a count of accounts would include those opened after the cut-off.
    counts_accounts = table.account and table.opened
    if counts_accounts:
        yield feature(statistic="open")
        yield feature(statistic="newest", days=_YEAR)
        if definition.closed_in(name):
            yield feature(statistic="closed", days=_HALF_YEAR)
    for column, kind in columns:
        if counts_accounts and kind == "text":
            values = _common_values(table, tally, column)
            yield from (feature(statistic="open", where=(column, value)) for value in values)
        elif counts_accounts and kind == "number":
            yield feature(statistic="open", column=column)
        else:
            yield feature(statistic="fixed", column=column, kind=kind)


def _value_counts(tally: Tally, column: str) -> Counter[str]:
    """The rows with each of a column's values, with its spellings counted together."""
    counts: Counter[str] = Counter()
    for text, count in sorted(tally.values.get(fold_key(column), {}).items()):
        counts[fold_value(text)] += count
    return counts


def _common_values(table: TableDefinition, tally: Tally, column: str) -> list[str]:
    """The values that get features of their own."""
    counts = _value_counts(tally, column)
    ignored = [
        fold_value(value)
        for key, values in table.ignore.items()
        for value in values
        if fold_key(key) == fold_key(column)
    ]
    fewest = _RAREST_SHARE * tally.rows
    common = [value for value, rows in counts.most_common(_MOST_VALUES) if rows >= fewest]
    is_constant = len(counts) == 1 and counts.total() == tally.rows
    return [] if is_constant else sorted({*common, *ignored} & counts.keys())


def _with_names(features: list[Feature]) -> tuple[Feature, ...]:
    """Names the features so that no two fold alike, since callers' keys match in any spelling."""
    taken, named = {*map(fold_key, (ID_KEY, CUT_OFF, LEFT))}, []
    for feature in map(Feature.named, features):
        name, number = feature.name, 1
        while fold_key(name) in taken:
            number += 1
            name = f"{feature.name}_{number}"
        taken.add(fold_key(name))
        named.append(feature.model_copy(update={"name": name}))
    return tuple(named)
