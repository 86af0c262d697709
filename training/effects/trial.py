"""Reads a trial of calls made at random, from a table or from the journal."""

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
from churn.records.schema import Flags, Floats, Rows, Schema, Values
from churn.records.spelling import fold_value
from churn.records.validator import Validator
from churn.scoring.entry import score
from churn.statistics.metrics import auc_with_interval
from churn.tables.checking import TableChecker
from churn.tables.ids import refuse_rows
from churn.tables.table import Table, as_text
from training.data.backtest import FEWEST_OF_A_CLASS
from training.data.candidates import Candidates
from training.data.features import fit_features
from training.data.flat_source import flat_source
from training.data.source import Source
from training.options import Options, TrialOptions

if TYPE_CHECKING:
    from churn.journal.journal import Journal

# A plan's own columns, which a table has if it was joined to one.
_STRATA = "campaign", "plan_id", "stratum", "chance"
_OF_A_PLAN = "effect", "as_of", "horizon"
_LEFT_OUT = "the churn model leaves it out"
_OWN_RISK = "learned from the trial itself"

# These three were chosen by judgement. Risks are used only if this share of rows has one.
_FEWEST_WITH_A_RISK = 0.9
# If the risks' AUC is surely below this, the outcome has probably been read the wrong way round.
_REVERSED_AUC = 0.45
# Campaigns are pooled if their horizons are within these ratios, as 90 days and 3 months are.
_LIKE_HORIZONS = 0.9, 1.1


@dataclass(frozen=True)
class Trial:
    """A trial's customers. `risks` are a churn model's probabilities from before the calls."""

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
        """The trial without strata that lack a group. Raises `InputError` if too few remain."""
        kept = self.places.comparable
        places, risks = self.places[kept], None if self.risks is None else self.risks[kept]
        sizes = {"called": places.called, "held back": ~places.called}
        sizes |= {"who left": places.left, "who stayed": ~places.left}
        if min(each.sum() for each in sizes.values()) < FEWEST_OF_A_CLASS:
            counts = listed(f"{each.sum():,} {what}" for what, each in sizes.items())
            raise InputError(
                f"{self.name} is too small to learn from, which takes {FEWEST_OF_A_CLASS} of each:"
                f" in strata with both groups, it has {counts}",
                code="too_few_customers",
            )
        remarks = list(self.remarks)
        if not kept.all():
            remarks.append(f"Left out, as their stratum has one group only: {(~kept).sum():,}")
        return replace(self, values=self.values[kept], places=places, risks=risks, remarks=remarks)


def from_table(table: Table, options: TrialOptions, model: ModelVersion | None) -> Trial:
    """Reads a trial's table, without the columns that `model` leaves out and with its risks."""

    def present(names: Sequence[str]) -> list[str]:
        decided = [*options.keep, *options.category, options.target or "", options.id or ""]
        columns = filter(None, map(table.find, names))
        return [column.name for column in columns if not column.is_named(*decided)]

    if table.find(options.group) is None:
        fact = f"{table.name} has no column {options.group}"
        raise InputError(fact, "name the groups' with {group}", code="missing_column")
    strata = list(options.stratum) or present(_STRATA)
    unused = present(list(model.manifest.left_out) if model else [])
    own = [options.group, *strata, *present(_OF_A_PLAN)]
    as_training = Options(
        target=options.target,
        positive=options.positive,
        id=options.id,
        exclude=[*options.exclude, *own, *unused],
        category=options.category,
        keep=options.keep,
    )
    source = flat_source(table, None, as_training)
    rows, candidates = source.rows, Candidates(source, as_training)
    called, remark = _called(source, options)
    features = fit_features(candidates, rows, as_training)
    customers, _ = source.read(features.schema)
    ones = np.ones(len(rows))
    places = Assignments(
        called=called[rows],
        left=customers.left,
        values=ones,
        costs=ones,
        strata=_stratum_numbers(source, strata)[rows],
        customers=customers.customers,
    )
    risks, risk_source = _risks(source, customers, model, options.group)
    reasons = features.left_out | dict.fromkeys(unused, _LEFT_OUT)
    design = {*map(table.find, own)}
    remarks = [remark]
    if strata:
        remarks.append(f"The strata are by {listed(strata)}")
    return Trial(
        name=table.name,
        schema=Schema(fields=features.schema.fields),
        values=customers.values,
        places=places,
        risks=risks,
        risk_source=risk_source,
        horizon=options.horizon,
        features=(),
        left_out={name: why for name, why in reasons.items() if table.find(name) not in design},
        remarks=[*remarks, *features.remarks, *source.remarks],
    ).usable()


def _texts(source: Source, name: str) -> pl.Series:
    return as_text(source.cells[source.table.require(name)]).fill_null("")


def _stratum_numbers(source: Source, names: list[str]) -> Rows:
    """A number for each row, shared by the rows that agree in all these columns."""
    if not names:
        return np.ones(source.cells.size, np.int64)
    keys = pl.DataFrame({str(place): _texts(source, name) for place, name in enumerate(names)})
    return keys.to_struct().rank("dense").cast(pl.Int64).to_numpy()


def _called(source: Source, options: TrialOptions) -> tuple[Flags, str]:
    """Whether each row's customer was called, and a remark on which groups count as called."""
    table, cells = source.table, _texts(source, options.group)
    spelled = {text: fold_value(text) for text in cells.unique().sort()}
    groups = cells.replace_strict(spelled).to_numpy()
    refuse_rows(table, source.cells, source.rows[groups[source.rows] == ""].tolist(), "no group")
    others = {v: text for text, v in spelled.items() if v not in ("", fold_value(options.control))}
    if fold_value(options.control) not in spelled.values():
        fact = f"{options.group} is never {options.control}; it holds {listed(others.values())}"
        advice = "name the value of those who were not called with {control}"
        raise InputError(fact, advice, code="no_control_group", personal=True)
    remark = f"Those whose {options.group} is {listed(others.values())} count as called"
    return np.asarray(groups != fold_value(options.control)), remark


def _risks(
    source: Source, customers: Labelled, model: ModelVersion | None, group: str
) -> tuple[Floats | None, str]:
    """The risks from the table or the model, if either can be used, and where they are from."""
    table, rows = source.table, customers.rows
    if column := table.find("churn_probability"):
        risks = column.numbers(source.cells).to_numpy()[rows]
        where = f"the column {column.name}"
    elif model is None:
        return None, f"{_OWN_RISK}, since no churn model is active"
    elif None in map(table.find, model.schema.names):
        return None, f"{_OWN_RISK}, since it lacks fields of {model.version}"
    elif table.require(group).is_named(*model.schema.names):
        return None, f"{_OWN_RISK}, since {model.version} has {group} among its fields"
    else:
        checked = TableChecker(model.validator, table).check_values(source.cells)
        as_model_reads = replace(customers, values=checked.values[rows])
        if overlap(model, as_model_reads, pl.Series(dtype=pl.String).clear(source.cells.size)).rows:
            return None, f"{_OWN_RISK}, since {model.version} was trained on its outcomes"
        risks, where = score(model, checked, None).probabilities[rows], model.version
    is_known = (risks >= 0) & (risks <= 1)
    if is_known.mean() < _FEWEST_WITH_A_RISK:
        return None, f"{_OWN_RISK}, since {where} has none for {(~is_known).sum():,} rows"
    risks = np.where(is_known, risks, risks[is_known].mean())
    customers.require_both_classes(table.name)
    if auc_with_interval(customers.left, risks, customers.customers)[1][1] < _REVERSED_AUC:
        fact = f"in {table.name}, those who seem to have left had the lower risks by {where}"
        raise InputError(fact, "check {target} and {positive}", code="outcome_reversed")
    return risks, f"that of {where}"


def from_journal(
    journal: Journal, options: TrialOptions, model: ModelVersion | None, who: str
) -> Trial:
    """Reads finished campaigns, with the fields of the latest one's version."""
    from churn.campaign.from_journal import inputs_of, places_of
    from churn.journal.campaigns import finished
    from churn.journal.versions import recorded_versions

    campaigns = finished(journal, options.campaign, who, "learn from them")
    rows, remarks = campaigns.places.drop_nulls(["inputs", "probability"]), campaigns.remarks
    if rows.is_empty():
        fact = "the journal has no values for the customers of these campaigns"
        raise InputError(fact, code="no_recorded_values")
    if lost := len(campaigns.places) - len(rows):
        remarks.append(f"Left out, as the journal has no values for them: {lost:,}")
    is_like = (pl.col("days") / rows["days"][-1]).is_between(*_LIKE_HORIZONS)
    if others := rows.filter(~is_like)["name"].unique().sort().to_list():
        remarks.append(f"Left out, as their horizon is not the latest's: {listed(others)}")
    rows = rows.filter(is_like)
    with journal.reading() as connection:
        versions = recorded_versions(connection)
    latest = versions[rows["version"][-1]].manifest
    table = FrameTable("the journal's campaigns", inputs_of(journal, rows))
    unwanted = {table.require(name).name: "it was excluded" for name in options.exclude}
    for name in latest.record_schema.names:
        if model and model.manifest.forbids(name):
            unwanted[name] = _LEFT_OUT
    fields = [field for field in latest.record_schema.fields if field.name not in unwanted]
    if not fields:
        raise InputError(advice="{exclude} leaves no field to learn from")
    schema = Schema(fields=tuple(fields))
    checked = TableChecker(Validator(schema), table).check_values(table.whole(table.readable))
    names = rows["name"].unique(maintain_order=True)
    for (number,), of_version in rows.partition_by("version", as_dict=True).items():
        its_fields = versions[number].manifest.record_schema.names
        if lacking := [name for name in schema.names if name not in its_fields]:
            its_names = listed(of_version["name"].unique(maintain_order=True))
            remarks.append(
                f"The model of {its_names} did not have {listed(lacking)}, so those count as blank"
                f" for {len(of_version):,} of these customers"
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
