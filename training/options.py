"""Everything that a user can decide about a training."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Literal, get_args

from churn.days import Duration, read_day, read_length
from churn.errors import InputError
from churn.history.definition import Order
from churn.phrases import listed

Recipe = Literal["distilled", "mlp-6-6", "mlp-12-24", "logistic"]
Limits = tuple[float | None, float | None]

_TOP = re.compile(r"top:([0-9]{1,2}(?:\.[0-9]+)?)%")


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each is an option of `churn train` too. Columns may be named in any case.

    Attributes:
        target: The column that says who left, if it has none of the usual names.
        positive: The target's value for a leaver. Every other value counts as stayed.
        id: The column of customers' ids.
        exclude: Columns to leave out.
        category: Columns to read as categories.
        keep: Columns to use that would be left out, such as a suspected leak.
        protected: Columns to keep out of the model, and to compare groups by.
        limits: For a number's column, the least and the most to accept. Either may be None.
        aliases: Further names that callers may use, each with its column.
        absent_means: `left`, if the customers whom the table of outcomes lacks have left.
        horizon: The period that the outcome covers, such as "2 years".
        time: In stacked snapshots, the column of their dates.
        dates: `day first`, `month first` or `year first`, where dates leave that open.
        as_of: For a history or for dates of leaving, the day before which all is known.
        recipe: The kind of network.
        seed: Decides the split and the fit.
        threshold: The probability above which the verdict is churn; or `top:10%`, for the
            probability that the riskiest tenth of the training rows lie above.
        name: The version's name. By default it is the time.
        description: A note for the report and for `GET /model`.

    Raises:
        InputError: If a value is out of range.

    >>> import training
    >>> training.Options(exclude=["Gender"], limits={"Age": (0, 120)}).recipe
    'distilled'
    """

    target: str | None = None
    positive: str | None = None
    id: str | None = None
    exclude: Sequence[str] = ()
    category: Sequence[str] = ()
    keep: Sequence[str] = ()
    protected: Sequence[str] = ()
    limits: Mapping[str, Limits] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    absent_means: Literal["left"] | None = None
    horizon: str | None = None
    time: str | None = None
    dates: Order | None = None
    as_of: date | str | None = None
    recipe: Recipe = "distilled"
    seed: int = 0
    threshold: float | str = 0.5
    name: str | None = None
    description: str | None = None

    @cached_property
    def horizon_length(self) -> Duration | None:
        """The horizon as a length of time. None if it is not given, or is only a description."""
        return Duration.parse(self.horizon)

    @cached_property
    def as_of_day(self) -> date | None:
        """`as_of` as a date."""
        return read_day(self.as_of, "as_of")

    @property
    def top_share(self) -> float:
        """0.1 for a threshold of `top:10%`, and 0 for any that is not of that form."""
        match = _TOP.fullmatch(str(self.threshold))
        return float(match[1]) / 100 if match else 0.0

    def __post_init__(self) -> None:
        if self.recipe not in get_args(Recipe):
            raise InputError(advice=f"{{recipe}} must be one of {listed(get_args(Recipe))}")
        if not 0 < (self.top_share if isinstance(self.threshold, str) else self.threshold) < 1:
            raise InputError(advice="{threshold} must be between 0 and 1, or be like top:10%")
        if self.dates not in (None, *get_args(Order)):
            raise InputError(advice=f"{{dates}} must be one of {listed(get_args(Order))}")
        _ = self.as_of_day  # Reading it refuses a bad date at once.
        if not 0 <= self.seed < 2**31:
            raise InputError(advice=f"{{seed}} must be from 0 to {2**31 - 1}")
        if self.name is not None and not re.fullmatch(
            r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}", self.name
        ):
            raise InputError(
                advice="{name} takes up to 80 letters, digits, dots, dashes and underscores"
            )
        for column, limits in self.limits.items():
            given = [limit for limit in limits if limit is not None]
            if not all(map(math.isfinite, given)) or given != sorted(given):
                fact = f"the limits of {column} must be finite, and the smaller first"
                raise InputError(fact, code="invalid_limits")


@dataclass(frozen=True, kw_only=True)
class TrialOptions:
    """Each is an option of `churn campaign learn` too. Those not listed are as in `Options`.

    Attributes:
        group: The column of a table's groups.
        control: Its value for those who were not called. Every other value counts as called.
        stratum: Columns that the chance of a call varied by. By default, a plan's own.
        campaign: With no table, the journal's campaigns to learn from. By default, all.
    """

    group: str = "group"
    control: str = "control"
    stratum: Sequence[str] = ()
    campaign: Sequence[str] = ()
    target: str | None = None
    positive: str | None = None
    id: str | None = None
    exclude: Sequence[str] = ()
    category: Sequence[str] = ()
    keep: Sequence[str] = ()
    horizon: str | None = None
    seed: int = 0
    name: str | None = None

    def __post_init__(self) -> None:
        Options(name=self.name, seed=self.seed)
        if self.horizon is not None:
            read_length(self.horizon, "horizon")

    def refuse_unused(self, *, has_table: bool) -> None:
        """Raises `InputError` on an option that does not apply to where the trials come from."""
        if has_table:
            if self.campaign:
                raise InputError(advice="{campaign} is for the journal's campaigns; name no table")
            return
        defaults = vars(TrialOptions())
        for key in sorted(defaults.keys() - {"campaign", "exclude", "seed", "name"}):
            if (getattr(self, key) or None) != (defaults[key] or None):
                raise InputError(advice=f"{{{key}}} is for a trial's table, and none is named")
