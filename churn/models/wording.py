"""Puts a customer's values into words, for the reasons on a call list."""

import re

import numpy as np

from churn.history.features import Feature
from churn.models.version import ModelVersion
from churn.records.schema import Field, Flag, Number
from churn.records.spelling import words

# Numbers from this size on are shown whole, and smaller ones to three significant digits.
_WHOLE_FROM = 100
# Commas start at five digits, so that a year has none.
_COMMAS_FROM = 10_000
# A trend that changes by less than this share is called level. It is chosen by judgement.
_LEVEL_WITHIN = 0.05


class Wording:
    """Gives a field's value beside the usual one, as in `Num of products: 3 (usually 1)`."""

    def __init__(self, model: ModelVersion) -> None:
        self._fields, history = model.schema.fields, model.manifest.history
        self._features = {feature.name: feature for feature in history.features} if history else {}
        example, _ = model.validator.check([model.manifest.example])
        [usual] = example.values.tolist()
        self._usual = [self._value(*pair) for pair in zip(self._fields, usual, strict=True)]
        self._labels = list(map(label_of, self._fields))

    def __call__(self, place: int, value: float) -> str:
        actual, usual = self._value(self._fields[place], value), self._usual[place]
        comparison = "as is usual" if actual == usual else f"usually {usual}"
        return f"{self._labels[place]}: {actual} ({comparison})"

    def _value(self, field: Field, value: float) -> str:
        if np.isnan(value):
            return "none yet" if field.blank_is_ordinary else "not known"
        if isinstance(field, Flag):
            return "yes" if value else "no"
        if not isinstance(field, Number):
            return str(field.spell(value))
        return _amount(value, self._features.get(field.name))


def label_of(field: Field) -> str:
    """A field's label: its sentence from a history, or else its name as words.

    For example, `NumOfProducts` becomes `Num of products`.
    """
    if field.sentence:
        text = field.sentence
    elif re.fullmatch(r"[A-Za-z_ ]*[a-z][A-Za-z_ ]*", field.name):
        text = " ".join(words(field.name))
    else:  # Splitting would spoil a name that has digits or signs, or is all in capitals.
        text = field.name.replace("_", " ")
    return text[:1].upper() + text[1:].replace(": ", ", ")


def _amount(value: float, feature: Feature | None) -> str:
    if feature and feature.bounds == (-1, 1):
        return _trend(value)
    if feature and feature.statistic == "share":
        return f"{value:.0%}"
    if abs(value) >= _WHOLE_FROM:
        return f"{value:.0f}" if abs(value) < _COMMAS_FROM else f"{value:,.0f}"
    return np.format_float_positional(value + 0.0, 3, fractional=False, trim="-")


def _trend(value: float) -> str:
    """A trend as a change, such as "up 20%". Its value is (recent - earlier) / their sum."""
    if abs(value) >= 1:
        return "new" if value > 0 else "stopped"
    change = (1 + value) / (1 - value) - 1
    if abs(change) < _LEVEL_WITHIN:
        return "level"
    return f"{'up' if change > 0 else 'down'} {abs(change):.0%}"
