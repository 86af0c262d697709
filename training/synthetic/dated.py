"""A whole synthetic bank over 30 months, as its exports would show it.

Most leavers fade for some months before they close. The young, the new and those who complain
start to fade more often, and so does everyone in January. In July 2025 other banks' rates rise,
and from then on savers go too, quickly. Cards are busier in December.

A call has a known answer. It brings back half of those who are fading, makes some of the dormant
close, and leaves the others as they were.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from churn.days import Days, Duration, as_day
from churn.errors import InputError
from churn.formats.writers import save
from churn.records.schema import Flags, Floats

MONTHS = 30
WON_BACK = 0.5
DRIVEN_AWAY = 0.12

_START = as_day(date(2024, 1, 1))
_RATE_RISE = 18
_OPEN = 10**6
_MONTH = Duration(months=1)


@dataclass(frozen=True)
class Bank:
    """`truth` is what no bank has: each open customer's `state` at the start of each `month`."""

    customers: pl.DataFrame
    ledger: pl.DataFrame
    balances: pl.DataFrame
    complaints: pl.DataFrame
    truth: pl.DataFrame

    def save(self, folder: Path) -> list[str]:
        """Writes the four exports, and gives their names. It replaces no file."""
        files = {
            "customers.csv": self.customers,
            "ledger.parquet": self.ledger,
            "balances.csv": self.balances,
            "complaints.csv": self.complaints,
        }
        if taken := [name for name in files if (folder / name).exists()]:
            fact = f"{folder / taken[0]} exists; write to another folder"
            raise InputError(fact, code="output_exists")
        folder.mkdir(parents=True, exist_ok=True)
        for name, table in files.items():
            save([table], folder / name)
        return list(files)


def bank(
    customers: int, seed: int = 0, *, cards: float = 6, calls: pl.DataFrame | None = None
) -> Bank:
    """Each seed gives other customers, with other ids.

    Args:
        customers: How many there are in all, with those who join later.
        seed: Decides everything but the calls.
        cards: The card payments of a usual customer in a month.
        calls: The `cif` and `day` of each call. It acts in that month, and changes no other
            customer's fate, so two banks of one seed show exactly what the calls did.
    """
    people = _People(customers, seed)
    months = []
    for month in range(MONTHS):
        start, end = _MONTH.after(_START, month), _MONTH.after(_START, month + 1)
        called = np.zeros(customers, bool)
        if calls is not None:
            now = calls.filter(pl.col("day").cast(pl.Int32).is_between(start, end - 1))
            called = np.isin(people.cif, now["cif"].cast(pl.Int64))
        truth = people.states(start)
        complaints = people.live(month, start, end, called)
        ledger = pl.concat(people.postings(month, start, end, cards)).sort("posted", "cif")
        months.append((ledger, people.balances(end), complaints, truth))
    return Bank(people.table(), *(pl.concat(parts) for parts in zip(*months, strict=True)))


def _dates(days: Days) -> pl.Series:
    return pl.Series(days, dtype=pl.Int32).cast(pl.Date)


class _People:
    def __init__(self, size: int, seed: int) -> None:
        self._size, self._seed = size, seed
        random = np.random.default_rng([seed, MONTHS])
        self.cif = (seed + 1) * 10_000_000 + np.arange(size)
        joins_later = random.random(size) < 0.25
        later, earlier = random.integers(0, 910, size), random.exponential(2_500, size)
        self._opened = _START + np.where(
            joins_later, later, -1 - earlier.clip(0, 12_000).astype(int)
        )
        self._born = self._opened - (365 * (18 + random.gamma(2, 8, size).clip(0, 50))).astype(int)
        self._sex = random.choice(["female", "male"], size)
        self._region = random.choice(["North", "South", "East", "West"], size)
        self._closed = np.full(size, _OPEN)
        self._dormant = random.random(size) < 0.1
        self._habit = random.lognormal(-0.25, 0.7, size) * np.where(self._dormant, 0.02, 1)
        self._pay = random.lognormal(7.7, 0.4, size).round(2)
        self._has_pay = (random.random(size) < 0.6) & ~self._dormant
        self._rents = (random.random(size) < 0.45) & ~self._dormant
        self._savings = random.lognormal(8, 1.4, size) * np.where(self._dormant, 0.1, 1)
        self._products = 1 + random.binomial(3, 0.25, size)
        self._fading, self._complained = np.zeros((2, size), bool)
        self._warmth = np.ones(size)

    def states(self, start: int) -> pl.DataFrame:
        state = np.select([self._fading, self._dormant], [1, 2], 0)
        names = pl.Series(["engaged", "fading", "dormant"])
        is_open = (self._opened < start) & (self._closed >= start)
        columns = {"month": _dates(np.full(self._size, start)), "state": names.gather(state)}
        return pl.DataFrame({"cif": self.cif, **columns}).filter(is_open)

    def live(self, month: int, start: int, end: int, called: Flags) -> pl.DataFrame:
        """Moves everyone on by a month, and gives its complaints."""
        draws = np.random.default_rng([self._seed, month]).random((7, self._size))
        fades, recovers, closes, closing_day, complains, complaint_day, answers = draws
        is_open = (self._opened < start) & (self._closed == _OPEN)
        is_saver = (self._savings > 12_000) & (month >= _RATE_RISE)
        log_odds = (
            -4.7
            + 0.8 * (start - self._born < 32 * 365)
            + 0.8 * (start - self._opened < 2 * 365)
            + 2.0 * self._complained
            - 0.4 * (self._products - 1)
            - 0.4 * self._has_pay
            + 0.4 * (month % 12 == 0)
            + 1.3 * is_saver
        )
        self._fading &= (recovers > 0.06) & ~(called & (answers < WON_BACK))
        risk = np.where(self._fading, 0.24, 0.002 + 0.012 * is_saver + 0.002 * self._dormant)
        closing = is_open & (closes < risk + DRIVEN_AWAY * (called & self._dormant))
        self._closed[closing] = start + (closing_day[closing] * (end - start)).astype(int)
        self._fading |= is_open & ~self._dormant & (fades < 1 / (1 + np.exp(-log_odds)))
        self._warmth = np.where(self._fading, 0.65 * self._warmth, np.sqrt(self._warmth))
        days = start + (complaint_day * (end - start)).astype(int)
        self._complained = is_open & (complains < 0.012) & (days <= self._closed)
        topics = pl.Series(["fees", "service", "app"]).gather((complains * 1e6).astype(int) % 3)
        columns = {"cif": self.cif, "received": _dates(days), "topic": topics}
        return pl.DataFrame(columns).filter(self._complained).sort("received", "cif")

    def postings(self, month: int, start: int, end: int, cards: float) -> Iterator[pl.DataFrame]:
        random, size = np.random.default_rng([self._seed, month, 1]), self._size

        def posted(
            kind: str, counts: Flags | Days, amounts: Floats, day: int | None = None
        ) -> pl.DataFrame:
            who = np.repeat(np.arange(size), counts)
            days = random.integers(start, end, len(who)) if day is None else np.full(len(who), day)
            scatter = random.lognormal(0, 0.7, len(who)) if day is None else 1
            columns = {"posted": _dates(days), "amount": (amounts[who] * scatter).round(2)}
            rows = pl.DataFrame({"cif": self.cif[who], **columns}).with_columns(type=pl.lit(kind))
            return rows.filter((days >= self._opened[who]) & (days <= self._closed[who]))

        use = cards * self._habit * self._warmth * random.gamma(8, 1 / 8, size)
        season = {0: 0.85, 7: 0.9, 11: 1.4}.get(month % 12, 1)
        still_here = self._warmth > 0.35 * random.random(size) + 0.1
        yield posted("card", random.poisson(use * season), -self._pay / 70)
        yield posted("cash", random.poisson(use / 8), -self._pay / 30)
        yield posted("transfer", random.poisson(use / 15 + 0.3 * self._fading), -self._savings / 12)
        yield posted("salary", self._has_pay & still_here, self._pay, start + 24)
        yield posted("rent", self._rents & still_here, -self._pay / 3, start)
        yield posted("interest", np.ones(size, bool), self._savings / 1_000 + 0.01, end - 1)
        yield posted("fee", np.full(size, month % 3 == 2), np.full(size, -9.0), start + 14)

    def balances(self, end: int) -> pl.DataFrame:
        noise = np.random.default_rng([self._seed, end]).lognormal(0, 0.25, self._size)
        columns = {
            "month_end": _dates(np.full(self._size, end - 1)),
            "balance": (self._savings * self._warmth**0.5 * noise).round(2),
            "products": np.maximum(self._products - (self._warmth < 0.3), 1),
        }
        is_open = (self._opened < end) & (self._closed >= end)
        return pl.DataFrame({"cif": self.cif, **columns}).filter(is_open)

    def table(self) -> pl.DataFrame:
        is_open = pl.Series(self._closed == _OPEN)
        return pl.DataFrame(
            {
                "cif": self.cif,
                "opened": _dates(self._opened),
                "closed": _dates(self._closed).set(is_open, None),
                "birth_date": _dates(self._born),
                "sex": self._sex,
                "region": self._region,
                "status": np.where(is_open, "open", "closed"),
            }
        )
