"""The report's figures by field and by group of customers."""

from dataclasses import dataclass

import numpy as np

from churn.models.version import ModelVersion
from churn.outcomes.labelled import Labelled
from churn.records.schema import Field, Flags, Floats, Number, Rows
from churn.records.spelling import words
from churn.statistics.histogram import Histogram

_MOST_BARS = 13
_SEX_WORDS = {"sex", "gender", "female", "male", "geschlecht", "sexe", "sexo", "性别", "пол"}
_AGE_WORDS = {"age", "alter", "âge", "edad", "年龄", "возраст"}
_AGE_BANDS = Histogram(edges=(30, 40, 50, 60), counts=(), whole=True)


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
    verdicts: "Verdicts"


@dataclass(frozen=True)
class Verdicts:
    """Rates at a threshold. Each is None where it would be over fewer than `CROWD` customers."""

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
    means = np.abs([model.explainer.effects(values) for values in sample]).mean(axis=0)
    return sorted(zip(model.schema.names, means.tolist(), strict=True), key=lambda pair: -pair[1])


def groups(model: ModelVersion, customers: Labelled, scores: Floats) -> dict[str, list[Group]]:
    """For flags, small categories and age bands."""
    found: dict[str, list[Group]] = {}
    for field, histogram, values in zip(
        model.schema.fields, model.manifest.histograms, customers.values.T, strict=True
    ):
        if isinstance(field, Number) and _is_age(field):
            histogram = _AGE_BANDS
        elif not _is_sex(field) and (isinstance(field, Number) or len(field.values) > 8):
            continue
        bins = _bins(histogram, values)
        for place, label in enumerate(histogram.labels(field)):
            if customers.is_crowd(among := bins == place):
                rates = verdicts(customers[among], scores[among], model.threshold)
                group = Group(label, int(among.sum()), scores[among].mean(), rates)
                found.setdefault(field.name, []).append(group)
    return found


def sensitive_fields(model: ModelVersion) -> dict[str, str]:
    """The fields that hold sex or age, by their names, and which of the two each holds."""
    return {
        field.name: "sex" if _is_sex(field) else "age"
        for field in model.schema.fields
        if _is_sex(field) or _is_age(field) or {*words(field.name)} & {"senior", "birth"}
    }


def _is_sex(field: Field) -> bool:
    values = () if isinstance(field, Number) else field.values
    return bool({*words(field.name), *(str(value).casefold() for value in values)} & _SEX_WORDS)


def _is_age(field: Field) -> bool:
    named = {*words(field.name)}
    return bool(named & _AGE_WORDS) and not named & {"account", "card", "loan"}
