"""Measures one campaign from its plan and a later table of who left. Needs no journal."""

from collections.abc import Iterator

import numpy as np

from churn.campaign.comparison import Assignments
from churn.campaign.plan_file import PlanFile
from churn.campaign.result import Result, result_of
from churn.days import today
from churn.errors import InputError, Notice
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
    """Compares the plan's contact group with its control group, by the outcomes in `later`."""
    rows = plan.rows
    if min(rows["called"].sum(), (~rows["called"]).sum()) < 2:
        fact = f"{plan.name} needs a contact group and a control group to compare"
        raise InputError(fact, code="no_control_group")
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
        fact = f"{later.name} gives no outcome for {counted(blank, 'customer')} in the plan"
        raise InputError(fact, code="blank_outcomes")
    places = Assignments(
        called=rows["called"].to_numpy(),
        left=labels == 1,
        values=rows["value"].to_numpy(),
        costs=rows["call_cost"].to_numpy(),
        strata=rows["stratum"].rank("dense").to_numpy().astype(np.intp),
        customers=np.arange(len(rows)),
    )
    columns = [*plan.inputs, *plan.others.drop(ID_KEY, "group", strict=False)]
    return result_of(places, list(_caveats(plan)), columns, by)


def _caveats(plan: PlanFile) -> Iterator[Notice]:
    """The reasons why this plan's result may mislead."""
    if plan.as_of and plan.horizon and (ends := plan.horizon.after(plan.as_of)) > today():
        fact = f"The plan's horizon passes only on {ends}. Until then, some leavers are yet to go"
        yield Notice("horizon_not_passed", fact)
    if plan.is_changed:
        yield Notice(
            "plan_changed",
            f"{plan.name} has been changed since it was drawn. If that had"
            " to do with the calls, as in dropping those not reached, this result is biased",
        )
