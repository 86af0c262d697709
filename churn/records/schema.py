"""The schema: the fields that a model takes. Training infers it, and every interface obeys it.

Inside churn a table of customers is a matrix of `Values`, one column a field: a number is itself,
a flag is 0 or 1, a category is its place in `values` (one past the end when rare), a blank is NaN.
"""

from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Discriminator

Values = NDArray[np.float64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]

# A figure that fewer customers share says too little about them all, and too much about each.
MIN_GROUP_SIZE = 10
# Below this, a 64-bit float holds every whole number exactly.
_EXACT_INTEGERS = 2**53


class Frozen(BaseModel):
    """The base of models that cannot change, and that refuse unknown keys, NaN and infinity."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class _Field(Frozen):
    """What every kind of field has.

    Attributes:
        blank_markers: The folded texts that stood for "no value" in training, as `?` may.
        blank_is_ordinary: Whether a blank earns no warning, as for a customer with no snapshot yet.
        sentence: The description of a feature that was computed from a history.
    """

    name: str
    aliases: tuple[str, ...] = ()
    may_be_blank: bool = False
    blank_markers: tuple[str, ...] = ()
    blank_is_ordinary: bool = False
    sentence: str | None = None


class Number(_Field):
    """A numeric field.

    `low` and `high` enclose the training range, and `minimum` and `maximum` are declared limits. A
    number that rises with time, as an age does, is ordinary up to `grows_to`.
    """

    kind: Literal["number"] = "number"
    low: float
    high: float
    minimum: float | None = None
    maximum: float | None = None
    grows_to: float | None = None

    @property
    def ordinary_high(self) -> float:
        return self.high if self.grows_to is None else self.grows_to

    def spell(self, value: float) -> int | float:
        return int(value) if value.is_integer() and abs(value) < _EXACT_INTEGERS else value


class Flag(_Field):
    """A field of no or yes. `values` are those two as the training table spelled them."""

    kind: Literal["flag"] = "flag"
    values: tuple[int, int] | tuple[str, str] = (0, 1)

    def spell(self, value: float) -> int | str:
        return self.values[int(value)]


class Category(_Field):
    """A field of listed values. It is `pooled` if training learned further, rare values as one."""

    kind: Literal["category"] = "category"
    values: tuple[int, ...] | tuple[str, ...]
    pooled: bool = False

    def spell(self, value: float) -> int | str:
        if value < len(self.values):
            return self.values[int(value)]
        last = self.values[-1]
        return last + 1 if isinstance(last, int) else "(rare)"


Field = Annotated[Number | Flag | Category, Discriminator("kind")]


class Schema(Frozen):
    """A model's fields in order, and the names under which it takes the customer's id."""

    fields: tuple[Field, ...]
    id_column: str | None = None
    id_aliases: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    @property
    def sentences(self) -> dict[str, str]:
        """The description of each field. It is empty unless they are features of a history."""
        return {field.name: field.sentence for field in self.fields if field.sentence}

    def record(self, row: Values) -> dict[str, int | float | str]:
        """The record that reads as this row of values. Blanks are left out."""
        cells = zip(self.fields, row.tolist(), strict=True)
        return {field.name: field.spell(value) for field, value in cells if value == value}
