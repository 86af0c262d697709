"""The arithmetic of a campaign: how many to take, whom to hold back, and what that can show."""

import hashlib
import math
from bisect import bisect_left
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from churn.errors import InputError
from churn.parameters import Parameters, Placeholder
from churn.records.rules import as_number
from churn.records.schema import Flags, Floats
from churn.statistics.estimates import wilson_ends

# An effect "can be shown" when four campaigns in five would find it at 95% confidence.
_POWER = 0.8
# A group's possible numbers of leavers are thinned to so many, which keeps planning quick.
_MOST_COUNTS = 150
# A float holds every whole amount below this exactly.
LARGEST_AMOUNT = 1e15

_Share = Annotated[float, Placeholder("SHARE")]


class Terms(Parameters):
    """What a campaign may spend, and what a call is worth."""

    budget: float = Field(description="What may be spent on calls.", examples=[1000])
    cost: float = Field(description="The cost of one call.", examples=[10])
    value: Annotated[float | str, Placeholder("AMOUNT|COL")] = Field(
        description="What keeping a customer is worth: an amount, or a column.", examples=["500"]
    )
    save_rate: Annotated[float | None, Placeholder("SHARE")] = Field(
        None, description="The share of leavers whom a call keeps: 0.3 for 30%.", examples=[0.3]
    )
    control: _Share = Field(0.1, description="The share of the chosen to hold back.")
    explore: _Share = Field(0, description="The budget's share for a random sample of the rest.")
    seed: int = Field(0, ge=0, description="Draws another control group.")

    @field_validator("value", mode="plain", json_schema_input_type=str)
    @classmethod
    def _amount_or_column(cls, value: object) -> float | str:
        if not math.isnan(amount := as_number(value)):
            return amount
        if not (isinstance(value, str) and value.strip()):
            raise InputError(advice="{value} must be an amount, or the name of a column")
        return value

    @model_validator(mode="after")
    def _within_range(self) -> Self:
        amounts = {"{budget}": self.budget, "{cost}": self.cost, "{value}": self.value}
        for parameter, amount in amounts.items():
            if not isinstance(amount, str) and not 0 < amount < LARGEST_AMOUNT:
                raise InputError(advice=f"{parameter} must be an amount above 0")
        if self.budget < self.cost:
            raise InputError(advice="{budget} does not pay for one call at this {cost}")
        if self.save_rate is not None and not 0 < self.save_rate <= 1:
            raise InputError(advice="{save_rate} is a share above 0 and up to 1: 0.3 for 30%")
        if not 0 <= self.control <= 0.9:
            raise InputError(advice="{control} is a share from 0 to 0.9: 0.1 for 10%")
        if not 0 <= self.explore <= 1:
            raise InputError(advice="{explore} is a share of the budget, from 0 to 1: 0.1 for 10%")
        return self

    @property
    def affordable(self) -> int:
        """The number of calls that the budget buys."""
        # In floats, 0.3 / 0.1 is just under 3.
        return int(Decimal(str(self.budget)) / Decimal(str(self.cost)))

    @property
    def for_the_best(self) -> int:
        """The number of calls that go to the best customers, and not to exploring."""
        return self.affordable - round(self.affordable * self.explore)


def group_sizes(worthwhile: int, affordable: int, control: float) -> tuple[int, int]:
    """The numbers to call and to hold back. Holding back takes none of the budget."""
    chosen = min(worthwhile, round(affordable / (1 - control)))
    calls = min(affordable, max(chosen - round(chosen * control), min(chosen, 1)))
    return calls, chosen - calls


def held_back(ids: Sequence[str], scores: Floats, control: int, seed: int) -> Flags:
    """Draws the control group. The same campaign gets the same draw, and any other a fresh one."""
    order = sorted(range(len(ids)), key=ids.__getitem__)
    # Three decimals, so that another processor's rounding does not change the draw.
    campaign = "\n".join(f"{ids[place]} {scores[place]:.3f}" for place in order)
    digest = int.from_bytes(hashlib.sha256(campaign.encode()).digest())
    held = np.empty(len(ids), bool)
    held[order] = np.random.default_rng([seed, digest]).permutation(len(ids)) < control
    return held


def smallest_save_rate(probabilities: Floats, calls: int, control: int) -> float | None:
    """The least save rate that these groups could show; None if not even saving everyone would."""
    thousandths = bisect_left(
        range(1001), True, key=lambda n: _shows(probabilities, calls, control, n / 1000)
    )
    return thousandths / 1000 if thousandths <= 1000 else None


def control_needed(probabilities: Floats, affordable: int, save_rate: float) -> float | None:
    """The least control share that would show the assumed save rate, best customers first."""
    for share in np.arange(1, 91) / 100:
        sizes = group_sizes(len(probabilities), affordable, share)
        if _shows(probabilities, *sizes, save_rate):
            return float(share)
    return None


def _shows(probabilities: Floats, calls: int, control: int, save_rate: float) -> bool:
    """Whether the result's own interval would be above zero often enough, over all outcomes.

    The normal approximation promises far too much where few are held back, or most would leave.
    """
    if min(calls, control) < 2 or save_rate <= 0:
        return False
    churn = float(probabilities[: calls + control].mean())
    held, held_chances = _outcomes(control, churn)
    called, called_chances = _outcomes(calls, churn * (1 - save_rate))
    below, above = held - wilson_ends(held, control)[0], wilson_ends(called, calls)[1] - called
    is_shown = held[:, None] - called > np.hypot(below[:, None], above)
    return bool(held_chances @ is_shown @ called_chances >= _POWER)


def _outcomes(size: int, churn: float) -> tuple[Floats, Floats]:
    """The shares of a group that may leave, or evenly spaced ones if many, and their chances."""
    churn = min(max(churn, 1e-9), 1 - 1e-9)
    reach = 5 * math.sqrt(size * churn * (1 - churn)) + 2
    least, most = max(int(size * churn - reach), 0), min(int(size * churn + reach), size)
    counts = np.arange(least, most + 1, (most - least) // _MOST_COUNTS + 1)
    logs = counts * math.log(churn / (1 - churn))
    logs -= [math.lgamma(count + 1) + math.lgamma(size - count + 1) for count in counts]
    chances = np.exp(logs - logs.max())
    return counts / size, chances / chances.sum()
