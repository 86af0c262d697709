"""The report's figures by field and by group of customers."""

from dataclasses import dataclass

import numpy as np

from churn.histogram import Histogram, count
from churn.labelled import Labelled
from churn.metrics import Confusion, confusion
from churn.model import Model
from churn.schema import Field, Floats, Number
from churn.spelling import words

# A rate among fewer customers says too little about the model and too much about them.
SMALLEST_GROUP = 10

_MOST_BARS = 13
_SEX_WORDS = {"sex", "gender", "female", "male", "geschlecht", "sexe", "sexo", "性别", "пол"}
_AGE_WORDS = {"age", "alter", "âge", "edad", "年龄", "возраст"}
_AGE_BANDS = Histogram(edges=(30, 40, 50, 60), counts=(), whole=True)


@dataclass(frozen=True)
class Bar:
    label: str
    customers: int
    leavers: int


@dataclass(frozen=True)
class Distribution:
    field: Field
    blanks: int
    bars: list[Bar]


@dataclass(frozen=True)
class Group:
    label: str
    customers: int
    mean_score: float
    churn_rate: float
    verdicts: Confusion


def distributions(model: Model, customers: Labelled) -> list[Distribution]:
    found = []
    for field, histogram, values in zip(
        model.schema.fields, model.manifest.histograms, customers.values.T, strict=True
    ):
        everyone, leavers = (
            count(histogram.edges, np.sort(v)) for v in (values, values[customers.left])
        )
        bars = [
            bar for bar in map(Bar, histogram.labels(field), everyone, leavers) if bar.customers
        ]
        if len(bars) > _MOST_BARS:
            bars.sort(key=lambda bar: -bar.customers)
            bars, rest = bars[: _MOST_BARS - 3], bars[_MOST_BARS - 3 :]
            sums = sum(bar.customers for bar in rest), sum(bar.leavers for bar in rest)
            bars.append(Bar(f"{len(rest)} others", *sums))
        found.append(Distribution(field, everyone[-1], bars))
    return found


def drivers(model: Model, customers: Labelled) -> list[tuple[str, float]]:
    """Each field's mean absolute effect on a sample of customers, largest first."""
    size = max(20, 2_000 // len(model.schema.fields))
    sample = customers.values[customers.sample(size)]
    means = np.abs([model.explainer.effects(values) for values in sample]).mean(axis=0)
    return sorted(zip(model.schema.names, means.tolist(), strict=True), key=lambda pair: -pair[1])


def groups(model: Model, customers: Labelled, scores: Floats) -> dict[str, list[Group]]:
    """For flags, small categories and age bands."""
    found: dict[str, list[Group]] = {}
    for field, histogram, values in zip(
        model.schema.fields, model.manifest.histograms, customers.values.T, strict=True
    ):
        if isinstance(field, Number) and _is_age(field):
            histogram = _AGE_BANDS
        elif not _is_sex(field) and (isinstance(field, Number) or len(field.values) > 8):
            continue
        bins = np.searchsorted([*histogram.edges, np.inf], values, side="right")
        for place, label in enumerate(histogram.labels(field)):
            left, theirs = customers.left[bins == place], scores[bins == place]
            if len(left) >= SMALLEST_GROUP:
                verdicts = confusion(left, theirs, model.threshold)
                group = Group(label, len(left), theirs.mean(), float(left.mean()), verdicts)
                found.setdefault(field.name, []).append(group)
    return found


def sensitive_fields(model: Model) -> dict[str, str]:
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
