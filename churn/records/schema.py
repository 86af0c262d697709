"""What a model takes: inferred at training, stored with the model, obeyed by every interface.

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


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class _Field(Frozen):
    """`blank_markers` stood for "no value" in the training table, as `?` may. They are folded.

    A feature of a history has a `sentence`. Its blank may be ordinary, as for a customer with no
    snapshot yet, and then earns no warning.
    """

    name: str
    aliases: tuple[str, ...] = ()
    may_be_blank: bool = False
    blank_markers: tuple[str, ...] = ()
    blank_is_ordinary: bool = False
    sentence: str | None = None


class Number(_Field):
    """`low` and `high` enclose the training range; `minimum` and `maximum` are declared limits.

    A number that rises with time, as an age does, is ordinary up to `grows_to`.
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
        return int(value) if value.is_integer() and abs(value) < 2**53 else value


class Flag(_Field):
    """`values` are no and yes as the training table spelled them."""

    kind: Literal["flag"] = "flag"
    values: tuple[int, int] | tuple[str, str] = (0, 1)

    def spell(self, value: float) -> int | str:
        return self.values[int(value)]


class Category(_Field):
    """`pooled` says that training met further, rare values and learned them as one."""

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
    fields: tuple[Field, ...]
    id_column: str | None = None
    id_aliases: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    @property
    def sentences(self) -> dict[str, str]:
        """Empty unless the fields are features of a history."""
        return {field.name: field.sentence for field in self.fields if field.sentence}

    def record(self, row: Values) -> dict[str, int | float | str]:
        """The record that reads as this row of values. Blanks are left out."""
        cells = zip(self.fields, row.tolist(), strict=True)
        return {field.name: field.spell(value) for field, value in cells if value == value}
