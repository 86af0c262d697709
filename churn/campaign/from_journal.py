"""Measures the journal's finished campaigns, one at a time or pooled."""

from collections.abc import Sequence

import polars as pl

from churn.campaign.comparison import Assignments
from churn.campaign.plan_file import PlanFile
from churn.campaign.result import Result, result_of
from churn.errors import InputError
from churn.journal.campaigns import finished, list_campaigns
from churn.journal.journal import Journal
from churn.journal.versions import recorded_versions
from churn.outcomes.labelled import customer_numbers
from churn.records.ids import ID_KEY

# The column of row numbers has a blank name, since no field can have one.
_ROW = " "


def measure_campaigns(journal: Journal, names: Sequence[str], by: str | None, who: str) -> Result:
    """Pools the named campaigns, or all that have their outcomes."""
    campaigns = finished(journal, names, who, "measure them")
    rows = campaigns.places
    planned = rows.select("stratum", "value", campaign="name", churn_probability="probability")
    columns = [*inputs_of(journal, rows), *planned]
    return result_of(places_of(rows), campaigns.notices, columns, by, rows["name"])


def name_of(journal: Journal, plan: PlanFile) -> str:
    """The name of the campaign that was started from this plan."""
    plan_id = plan.single("plan_id") or plan.plan_id
    for campaign in list_campaigns(journal):
        if campaign.plan_id == plan_id:
            return campaign.name
    fact = f"{plan.name} was never started in the journal"
    raise InputError(fact, "name a table of outcomes too", code="plan_not_started")


def places_of(rows: pl.DataFrame) -> Assignments:
    """The rows of `Finished.places`, in strata of one campaign and one chance of a call."""
    strata = rows.select(pl.struct("campaign", "stratum", "chance").rank("dense")).to_series()
    return Assignments(
        called=(rows["group"] != "control").to_numpy(),
        left=rows["left"].to_numpy(),
        values=rows["value"].to_numpy(),
        costs=rows["call_cost"].to_numpy(),
        strata=strata.cast(pl.Int64).to_numpy(),
        customers=customer_numbers(rows[ID_KEY], len(rows)),
    )


def inputs_of(journal: Journal, rows: pl.DataFrame) -> pl.DataFrame:
    """Each row's fields when it was planned. A field that its version lacked is null."""
    with journal.reading() as connection:
        versions = recorded_versions(connection)
    numbered = rows.with_row_index(_ROW).select(_ROW, "version", "inputs")
    by_version = numbered.drop_nulls().partition_by("version", as_dict=True)
    parts = [
        versions[version].cells(part["inputs"]).with_columns(part[_ROW])
        for (version,), part in by_version.items()
    ]
    row_numbers = numbered.select(_ROW)
    fields = pl.concat([row_numbers.clear(), *parts], how="diagonal_relaxed")
    return row_numbers.join(fields, _ROW, "left", maintain_order="left").drop(_ROW)
