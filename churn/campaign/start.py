"""Records a plan in the journal, once it is sure that the plan is still the one that was drawn."""

from collections.abc import Callable, Sequence
from datetime import date
from itertools import count

import numpy as np
import polars as pl
import sqlalchemy as sql

from churn.campaign.bars import barred
from churn.campaign.plan_file import PlanFile
from churn.campaign.skips import SkipList, skipped
from churn.days import Duration, today
from churn.errors import InputError, Notice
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

# A saved plan keeps its probabilities to more digits than this, in any form of file.
_SCORE_TOLERANCE = 1e-3


def start_campaign(
    journal: Journal,
    plan: PlanFile,
    load: Callable[[str], ModelVersion],
    who: str,
    *,
    name: str | None,
    on: date | None,
    horizon: Duration | None,
    skips: Sequence[SkipList],
    allow_unmatched_skip: bool,
    drop_barred: bool,
) -> tuple[str, list[Notice]]:
    """Records the plan, and gives the campaign's name. `load` gives a version by its name."""
    if plan.is_changed:
        raise InputError(
            f"{plan.name} has been changed since it was made, in its customers, groups or amounts",
            "start the file as it was written, or plan again with a skip list",
            code="plan_changed",
        )
    if plan.single("plan_id") is None:
        raise InputError(
            f"{plan.name} has no plan_id to check it by, as when a call list is saved alone",
            "start the whole file, or plan again",
            code="plan_incomplete",
        )
    model = load(plan.single("model_version") or "")
    places = plan.rows.with_columns(
        chance=pl.col("called").mean().over("stratum"),
        group=pl.when("called").then(pl.lit("contact")).otherwise(pl.lit("control")),
        inputs=_inputs(plan, model),
    )
    version, horizon = journal.version_id(model), _horizon(journal, model, horizon)
    if on is None and plan.as_of and has_passed(plan.as_of, horizon):
        raise InputError(
            f"{plan.name} is from data of {plan.as_of}, and the time that it forecast has passed",
            "plan from newer data; or, if its calls were made then, give their first day as {on}",
            code="plan_expired",
        )
    started = on or today()
    ends = horizon.after(started)
    names = model.id_name, ID_KEY, *model.schema.id_aliases
    on_a_list, _ = skipped(places[ID_KEY], skips, names, allow_unmatched_skip)

    with journal.writing(Lock.WRITING) as connection:
        name = _name(connection, name, plan, started)
        why = barred(journal, connection, places[ID_KEY], started, started)
        places = places.with_columns(
            barred=pl.coalesce(why, pl.when(pl.lit(on_a_list)).then(pl.lit("on a skip list")))
        )
        notices = _drop_or_refuse_barred(places, plan.name, drop_barred)
        places = places.filter(pl.col("barred").is_null())
        about = {"name": name, "started": started, "ends": ends, "version": version}
        about |= {"plan_id": plan.plan_id, "call_cost": places["call_cost"].mean()}
        add_campaign(connection, about | {"mean_value": places["value"].mean()}, places)
        log_action(connection, who, f"started the campaign {name}")

    calls = int(places["called"].sum())
    fact = (
        f"Started {name}, with {counted(calls, 'call')} and {len(places) - calls:,} held back."
        f" It runs from {started} to {ends}, and until then no plan chooses any of them."
    )
    notices.append(Notice("campaign_started", fact))
    if calls == len(places):
        fact = "It has no control group, so it can never be measured."
        notices.append(Notice("no_control_group", fact))
    if not plan.inputs.width:
        fact = "The plan has no customers' values, so nothing can be learned from it."
        notices.append(Notice("no_values_to_learn_from", fact))
    return name, notices


def _horizon(journal: Journal, model: ModelVersion, given: Duration | None) -> Duration:
    """The version's own horizon, or the given one where it has none."""
    with journal.reading() as connection:
        [recorded] = (v for v in recorded_versions(connection).values() if v.is_of(model))
    own = recorded.horizon_length
    if given and own and given != own:
        fact = f"the version {model.version} forecasts {recorded.horizon}"
        raise InputError(fact, "drop {horizon}", code="different_horizons")
    if horizon := own or given:
        return horizon
    fact = f"the version {model.version} has no horizon, after which to measure the campaign"
    raise InputError(fact, 'give it with {horizon}, as in "90 days"', code="no_horizon")


def _inputs(plan: PlanFile, model: ModelVersion) -> pl.Series:
    """The customers' values as the journal keeps them. They must give the plan's own scores."""
    names = model.schema.names
    if not plan.inputs.width:
        return pl.Series(dtype=pl.Binary).clear(len(plan.rows))
    if plan.inputs.width == len(names):
        # A database may have cut long names short, and then their order holds.
        is_named = {*map(fold_key, names)} == {*map(fold_key, plan.inputs.columns)}
        renamed = {} if is_named else dict(zip(plan.inputs.columns, names, strict=True))
        table = FrameTable(plan.name, plan.inputs.rename(renamed))
        checked = TableChecker(model.validator, table).check_values(table.whole(table.readable))
        scores = score(model, checked, None).probabilities
        if (np.abs(scores - plan.rows["probability"].to_numpy()) < _SCORE_TOLERANCE).all():
            return pl.Series(packed(checked.values), dtype=pl.Binary)
    raise InputError(
        f"the values in {plan.name} do not give its scores with this store's {model.version}",
        "start the file as it was written, with the store that made it",
        code="plan_changed",
    )


def _name(connection: sql.Connection, given: str | None, plan: PlanFile, started: date) -> str:
    """The given name if it is free, or else the first day with a number after it if need be."""
    names = {row.plan_id: row.name for row in connection.execute(campaigns.select())}
    if plan.plan_id in names:
        fact = f"{plan.name} has been started already, as {names[plan.plan_id]}"
        raise InputError(fact, code="plan_already_started")
    taken = set(connection.scalars(sql.select(campaigns.c.name)))
    if given in taken:
        fact = f"the journal has a campaign {given} already"
        raise InputError(fact, "choose another {name}", code="name_taken")
    numbered = (f"{started}-{number}".removesuffix("-1") for number in count(1))
    return given or next(name for name in numbered if name not in taken)


def _drop_or_refuse_barred(places: pl.DataFrame, plan_name: str, drop: bool) -> list[Notice]:
    """Raises if anyone is barred, unless they are to be dropped, and then says who they are.

    Bars take no account of the groups, so dropping customers from both leaves a fair draw.
    """
    dropped = places.drop_nulls("barred")
    if dropped.is_empty():
        return []
    reasons = dropped["barred"].value_counts().sort("barred").rows()
    counts = listed(f"{number:,} {why}" for why, number in reasons)
    fact = f"{counted(len(dropped), 'customer')} in {plan_name} may no longer be called ({counts})"
    if len(dropped) == len(places):
        raise InputError(f"all {fact}", code="everyone_barred")
    if not drop:
        advice = "plan again, or add {drop_barred} and take them off the list"
        raise InputError(fact, advice, code="customers_barred")
    notices = [Notice("barred", f"{fact}, and are left out.")]
    if len(to_strike := dropped.filter("called")[ID_KEY]):
        fact = f"Take off the call list: {listed(to_strike, most=len(to_strike))}"
        notices.append(Notice("take_off_call_list", fact, personal=True))
    return notices
