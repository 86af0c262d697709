"""The current customers as an analyst sees them: in sum, and as a list to search and sort."""

from dataclasses import dataclass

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
from churn.tables.table import Table


@dataclass(frozen=True)
class Selection:
    """`search` is part of an id. `sort` is a column's name, with a minus sign for descending."""

    value: str | None
    search: str
    least: float
    sort: str


def overview(latest: LatestScores, value: str | None, who: str) -> Overview:
    current, journal = latest.current(value), latest.journal
    with journal.writing() as connection:
        log_action(connection, who, "read the overview")
        runs, versions = full_runs(connection), recorded_versions(connection)
    rows = current.rows
    risks, worth = rows["churn_probability"], rows["value"]
    has_value = worth.count() > 0
    return Overview(
        since=current.since,
        warning=current.doubt,
        customers=len(rows),
        versions=dict(rows["model_version"].value_counts(sort=True).rows()),
        flagged=rows["churn"].sum(),
        expected_leavers=risks.sum(),
        value_flagged=worth.filter(rows["churn"]).sum() if has_value else None,
        value_at_risk=(risks * worth).sum() if has_value else None,
        blank_values=worth.null_count() if value else None,
        histogram=np.histogram(risks.to_numpy(), 20, (0, 1))[0].tolist(),
        trend=tuple(
            Run(
                as_of=run.as_of,
                model_version=versions[run.version].name,
                customers=run.customers,
                mean_probability=run.mean_probability,
            )
            for run in runs
        ),
        campaigns=tuple(one for one in list_campaigns(journal) if one.status != "finished"),
    )


def page_of(
    latest: LatestScores, chosen: Selection, offset: int, limit: int, who: str
) -> CustomerList:
    current = latest.current(chosen.value)
    matching = _matching(current.rows, chosen)
    rows = _sorted(matching, chosen).slice(offset, limit).collect()
    return CustomerList(
        since=current.since,
        warning=current.doubt,
        total=len(current.rows),
        matching=len(matching),
        customers=tuple(Listed(**row) for row in _marked(latest, rows, who, "listed").to_dicts()),
    )


def export_of(latest: LatestScores, chosen: Selection, who: str) -> pl.DataFrame:
    rows = _sorted(_matching(latest.current(chosen.value).rows, chosen), chosen).collect()
    return _marked(latest, rows, who, "exported").cast({"as_of": pl.String})


def customers_to_plan_for(latest: LatestScores, who: str) -> tuple[str | None, Table]:
    """The day of the last full run, and the current customers as they were scored."""
    since, rows = latest.table()
    with latest.journal.writing() as connection:
        log_action(connection, who, "planned for the current customers")
    return str(since), FrameTable("the journal", rows)


def _matching(rows: pl.DataFrame, chosen: Selection) -> pl.DataFrame:
    rows = rows.filter(pl.col("churn_probability") >= chosen.least) if chosen.least else rows
    if search := chosen.search.strip():
        return rows.filter(pl.col(ID_KEY).str.contains(f"(?i){pl.escape_regex(search)}"))
    return rows


def _sorted(rows: pl.DataFrame, chosen: Selection) -> pl.LazyFrame:
    keys = list(dict.fromkeys([chosen.sort.removeprefix("-"), ID_KEY]))
    descending = [chosen.sort.startswith("-"), False][: len(keys)]
    return rows.lazy().sort(keys, descending=descending, nulls_last=True)


def _marked(latest: LatestScores, rows: pl.DataFrame, who: str, verb: str) -> pl.DataFrame:
    """With what keeps each from being called. It does not tell a campaign's groups apart."""
    with latest.journal.writing() as connection:
        log_action(connection, who, f"{verb} {counted(len(rows), 'customer')}")
    with latest.journal.reading() as connection:
        running = running_on(connection, today()).select(ID_KEY, campaign="name")
        refuses = opted_out(connection, rows[ID_KEY])
    rows = rows.join(running.unique(ID_KEY), ID_KEY, "left", maintain_order="left")
    return rows.with_columns(opted_out=refuses)
