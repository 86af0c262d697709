"""The features that a history's columns offer. Training keeps those that help."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Literal

from churn.history.definition import Definition, TableDefinition
from churn.history.features import Feature, FeatureSet, Kind
from churn.history.rows import Tally
from churn.records.ids import ID_KEY
from churn.records.spelling import fold_key, fold_value, words

CUT_OFF = "cut_off"
LEFT = "left"

_MEMORY, _LONG_MEMORY = 365, 730
# Thirty days can fall between two months' pay or rent, which would look as if it had stopped.
_MONTH = 35
_WINDOWS = 7, _MONTH, 90, 180, _MEMORY, _LONG_MEMORY
# Each is a window, and the days before it that it is set against.
_TRENDS = (_MONTH, 180), (90, 270)
# Of a column's values, the commonest get features of their own, and so do the ignored ones.
_MOST_VALUES = 8
_RAREST = 0.002
_AMOUNT_WORDS = {"amount", "amt", "value", "sum", "betrag", "montant", "importe"}
_LEVEL_WORDS = {"balance", "bal", "saldo", "solde", "rate", "score", "rating"}

Columns = Sequence[tuple[str, Kind]]


def catalogue(
    definition: Definition,
    columns: Mapping[str, Columns],
    tallies: Mapping[str, Tally],
    spans: Mapping[str, int],
) -> FeatureSet:
    """`spans` are the days of each dated table that lie before the as-of day."""
    found: list[Feature] = []
    has_openings = any(table.opened for table in definition.tables.values())
    for name, table in definition.tables.items():
        span, horizon = spans.get(name, 0), definition.horizon_length.about
        memory = _LONG_MEMORY if horizon > _MEMORY / 2 else _MEMORY
        # Rare customers are told apart only over years, where the table has them.
        longest = _LONG_MEMORY if span > _MEMORY else memory
        if not table.time:
            found += _of_undated(name, table, columns[name], tallies[name], definition)
        elif table.kind == "states":
            found += _of_states(name, columns[name], memory)
        else:
            found += _of_activity(name, memory, longest)
            found += () if has_openings else _of_beginnings(name, (memory, longest))
            found += _of_event_columns(name, table, columns[name], tallies[name], memory)
    features = _with_names(list(dict.fromkeys(found)))
    recencies = [one for one in features if one.statistic == "recency" and not one.where]
    return FeatureSet(
        definition=definition.without_folders(),
        features=features,
        last_seen=max(
            recencies,
            key=lambda one: (one.table == definition.left.inactive, tallies[one.table].rows),
            default=None,
        ),
        spans=dict(spans),
        shares={
            one.name: round(share_of(tallies[one.table], *one.where), 5)
            for one in features
            if one.where
        },
    )


def share_of(tally: Tally, column: str, value: str) -> float:
    return _folded(tally, column)[fold_value(value)] / max(tally.rows, 1)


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
    """These stand in for a tenure, and say how much a rare customer's rates rest on.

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
        if len(tally.signs[fold_key(column)]) == 2:
            flows = "in", "out"
        yield feature(statistic="latest", column=column)
        if {*words(column)} & _LEVEL_WORDS:  # A running balance is not to be added up.
            yield from (feature(statistic="mean", column=column, days=d) for d in (_MONTH, memory))
            continue
        for flow in flows:
            of_amount = partial(feature, column=column, flow=flow)
            yield from (of_amount(statistic="total", days=days) for days in (_MONTH, 90, memory))
            yield from (of_amount(statistic="total", days=d, against=a) for d, a in _TRENDS)
            yield of_amount(statistic="mean", days=memory)
            yield of_amount(statistic="largest", days=90)

    sums = [column for column in amounts if not {*words(column)} & _LEVEL_WORDS]
    main = min(sums, key=lambda column: not {*words(column)} & _AMOUNT_WORDS, default=None)
    for column, kind in columns:
        if kind == "code" or len(_folded(tally, column)) > 3:
            yield feature(statistic="distinct", column=column, kind=kind, days=90)
        for value in _common_values(table, tally, column) if kind == "text" else ():
            of_value = partial(feature, where=(column, value))
            yield of_value(statistic="recency", days=memory)
            yield of_value(statistic="count", days=90)
            yield of_value(statistic="share", days=memory)
            yield of_value(statistic="count", days=_MONTH, against=180)
            if main:
                yield of_value(statistic="total", column=main, days=90)


def _of_states(name: str, columns: Columns, memory: int) -> Iterator[Feature]:
    for column, kind in columns:
        feature = partial(Feature, table=name, column=column, kind=kind)
        yield feature(statistic="latest")
        if kind == "number":
            yield from (feature(statistic="change", days=days) for days in (_MONTH, 90, memory))
            yield feature(statistic="mean", days=180)
            yield feature(statistic="lowest", days=90)
        elif kind == "text":
            yield feature(statistic="changes", days=180)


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
        yield feature(statistic="newest", days=365)
        if definition.closed_in(name):
            yield feature(statistic="closed", days=180)
    for column, kind in columns:
        if counts_accounts and kind == "text":
            values = _common_values(table, tally, column)
            yield from (feature(statistic="open", where=(column, value)) for value in values)
        elif counts_accounts and kind == "number":
            yield feature(statistic="open", column=column)
        else:
            yield feature(statistic="fixed", column=column, kind=kind)


def _folded(tally: Tally, column: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for text, count in sorted(tally.values.get(fold_key(column), {}).items()):
        counts[fold_value(text)] += count
    return counts


def _common_values(table: TableDefinition, tally: Tally, column: str) -> list[str]:
    counts = _folded(tally, column)
    ignored = [
        fold_value(value)
        for key, values in table.ignore.items()
        for value in values
        if fold_key(key) == fold_key(column)
    ]
    common = [value for value, n in counts.most_common(_MOST_VALUES) if n >= _RAREST * tally.rows]
    is_constant = len(counts) == 1 and counts.total() == tally.rows
    return [] if is_constant else sorted({*common, *ignored} & counts.keys())


def _with_names(features: list[Feature]) -> tuple[Feature, ...]:
    """No two names fold alike, since callers' keys match in any spelling."""
    taken, named = {*map(fold_key, (ID_KEY, CUT_OFF, LEFT))}, []
    for feature in map(Feature.named, features):
        name, number = feature.name, 1
        while fold_key(name) in taken:
            number += 1
            name = f"{feature.name}_{number}"
        taken.add(fold_key(name))
        named.append(feature.model_copy(update={"name": name}))
    return tuple(named)
