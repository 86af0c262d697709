"""What campaigns came to, in figures and in words: in all, one by one, and by a column."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import Field, computed_field

from churn.campaign.comparison import Assignments, Comparison, compare, variance_of_difference
from churn.campaign.summary import EXPLORE
from churn.errors import InputError, Notice
from churn.phrases import counted, listed
from churn.records.schema import MIN_GROUP_SIZE, Frozen
from churn.records.spelling import fold_key
from churn.statistics.estimates import chi_squared, z_for
from churn.statistics.groups import Groups, bands, levels

if TYPE_CHECKING:
    import polars as pl


class Part(Frozen):
    """Some of the customers. `found` is None where they are too few to compare."""

    name: str
    customers: int
    found: Comparison | None = None

    def __str__(self) -> str:
        if not self.found:
            return f"  {self.name}: too few to compare ({self.customers:,})"
        fall = self.found.difference
        points = fall.times(100)
        verdict = "no effect shown" if fall.holds_zero else "helped" if fall.low > 0 else "harmed"
        return (
            f"  {self.name}: {points.value:z.1f} ({points.low:z.1f} to {points.high:z.1f})"
            f" over {counted(self.found.contact.customers, 'call')}; {verdict}"
        )


class Split(Frozen):
    """A result by groups, whose intervals hold all together. `differs` is Cochran's test, at 5%."""

    by: str
    parts: tuple[Part, ...]
    differs: bool


class Result(Comparison):
    """What the calls did, in all and by campaign. `notices` say how the figures came about.

    Where some calls explored, `best` leaves them out. Its save rate is the one for the next plan.
    """

    best: Comparison | None = None
    campaigns: tuple[Part, ...] = ()
    split: Split | None = None
    caveats: tuple[Notice, ...] = Field((), exclude=True)
    may_split_by: tuple[str, ...] = ()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def notices(self) -> list[Notice]:
        return [*self._about_strata(), *self.caveats]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def remarks(self) -> list[str]:
        return [notice.message for notice in self.caveats]

    def with_notices(self, notices: Sequence[Notice]) -> Self:
        """A copy that also has these notices, on how its outcomes were read."""
        return self.model_copy(update={"caveats": (*self.caveats, *notices)})

    @computed_field  # type: ignore[prop-decorator]
    @property
    def sentences(self) -> list[str]:
        return [
            f"Contact group: {self.contact}.",
            f"Control group: {self.control}.",
            *map(str, self._about_strata()),
            f"Churn fell by, in points: {self.difference.times(100):.1f}.",
            self._verdict(),
            f"Customers kept: {self.customers_kept:,.0f}.",
            f"Money kept: {self.money_kept:,.0f}, before the calls' cost of {self.cost:,.0f}.",
            self._about_the_save_rate(),
            *self._about_the_parts(),
            *(f"{remark}." for remark in self.remarks),
        ]

    def _about_strata(self) -> Iterator[Notice]:
        if self.strata > 1:
            weighted = self.contact.left / self.contact.customers + self.difference.value
            yield Notice(
                "strata_weighted",
                f"They were drawn in {self.strata} strata. Weighted as the calls were,"
                f" {weighted:.1%} of the control group left.",
            )

    def _verdict(self) -> str:
        if not self.difference.holds_zero:
            return f"The calls {'reduced' if self.difference.low > 0 else 'increased'} churn."
        subject = "these campaigns do" if self.campaigns[1:] else "this campaign does"
        return f"The interval holds zero: {subject} not show that calls made a difference."

    def _about_the_save_rate(self) -> str:
        rate = (self.best or self).save_rate
        if rate is None:
            return "No save rate can be measured, since no one in the control group left."
        among = " among the best, without those who explored" if self.best else ""
        use = ", to assume in the next plan" if rate.value > 0 else ""
        return f"Measured save rate{among}{use}: {rate:.2f}."

    def _about_the_parts(self) -> Iterator[str]:
        how = "the fall in points, with intervals that hold all together 19 times in 20:"
        if self.campaigns[1:] and not (self.split and self.split.by == "campaign"):
            yield from (f"By campaign, {how}", *map(str, self.campaigns))
        if split := self.split:
            yield from (f"By {split.by}, {how}", *map(str, split.parts))
            how_much = "more than" if split.differs else "no more than"
            yield f"These differ from each other {how_much} chance would explain."


def result_of(
    places: Assignments,
    notices: Sequence[Notice],
    known: Sequence[pl.Series],
    by: str | None,
    campaigns: pl.Series | None = None,
) -> Result:
    """Compares the groups in all, by campaign, and `by` a column that was `known` before the calls.

    Those columns and `campaigns` have a cell for each assignment.
    """
    if not (whole := compare(places)):
        raise InputError(
            "a result needs a contact group and a control group to compare", code="no_control_group"
        )
    if alone := int((~places.comparable).sum()):
        fact = f"Left out, as drawn without a control group: {alone:,}"
        notices = [*notices, Notice("no_control_group", fact)]
    split = None
    if by is not None:
        column = _column_of(known, by)
        parts = _parts(places, groups := _groups(column))
        split = Split(by=column.name, parts=parts, differs=_differ(places, groups, parts))
    names = [] if campaigns is None else campaigns.unique(maintain_order=True).to_list()
    each = {name: np.asarray(campaigns == name) for name in names}
    return Result(
        **dict(whole),
        best=_of_the_best(places, known),
        campaigns=_parts(places, each),
        split=split,
        caveats=tuple(notices),
        may_split_by=[cells.name for cells in known if cells.n_unique() > 1],
    )


def _of_the_best(places: Assignments, known: Sequence[pl.Series]) -> Comparison | None:
    """The comparison without the exploring calls. None if all or none of the calls explored."""
    strata = {cells.name: cells for cells in known}.get("stratum")
    if strata is None:
        return None
    explored = (strata.cast(str) == EXPLORE).fill_null(False).to_numpy()
    return compare(places[~explored]) if explored.any() and not explored.all() else None


def _column_of(known: Sequence[pl.Series], name: str) -> pl.Series:
    """The known column of this name. A split by a later one would invent effects."""
    for cells in known:
        if fold_key(cells.name) == fold_key(name):
            return cells
    names = listed((cells.name for cells in known), most=60)
    raise InputError(
        "a result can be split only by what was known before the calls and is in the plan, as the"
        f" model's fields are, and {name} is not among that: {names}",
        code="unknown_split",
    )


def _groups(cells: pl.Series) -> Groups:
    if cells.dtype.is_numeric():
        return bands(cells.name, cells.cast(float).to_numpy())
    names = cells.drop_nulls().unique().sort().to_list()
    return levels(names, (cells.rank("dense") - 1).cast(float).to_numpy())


def _parts(places: Assignments, groups: Groups) -> tuple[Part, ...]:
    sizes = {
        name: min((among & places.called).sum(), (among & ~places.called).sum())
        for name, among in groups.items()
    }
    z = z_for(len([size for size in sizes.values() if size >= MIN_GROUP_SIZE]))
    return tuple(
        Part(
            name=name,
            customers=among.sum(),
            found=compare(places[among], z) if sizes[name] >= MIN_GROUP_SIZE else None,
        )
        for name, among in groups.items()
    )


def _differ(places: Assignments, groups: Groups, parts: Sequence[Part]) -> bool:
    falls = {part.name: part.found.difference.value for part in parts if part.found}
    if len(falls) < 2:
        return False
    values = np.array([*falls.values()])
    weights = np.array([1 / variance_of_difference(places[groups[name]]) for name in falls])
    scatter = weights @ (values - np.average(values, weights=weights)) ** 2
    return bool(scatter > chi_squared(len(falls) - 1, 0.05))
