"""The report's figures by field and by group of customers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from churn.evaluation.fairness import audited_features
from churn.models.version import ModelVersion
from churn.outcomes.labelled import Labelled
from churn.records.schema import Field, Flags, Floats, Number, Rows
from churn.records.sensitive import kind_of_field
from churn.statistics.estimates import Estimate
from churn.statistics.groups import groups_of
from churn.statistics.histogram import Histogram
from churn.statistics.parity import Audited, Parity, parity

# These sizes are chosen by judgement, to keep the report short and quick to make.
# A field with more bins than the first shows only so many of its largest, and the rest as one.
_MOST_BARS = 13
_LARGEST_BARS = 10
# The drivers are averaged over about this many cells (rows times fields), and at least these rows.
_DRIVER_CELLS = 2_000
_FEWEST_DRIVER_ROWS = 20
# Groups are not compared by a category that has more values than this, unless it is sensitive.
_MOST_COMPARED_VALUES = 8


@dataclass(frozen=True)
class Bar:
    """One bin of a field: how many rows it has, and what share of them left."""

    label: str
    rows: int
    churn_rate: float | None


@dataclass(frozen=True)
class Distribution:
    field: Field
    blanks: int
    bars: list[Bar]


@dataclass(frozen=True)
class Group:
    """One group's figures.

    `in_tenth` is the share of the group that is among the riskiest tenth of all customers, and
    `leavers_in_tenth` is the same share of the group's leavers.
    """

    label: str
    rows: int
    mean_score: float
    verdicts: Verdicts
    in_tenth: Estimate
    leavers_in_tenth: float | None


@dataclass(frozen=True)
class Comparison:
    """The groups of one column, side by side.

    `tenth` compares how often they are among the riskiest tenth, and `flagged` how often they pass
    the threshold.
    """

    title: str
    groups: list[Group]
    tenth: Parity
    flagged: Parity


@dataclass(frozen=True)
class Verdicts:
    """The rates at one threshold. A rate is None if it would rest on too few customers."""

    threshold: float
    flagged_rows: int
    churn_rate: float | None
    flagged: float | None
    accuracy: float | None
    precision: float | None
    recall: float | None
    false_alarms: float | None

    @property
    def f1(self) -> float | None:
        if self.precision is None or self.recall is None:
            return None
        return 2 * self.precision * self.recall / (self.precision + self.recall or 1)


def verdicts(customers: Labelled, scores: Floats, threshold: float) -> Verdicts:
    left, flagged, everyone = customers.left, scores > threshold, np.ones(len(scores), bool)
    return Verdicts(
        threshold=threshold,
        flagged_rows=int(flagged.sum()),
        churn_rate=_rate(customers, left, everyone),
        flagged=_rate(customers, flagged, everyone),
        accuracy=_rate(customers, flagged == left, everyone),
        precision=_rate(customers, left, flagged),
        recall=_rate(customers, flagged, left),
        false_alarms=_rate(customers, flagged, ~left),
    )


def _rate(customers: Labelled, hits: Flags, among: Flags) -> float | None:
    """The share of hits among some rows, or None if those are too few customers to show."""
    return float(hits[among].mean()) if customers.is_crowd(among) else None


def _bins(histogram: Histogram, values: Floats) -> Rows:
    """The bin of each value. NaN sorts after infinity, which gives blanks the last bin."""
    return np.searchsorted([*histogram.edges, np.inf], values, side="right")


def distributions(model: ModelVersion, customers: Labelled) -> list[Distribution]:
    """Each field's bins, with the churn rate in each."""
    by_field = []
    for field, histogram, values in zip(
        model.schema.fields, model.manifest.histograms, customers.values.T, strict=True
    ):
        bins, labels = _bins(histogram, values), histogram.labels(field)
        counts = np.bincount(bins, minlength=len(labels))
        shown = np.flatnonzero(counts)
        if len(shown) > _MOST_BARS:
            shown = np.argsort(-counts, kind="stable")[:_LARGEST_BARS]
        members = [(labels[place], bins == place) for place in shown]
        if others := np.count_nonzero(counts) - len(shown):
            members.append((f"{others} others", ~np.isin(bins, shown)))
        bars = [
            Bar(label, int(among.sum()), _rate(customers, customers.left, among))
            for label, among in members
        ]
        by_field.append(Distribution(field, counts[-1], bars))
    return by_field


def drivers(model: ModelVersion, customers: Labelled) -> list[tuple[str, float]]:
    """Each field's mean absolute effect on a sample of customers, largest first."""
    size = max(_FEWEST_DRIVER_ROWS, _DRIVER_CELLS // len(model.schema.fields))
    sample = customers.values[customers.sample(size)]
    means = np.abs(model.explainer.effects(sample)).mean(axis=0)
    return sorted(zip(model.schema.names, means.tolist(), strict=True), key=lambda pair: -pair[1])


def comparisons(
    model: ModelVersion, customers: Labelled, scores: Floats, protected: Sequence[Audited]
) -> Iterator[Comparison]:
    """Compares groups by each sensitive column, and then by other flags and small categories."""
    columns = [
        *audited_features(model.schema, customers.values),
        *(column[customers.rows] for column in protected),
        *(
            Audited(field, values)
            for field, values in zip(model.schema.fields, customers.values.T, strict=True)
            if not isinstance(field, Number)
            and len(field.values) <= _MOST_COMPARED_VALUES
            and not kind_of_field(field)
        ),
    ]
    riskiest = scores >= np.quantile(scores, 0.9, method="higher")
    for column in columns:
        tenth = parity(column, riskiest, customers.customers)
        flagged = parity(column, scores > model.threshold, customers.customers)
        if not (tenth and flagged):
            continue
        members = groups_of(column.field, column.values)
        groups = []
        for share in tenth.shares:
            among = members[share.group]
            rates = verdicts(customers[among], scores[among], model.threshold)
            recall = _rate(customers, riskiest, among & customers.left)
            groups.append(
                Group(
                    share.group, int(among.sum()), scores[among].mean(), rates, share.chosen, recall
                )
            )
        yield Comparison(tenth.field, groups, tenth, flagged)
