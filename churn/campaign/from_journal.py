"""The journal's finished campaigns as places to compare, and their pooled result."""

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

# No field has a blank name.
_ROW = " "


def measure_campaigns(journal: Journal, names: Sequence[str], by: str | None, who: str) -> Result:
    """Pools the named campaigns, or all that have their outcomes."""
    found = finished(journal, names, who, "measure them")
    rows = found.places
    own = rows.select("stratum", "value", campaign="name", churn_probability="probability")
    known = [*inputs_of(journal, rows), *own]
    return result_of(places_of(rows), found.remarks, known, by, rows["name"])


def name_of(journal: Journal, plan: PlanFile) -> str:
    plan_id = plan.single("plan_id") or plan.plan_id
    for campaign in (one for one in list_campaigns(journal) if one.plan_id == plan_id):
        return campaign.name
    raise InputError(f"{plan.name} was never started in the journal; name a table of outcomes too")


def places_of(rows: pl.DataFrame) -> Assignments:
    """A stratum is one campaign and one chance of being called."""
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
    """The values at planning, by name. Null where a row's version had no such field."""
    with journal.reading() as connection:
        versions = recorded_versions(connection)
    numbers = rows.with_row_index(_ROW).select(_ROW, "version", "inputs")
    parts = [
        versions[version].cells(some["inputs"]).with_columns(some[_ROW])
        for (version,), some in numbers.drop_nulls().partition_by("version", as_dict=True).items()
    ]
    known = pl.concat([numbers[:0, :1], *parts], how="diagonal_relaxed")
    return numbers[:, :1].join(known, _ROW, "left", maintain_order="left").drop(_ROW)
