"""Measures one campaign from its plan and a later table of who left. Needs no journal."""

from collections.abc import Iterator

import numpy as np

from churn.campaign.comparison import Assignments
from churn.campaign.plan_file import PlanFile
from churn.campaign.result import Result, result_of
from churn.days import Duration, as_date, as_day, today
from churn.errors import InputError
from churn.outcomes.join import join_outcomes
from churn.phrases import counted
from churn.records.ids import ID_KEY
from churn.tables.table import Table


def measure_campaign(
    plan: PlanFile,
    later: Table,
    *,
    id_column: str | None = None,
    target: str | None = None,
    positive: str | None = None,
    absent_means_left: bool = False,
    by: str | None = None,
) -> Result:
    rows = plan.rows
    if min(rows["called"].sum(), (~rows["called"]).sum()) < 2:
        raise InputError(f"{plan.name} needs a contact group and a control group to compare")
    if id_column:
        later.require(id_column)
    labels, _ = join_outcomes(
        rows[ID_KEY],
        later,
        id_names=(id_column, ID_KEY),
        target=target,
        positive=positive,
        absent_means_left=absent_means_left,
    )
    if blank := int(np.isnan(labels).sum()):
        raise InputError(
            f"{later.name} gives no outcome for {counted(blank, 'customer')} in the plan"
        )
    places = Assignments(
        called=rows["called"].to_numpy(),
        left=labels == 1,
        values=rows["value"].to_numpy(),
        costs=rows["call_cost"].to_numpy(),
        strata=rows["stratum"].rank("dense").to_numpy().astype(np.intp),
        customers=np.arange(len(rows)),
    )
    known = [*plan.inputs, *plan.others.drop(ID_KEY, "group", strict=False)]
    return result_of(places, list(_remarks(plan)), known, by)


def _remarks(plan: PlanFile) -> Iterator[str]:
    horizon = Duration.parse(plan.single("horizon"))
    if plan.as_of and horizon and (ends := as_date(horizon.after(as_day(plan.as_of)))) > today():
        yield f"The plan's horizon passes only on {ends}. Until then, some leavers are yet to go"
    if plan.is_changed:
        yield (
            f"{plan.name} has been changed since it was drawn. If that had"
            " to do with the calls, as in dropping those not reached, this result is biased"
        )
