"""Splits a table's customers into training and test rows, and accounts for each row left out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from churn.days import Duration, as_date
from churn.errors import InputError
from churn.evaluation.contest import unseen_from
from churn.evaluation.fairness import read_audited
from churn.history.features import FeatureSet
from churn.history.tables import HistoryTable
from churn.models.manifest import Manifest, Period, Target
from churn.outcomes.labelled import Labelled, Weighing, customer_numbers, smaller_class
from churn.phrases import counted, listed
from churn.records.schema import Flags, Floats, Rows, Schema
from churn.records.validator import Checked
from churn.statistics.sketch import Sketch
from churn.tables.options import Progress, quietly
from churn.tables.table import Table
from training.data.backtest import FEWEST_OF_A_CLASS, Backtest, plan_backtest
from training.data.candidates import Candidates
from training.data.features import Features, fit_features
from training.data.fields import fit_field
from training.data.flat_source import flat_source
from training.data.protection import KeptOut
from training.data.source import Source, history_source
from training.data.splits import assign_folds, group_rows, repeats_by_chance
from training.options import Options

# If the service would refuse a larger share of the held-out rows, figures on the rest would
# misstate how it fares. The share was chosen by judgement.
_MOST_REFUSED = 0.02
# One fold of these is held out, which gives the customary fifth.
_FOLDS = 5


@dataclass(frozen=True)
class Dataset:
    """The rows to train on and to test on, and all that was decided in choosing them.

    Attributes:
        train: The training rows. Copies of a row count as one customer.
        test: The held-out rows that the service would accept.
        sizes: The row counts of the training table and, if there was one, the test table.
        idle: For each test row of a history, the days since its customer was last seen.
        backtest: For dated rows, the dataset as it stood before the test rows' dates. `train` is
            then every row, so only a model of the backtest's own `train` may be judged on `test`.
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
    """The dataset of a flat table. `like` is a version to take fields from and backtest against."""
    if options.absent_means and outcomes is None:
        raise InputError(advice="{absent_means} needs {outcomes}")
    source = flat_source(table, outcomes, options, test=test)
    splitter = _splitter(source, options, progress, like, weighing)
    if test is None:
        return splitter.hold_out(like)
    test_source = flat_source(test, outcomes, options, like=source)
    if weighing:
        test_source.weigh(weighing, options.horizon_length)
    return splitter.against(test_source)


def prepare_history(
    table: HistoryTable,
    options: Options,
    progress: Progress,
    like: Manifest | None,
    weighing: Weighing | None,
) -> Dataset:
    """The dataset of a history's past cut-offs, which has the history's own horizon."""
    options = replace(options, horizon=table.features.definition.horizon)
    return _splitter(history_source(table), options, progress, like, weighing).hold_out(like)


def _splitter(
    source: Source,
    options: Options,
    progress: Progress,
    like: Manifest | None,
    weighing: Weighing | None,
) -> _Splitter:
    if weighing:
        source.weigh(weighing, options.horizon_length)
    rows = source.rows
    left = source.labels[rows] == 1
    _require_enough(source, left)
    candidates = Candidates(source, options, like.record_schema if like else None)
    groups = _groups(source, candidates, rows, left)
    return _Splitter(source, candidates, options, progress, rows, left, groups)


def _groups(source: Source, candidates: Candidates, rows: Rows, left: Flags) -> Rows:
    """For each row, a number shared by the rows that must stay on one side of the split."""
    if source.days is None:
        values = np.column_stack([column.values[rows] for column in candidates.columns.values()])
        groups = group_rows(values, source.customers[rows])
    else:  # Over time, customers who once looked alike would chain into one.
        groups = source.customers[rows]
    if smaller_class(groups, left) < FEWEST_OF_A_CLASS // 2:
        advice = "if its id column is wrong or damaged, leave that out with {exclude}"
        fact = f"{source.table.name} only repeats a few customers"
        raise InputError(fact, advice, code="too_few_customers")
    return groups


def _backtest(
    source: Source, options: Options, rows: Rows, left: Flags, like: Manifest | None
) -> Backtest | None:
    """Plans a backtest for dated rows. If none is possible, it adds a remark that says why."""
    if source.days is None:
        return None
    horizon, plan = options.horizon_length, None
    cause = "No horizon in days, weeks, months or years is given, and a backtest needs one"
    if horizon:
        lag = source.history.definition.outcome_lag if source.history else 0
        since = unseen_from(like) if like else None
        plan = plan_backtest(source.days[rows], left, source.customers[rows], horizon, lag, since)
        cause = f"No backtest fits, which takes leavers at cut-offs {options.horizon} apart"
    if plan is None:
        source.remarks.append(
            f"{cause}. So a fifth of the customers were held out, and the figures do not show how"
            " the model fares in a later period"
        )
    return plan


@dataclass(frozen=True)
class _Splitter:
    """Makes datasets from a source's labelled `rows`. Rows in one of the `groups` stay together."""

    source: Source
    candidates: Candidates
    options: Options
    progress: Progress
    rows: Rows
    left: Flags
    groups: Rows

    def hold_out(self, like: Manifest | None) -> Dataset:
        """Tests on the last cut-offs if a backtest fits, and otherwise on a fifth of customers."""
        plan = _backtest(self.source, self.options, self.rows, self.left, like)
        if plan is None:
            held_out = assign_folds(self.groups, self.left, _FOLDS, self.options.seed) == 0
            return self._split(~held_out, held_out)
        past = self._split(plan.known, plan.tested, most_refused=1)
        data = self._split(np.ones(len(self.rows), bool), np.isin(self.rows, past.test.rows))
        shared = np.isin(past.test.rows, data.test.rows)
        return replace(data, backtest=replace(past, test=past.test[shared]))

    def against(self, test_source: Source) -> Dataset:
        """Trains on every row, and tests on another table."""
        everyone, name = np.ones(len(self.rows), bool), test_source.table.name
        features, customers, checked = self._fit(everyone)
        unseen, test_checked = _unseen(self.source, customers, test_source, features.schema)
        test = _scorable(test_source, unseen, test_checked, _MOST_REFUSED)
        test.require_both_classes(name)
        sources = [self.source, test_source]
        data = self._dataset(features, customers, checked, everyone, test, sources)
        period = data.period
        if period and test.days is not None and as_date(test.days.min()) < period.unseen_from:
            data.remarks.append(
                f"{name} starts before {period.unseen_from}, and training knew what happened"
                " until then, so the held-out figures may flatter the model"
            )
        return data

    def _split(
        self, fitted: Flags, held_out: Flags, most_refused: float = _MOST_REFUSED
    ) -> Dataset:
        features, customers, checked = self._fit(fitted)
        test = _scorable(self.source, customers[held_out], checked, most_refused)
        test.require_both_classes("the held-out part")
        return self._dataset(features, customers, checked, fitted, test, [self.source])

    def _fit(self, fitted: Flags) -> tuple[Features, Labelled, Checked]:
        features = fit_features(self.candidates, self.rows[fitted], self.options, self.progress)
        customers, checked = self.source.read(features.schema)
        return features, replace(customers, customers=self.groups), checked

    def _dataset(
        self,
        features: Features,
        customers: Labelled,
        checked: Checked,
        fitted: Flags,
        test: Labelled,
        sources: list[Source],
    ) -> Dataset:
        """`sources` are the training table and, if there is one, the test table."""
        source, history, train = self.source, self.source.history, customers[fitted]
        row_sketch = None if repeats_by_chance(train.values) else Sketch.of(train.keys())
        ids, id_sketch = source.ids_of(train.rows), None
        if ids is not None and ids.count():
            id_sketch = Sketch.of(map(str.encode, ids.drop_nulls()))
        # The service scores a rare placeholder as the number that it is. It must not be learned.
        for place, column in enumerate(features.columns.values()):
            train.values[np.isin(train.rows, column.placeholders), place] = np.nan
        remarks = [*features.remarks, *(remark for each in sources for remark in each.remarks)]
        return Dataset(
            schema=features.schema,
            target=source.target,
            train=train,
            test=test,
            sizes=tuple(each.cells.size for each in sources),
            fingerprint=customers[~np.isin(customers.rows, list(checked.problems))].fingerprint(),
            row_sketch=row_sketch,
            id_sketch=id_sketch,
            left_out=features.left_out,
            kept_out=list(self._kept_out(features, train.rows, sources)),
            remarks=[*remarks, *_refusals(source, checked)],
            horizon=self.options.horizon,
            period=self._period(customers),
            history=history and history.only(features.schema.names),
            idle=None if source.idle is None else source.idle[test.rows],
        )

    def _kept_out(self, features: Features, rows: Rows, sources: list[Source]) -> Iterator[KeptOut]:
        """The sensitive columns that are not features, with fields fitted to these rows."""
        for ref, (kind, column) in self.candidates.sensitive.items():
            if ref in features.columns:
                continue
            field = fit_field(column, rows, self.source.customers, (None, None), insist=True)
            if not isinstance(field, str):
                read = [next(iter(read_audited([field], each.table)), None) for each in sources]
                assert read[0]
                yield KeptOut(kind, self.source.definitions.get(ref), read[0], read[-1])

    def _period(self, seen: Labelled) -> Period | None:
        if seen.days is None or self.source.roles.time is None:
            return None
        last = int(seen.days.max())
        horizon = self.options.horizon_length or Duration(days=1)
        return Period(
            column=self.source.roles.time.name,
            first=as_date(seen.days.min()),
            last=as_date(last),
            unseen_from=horizon.after(as_date(last)),
        )


def _scorable(source: Source, held_out: Labelled, checked: Checked, most: float) -> Labelled:
    """The held-out rows that the service accepts. Raises if it refuses over the share `most`."""
    refused = np.isin(held_out.rows, list(checked.problems))
    rows = held_out.rows[refused]
    if len(rows) > most * len(held_out):
        raise InputError(
            f"the service would refuse {len(rows):,} of the {len(held_out):,} held-out rows of"
            f" {source.table.name}, which is over {most:.0%}:"
            f" {_causes(checked, rows.tolist())}; see {source.cells.where(rows)}",
            "mend those cells, or leave their column out with {exclude}",
            code="held_out_rows_refused",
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
    fact = "; ".join([f"{source.table.name} has {counts}: {cause}", *source.remarks])
    raise InputError(fact, code="too_few_outcomes" if leavers and stayers else "one_class")


def _unseen(
    source: Source, train: Labelled, test_source: Source, schema: Schema
) -> tuple[Labelled, Checked]:
    """Reads a test table without the training table's customers, unless they are dated later."""
    test, checked = test_source.read(schema)
    train_ids, test_ids = source.ids_of(train.rows), test_source.ids_of(test.rows)
    if train_ids is None or test_ids is None:
        numbers = np.r_[train.customers, train.customers.max() + 1 + test.customers]
    else:
        numbers = customer_numbers(pl.concat([train_ids, test_ids]), len(train) + len(test))
    if train.days is None or test.days is None:
        numbers = group_rows(np.concatenate([train.values, test.values]), numbers)
    test = replace(test, customers=numbers[len(train) :])
    fresh = ~np.isin(numbers[len(train) :], numbers[: len(train)])
    if train.days is not None and test.days is not None:
        fresh |= test.days > train.days.max()
    elif (~fresh).sum() > len(fresh) / 2 and fresh.any():
        test_source.remarks.append(
            f"If {test_source.table.name} is of a later period, give both tables a column with the"
            " snapshot's date, and the customers who are in both will count"
        )
    if len(fresh) and not fresh.any():
        raise InputError(
            f"every customer in {test_source.table.name} is in the training table too",
            "if it is of a later period, name the column that dates both with {time}",
            code="test_repeats_training",
        )
    test_source.note_left_out(test.rows[~fresh], "they are in the training table too")
    return test[fresh], checked
