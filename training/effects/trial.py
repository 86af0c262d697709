"""Customers who were called or held back at random, from a trial's table or from the journal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from churn.campaign.comparison import Assignments
from churn.errors import InputError
from churn.evaluation.evaluate import overlap
from churn.formats.frames import FrameTable
from churn.history.features import Feature
from churn.models.version import ModelVersion
from churn.outcomes.labelled import Labelled
from churn.phrases import counted, listed
from churn.records.schema import Flags, Floats, Schema, Values
from churn.records.spelling import fold_value
from churn.records.validator import Validator
from churn.scoring.entry import score
from churn.statistics.metrics import auc_with_interval
from churn.tables.checking import TableChecker
from churn.tables.ids import refuse_rows
from churn.tables.options import quietly
from churn.tables.table import Table, as_text
from training.data.backtest import FEWEST_OF_A_CLASS
from training.data.features import Features
from training.data.source import Source
from training.options import Options, TrialOptions

if TYPE_CHECKING:
    from churn.journal.journal import Journal

# A plan's own columns, which a table has if it was joined to one.
_STRATA = "campaign", "plan_id", "stratum", "chance"
_OF_A_PLAN = "effect", "as_of", "horizon"
_LEFT_OUT = "the churn model leaves it out"
_OWN_RISK = "learned from the trial itself"


@dataclass(frozen=True)
class Trial:
    """`risks` are a churn model's probabilities from before the calls, where there are any."""

    name: str
    schema: Schema
    values: Values
    places: Assignments
    risks: Floats | None
    risk_source: str
    horizon: str | None
    features: tuple[Feature, ...]
    left_out: dict[str, str]
    remarks: list[str]

    def usable(self) -> Trial:
        """Without the strata that lack a group. Raises `InputError` if too little is left."""
        kept = self.places.comparable
        places, risks = self.places[kept], None if self.risks is None else self.risks[kept]
        sizes = {"called": places.called, "held back": ~places.called}
        sizes |= {"who left": places.left, "who stayed": ~places.left}
        if min(each.sum() for each in sizes.values()) < FEWEST_OF_A_CLASS:
            counts = listed(f"{each.sum():,} {what}" for what, each in sizes.items())
            raise InputError(
                f"{self.name} is too small to learn from, which takes {FEWEST_OF_A_CLASS} of each:"
                f" in strata with both groups, it has {counts}"
            )
        alone = [f"Left out, as their stratum has one group only: {(~kept).sum():,}"]
        remarks = self.remarks + ([] if kept.all() else alone)
        return replace(self, values=self.values[kept], places=places, risks=risks, remarks=remarks)


def from_table(table: Table, how: TrialOptions, model: ModelVersion | None) -> Trial:
    """What `model` leaves out stays out, and its scores are the risks if they can be."""

    def present(names: Sequence[str]) -> list[str]:
        decided = [*how.keep, *how.category, how.target or "", how.id or ""]
        found = map(table.find, names)
        return [
            table.columns[at] for at in found if at is not None and not table.is_named(at, decided)
        ]

    if table.find(how.group) is None:
        raise InputError(f"{table.name} has no column {how.group}", "name the groups' with {group}")
    strata = list(how.stratum) or present(_STRATA)
    unused = present(list(model.manifest.left_out) if model else [])
    own = [how.group, *strata, *present(_OF_A_PLAN)]
    options = Options(
        target=how.target,
        positive=how.positive,
        id=how.id,
        exclude=[*how.exclude, *own, *unused],
        category=how.category,
        keep=how.keep,
    )
    source = Source(table, None, options)
    rows, features = source.rows, Features(source, options, quietly)
    called, remark = _called(source, how)
    schema = features.fit(rows, source.labels[rows] == 1)
    customers, _ = source.read(schema)
    keys = [as_text(source.cells.columns[table.require(name)]).fill_null("") for name in strata]
    numbers = pl.DataFrame({str(n): key for n, key in enumerate(keys)} or {"all": called & False})
    ones = np.ones(len(rows))
    places = Assignments(
        called=called[rows],
        left=customers.left,
        values=ones,
        costs=ones,
        strata=numbers.to_struct().rank("dense").cast(pl.Int64).to_numpy()[rows],
        customers=customers.customers,
    )
    risks, risk_source = _risks(source, customers, model, how.group)
    reasons = features.left_out | dict.fromkeys(unused, _LEFT_OUT)
    return Trial(
        name=table.name,
        schema=Schema(fields=schema.fields),
        values=customers.values,
        places=places,
        risks=risks,
        risk_source=risk_source,
        horizon=how.horizon,
        features=(),
        left_out={
            n: why for n, why in reasons.items() if table.find(n) not in map(table.find, own)
        },
        remarks=[
            remark,
            *([f"The strata are by {listed(strata)}"] if strata else []),
            *features.remarks,
            *source.remarks,
        ],
    ).usable()


def _called(source: Source, how: TrialOptions) -> tuple[Flags, str]:
    table = source.table
    cells = as_text(source.cells.columns[table.require(how.group)]).fill_null("")
    spelled = {text: fold_value(text) for text in cells.unique().sort()}
    groups = cells.replace_strict(spelled).to_numpy()
    refuse_rows(table, source.cells, source.rows[groups[source.rows] == ""].tolist(), "no group")
    others = {v: text for text, v in spelled.items() if v not in ("", fold_value(how.control))}
    if fold_value(how.control) not in spelled.values():
        fact = f"{how.group} is never {how.control}; it holds {listed(others.values())}"
        raise InputError(fact, "name the value of those who were not called with {control}")
    remark = f"Those whose {how.group} is {listed(others.values())} count as called"
    return np.asarray(groups != fold_value(how.control)), remark


def _risks(
    source: Source, customers: Labelled, model: ModelVersion | None, group: str
) -> tuple[Floats | None, str]:
    table, rows = source.table, customers.rows
    if (at := table.find("churn_probability")) is not None:
        risks = table.numbers(at, source.cells.columns[at]).to_numpy()[rows]
        where = f"the column {table.columns[at]}"
    elif model is None:
        return None, f"{_OWN_RISK}, since no churn model is active"
    elif None in map(table.find, model.schema.names):
        return None, f"{_OWN_RISK}, since it lacks fields of {model.version}"
    elif table.is_named(table.require(group), model.schema.names):
        return None, f"{_OWN_RISK}, since {model.version} has {group} among its fields"
    else:
        checked = TableChecker(model.validator, table).check_values(source.cells)
        theirs = replace(customers, values=checked.values[rows])
        if overlap(model, theirs, pl.Series(dtype=pl.String).clear(source.cells.size)).rows:
            return None, f"{_OWN_RISK}, since {model.version} was trained on its outcomes"
        risks, where = score(model, checked, None).probabilities[rows], model.version
    is_known = (risks >= 0) & (risks <= 1)
    if is_known.mean() < 0.9:
        return None, f"{_OWN_RISK}, since {where} has none for {(~is_known).sum():,} rows"
    risks = np.where(is_known, risks, risks[is_known].mean())
    customers.require_both_classes(table.name)
    if auc_with_interval(customers.left, risks, customers.customers)[1][1] < 0.45:
        fact = f"in {table.name}, those who seem to have left had the lower risks by {where}"
        raise InputError(fact, "check {target} and {positive}")
    return risks, f"that of {where}"


def from_journal(
    journal: Journal, how: TrialOptions, model: ModelVersion | None, who: str
) -> Trial:
    """The fields are those of the latest campaign's version. Earlier ones may lack some."""
    from churn.campaign.from_journal import inputs_of, places_of
    from churn.journal.campaigns import finished
    from churn.journal.versions import recorded_versions

    found = finished(journal, how.campaign, who, "learn from them")
    rows, remarks = found.places.drop_nulls(["inputs", "probability"]), found.remarks
    if rows.is_empty():
        raise InputError("the journal has no values for the customers of these campaigns")
    if lost := len(found.places) - len(rows):
        remarks.append(f"Left out, as the journal has no values for them: {lost:,}")
    is_like = (pl.col("days") / rows["days"][-1]).is_between(0.9, 1.1)
    if others := rows.filter(~is_like)["name"].unique().sort().to_list():
        remarks.append(f"Left out, as their horizon is not the latest's: {listed(others)}")
    rows = rows.filter(is_like)
    with journal.reading() as connection:
        versions = recorded_versions(connection)
    latest = versions[rows["version"][-1]].manifest
    table = FrameTable("the journal's campaigns", inputs_of(journal, rows))
    unwanted = {table.columns[table.require(name)]: "it was excluded" for name in how.exclude}
    for name in latest.record_schema.names:
        if model and model.manifest.forbids(name):
            unwanted[name] = _LEFT_OUT
    fields = [field for field in latest.record_schema.fields if field.name not in unwanted]
    if not fields:
        raise InputError(advice="{exclude} leaves no field to learn from")
    schema = Schema(fields=tuple(fields))
    checked = TableChecker(Validator(schema), table).check_values(table.whole(table.readable))
    names = rows["name"].unique(maintain_order=True)
    for (number,), some in rows.partition_by("version", as_dict=True).items():
        theirs = versions[number].manifest.record_schema.names
        if lacking := [name for name in schema.names if name not in theirs]:
            remarks.append(
                f"The model of {listed(some['name'].unique(maintain_order=True))} did not have"
                f" {listed(lacking)}, so those count as blank for {len(some):,} of these customers"
            )
    return Trial(
        name=f"the {counted(len(names), 'campaign').removeprefix('1 ')} {listed(names)}",
        schema=schema,
        values=checked.values,
        places=places_of(rows),
        risks=rows["probability"].to_numpy(),
        risk_source="the probability in each plan",
        horizon=f"{rows['days'][-1]} days",
        features=latest.history.only(schema.names).features if latest.history else (),
        left_out=unwanted,
        remarks=remarks,
    ).usable()
