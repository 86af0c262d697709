"""The day at whose start a table shows its customers."""

from datetime import date

from churn.days import Duration, as_date, today
from churn.history.panels import snapshot_days
from churn.models.version import ModelVersion
from churn.tables.table import Table


def has_passed(as_of: date, horizon: Duration) -> bool:
    """Whether all the time that a score of this day forecasts is over."""
    return horizon.after(as_of) <= today()


def days_shown(model: ModelVersion, table: Table, as_of: date | None) -> tuple[date, date]:
    """The first and last day that the table shows. Without dates or `as_of`, both are today."""
    period = model.manifest.period
    if table.computed_as_of:
        day = table.computed_as_of
    elif as_of:
        day = as_of
    elif period and (column := table.find(period.column)):
        # A snapshot shows the end of its day, and a cut-off is the start of one.
        days = snapshot_days(table.whole([column]), column, None)
        days = days + (model.manifest.history is None)
        return as_date(days.min()), as_date(days.max())
    else:
        day = today()
    return day, day
