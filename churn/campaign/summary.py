"""What a plan comes to, in figures and in words."""

from collections.abc import Iterator
from datetime import date

from pydantic import Field, computed_field

from churn.campaign.skip_match import SkipMatch
from churn.errors import Notice
from churn.models.effects import describe_unlike
from churn.phrases import counted, listed
from churn.records.schema import Frozen
from churn.statistics.parity import Parity

# How many reasons a call list gives for each customer, unless another number is asked for.
CALL_REASONS = 3
# The strata of a plan.
BEST, EXPLORE = "best", "explore"
# Why the journal bars a customer from a campaign.
ERASED = "erased from the journal"
OPTED_OUT = "opted out"
IN_A_CAMPAIGN = "in a running campaign"
HAS_LEFT = "gone, by the journal's outcomes"


class Point(Frozen):
    calls: int
    gain: float


class Explored(Frozen):
    """Calls to a random sample beyond the best. As many again are held back."""

    calls: int
    cost: float
    gain_forgone: float

    def __str__(self) -> str:
        return (
            f"Of those calls, {self.calls:,} explore: they go to a random sample beyond the best,"
            f" with as many controls. They take {self.cost:,.2f} of the budget, and lower the"
            f" expected gain by {self.gain_forgone:,.2f}."
        )


class EffectsUsed(Frozen):
    name: str
    basis: str
    driven_away: int
    unlike: int


class PlanSummary(Frozen):
    """A plan's figures. `notices` say them in words, and add how the tables were read.

    `barred` counts those whom the journal rules out, by the reason. With `effects`, `save_rate` is
    the one that they expect among the best.
    """

    model_version: str
    plan_id: str
    as_of: date
    customers: int
    already_gone: int
    gone_column: str | None = None
    skipped: int
    erased: int = 0
    barred: dict[str, int]
    skip_lists: tuple[SkipMatch, ...]
    refused: int
    refusals: tuple[str, ...]
    worth_a_call: int
    calls: int
    control: int
    cost: float
    expected_gain: float
    expected_churn: float
    save_rate: float
    smallest_save_rate: float | None = None
    control_needed: float | None = None
    effects: EffectsUsed | None = None
    explored: Explored | None = None
    groups: tuple[Parity, ...] = ()
    drifted: tuple[str, ...]
    cautions: tuple[Notice, ...] = Field((), exclude=True)
    table_notices: tuple[Notice, ...] = Field((), exclude=True)
    curve: tuple[Point, ...]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def warnings(self) -> list[str]:
        return [notice.fact for notice in self.cautions]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def remarks(self) -> list[str]:
        return [notice.fact for notice in self.table_notices]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def sentences(self) -> list[str]:
        return [notice.fact for notice in (*self._findings(), *self.cautions)]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def notices(self) -> list[Notice]:
        return [*self._findings(), *self.cautions, *self.table_notices]

    def _findings(self) -> Iterator[Notice]:
        marked = f"by {self.gone_column}" if self.gone_column else "no column marks them"
        yield Notice(
            "plan_candidates",
            f"Of {counted(self.customers, 'customer')}, {self.already_gone:,} had already gone"
            f" ({marked}), {self.skipped:,} were on a skip list and {self.refused:,} were refused;"
            f" {self.worth_a_call:,} are worth a call.",
        )
        for why, count in self.barred.items():
            yield Notice("barred", f"Left out as {why}: {count:,}.")
        for match in self.skip_lists:
            yield Notice("skip_list_matched", f"Skip list: {match}.", personal=True)
        yield Notice(
            "plan_size",
            f"The plan has {counted(self.calls, 'call')} costing {self.cost:,.2f}, for an expected"
            f" gain of {self.expected_gain:,.2f} after that cost, and holds back {self.control:,}"
            " as a control group.",
        )
        if self.explored:
            yield Notice("calls_explore", str(self.explored))
        yield from self._about_effects()
        yield Notice("smallest_effect", self._reach())
        if share := self.control_needed:
            fact = (
                f"A control share of {share:g} is the least that would show the assumed save rate."
            )
            yield Notice("control_share_needed", fact, values={"share": share})
        else:
            fact = (
                "No control share would show the assumed save rate; that takes a larger campaign."
            )
            yield Notice("campaign_too_small", fact)
        for parity in self.groups:
            yield Notice("group_shares", f"On the list, by {parity}.")
        if self.drifted:
            fact = f"Moved since training, so scores may be off: {listed(self.drifted)}."
            yield Notice("fields_drifted", fact)

    def _about_effects(self) -> Iterator[Notice]:
        if not (used := self.effects):
            fact = f"The save rate of {self.save_rate:.0%} is your assumption, not a measurement."
            yield Notice("save_rate_assumed", fact)
            return
        yield Notice(
            "effects_used",
            f"The effects {used.name} are {used.basis}. Among the best, they come to a save rate of"
            f" {self.save_rate:.0%}.",
        )
        fact = f"Not called, since a call is expected to drive them away: {used.driven_away:,}."
        yield Notice("driven_away", fact)
        if used.unlike:
            yield Notice("unlike_the_trials", f"{describe_unlike(used.unlike)}.")

    def _reach(self) -> str:
        if self.smallest_save_rate is None:
            return "Groups of this size cannot show any effect."
        points = 100 * self.smallest_save_rate * self.expected_churn
        return (
            f"The smallest effect that groups of this size could show is {points:.1f} points off"
            f" their expected churn of {self.expected_churn:.1%}: a save rate of"
            f" {self.smallest_save_rate:.0%}."
        )
