"""Features and outcomes against a slow and obvious implementation, and against any future."""

import gc
import math
from collections import defaultdict
from datetime import date, timedelta
from itertools import pairwise
from statistics import fmean

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from churn.history import history as history_module
from churn.history import partitions
from churn.history.features import Feature
from churn.history.statistics import Events, Holdings, States
from churn.history.tables import customers_of, past_of
from tests.histories import write_history

START, DAYS, HORIZON, LAG = date(2024, 1, 1), 420, 45, 2
TEXT = f"""
horizon = "{HORIZON} days"
every = "50 days"
[left]
closed = "accounts.closed"
inactive = "ledger"
[tables.people]
source = "people.parquet"
id = "cif"
fixed = ["born", "sex", "first_loan_date"]
[tables.accounts]
source = "accounts.parquet"
id = "cif"
account = "account"
opened = "opened"
fixed = ["product", "fee"]
[tables.ledger]
source = "ledger.parquet"
id = "account"
via = "accounts"
time = "day"
lag = "{LAG} days"
ignore = {{ type = "Interest" }}
[tables.states]
source = "states.parquet"
id = "cif"
time = "day"
kind = "states"
"""


def on(day):
    return START + timedelta(int(day))


def random_tables(seed):
    """Accounts that open, close and are shared; blanks; several rows on a day."""
    random = np.random.default_rng(seed)
    people = [
        {"cif": f"c{n}", "born": on(-random.integers(7000, 20000)), "sex": "fm"[n % 2]}
        | {"first_loan_date": on(random.integers(-300, DAYS))}
        for n in range(30)
    ]
    accounts, ledger, states = [], [], []
    for number in range(55):
        opened = random.integers(-400, DAYS - 60) if number else -400
        closed = random.integers(max(opened, 0), 2 * DAYS) if number else 2 * DAYS
        accounts += [
            {"account": f"a{number}", "cif": f"c{holder}", "opened": on(opened + 40 * place)}
            | {"closed": on(closed + 40) if closed < DAYS - 40 else None}
            | {"product": ["current", "savings"][number % 2], "fee": number % 5 + 0.5}
            for place, holder in enumerate(random.choice(30, 1 + (number % 9 == 1), replace=False))
        ]
        days = random.integers(0, DAYS, random.choice([4, 25, 90])) if number else range(DAYS)
        ledger += [
            {"account": f"a{number}", "day": on(day), "shop_id": int(random.integers(12))}
            | {"amount": None if random.random() < 0.05 else round(random.normal(0, 90), 2)}
            | {
                "type": str(random.choice(["card", "CARD ", "cash", "interest"]))
                if number
                else "card"
            }
            for day in days
            if opened <= day <= closed
        ]
    for day in range(13, DAYS, 14):
        states += [
            {"cif": f"c{n}", "day": on(day), "tier": str(random.choice(["gold", "basic"]))}
            | {"balance": None if random.random() < 0.1 else round(random.normal(500, 400), 2)}
            for n in range(28)
            if random.random() < 0.9
        ]
    rows = {"people": people, "accounts": accounts, "ledger": ledger, "states": states}
    return {name: pl.DataFrame(each, infer_schema_length=None) for name, each in rows.items()}


class Obvious:
    """One customer, in plain loops."""

    def __init__(self, tables, cif):
        own = {n: t.filter(cif=cif).to_dicts() for n, t in tables.items() if "cif" in t.columns}
        [self.person], self.accounts, self.states = own["people"], own["accounts"], own["states"]
        self.ledger = [
            row | {"type": row["type"].strip().lower()}
            for account in self.accounts
            for row in tables["ledger"].filter(account=account["account"]).to_dicts()
            if row["day"] >= account["opened"]
        ]
        starts = [a["opened"] for a in self.accounts] + [s["day"] for s in self.states]
        self.since = min(starts, default=date.max)

    def open_accounts(self, day):
        return [a for a in self.accounts if a["opened"] < day <= (a["closed"] or date.max)]

    def is_active(self, start):
        days = (row["day"] for row in self.ledger if row["type"] != "interest")
        return any(start <= day < start + timedelta(HORIZON) for day in days)

    def is_customer(self, day):
        return bool(self.open_accounts(day)) and self.is_active(day - timedelta(HORIZON))

    def left(self, day):
        return not (self.open_accounts(day + timedelta(HORIZON)) and self.is_active(day))

    def of_people(self, f, day):
        value = self.person[f.column]
        if f.kind == "date":
            return (day - value).days / 365.25 if value < day else None
        return value

    def of_accounts(self, f, day):
        ages = [(day - a["opened"]).days for a in self.accounts if a["opened"] < day]
        held = [a for a in self.open_accounts(day) if not f.where or a["product"] == f.where[1]]
        closings = [(day - a["closed"]).days for a in self.accounts if a["closed"]]
        return {
            "tenure": max(ages) / 365.25,
            "newest": min(*ages, f.days),
            "closed": sum(0 < age <= f.days for age in closings),
            "open": sum(a["fee"] if f.column else 1 for a in held),
        }[f.statistic]

    def of_states(self, f, day):
        past = [(s["day"], s[f.column]) for s in self.states if s["day"] < day and s[f.column]]
        if not past:
            return 0 if f.statistic.startswith("change") else None
        (then, latest), start = past[-1], day - timedelta(f.days)
        recent = [value for when, value in past if when >= start]
        if f.statistic == "changes":
            return sum(a != b and when >= start for (_, a), (when, b) in pairwise(past))
        if f.statistic == "change":
            before = [value for when, value in past if 0 < (then - when).days <= f.days]
            return trend(latest, fmean(before)) if before else 0
        return (
            latest
            if f.statistic == "latest"
            else {"mean": fmean, "lowest": min}[f.statistic](recent or [latest])
        )

    def of_ledger(self, f, day):
        day -= timedelta(LAG)
        everything = [r | {"age": (day - r["day"]).days} for r in self.ledger if r["day"] < day]
        column, value = f.where or ("type", None)
        rows = [
            r
            for r in everything
            if (str(r[column]) == value if f.where else r["type"] != "interest")
        ]
        observed = (day - max(self.since, START)).days

        def amounts(among):
            signed = [
                r["amount"] * (-1 if f.flow == "out" else 1)
                for r in among
                if r["amount"] is not None
            ]
            return [amount for amount in signed if amount > 0 or not f.flow]

        def rate(days, skip):
            among = [r for r in rows if skip < r["age"] <= skip + days]
            totals = {"count": len(among), "active_days": len({r["age"] for r in among})}
            seen = max(min(days, observed - skip), min(days, 30))
            return 30 * totals.get(f.statistic, sum(amounts(among))) / seen

        if f.against:
            return trend(rate(f.days, 0), rate(f.against, f.days)) if observed > f.days else 0
        if f.statistic in ("count", "active_days", "total"):
            return rate(f.days, 0)
        if f.statistic == "latest":
            last = amounts(r for r in rows if r["age"] == min(each["age"] for each in rows))
            return fmean(last) if last else None
        recent = [r for r in rows if r["age"] <= f.days]
        ages = sorted({r["age"] for r in recent})
        gaps = [b - a for a, b in pairwise(ages)] or [f.days]
        recency, seen = min(ages, default=f.days), max(min(f.days, observed), 30)
        return {
            "fading": 30
            * sum(f.days + 1 - age for age in ages)
            / sum(f.days - n for n in range(seen)),
            "share": len(recent) / max(sum(r["age"] <= f.days for r in everything), 1),
            "distinct": len({r[f.column] for r in recent if f.column}),
            "largest": max(amounts(recent), default=0),
            "mean": fmean(amounts(recent) or [0]),
            "days_in_all": len(ages),
            "recency": recency,
            "first": max(ages, default=f.days),
            "usual_gap": fmean(gaps),
            "last_gap": gaps[0],
            "longest_gap": max(gaps),
            "overdue": recency / (recency + fmean(gaps)),
        }[f.statistic]


def trend(recent, earlier):
    return (recent - earlier) / (abs(recent) + abs(earlier)) if recent or earlier else 0


@pytest.mark.parametrize("seed", range(3))
def test_features_and_outcomes_are_the_obvious_ones(seed, tmp_path):
    tables = random_tables(seed)
    path = write_history(tmp_path, tables, TEXT)
    offered = past_of(path).features
    # These two are on offer only where no table has opening dates.
    more = (Feature(table="ledger", statistic=s, days=90).named() for s in ("first", "days_in_all"))
    found = past_of(path, offered.model_copy(update={"features": (*offered.features, *more)}))
    people = {cif: Obvious(tables, cif) for cif in tables["people"]["cif"]}
    days = found.rows["cut_off"].unique().to_list()
    assert max(days) == on(DAYS - HORIZON - LAG)
    assert {*found.rows.select("customer_id", "cut_off", "left").rows()} == {
        (cif, day, one.left(day))
        for cif, one in people.items()
        for day in days
        if one.is_customer(day)
    }
    wrong = defaultdict(list)
    for row in found.rows.iter_rows(named=True):
        for feature in found.features.features:
            right = getattr(people[row["customer_id"]], f"of_{feature.table}")(
                feature, row["cut_off"]
            )
            ours = row[feature.name]
            if ours != right and not (
                None not in (ours, right) and math.isclose(ours, right, abs_tol=1e-4)
            ):
                wrong[feature.name].append((row["customer_id"], row["cut_off"], ours, right))
    assert {name: each[0] for name, each in wrong.items()} == {}
    assert len({feature.statistic for feature in found.features.features}) == 24


def test_a_part_is_freed_without_the_garbage_collector(tmp_path):
    path = write_history(tmp_path, random_tables(0), TEXT)
    gc.collect()
    gc.disable()
    try:
        past_of(path)
        assert [one for one in gc.get_objects() if type(one) in (Events, States, Holdings)] == []
    finally:
        gc.enable()


def another_future(tables, other, day):
    """The same past, with the other tables' rows and closings from that day on."""
    changed = {
        name: pl.concat(
            [tables[name].filter(pl.col(time) < day), other[name].filter(pl.col(time) >= day)]
        )
        for name, time in (("ledger", "day"), ("states", "day"), ("accounts", "opened"))
    }
    later = pl.when(pl.col("closed") < day).then("closed").when(pl.col("fee") > 2)
    loan = pl.when(pl.col("first_loan_date") < day).then("first_loan_date")
    return changed | {
        "accounts": changed["accounts"].with_columns(
            closed=later.then(pl.max_horizontal("opened", day))
        ),
        "people": tables["people"].with_columns(first_loan_date=loan),
    }


@pytest.mark.parametrize("seed", range(6))
def test_nothing_from_the_future_changes_a_cut_off(seed, tmp_path):
    tables, other = random_tables(seed), random_tables(seed + 100)
    everything = past_of(write_history(tmp_path, tables, TEXT))
    day = everything.rows["cut_off"].unique().sort()[1 + seed % 4]
    at_the_time = customers_of(tmp_path / "history.toml", as_of=day).rows
    in_training = everything.rows.filter(cut_off=day).drop("left")
    other["ledger"] = other["ledger"].with_columns(
        type=pl.lit("new"), amount=pl.col("amount") * 1e6
    )
    for future in (other, {name: rows.clear() for name, rows in other.items()}):
        path = write_history(tmp_path, another_future(tables, future, day), TEXT)
        assert_frame_equal(customers_of(path, as_of=day).rows, at_the_time, check_exact=True)
        stored = customers_of(path, everything.features, day).rows
        assert_frame_equal(stored, in_training, check_exact=True)


def test_neither_order_nor_repeats_nor_parts_change_anything(tmp_path, monkeypatch):
    tables = random_tables(0)
    clean = past_of(write_history(tmp_path, tables, TEXT))
    messy = {
        n: pl.concat([t, t.head(9)]).sample(fraction=1, shuffle=True, seed=1)
        for n, t in tables.items()
    }
    monkeypatch.setattr(history_module, "_PART_ROWS", 400)
    monkeypatch.setattr(partitions, "_MOST_HELD", 300)
    found = past_of(write_history(tmp_path, messy, TEXT))
    assert_frame_equal(found.rows, clean.rows, check_exact=True)
    remarks = " ".join(map(str, found.notices))
    assert "accounts has 9 rows equal to another" in remarks
    assert "out of a customer's order of time" in remarks
