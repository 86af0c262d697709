"""Measures a campaign: those who were to be called against those who were held back.

Customers count in the group that they were put in, reached or not. Those who answer the phone
differ from those who do not, so only the groups as they were drawn can be compared.
"""

import math

import numpy as np
import polars as pl

from churn.errors import InputError
from churn.formats.writers import unguarded
from churn.outcomes.join import join_outcomes
from churn.phrases import counted
from churn.records.ids import ID_KEY
from churn.records.schema import Flags, Floats, Frozen
from churn.statistics.metrics import Z95
from churn.tables.ids import every_row, ids_in, refuse_bad_ids, refuse_rows
from churn.tables.table import Table, as_text


class Estimate(Frozen):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    def times(self, factor: float) -> "Estimate":
        return Estimate(value=self.value * factor, low=self.low * factor, high=self.high * factor)

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} (95% interval {self.low:{spec}} to {self.high:{spec}})"


class Group(Frozen):
    customers: int
    left: int

    @property
    def churn(self) -> float:
        return self.left / self.customers

    def __str__(self) -> str:
        return f"{self.left:,} of {self.customers:,} left ({self.churn:.1%})"


class Result(Frozen):
    """`difference` is the control group's churn less the contact group's: positive is good."""

    contact: Group
    control: Group
    difference: Estimate
    customers_kept: Estimate
    money_kept: Estimate
    cost: float
    save_rate: Estimate | None

    @property
    def sentences(self) -> list[str]:
        if self.difference.low > 0:
            verdict = "The calls reduced churn."
        elif self.difference.high < 0:
            verdict = "The calls increased churn."
        else:
            verdict = (
                "The interval holds zero: this campaign does not show that calls made a difference."
            )
        return [
            f"Contact group: {self.contact}.",
            f"Control group: {self.control}.",
            f"Churn fell by, in points: {self.difference.times(100):.1f}.",
            verdict,
            f"Customers kept: {self.customers_kept:,.0f}.",
            f"Money kept: {self.money_kept:,.0f}, before the calls' cost of {self.cost:,.0f}.",
            self._about_the_save_rate(),
        ]

    def _about_the_save_rate(self) -> str:
        if self.save_rate is None:
            return "No save rate can be measured, since no one in the control group left."
        use = ", to assume in the next plan" if self.save_rate.value > 0 else ""
        return f"Measured save rate{use}: {self.save_rate:.2f}."


def measure_campaign(
    plan: Table,
    later: Table,
    *,
    id_column: str | None = None,
    target: str | None = None,
    positive: str | None = None,
    absent_means_left: bool = False,
) -> Result:
    ids, called, values, costs = _read_plan(plan)
    if id_column:
        later.require(id_column)
    labels, _ = join_outcomes(
        ids,
        later,
        id_names=(id_column, ID_KEY),
        target=target,
        positive=positive,
        absent_means_left=absent_means_left,
    )
    if blank := int(np.isnan(labels).sum()):
        raise InputError(
            f"{later.name} gives no outcome for {counted(blank, 'customer')} in the plan"
        )
    return compare_groups(called, labels == 1, values, float(costs[called].sum()))


def compare_groups(called: Flags, left: Flags, values: Floats, cost: float) -> Result:
    contact, control = (Group(customers=g.sum(), left=left[g].sum()) for g in (called, ~called))
    difference, money = (
        _newcombe(_wilson(left[~called], weights[~called]), _wilson(left[called], weights[called]))
        for weights in (np.ones(len(left)), values)
    )
    return Result(
        contact=contact,
        control=control,
        difference=difference,
        customers_kept=difference.times(contact.customers),
        money_kept=money.times(values[called].sum()),
        cost=cost,
        save_rate=_save_rate(contact, control) if control.left else None,
    )


def _read_plan(plan: Table) -> tuple[pl.Series, Flags, Floats, Floats]:
    positions = [plan.require(name) for name in (ID_KEY, "group", "value", "call_cost")]
    rows = every_row(plan, positions)
    ids = unguarded(ids_in(plan, rows, positions[0]))
    refuse_bad_ids(plan, rows, ids)
    groups = as_text(rows.columns[positions[1]]).str.strip_chars().str.to_lowercase().fill_null("")
    strays = (~groups.is_in(["contact", "control"])).arg_true().to_list()
    refuse_rows(plan, rows, strays, "a group other than contact or control")
    called = (groups == "contact").to_numpy()
    if min(called.sum(), (~called).sum()) < 2:
        raise InputError(f"{plan.name} needs a contact group and a control group to compare")
    values, costs = (plan.numbers(at, rows.columns[at]).to_numpy() for at in positions[2:])
    unpriced = np.flatnonzero(~(np.isfinite(values + costs) & (values > 0))).tolist()
    refuse_rows(plan, rows, unpriced, "no cost, or no value above 0")
    return ids, called, values, costs


def _wilson(left: Flags, weights: Floats) -> Estimate:
    """The share of the weight that left, with Wilson's interval at Kish's effective size.

    The size depends on everyone's weight, and not only on the leavers'. So a small group in which
    no valuable customer happened to leave does not get a narrow interval.
    """
    size, share = weights.sum() ** 2 / (weights @ weights), weights @ left / weights.sum()
    middle = (share * size + Z95**2 / 2) / (size + Z95**2)
    reach = Z95 * math.sqrt(max(size * share * (1 - share), 0) + Z95**2 / 4) / (size + Z95**2)
    return Estimate(value=share, low=middle - reach, high=middle + reach)


def _newcombe(first: Estimate, second: Estimate) -> Estimate:
    """The difference of two shares. Unlike the textbook interval, this holds for small groups."""
    difference = first.value - second.value
    return Estimate(
        value=difference,
        low=difference - math.hypot(first.value - first.low, second.high - second.value),
        high=difference + math.hypot(first.high - first.value, second.value - second.low),
    )


def _save_rate(contact: Group, control: Group) -> Estimate:
    """One less the ratio of the churn rates, with an interval on the ratio's logarithm."""
    counts = [(group.left + 0.5, group.customers + 0.5) for group in (contact, control)]
    ratio = counts[0][0] / counts[0][1] / (counts[1][0] / counts[1][1])
    stretch = math.exp(Z95 * math.sqrt(sum(1 / left - 1 / size for left, size in counts)))
    rate = 1 - contact.churn / control.churn
    return Estimate(value=rate, low=1 - ratio * stretch, high=max(rate, 1 - ratio / stretch))
