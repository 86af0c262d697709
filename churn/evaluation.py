"""Judges a model on customers whose outcome is known."""

import numpy as np

from churn.baselines import baselines
from churn.engines import predict
from churn.errors import InputError
from churn.labelled import Labelled
from churn.labels import outcome_column, read_labels
from churn.metrics import Metrics, auc_difference, measure
from churn.model import Model
from churn.schema import Floats, Frozen
from churn.tables import Table
from churn.tables.checking import TableChecker


class Comparison(Frozen):
    """Another version on the rows that both can score. A positive difference favours ours."""

    model_version: str
    rows: int
    metrics: Metrics
    auc_difference: float
    interval: tuple[float, float]


class Evaluation(Frozen):
    model_version: str
    file: str
    refused_rows: int
    unlabelled_rows: int
    metrics: Metrics
    baselines: dict[str, Metrics]
    against: Comparison | None = None


def evaluate(
    model: Model,
    table: Table,
    *,
    target: str | None = None,
    positive: str | None = None,
    against: Model | None = None,
) -> tuple[Evaluation, Labelled]:
    """The figures, and the customers that they rest on."""
    labels = _read_outcomes(model, table, target, positive)
    customers = _scorable(model, table, labels)
    scores = predict(model.engine, customers.values)
    manifest, provenance = model.manifest, model.manifest.provenance
    churn_rate = provenance.training_leavers / provenance.training_rows
    unlabelled = int(np.isnan(labels).sum())
    evaluation = Evaluation(
        model_version=model.version,
        file=table.name,
        refused_rows=len(labels) - unlabelled - len(customers),
        unlabelled_rows=unlabelled,
        metrics=measure(customers.left, scores, model.threshold),
        baselines=baselines(
            customers, manifest.inputs, manifest.logistic, churn_rate, model.threshold
        ),
        against=against and _compare(customers, scores, against, _scorable(against, table, labels)),
    )
    return evaluation, customers


def _read_outcomes(model: Model, table: Table, name: str | None, positive: str | None) -> Floats:
    found = outcome_column(table, model.manifest.target, name, positive)
    if found is None:
        usual = model.manifest.target.name
        raise InputError(f"{table.name} has no column {usual}; name its own with --target")
    position, target = found
    return read_labels(table, table.whole([position]).columns[position], target)


def _scorable(model: Model, table: Table, labels: Floats) -> Labelled:
    checker = TableChecker(model.validator, table)
    values, rows = [], []
    for chunk in checker.chunks():
        checked, _ = checker.check(chunk)
        values.append(checked.values[checked.accepted])
        rows.append(checked.accepted + chunk.first_row - 1)
    places = np.concatenate(rows)
    customers = Labelled(np.concatenate(values), labels[places] == 1, places)
    customers = customers[~np.isnan(labels[places])]
    if customers.fingerprint() == model.manifest.provenance.rows_sha256:
        raise InputError(
            f"{table.name} is the table that {model.version} was trained on, so its figures would"
            " flatter; evaluate a later file, or see the held-out figures in the model's report"
        )
    customers.require_both_classes(table.name)
    return customers


def _compare(customers: Labelled, scores: Floats, other: Model, theirs: Labelled) -> Comparison:
    _, our_places, their_places = np.intersect1d(customers.rows, theirs.rows, return_indices=True)
    shared = theirs[their_places]
    shared.require_both_classes("the part of the file that both versions accept")
    their_scores = predict(other.engine, shared.values)
    difference, low, high = auc_difference(shared.left, scores[our_places], their_scores)
    return Comparison(
        model_version=other.version,
        rows=len(shared),
        metrics=measure(shared.left, their_scores, other.threshold),
        auc_difference=difference,
        interval=(low, high),
    )
