"""A field's value in words, beside the usual one."""

import re

import numpy as np

from churn.history.features import Feature
from churn.models.version import ModelVersion
from churn.records.schema import Field, Flag, Number
from churn.records.spelling import words


class Wording:
    """Gives a field's value beside the usual one, as in `Num of products: 3 (usually 1)`."""

    def __init__(self, model: ModelVersion) -> None:
        self._fields, history = model.schema.fields, model.manifest.history
        self._features = {one.name: one for one in history.features} if history else {}
        [usual] = model.validator.check([model.manifest.example])[0].values.tolist()
        self._usual = [self._value(*pair) for pair in zip(self._fields, usual, strict=True)]
        self._labels = list(map(label_of, self._fields))

    def __call__(self, place: int, value: float) -> str:
        theirs, usual = self._value(self._fields[place], value), self._usual[place]
        beside = "as is usual" if theirs == usual else f"usually {usual}"
        return f"{self._labels[place]}: {theirs} ({beside})"

    def _value(self, field: Field, value: float) -> str:
        if np.isnan(value):
            return "none yet" if field.blank_is_ordinary else "not known"
        if isinstance(field, Flag):
            return "yes" if value else "no"
        if not isinstance(field, Number):
            return str(field.spell(value))
        return _amount(value, self._features.get(field.name))


def label_of(field: Field) -> str:
    """A history's sentence, or the name as words: `NumOfProducts` is `Num of products`."""
    is_plain = re.fullmatch(r"[A-Za-z_ ]*[a-z][A-Za-z_ ]*", field.name)
    text = field.sentence or (
        " ".join(words(field.name)) if is_plain else field.name.replace("_", " ")
    )
    return text[:1].upper() + text[1:].replace(": ", ", ")


def _amount(value: float, feature: Feature | None) -> str:
    if feature and feature.bounds == (-1, 1):
        return _trend(value)
    if feature and feature.statistic == "share":
        return f"{value:.0%}"
    if abs(value) >= 100:
        return f"{value:.0f}" if abs(value) < 10_000 else f"{value:,.0f}"
    return np.format_float_positional(value + 0.0, 3, fractional=False, trim="-")


def _trend(value: float) -> str:
    """A trend is the difference of two amounts over their sum."""
    if abs(value) >= 1:
        return "new" if value > 0 else "stopped"
    change = (1 + value) / (1 - value) - 1
    return "level" if abs(change) < 0.05 else f"{'up' if change > 0 else 'down'} {abs(change):.0%}"
