"""Compares a campaign's contact group with its control group, stratum by stratum.

Customers count in the group that they were put in, reached or not. Those who answer the phone
differ from those who do not, so only the groups as they were drawn can be compared.
"""

import math
from dataclasses import dataclass

import numpy as np

from churn.records.schema import MIN_GROUP_SIZE, Flags, Floats, Frozen, Rows
from churn.statistics.estimates import Z95, Estimate, newcombe, wilson


@dataclass(frozen=True)
class Assignments:
    """A row for each customer of each campaign. One customer's rows share a `customers` number."""

    called: Flags
    left: Flags
    values: Floats
    costs: Floats
    strata: Rows
    customers: Rows

    def __getitem__(self, chosen: Flags) -> Assignments:
        return Assignments(*(column[chosen] for column in vars(self).values()))

    @property
    def comparable(self) -> Flags:
        """Whether each row's stratum has both groups."""
        called, everyone = np.bincount(self.strata, self.called), np.bincount(self.strata)
        return np.asarray(((called > 0) & (called < everyone))[self.strata])


class Group(Frozen):
    customers: int
    left: int

    def __str__(self) -> str:
        return f"{self.left:,} of {self.customers:,} left ({self.left / self.customers:.1%})"


class Comparison(Frozen):
    """`difference` is the control group's churn less the contact group's: positive is good.

    With several `strata`, each stratum's controls weigh as much as its calls.
    """

    contact: Group
    control: Group
    strata: int
    difference: Estimate
    customers_kept: Estimate
    money_kept: Estimate
    cost: float
    save_rate: Estimate | None


def compare(places: Assignments, z: float = Z95) -> Comparison | None:
    """Estimates what the calls did, from the strata that have both groups.

    Returns None if either group has fewer than two customers in those strata.
    """
    places = places[places.comparable]
    contact, control = places[places.called], places[~places.called]
    if min(len(contact.left), len(control.left)) < 2:
        return None
    calls, controls = (np.bincount(group.strata) for group in (contact, control))
    sides = (control, calls[control.strata] / controls[control.strata]), (contact, 1)
    usual = _usual_rates(places)
    rates = [_share(group, np.ones(len(group.left)) * weights, usual) for group, weights in sides]
    losses = [_share(group, group.values * weights, usual) for group, weights in sides]
    difference, money = (newcombe(*(wilson(*side, z) for side in pair)) for pair in (rates, losses))
    return Comparison(
        contact=Group(customers=len(contact.left), left=contact.left.sum()),
        control=Group(customers=len(control.left), left=control.left.sum()),
        strata=np.count_nonzero(calls),
        difference=difference,
        customers_kept=difference.times(len(contact.left)),
        money_kept=money.times(contact.values.sum()),
        cost=contact.costs.sum(),
        save_rate=_save_rate(rates[0], rates[1], z) if control.left.any() else None,
    )


def variance_of_difference(places: Assignments) -> float:
    """The variance of the difference in churn between the groups.

    It uses both groups' churn together, so that it does not move with the difference itself.
    """
    places = places[places.comparable]
    usual, calls = _usual_rates(places), np.bincount(places.strata, places.called)
    controls = np.bincount(places.strata, ~places.called).clip(1)
    return float(usual * (1 - usual) @ (calls + calls**2 / controls) / calls.sum() ** 2)


def _usual_rates(places: Assignments) -> Floats:
    """Each stratum's churn in both groups together. Adding a half keeps it off 0 and 1."""
    return (np.bincount(places.strata, places.left) + 0.5) / (np.bincount(places.strata) + 1)


def _share(group: Assignments, weights: Floats, usual: Floats) -> tuple[float, float]:
    """The weighted share of a group that left, and the group's effective sample size.

    The size starts from Kish's, which depends on everyone's weight and not only on the
    leavers'. So a small group in which no valuable customer happened to leave is not taken as sure.
    """
    share, size = weights @ group.left / weights.sum(), weights.sum() ** 2 / (weights @ weights)
    # Strata have churn rates of their own. A small group's is drawn towards both groups' `usual`.
    leavers, everyone = (np.bincount(group.strata, w)[group.strata] for w in (group.left, None))
    rates = (leavers + MIN_GROUP_SIZE * usual[group.strata]) / (everyone + MIN_GROUP_SIZE)
    mean = np.average(rates, weights=weights)
    size *= mean * (1 - mean) / np.average(rates * (1 - rates), weights=weights**2)
    # A customer's rows in several campaigns are not independent, and so count for less.
    errors = weights * (group.left - rates)
    by_customer = np.bincount(group.customers, errors)
    return float(share), float(size) / max(float(by_customer @ by_customer / (errors @ errors)), 1)


def _save_rate(control: tuple[float, float], contact: tuple[float, float], z: float) -> Estimate:
    """The save rate: one minus the ratio of the churn rates, with an interval on a log scale."""
    counts = [(share * size + 0.5, size + 0.5) for share, size in (contact, control)]
    ratio = counts[0][0] / counts[0][1] / (counts[1][0] / counts[1][1])
    stretch = math.exp(z * math.sqrt(sum(1 / left - 1 / size for left, size in counts)))
    rate = 1 - contact[0] / control[0]
    return Estimate(value=rate, low=1 - ratio * stretch, high=max(rate, 1 - ratio / stretch))
