"""Finds one customer's scores, which the journal keeps by day."""

from datetime import date

import sqlalchemy as sql

from churn.journal.schema import scores

# The texts under which the journal may hold one customer.
SPELLINGS = sql.bindparam("spellings", type_=sql.Text, expanding=True)
_ZERO, _ONE = (sql.literal_column(digit, sql.Integer) for digit in "01")


def _days(*, until_enough: bool) -> sql.Select[date]:
    """The days that have scores. It steps back through the key, and reads no row between two days.

    With `until_enough` it starts at the day `on`, and ends after `most` that have the customer.
    """
    last = sql.select(sql.func.max(scores.c.as_of).label("day"), _ZERO.label("n"))
    last = last.where(scores.c.as_of <= sql.bindparam("on")) if until_enough else last
    days, other = last.cte("days", recursive=True), scores.alias("other")
    before = sql.select(sql.func.max(other.c.as_of)).where(other.c.as_of < days.c.day)
    hits, goes_on = days.c.n + _ZERO, sql.and_(days.c.day.is_not(None))
    if until_enough:
        has_customer = sql.select(_ONE).select_from(other).limit(1)
        has_customer = has_customer.where(
            other.c.as_of == days.c.day, other.c.customer_id.in_(SPELLINGS)
        )
        hits = days.c.n + sql.func.coalesce(has_customer.scalar_subquery(), 0)
        goes_on &= days.c.n < sql.bindparam("most")
    days = days.union_all(sql.select(before.scalar_subquery(), hits).where(goes_on))
    return sql.select(days.c.day).where(days.c.day.is_not(None))


EVERY_DAY = _days(until_enough=False)
ALL_OF_CUSTOMER, LATEST_OF_CUSTOMER = (
    scores.c.as_of.in_(days) & scores.c.customer_id.in_(SPELLINGS)
    for days in (EVERY_DAY, _days(until_enough=True))
)
