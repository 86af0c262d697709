"""From a table to customers on two sides of a split, with an account of every row left out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from churn.days import Duration, as_date, as_day
from churn.errors import InputError
from churn.evaluation.contest import unseen_from
from churn.evaluation.fairness import read_audited
from churn.history.features import FeatureSet
from churn.history.tables import HistoryTable
from churn.models.manifest import Manifest, Period, Target
from churn.outcomes.labelled import Labelled, Weighing, customer_numbers
from churn.phrases import counted, listed
from churn.records.schema import Flags, Floats, Rows, Schema, Values
from churn.records.validator import Checked
from churn.statistics.metrics import count_customers
from churn.statistics.sketch import Sketch
from churn.tables.options import Progress, quietly
from churn.tables.table import Table
from training.data.backtest import FEWEST_OF_A_CLASS, Backtest, plan_backtest
from training.data.features import Features
from training.data.history_source import HistorySource
from training.data.protection import KeptOut
from training.data.source import Source
from training.data.splits import assign_folds, group_rows, repeats_by_chance
from training.options import Options

_MOST_REFUSED = 0.02


@dataclass(frozen=True)
class Dataset:
    """Copies of a row count as one customer. `test` holds only rows the service accepts.

    `sizes` are the row counts of the training table and, if there was one, the test table.
    With a `backtest`, `train` is every row, and only a model of the backtest's own `train` may be
    judged on `test`. `idle` has, for each test row, the days since its customer was last seen.
    """

    schema: Schema
    target: Target
    train: Labelled
    test: Labelled
    sizes: tuple[int, ...]
    fingerprint: str
    row_sketch: Sketch | None
    id_sketch: Sketch | None
    left_out: dict[str, str]
    kept_out: list[KeptOut]
    remarks: list[str]
    horizon: str | None
    period: Period | None
    history: FeatureSet | None
    idle: Floats | None
    backtest: Dataset | None = None


def prepare(
    table: Table,
    test: Table | None,
    outcomes: Table | None,
    options: Options,
    progress: Progress = quietly,
    like: Manifest | None = None,
    weighing: Weighing | None = None,
) -> Dataset:
    """`like` is a version whose fields to take, and to backtest against."""
    if isinstance(table, HistoryTable):
        source: Source = HistorySource(table)
        options = replace(options, horizon=table.features.definition.horizon)
    elif options.absent_means and outcomes is None:
        raise InputError(advice="{absent_means} needs {outcomes}")
    else:
        source = Source(table, outcomes, options, later=test)
    if weighing:
        source.weigh(weighing, options.horizon)
    rows = source.rows
    left = source.labels[rows] == 1
    _require_enough(source, left)
    features = Features(source, options, progress, like.record_schema if like else None)
    groups = _groups(source, features, rows, left)
    sides = _Sides(source, options, rows, groups)

    if test is not None:
        other = Source(test, outcomes, options, like=source)
        if weighing:
            other.weigh(weighing, options.horizon)
        return sides.against(features, other)
    if plan := _backtest(source, options, rows, left, like):
        past = sides.split(features.unfitted(), plan.known, plan.tested, most_refused=1)
        data = sides.split(features, np.ones(len(rows), bool), np.isin(rows, past.test.rows))
        shared = np.isin(past.test.rows, data.test.rows)
        return replace(data, backtest=replace(past, test=past.test[shared]))
    held_out = assign_folds(groups, left, 5, options.seed) == 0
    return sides.split(features, ~held_out, held_out)


def _groups(source: Source, features: Features, rows: Rows, left: Flags) -> Rows:
    if source.days is None:
        candidates: Values = np.column_stack([c.values[rows] for c in features.columns.values()])
        groups = group_rows(candidates, source.customers[rows])
    else:  # Over time, customers who once looked alike would chain into one.
        groups = source.customers[rows]
    if min(count_customers(groups[side]) for side in (left, ~left)) < FEWEST_OF_A_CLASS // 2:
        advice = "if its id column is wrong or damaged, leave that out with {exclude}"
        raise InputError(f"{source.table.name} only repeats a few customers", advice)
    return groups


def _backtest(
    source: Source, options: Options, rows: Rows, left: Flags, like: Manifest | None
) -> Backtest | None:
    """None, and a remark, where rows have times and yet no backtest can be had."""
    if source.days is None:
        return None
    horizon, plan = Duration.parse(options.horizon), None
    cause = "No horizon in days, weeks, months or years is given, and a backtest needs one"
    if horizon:
        lag = source.history.definition.outcome_lag if source.history else 0
        since = as_day(unseen_from(like)) if like else None
        plan = plan_backtest(source.days[rows], left, source.customers[rows], horizon, lag, since)
        cause = f"No backtest fits, which takes leavers at cut-offs {options.horizon} apart"
    if plan is None:
        source.remarks.append(
            f"{cause}. So a fifth of the customers were held out, and the figures do not show how"
            " the model fares in a later period"
        )
    return plan


@dataclass(frozen=True)
class _Sides:
    """Makes datasets of a source's labelled `rows`, which are of the customers `groups`."""

    source: Source
    options: Options
    rows: Rows
    groups: Rows

    def split(
        self,
        features: Features,
        fitted: Flags,
        held_out: Flags,
        most_refused: float = _MOST_REFUSED,
    ) -> Dataset:
        schema, customers, checked = self._fit(features, fitted)
        test = _scorable(self.source, customers[held_out], checked, most_refused)
        test.require_both_classes("the held-out part")
        return self._dataset(features, schema, customers, checked, fitted, test, [self.source])

    def against(self, features: Features, other: Source) -> Dataset:
        everyone = np.ones(len(self.rows), bool)
        schema, customers, checked = self._fit(features, everyone)
        test = _scorable(other, *_unseen(self.source, customers, other, schema), _MOST_REFUSED)
        test.require_both_classes(other.table.name)
        data = self._dataset(
            features, schema, customers, checked, everyone, test, [self.source, other]
        )
        if (
            data.period
            and test.days is not None
            and as_date(test.days.min()) < data.period.unseen_from
        ):
            data.remarks.append(
                f"{other.table.name} starts before {data.period.unseen_from}, and training knew"
                " what happened until then, so the held-out figures may flatter the model"
            )
        return data

    def _fit(self, features: Features, fitted: Flags) -> tuple[Schema, Labelled, Checked]:
        schema = features.fit(self.rows[fitted], self.source.labels[self.rows[fitted]] == 1)
        customers, checked = self.source.read(schema)
        return schema, replace(customers, customers=self.groups), checked

    def _dataset(
        self,
        features: Features,
        schema: Schema,
        customers: Labelled,
        checked: Checked,
        fitted: Flags,
        test: Labelled,
        sources: list[Source],
    ) -> Dataset:
        source, history = self.source, self.source.history
        # The service scores a rare placeholder as the number that it is. It must not be learned.
        train, ids = customers[fitted], source.ids_of(self.rows[fitted])
        row_sketch = None if repeats_by_chance(train.values) else Sketch.of(train.keys())
        for place, column in enumerate(features.columns.values()):
            train.values[np.isin(train.rows, column.placeholders), place] = np.nan
        remarks = [*features.remarks, *(remark for each in sources for remark in each.remarks)]
        return Dataset(
            schema=schema,
            target=source.target,
            train=train,
            test=test,
            sizes=tuple(each.cells.size for each in sources),
            fingerprint=customers[~np.isin(customers.rows, list(checked.problems))].fingerprint(),
            row_sketch=row_sketch,
            id_sketch=Sketch.of(map(str.encode, ids.drop_nulls()))
            if ids is not None and ids.count()
            else None,
            left_out=features.left_out,
            kept_out=list(_kept_out(features, self.rows[fitted], sources)),
            remarks=[*remarks, *_refusals(source, checked)],
            horizon=self.options.horizon,
            period=self._period(train if sources[1:] else customers),
            history=history and history.only(schema.names),
            idle=source.table.idle(test.rows) if isinstance(source.table, HistoryTable) else None,
        )

    def _period(self, seen: Labelled) -> Period | None:
        if seen.days is None or self.source.time_position is None:
            return None
        last = int(seen.days.max())
        horizon = Duration.parse(self.options.horizon) or Duration(days=1)
        return Period(
            column=self.source.table.columns[self.source.time_position],
            first=as_date(seen.days.min()),
            last=as_date(last),
            unseen_from=as_date(horizon.after(last)),
        )


def _kept_out(features: Features, rows: Rows, sources: list[Source]) -> Iterator[KeptOut]:
    for field, kind, feature in features.kept_out(rows):
        read = [next(iter(read_audited([field], each.table)), None) for each in sources]
        assert read[0]
        yield KeptOut(kind, feature, read[0], read[-1])


def _scorable(source: Source, held_out: Labelled, checked: Checked, most: float) -> Labelled:
    """Figures on what remains would not be those of the service, so few may be refused."""
    refused = np.isin(held_out.rows, list(checked.problems))
    rows = held_out.rows[refused]
    if len(rows) > most * len(held_out):
        raise InputError(
            f"the service would refuse {len(rows):,} of the {len(held_out):,} held-out rows of"
            f" {source.table.name}, which is over {most:.0%}:"
            f" {_causes(checked, rows.tolist())}; see {source.cells.where(rows)}",
            "mend those cells, or leave their column out with {exclude}",
        )
    source.note_left_out(rows, "held out, but the service would refuse them")
    return held_out[~refused]


def _refusals(source: Source, checked: Checked) -> list[str]:
    if not (rows := sorted(checked.problems.keys() - source.cells.faults.keys())):
        return []
    return [
        f"The service would refuse {counted(len(rows), 'row')} of {source.table.name}"
        f" ({_causes(checked, rows)}): {source.cells.where(rows)}"
    ]


def _causes(checked: Checked, rows: list[int]) -> str:
    counts = Counter(str(note) for row in rows for note in checked.problems[row])
    return listed((f"{cause} ({count:,})" for cause, count in counts.most_common()), most=4)


def _require_enough(source: Source, left: Flags) -> None:
    leavers, stayers = int(left.sum()), int((~left).sum())
    if min(leavers, stayers) >= FEWEST_OF_A_CLASS:
        return
    cause = f"too few to learn from, which takes {FEWEST_OF_A_CLASS} of each"
    if not (leavers and stayers):
        cause = f"{source.target.name} has one class only"
    if source.history and not leavers:
        cause = f"no customer {source.history.definition.leaving}; check [left], and the key ignore"
    counts = f"{counted(leavers, 'leaver')} and {counted(stayers, 'stayer')}"
    raise InputError("; ".join([f"{source.table.name} has {counts}: {cause}", *source.remarks]))


def _unseen(
    source: Source, train: Labelled, other: Source, schema: Schema
) -> tuple[Labelled, Checked]:
    """As `other.read`, without the customers who are in the training table, but for a later day."""
    test, checked = other.read(schema)
    ours, theirs = source.ids_of(train.rows), other.ids_of(test.rows)
    if ours is None or theirs is None:
        numbers = np.r_[train.customers, train.customers.max() + 1 + test.customers]
    else:
        numbers = customer_numbers(pl.concat([ours, theirs]), len(train) + len(test))
    if train.days is None or test.days is None:
        numbers = group_rows(np.concatenate([train.values, test.values]), numbers)
    test = replace(test, customers=numbers[len(train) :])
    fresh = ~np.isin(numbers[len(train) :], numbers[: len(train)])
    if train.days is not None and test.days is not None:
        fresh |= test.days > train.days.max()
    elif (~fresh).sum() > len(fresh) / 2 and fresh.any():
        other.remarks.append(
            f"If {other.table.name} is of a later period, give both tables a column with the"
            " snapshot's date, and the customers who are in both will count"
        )
    if len(fresh) and not fresh.any():
        raise InputError(
            f"every customer in {other.table.name} is in the training table too",
            "if it is of a later period, name the column that dates both with {time}",
        )
    other.note_left_out(test.rows[~fresh], "they are in the training table too")
    return test[fresh], checked
