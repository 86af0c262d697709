"""Records a plan in the journal, once it is sure that the plan is still the one that was drawn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import count

import numpy as np
import polars as pl
import sqlalchemy as sql

from churn.campaign.bars import barred
from churn.campaign.plan_file import PlanFile
from churn.campaign.skips import SkipList, skipped
from churn.days import Duration, as_date, as_day, read_length, today
from churn.errors import InputError
from churn.formats.frames import FrameTable
from churn.journal.campaigns import add_campaign
from churn.journal.journal import Journal, Lock, log_action
from churn.journal.recording import packed
from churn.journal.schema import campaigns
from churn.journal.versions import recorded_versions
from churn.models.version import ModelVersion
from churn.phrases import counted, listed
from churn.records.ids import ID_KEY
from churn.records.spelling import fold_key
from churn.scoring.dating import has_passed
from churn.scoring.entry import score
from churn.tables.checking import TableChecker

_LONGEST_NAME = 80


@dataclass(frozen=True, kw_only=True)
class Start:
    """`on` is the first day of calls. `drop_barred` starts without those who may not be called."""

    name: str | None = None
    on: date | None = None
    horizon: str | None = None
    skips: Sequence[SkipList] = ()
    allow_unmatched_skip: bool = False
    drop_barred: bool = False
    unchecked: bool = False

    def __post_init__(self) -> None:
        name = self.name
        if name is not None and not (name.strip() == name and name.isprintable()):
            raise InputError(advice="{name} must be plain text, with no space at either end")
        if name is not None and not 0 < len(name) <= _LONGEST_NAME:
            raise InputError(advice=f"{{name}} takes up to {_LONGEST_NAME} characters")


def start_campaign(
    journal: Journal, plan: PlanFile, load: Callable[[str], ModelVersion], how: Start, who: str
) -> tuple[str, list[str]]:
    """Gives the campaign's name, and what was done in words. `load` gives a version by its name."""
    if plan.is_changed:
        raise InputError(
            f"{plan.name} has been changed since it was made, in its customers, groups or amounts;"
            " start the file as it was written, or plan again with a skip list"
        )
    if plan.single("plan_id") is None and not how.unchecked:
        raise InputError(
            f"{plan.name} has no plan_id to check it by, as when a call list is saved alone",
            "start the whole file; or, for an unchanged plan from before 0.5.0, add {unchecked}",
        )
    model = load(plan.single("model_version") or "")
    places = plan.rows.with_columns(
        chance=pl.col("called").mean().over("stratum"),
        group=pl.when("called").then(pl.lit("contact")).otherwise(pl.lit("control")),
        inputs=_inputs(plan, model),
    )
    version, horizon = journal.version_id(model), _horizon(journal, model, how.horizon)
    if how.on is None and plan.as_of and has_passed(plan.as_of, horizon):
        raise InputError(
            f"{plan.name} is from data of {plan.as_of}, and the time that it forecast has passed",
            "plan from newer data; or, if its calls were made then, give their first day as {on}",
        )
    started = how.on or today()
    ends = as_date(horizon.after(as_day(started)))
    names = model.id_name, ID_KEY, *model.schema.id_aliases
    on_a_list, _ = skipped(places[ID_KEY], how.skips, names, how.allow_unmatched_skip)

    with journal.writing(Lock.WRITING) as connection:
        name = _name(connection, how.name, plan, started)
        why = barred(journal, connection, places[ID_KEY], started, started)
        places = places.with_columns(
            barred=pl.coalesce(why, pl.when(pl.lit(on_a_list)).then(pl.lit("on a skip list")))
        )
        remarks = _of_barred(places, plan.name, how.drop_barred)
        places = places.filter(pl.col("barred").is_null())
        about = {"name": name, "started": started, "ends": ends, "version": version}
        about |= {"plan_id": plan.plan_id, "call_cost": places["call_cost"].mean()}
        add_campaign(connection, about | {"mean_value": places["value"].mean()}, places)
        log_action(connection, who, f"started the campaign {name}")

    calls = int(places["called"].sum())
    remarks.append(
        f"Started {name}, with {counted(calls, 'call')} and {len(places) - calls:,} held back."
        f" It runs from {started} to {ends}, and until then no plan chooses any of them."
    )
    if calls == len(places):
        remarks.append("It has no control group, so it can never be measured.")
    if not plan.inputs.width:
        remarks.append("The plan has no customers' values, so nothing can be learned from it.")
    return name, remarks


def _horizon(journal: Journal, model: ModelVersion, given: str | None) -> Duration:
    with journal.reading() as connection:
        [recorded] = (v for v in recorded_versions(connection).values() if v.is_of(model))
    own = recorded.horizon_length
    if given is None and own is None:
        fact = f"the version {model.version} has no horizon, after which to measure the campaign"
        raise InputError(fact, 'give it with {horizon}, as in "90 days"')
    if given is not None and own and read_length(given, "horizon") != own:
        raise InputError(
            f"the version {model.version} forecasts {recorded.horizon}", "drop {horizon}"
        )
    return own or read_length(given or "", "horizon")


def _inputs(plan: PlanFile, model: ModelVersion) -> pl.Series:
    """The values as the journal keeps them. They must give the plan's own scores."""
    names, size = model.schema.names, len(plan.rows)
    if not plan.inputs.width:
        return pl.Series(dtype=pl.Binary).clear(size)
    if plan.inputs.width == len(names):
        # A database may have cut long names short, and then their order holds.
        is_named = {*map(fold_key, names)} == {*map(fold_key, plan.inputs.columns)}
        renamed = {} if is_named else dict(zip(plan.inputs.columns, names, strict=True))
        table = FrameTable(plan.name, plan.inputs.rename(renamed))
        checked = TableChecker(model.validator, table).check_values(table.whole(table.readable))
        scores = score(model, checked, None).probabilities
        if (np.abs(scores - plan.rows["probability"].to_numpy()) < 1e-3).all():
            return pl.Series(packed(checked.values), dtype=pl.Binary)
    raise InputError(
        f"the values in {plan.name} do not give its scores with this store's {model.version};"
        " start the file as it was written, with the store that made it"
    )


def _name(connection: sql.Connection, given: str | None, plan: PlanFile, started: date) -> str:
    taken = {row.name: row.plan_id for row in connection.execute(campaigns.select())}
    for name in (name for name, plan_id in taken.items() if plan_id == plan.plan_id):
        raise InputError(f"{plan.name} has been started already, as {name}")
    if given in taken:
        raise InputError(f"the journal has a campaign {given} already", "choose another {name}")
    usual = (f"{started}-{number}".removesuffix("-1") for number in count(1))
    return given or next(name for name in usual if name not in taken)


def _of_barred(places: pl.DataFrame, plan_name: str, drop: bool) -> list[str]:
    """Bars take no account of the groups, so dropping customers from both leaves a fair draw."""
    found = places.drop_nulls("barred")
    if found.is_empty():
        return []
    counts = listed(
        f"{n:,} {why}" for why, n in found["barred"].value_counts().sort("barred").rows()
    )
    fact = f"{counted(len(found), 'customer')} in {plan_name} may no longer be called ({counts})"
    if len(found) == len(places):
        raise InputError(f"all {fact}")
    if not drop:
        raise InputError(fact, "plan again, or add {drop_barred} and take them off the list")
    to_strike = found.filter("called")[ID_KEY]
    strike = [f"Take off the call list: {listed(to_strike, most=len(to_strike))}"]
    return [f"{fact}, and are left out.", *(strike if len(to_strike) else [])]
