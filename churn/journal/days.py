"""Finds one customer's scores, which the journal keeps by day."""

from datetime import date

import sqlalchemy as sql

from churn.journal.schema import scores


def _every_day() -> sql.Select[date]:
    """Steps from each day to the one before through the key, and reads no row between."""
    days = sql.select(sql.func.max(scores.c.as_of).label("day")).cte("days", recursive=True)
    earlier = scores.alias("earlier")
    before = sql.select(sql.func.max(earlier.c.as_of)).where(earlier.c.as_of < days.c.day)
    days = days.union_all(sql.select(before.scalar_subquery()).where(days.c.day.is_not(None)))
    return sql.select(days.c.day).where(days.c.day.is_not(None))


EVERY_DAY = _every_day()
# Takes the parameter `customer`.
OF_CUSTOMER = sql.and_(
    scores.c.as_of.in_(EVERY_DAY), scores.c.customer_id == sql.bindparam("customer")
)
