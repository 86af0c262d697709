"""Judges a model on customers whose outcome is known."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from churn.days import Days, as_day
from churn.errors import InputError, Notice
from churn.evaluation.baselines import LOGISTIC, baseline_scores
from churn.evaluation.cut_offs import LAST_SEEN, MODEL, by_cut_off
from churn.history.definition import Order
from churn.history.panels import snapshot_days
from churn.history.tables import HistoryTable
from churn.models.engines import predict
from churn.models.manifest import CutOff
from churn.models.version import ModelVersion
from churn.outcomes.labelled import Labelled, Weighing, customer_numbers
from churn.outcomes.labels import outcome_column, read_labels
from churn.outcomes.own_scores import own_columns, refuse_own_verdicts
from churn.records.schema import Flags, Floats, Frozen
from churn.records.validator import Checked
from churn.statistics.metrics import Metrics, auc_difference, measure
from churn.tables.checking import TableChecker
from churn.tables.ids import id_texts
from churn.tables.table import Table

# A sample of this size puts a share within about 0.02.
_SKETCHED_ROWS = 100_000


class Comparison(Frozen):
    """Another version on the rows that both can score. A positive difference favours ours."""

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
    """`seen_rows` are dated within a training's period, and are not counted."""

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
    """The figures, and the customers and scores that they rest on.

    `their_table` has the same rows with the features of `against`, if those are others.
    """
    column, labels = _read_outcomes(model, table, target, positive)
    unlabelled = int(np.isnan(labels).sum())
    days, is_seen = _times([model, *filter(None, [against])], table, len(labels), dates)
    seen_rows, labels = int((is_seen & ~np.isnan(labels)).sum()), np.where(is_seen, np.nan, labels)
    checker = TableChecker(model.validator, table, id_column)
    ids = pl.Series(dtype=pl.String).clear(len(labels))
    if (position := checker.id_position) is not None:
        cells = table.whole([position]).columns[position]
        ids = id_texts(table, cells, Checked(np.empty((len(cells), 0)))).str.strip_chars()
    customers = _scorable(model, checker, table.name, labels, ids)
    customers = replace(customers, days=None if days is None else days[customers.rows])
    seen, comparison = [overlap(model, customers, ids)], None
    refused = len(labels) - unlabelled - seen_rows - len(customers)
    if weighing:
        its_ids = None if position is None else ids.gather(customers.rows)
        copies, remarks = weighing(table.name, its_ids, customers.days, model.manifest.horizon)
        table.notices += [Notice("uncoded", fact) for fact in remarks]
        if copies is not None:
            customers = customers[np.arange(len(customers)).repeat(copies)]
            customers.require_both_classes(table.name, remarks)
    scores = predict(model.engine, customers.values)
    if target is None:
        refuse_own_verdicts(table, column, customers.left, scores > model.threshold)
    if against:
        id_column = None if position is None else table.columns[position]
        theirs = TableChecker(against.validator, their_table or table, id_column)
        their_customers = _scorable(against, theirs, table.name, labels, ids)
        comparison = _compare(customers, scores, against, their_customers)
        seen.append(overlap(against, their_customers, ids))
    manifest, provenance = model.manifest, model.manifest.provenance
    churn_rate = provenance.training_leavers / provenance.training_rows
    plain = baseline_scores(
        customers, manifest.inputs, manifest.logistic, churn_rate, model.threshold
    )
    ranked = {MODEL: scores, LOGISTIC: plain[LOGISTIC]}
    if isinstance(table, HistoryTable) and (idle := table.idle(customers.rows)) is not None:
        ranked[LAST_SEEN] = idle
    # On later dates, customers who come again are what the model will meet in use.
    if days is not None:
        versions = [model, *filter(None, [against])]
        seen = [each for each, one in zip(seen, versions, strict=True) if not one.manifest.period]
    evaluation = Evaluation(
        model_version=model.version,
        file=table.name,
        refused_rows=refused,
        unlabelled_rows=unlabelled,
        metrics=measure(customers.left, scores, model.threshold, customers.customers),
        baselines={
            name: measure(customers.left, each, model.threshold, customers.customers)
            for name, each in plain.items()
        },
        against=comparison,
        trained_on=tuple(one for one in seen if one.rows or one.ids),
        seen_rows=seen_rows,
        cut_offs=by_cut_off(customers, ranked),
    )
    return evaluation, customers, scores


def _times(
    versions: Sequence[ModelVersion], table: Table, size: int, order: Order | None
) -> tuple[Days | None, Flags]:
    """The rows' days, if the table has them, and whether each is too early to be unseen."""
    days, is_seen = None, np.zeros(size, bool)
    for version in versions:
        if not (period := version.manifest.period):
            continue
        known = f"{version.version} learned from what happened before {period.unseen_from}"
        if (position := table.find(period.column)) is None:
            fact = f"{table.name} has no column {period.column} to show that it is later"
            table.notices.append(
                Notice("uncoded", f"{known}, and {fact}; if it is not, the figures flatter")
            )
            continue
        days = snapshot_days(table, table.whole([position]), position, order)
        is_seen |= days < as_day(period.unseen_from)
        if is_seen.all():
            raise InputError(
                f"{known}, so no row of {table.name} is unseen; evaluate a later file, or see the"
                " held-out figures in the model's report"
            )
    return days, is_seen


def _read_outcomes(
    model: ModelVersion, table: Table, name: str | None, positive: str | None
) -> tuple[str, Floats]:
    found = outcome_column(table, model.manifest.target, name, positive)
    if found is None:
        usual = model.manifest.target.name
        fact = f"{table.name} has no column {usual}"
        fact += ", and a model's own verdicts are no outcome" if own_columns(table) else ""
        raise InputError(fact, "name the column that says who left with {target}")
    position, target = found
    return table.columns[position], read_labels(table, table.whole([position]), position, target)


def overlap(model: ModelVersion, customers: Labelled, ids: pl.Series) -> Overlap:
    sample, manifest = customers[customers.sample(_SKETCHED_ROWS)], model.manifest
    keys = sample.keys(), map(str.encode, ids.gather(sample.rows).drop_nulls())
    sketches = manifest.row_sketch, manifest.id_sketch
    rows, same = (one.share_of(k) if one else 0 for one, k in zip(sketches, keys, strict=True))
    return Overlap(model_version=model.version, rows=rows, ids=same)


def _scorable(
    model: ModelVersion, checker: TableChecker, name: str, labels: Floats, ids: pl.Series
) -> Labelled:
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
            " flatter; evaluate a later file, or see the held-out figures in the model's report"
        )
    customers.require_both_classes(name)
    return customers


def _compare(
    customers: Labelled, scores: Floats, other: ModelVersion, theirs: Labelled
) -> Comparison:
    our_places = np.isin(customers.rows, theirs.rows)
    shared = theirs[np.searchsorted(theirs.rows, customers.rows[our_places])]
    shared.require_both_classes("the part of the file that both versions accept")
    their_scores = predict(other.engine, shared.values)
    difference, low, high = auc_difference(
        shared.left, scores[our_places], their_scores, shared.customers
    )
    return Comparison(
        model_version=other.version,
        rows=len(shared),
        metrics=measure(shared.left, their_scores, other.threshold, shared.customers),
        auc_difference=difference,
        interval=(low, high),
    )
