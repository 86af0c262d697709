"""Judges a model on customers whose outcome is known."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from churn.days import Days, as_day
from churn.errors import InputError, Notice
from churn.evaluation.baselines import LOGISTIC, baseline_scores
from churn.evaluation.cut_offs import MODEL, by_cut_off
from churn.history.definition import Order
from churn.history.panels import snapshot_days
from churn.models.engines import predict
from churn.models.manifest import CutOff
from churn.models.version import ModelVersion
from churn.outcomes.labelled import Labelled, Weighing, customer_numbers
from churn.outcomes.labels import outcome_column, read_labels
from churn.outcomes.own_scores import own_columns, refuse_own_verdicts
from churn.records.schema import Flags, Floats, Frozen
from churn.statistics.metrics import Metrics, auc_difference, measure
from churn.tables.checking import TableChecker
from churn.tables.ids import readable_ids
from churn.tables.table import Column, Table

# A sample of this size puts a share within about 0.02.
_SKETCHED_ROWS = 100_000


class Comparison(Frozen):
    """Another version's figures on the rows that both can score.

    A positive `auc_difference` favours the version that is being evaluated.
    """

    model_version: str
    rows: int
    metrics: Metrics
    auc_difference: float
    interval: tuple[float, float]


class Overlap(Frozen):
    """About what share of a table's rows, and of its ids, a version was trained on."""

    model_version: str
    rows: float
    ids: float

    def __str__(self) -> str:
        if self.rows:
            return (
                f"About {self.rows:.0%} of these rows were in the training of {self.model_version},"
                " so its figures flatter it, against another version too."
            )
        return (
            f"About {self.ids:.0%} of these ids were in the training of {self.model_version}. If"
            " their outcomes here are the ones that it learned from, its figures flatter it."
        )


class Evaluation(Frozen):
    """A version's figures on a table. `seen_rows` are dated within training, and do not count."""

    model_version: str
    file: str
    refused_rows: int
    unlabelled_rows: int
    metrics: Metrics
    baselines: dict[str, Metrics]
    against: Comparison | None = None
    trained_on: tuple[Overlap, ...] = ()
    seen_rows: int = 0
    cut_offs: tuple[CutOff, ...] = ()


def evaluate(
    model: ModelVersion,
    table: Table,
    *,
    id_column: str | None = None,
    target: str | None = None,
    positive: str | None = None,
    against: ModelVersion | None = None,
    their_table: Table | None = None,
    dates: Order | None = None,
    weighing: Weighing | None = None,
) -> tuple[Evaluation, Labelled, Floats]:
    """Gives the model's figures on a table, and the customers and scores that they rest on.

    `against` is another version to compare it with. If that has other features, `their_table` has
    the same rows with those.
    """
    versions = [model, against] if against else [model]
    target_column, labels = _read_outcomes(model, table, target, positive)
    is_labelled = ~np.isnan(labels)
    days, is_seen = _days_and_seen(versions, table, len(labels), dates)
    labels = np.where(is_seen, np.nan, labels)
    checker = TableChecker(model.validator, table, id_column)
    id_name, ids = None, pl.Series(dtype=pl.String).clear(len(labels))
    if column := checker.id_column:
        id_name, ids = column.name, readable_ids(table, column.whole())
    customers = _scorable(model, checker, table.name, labels, ids)
    customers = replace(customers, days=None if days is None else days[customers.rows])
    overlaps, comparison = [overlap(model, customers, ids)], None
    refused = int((is_labelled & ~is_seen).sum()) - len(customers)
    if weighing:
        customers = _weighed(customers, None if id_name is None else ids, table, model, weighing)
    scores = predict(model.engine, customers.values)
    if target is None:
        refuse_own_verdicts(target_column, customers.left, scores > model.threshold)
    if against:
        their_checker = TableChecker(against.validator, their_table or table, id_name)
        their_customers = _scorable(against, their_checker, table.name, labels, ids)
        comparison = _compare(customers, scores, against, their_customers)
        overlaps.append(overlap(against, their_customers, ids))
    if days is not None:
        # On later dates, customers who come again are what a dated model will meet in use.
        pairs = zip(overlaps, versions, strict=True)
        overlaps = [shares for shares, version in pairs if not version.manifest.period]

    manifest = model.manifest
    baselines = baseline_scores(
        customers,
        manifest.inputs,
        manifest.logistic,
        manifest.provenance.churn_rate,
        model.threshold,
    )
    evaluation = Evaluation(
        model_version=model.version,
        file=table.name,
        refused_rows=refused,
        unlabelled_rows=int((~is_labelled).sum()),
        metrics=measure(customers.left, scores, model.threshold, customers.customers),
        baselines={
            name: measure(customers.left, baseline, model.threshold, customers.customers)
            for name, baseline in baselines.items()
        },
        against=comparison,
        trained_on=tuple(shares for shares in overlaps if shares.rows or shares.ids),
        seen_rows=int((is_labelled & is_seen).sum()),
        cut_offs=by_cut_off(customers, {MODEL: scores, LOGISTIC: baselines[LOGISTIC]}),
    )
    return evaluation, customers, scores


def _weighed(
    customers: Labelled, ids: pl.Series | None, table: Table, model: ModelVersion, weigh: Weighing
) -> Labelled:
    """The customers, each as many times as they count once campaigns are allowed for."""
    ids = None if ids is None else ids.gather(customers.rows)
    copies, notices = weigh(table.name, ids, customers.days, model.manifest.horizon_length)
    table.notices += notices
    if copies is None:
        return customers
    weighed = customers[np.arange(len(customers)).repeat(copies)]
    weighed.require_both_classes(table.name, [notice.fact for notice in notices])
    return weighed


def _days_and_seen(
    versions: Sequence[ModelVersion], table: Table, size: int, order: Order | None
) -> tuple[Days | None, Flags]:
    """The rows' days, if the table has them, and whether each is too early to be unseen."""
    days, is_seen = None, np.zeros(size, bool)
    for version in versions:
        if not (period := version.manifest.period):
            continue
        known = f"{version.version} learned from what happened before {period.unseen_from}"
        if not (column := table.find(period.column)):
            fact = f"{table.name} has no column {period.column} to show that it is later"
            table.notices.append(
                Notice("undated_rows", f"{known}, and {fact}; if it is not, the figures flatter")
            )
            continue
        days = snapshot_days(table.whole([column]), column, order)
        is_seen |= days < as_day(period.unseen_from)
        if is_seen.all():
            raise InputError(
                f"{known}, so no row of {table.name} is unseen; evaluate a later file, or see the"
                " held-out figures in the model's report",
                code="no_unseen_rows",
            )
    return days, is_seen


def _read_outcomes(
    model: ModelVersion, table: Table, name: str | None, positive: str | None
) -> tuple[Column, Floats]:
    """The column that says who left, and each row's label."""
    outcome = outcome_column(table, model.manifest.target, name, positive)
    if outcome is None:
        usual = model.manifest.target.name
        fact = f"{table.name} has no column {usual}"
        if own_columns(table):
            fact += ", and a model's own verdicts are no outcome"
        advice = "name the column that says who left with {target}"
        raise InputError(fact, advice, code="missing_column")
    column, target = outcome
    return column, read_labels(table.whole([column]), column, target)


def overlap(model: ModelVersion, customers: Labelled, ids: pl.Series) -> Overlap:
    """Estimates from a version's sketches how many of these customers it was trained on."""
    sample = customers[customers.sample(_SKETCHED_ROWS)]
    row_sketch, id_sketch = model.manifest.row_sketch, model.manifest.id_sketch
    id_keys = map(str.encode, ids.gather(sample.rows).drop_nulls())
    return Overlap(
        model_version=model.version,
        rows=row_sketch.share_of(sample.keys()) if row_sketch else 0,
        ids=id_sketch.share_of(id_keys) if id_sketch else 0,
    )


def _scorable(
    model: ModelVersion, checker: TableChecker, name: str, labels: Floats, ids: pl.Series
) -> Labelled:
    """The rows that have a label and that the model accepts."""
    values, rows = [], []
    for chunk in checker.chunks():
        checked, _ = checker.check(chunk)
        values.append(checked.values[checked.accepted])
        rows.append(checked.accepted + chunk.first_row - 1)
    places = np.concatenate(rows)
    numbers = customer_numbers(ids, len(ids))[places]
    customers = Labelled(np.concatenate(values), labels[places] == 1, places, numbers)
    customers = customers[~np.isnan(labels[places])]
    if customers.fingerprint() == model.manifest.provenance.rows_sha256:
        raise InputError(
            f"{name} is the table that {model.version} was trained on, so its figures would"
            " flatter; evaluate a later file, or see the held-out figures in the model's report",
            code="same_as_training_table",
        )
    customers.require_both_classes(name)
    return customers


def _compare(
    customers: Labelled, scores: Floats, other: ModelVersion, their_customers: Labelled
) -> Comparison:
    is_shared = np.isin(customers.rows, their_customers.rows)
    shared = their_customers[np.searchsorted(their_customers.rows, customers.rows[is_shared])]
    shared.require_both_classes("the part of the file that both versions accept")
    their_scores = predict(other.engine, shared.values)
    difference, low, high = auc_difference(
        shared.left, scores[is_shared], their_scores, shared.customers
    )
    return Comparison(
        model_version=other.version,
        rows=len(shared),
        metrics=measure(shared.left, their_scores, other.threshold, shared.customers),
        auc_difference=difference,
        interval=(low, high),
    )
