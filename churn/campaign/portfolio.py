"""Summarises, lists and exports the current customers in the journal. Each read is logged."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from churn.campaign.opt_outs import opted_out
from churn.campaign.views import CustomerList, Listed, Overview, Run
from churn.days import today
from churn.formats.frames import FrameTable
from churn.journal.campaigns import list_campaigns, running_on
from churn.journal.journal import log_action
from churn.journal.latest import LatestScores, full_runs
from churn.journal.versions import recorded_versions
from churn.phrases import counted
from churn.records.ids import ID_KEY
from churn.scoring.summary import HISTOGRAM_BINS
from churn.tables.table import Table


@dataclass(frozen=True)
class Selection:
    """Which customers to list, and in what order.

    Attributes:
        value: The field that holds a customer's value, if any.
        search: Text that the id must contain, in any case.
        least: The lowest probability to list.
        sort: A column's name, after a minus sign for descending order.
    """

    value: str | None
    search: str
    least: float
    sort: str


def overview(latest: LatestScores, value: str | None, who: str) -> Overview:
    """Sums up the current customers. `value` names the field that holds a customer's value."""
    current, journal = latest.current(value), latest.journal
    with journal.writing() as connection:
        log_action(connection, who, "read the overview")
        runs, versions = full_runs(connection), recorded_versions(connection)
    rows = current.rows
    risks, values = rows["churn_probability"], rows["value"]
    has_value = values.count() > 0
    return Overview(
        since=current.since,
        notices=[current.doubt] if current.doubt else [],
        customers=len(rows),
        versions=dict(rows["model_version"].value_counts(sort=True).rows()),
        flagged=rows["churn"].sum(),
        expected_leavers=risks.sum(),
        value_flagged=values.filter(rows["churn"]).sum() if has_value else None,
        value_at_risk=(risks * values).sum() if has_value else None,
        blank_values=values.null_count() if value else None,
        histogram=np.histogram(risks.to_numpy(), HISTOGRAM_BINS, (0, 1))[0].tolist(),
        trend=tuple(
            Run(
                as_of=run.as_of,
                model_version=versions[run.version].name,
                customers=run.customers,
                mean_probability=run.mean_probability,
            )
            for run in runs
        ),
        campaigns=tuple(
            campaign for campaign in list_campaigns(journal) if campaign.status != "finished"
        ),
    )


def page_of(
    latest: LatestScores, selection: Selection, offset: int, limit: int, who: str
) -> CustomerList:
    """One page of the selected customers."""
    current = latest.current(selection.value)
    matching = _matching(current.rows, selection)
    rows = _sorted(matching, selection).slice(offset, limit).collect()
    return CustomerList(
        since=current.since,
        notices=[current.doubt] if current.doubt else [],
        total=len(current.rows),
        matching=len(matching),
        customers=tuple(Listed(**row) for row in _marked(latest, rows, who, "listed").to_dicts()),
    )


def export_of(latest: LatestScores, selection: Selection, who: str) -> pl.DataFrame:
    """All the selected customers, as a frame to write to a file."""
    rows = _sorted(_matching(latest.current(selection.value).rows, selection), selection).collect()
    return _marked(latest, rows, who, "exported").cast({"as_of": pl.String})


def customers_to_plan_for(latest: LatestScores, who: str) -> tuple[date, Table]:
    """The day of the last full run, and the current customers as they were scored."""
    since, rows = latest.table()
    with latest.journal.writing() as connection:
        log_action(connection, who, "planned for the current customers")
    return since, FrameTable("the journal", rows)


def _matching(rows: pl.DataFrame, selection: Selection) -> pl.DataFrame:
    if selection.least:
        rows = rows.filter(pl.col("churn_probability") >= selection.least)
    if search := selection.search.strip():
        return rows.filter(pl.col(ID_KEY).str.contains(f"(?i){pl.escape_regex(search)}"))
    return rows


def _sorted(rows: pl.DataFrame, selection: Selection) -> pl.LazyFrame:
    column = selection.sort.removeprefix("-")
    descending = {column: selection.sort.startswith("-")}
    descending.setdefault(ID_KEY, False)  # Ids break ties.
    return rows.lazy().sort(list(descending), descending=list(descending.values()), nulls_last=True)


def _marked(latest: LatestScores, rows: pl.DataFrame, who: str, verb: str) -> pl.DataFrame:
    """Logs the read, and adds each customer's running campaign and whether they opted out.

    It does not show which group of a campaign a customer is in.
    """
    with latest.journal.writing() as connection:
        log_action(connection, who, f"{verb} {counted(len(rows), 'customer')}")
    with latest.journal.reading() as connection:
        running = running_on(connection, today()).select(ID_KEY, campaign="name")
        has_opted_out = opted_out(connection, rows[ID_KEY])
    rows = rows.join(running.unique(ID_KEY), ID_KEY, "left", maintain_order="left")
    return rows.with_columns(opted_out=has_opted_out)
