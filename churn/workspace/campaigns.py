"""The jobs of planning a campaign, starting it and measuring it."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from churn.campaign.from_files import measure_campaign
from churn.campaign.plan import Plan, make_plan
from churn.campaign.plan_file import PlanFile, read_plan
from churn.campaign.result import Result
from churn.errors import InputError
from churn.history.features import Feature
from churn.tables.options import ReadOptions
from churn.workspace.actor import Permission
from churn.workspace.base import WorkspaceBase
from churn.workspace.requests import KeyColumns, PlanRequest, Reading, ResultRequest, StartRequest
from churn.workspace.results import Started
from churn.workspace.sources import open_flat, open_list, open_skip_lists, open_to_score


def plan(workspace: WorkspaceBase, request: PlanRequest) -> Plan:
    model, effects = workspace.load_model(), workspace.load_effects(request.effects)
    if (as_of := request.as_of) and request.table is None:
        raise InputError(advice="{as_of} is for a table; the journal knows the day of its scores")
    with ExitStack() as stack:
        # A plan shows whom the journal bars, and must never be made without its opt-outs.
        if request.table is None:
            from churn.campaign.portfolio import customers_to_plan_for

            opened = stack.enter_context(workspace.the_journal(Permission.READ))
            as_of, table = customers_to_plan_for(opened.latest, workspace.actor.name)
            journal = opened.journal
        else:
            journal = None
            if found := stack.enter_context(workspace.any_journal(Permission.READ)):
                found.log(workspace.actor, "planned a campaign from a table")
                journal = found.journal
            also: list[str | Feature] = [*model.manifest.protected_features]
            also += effects.manifest.features if effects else ()
            also += [request.value] if isinstance(request.value, str) else ()
            table = stack.enter_context(
                open_to_score(
                    request.table, model, request.reading, as_of, also, workspace.progress
                )
            )
            workspace.refuse_too_many_cells(table, model, "plan for")
        return make_plan(
            model,
            table,
            request,
            open_skip_lists(request, stack),
            effects=effects,
            as_of=as_of,
            id_column=request.id,
            target=request.target,
            positive=request.positive,
            ignore_drift=request.ignore_drift,
            allow_unmatched_skip=request.allow_unmatched_skip,
            journal=journal,
        )


def start(workspace: WorkspaceBase, request: StartRequest) -> Started:
    from churn.campaign.start import start_campaign

    with workspace.the_journal(Permission.WRITE) as opened, ExitStack() as stack:
        name, notices = start_campaign(
            opened.journal,
            _read_saved_plan(request.plan),
            workspace.models.load_version,
            workspace.actor.name,
            name=request.name,
            on=request.on,
            horizon=request.horizon,
            skips=open_skip_lists(request, stack),
            allow_unmatched_skip=request.allow_unmatched_skip,
            drop_barred=request.drop_barred,
        )
    return Started(name=name, notices=notices)


def result(workspace: WorkspaceBase, request: ResultRequest) -> Result:
    if request.plan is not None and request.campaign:
        raise InputError(advice="name either a plan or {campaign}")
    if request.table is not None:
        return _result_from_files(request)
    for name in (*KeyColumns.model_fields, *Reading.model_fields, "absent_means"):
        if getattr(request, name):
            raise InputError(advice=f"{{{name}}} is for a table of outcomes, and none is named")
    from churn.campaign.from_journal import measure_campaigns, name_of

    with workspace.the_journal(Permission.READ) as opened:
        names = request.campaign
        if request.plan is not None:
            names = [name_of(opened.journal, _read_saved_plan(request.plan))]
        return measure_campaigns(opened.journal, names, request.by, workspace.actor.name)


def _result_from_files(request: ResultRequest) -> Result:
    if request.plan is None:
        raise InputError(advice="a table of outcomes needs the {plan} that it is to measure")
    planned = _read_saved_plan(request.plan)
    with open_flat(request.table, request.reading) as later:
        measured = measure_campaign(
            planned,
            later,
            id_column=request.id,
            target=request.target,
            positive=request.positive,
            absent_means_left=request.absent_means == "left",
            by=request.by,
        )
    return measured.with_notices(later.notices)


def _read_saved_plan(source: Any) -> PlanFile:
    """Reads a plan from its file, from its rows, or as `Workspace.plan` gave it."""
    if isinstance(source, Plan):
        source = source.rows(reasons=0)
    with open_list(source, ReadOptions()) as sheets:
        return read_plan(sheets, str(source) if isinstance(source, str | Path) else "the plan")
