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

_MOST_BARS = 13


@dataclass(frozen=True)
class Bar:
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
    label: str
    rows: int
    mean_score: float
    verdicts: Verdicts
    in_tenth: Estimate
    leavers_in_tenth: float | None


@dataclass(frozen=True)
class Comparison:
    """`tenth` is of being among the riskiest tenth, and `flagged` of passing the threshold."""

    title: str
    groups: list[Group]
    tenth: Parity
    flagged: Parity


@dataclass(frozen=True)
class Verdicts:
    """Rates at a threshold. Each is None if too few customers stand behind it."""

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
    return float(hits[among].mean()) if customers.is_crowd(among) else None


def _bins(histogram: Histogram, values: Floats) -> Rows:
    """NaN sorts after infinity, which gives blanks the last bin."""
    return np.searchsorted([*histogram.edges, np.inf], values, side="right")


def distributions(model: ModelVersion, customers: Labelled) -> list[Distribution]:
    found = []
    for field, histogram, values in zip(
        model.schema.fields, model.manifest.histograms, customers.values.T, strict=True
    ):
        bins, labels = _bins(histogram, values), histogram.labels(field)
        counts = np.bincount(bins, minlength=len(labels))
        shown = np.flatnonzero(counts)
        if len(shown) > _MOST_BARS:
            shown = np.argsort(-counts, kind="stable")[: _MOST_BARS - 3]
        members = [(labels[place], bins == place) for place in shown]
        if others := np.count_nonzero(counts) - len(shown):
            members.append((f"{others} others", ~np.isin(bins, shown)))
        bars = [
            Bar(label, int(among.sum()), _rate(customers, customers.left, among))
            for label, among in members
        ]
        found.append(Distribution(field, counts[-1], bars))
    return found


def drivers(model: ModelVersion, customers: Labelled) -> list[tuple[str, float]]:
    """Each field's mean absolute effect on a sample of customers, largest first."""
    size = max(20, 2_000 // len(model.schema.fields))
    sample = customers.values[customers.sample(size)]
    means = np.abs(model.explainer.effects(sample)).mean(axis=0)
    return sorted(zip(model.schema.names, means.tolist(), strict=True), key=lambda pair: -pair[1])


def comparisons(
    model: ModelVersion, customers: Labelled, scores: Floats, protected: Sequence[Audited]
) -> Iterator[Comparison]:
    """By each sensitive column, and then by each other flag and small category."""
    columns = [
        *audited_features(model.schema, customers.values),
        *(column[customers.rows] for column in protected),
        *(
            Audited(field, values)
            for field, values in zip(model.schema.fields, customers.values.T, strict=True)
            if not (isinstance(field, Number) or len(field.values) > 8 or kind_of_field(field))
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
            found = _rate(customers, riskiest, among & customers.left)
            groups.append(
                Group(
                    share.group, int(among.sum()), scores[among].mean(), rates, share.chosen, found
                )
            )
        yield Comparison(tenth.field, groups, tenth, flagged)
