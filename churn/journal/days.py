"""Finds one customer's scores, which the journal keeps by day."""

from datetime import date

import sqlalchemy as sql

from churn.journal.schema import scores

_CUSTOMER = sql.bindparam("customer", type_=sql.Text)
_ZERO, _ONE = (sql.literal_column(digit, sql.Integer) for digit in "01")


def _days(*, until_enough: bool) -> sql.Select[date]:
    """Steps from each day to the one before through the key, and reads no row between.

    With `until_enough` it starts at the day `on`, and ends after `most` that have the `customer`.
    """
    last = sql.select(sql.func.max(scores.c.as_of).label("day"), _ZERO.label("n"))
    last = last.where(scores.c.as_of <= sql.bindparam("on")) if until_enough else last
    days, other = last.cte("days", recursive=True), scores.alias("other")
    before = sql.select(sql.func.max(other.c.as_of)).where(other.c.as_of < days.c.day)
    found, goes_on = days.c.n + _ZERO, sql.and_(days.c.day.is_not(None))
    if until_enough:
        theirs = sql.select(_ONE).select_from(other).limit(1)
        theirs = theirs.where(other.c.as_of == days.c.day, other.c.customer_id == _CUSTOMER)
        found = days.c.n + sql.func.coalesce(theirs.scalar_subquery(), 0)
        goes_on &= days.c.n < sql.bindparam("most")
    days = days.union_all(sql.select(before.scalar_subquery(), found).where(goes_on))
    return sql.select(days.c.day).where(days.c.day.is_not(None))


EVERY_DAY = _days(until_enough=False)
ALL_OF_CUSTOMER, LATEST_OF_CUSTOMER = (
    scores.c.as_of.in_(days) & (scores.c.customer_id == _CUSTOMER)
    for days in (EVERY_DAY, _days(until_enough=True))
)
