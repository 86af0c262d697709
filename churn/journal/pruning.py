"""Deletes from the journal whatever is older than a retention period."""

from collections import defaultdict
from datetime import date, datetime, time

import numpy as np
import sqlalchemy as sql

from churn.days import as_date, as_day, read_length, today
from churn.journal import schema
from churn.journal.anonymising import remove_ids
from churn.journal.days import EVERY_DAY
from churn.journal.journal import Journal, Lock, log_action
from churn.journal.schema import (
    assignments,
    campaigns,
    log,
    outcome_spans,
    outcomes,
    runs,
    scores,
    unknown,
)
from churn.phrases import counted
from churn.records.schema import MIN_GROUP_SIZE

# So many scores are deleted in a transaction, so that the service's own writes hardly wait.
_SLICE = 20_000
_FEWEST_IN_A_BAND = 3


def prune(journal: Journal, older_than: str, who: str) -> str:
    """Gives what was done, in words. Erasures, opt-outs and running campaigns stay whole."""
    period = read_length(older_than, "older_than", "2 years")
    limit = as_date(period.before(as_day(today())))
    with journal.reading() as connection:
        days = [day for day in connection.scalars(EVERY_DAY) if day < limit]
    deleted = sum(_delete_day(journal, day) for day in days)
    with journal.reading() as connection:
        marked = sql.select(unknown.c.customer_id)
        still = sql.select(scores.c.customer_id).where(scores.c.customer_id.in_(marked))
        needless = marked.except_(still, sql.select(assignments.c.customer_id))
        unneeded = [{"one": one} for one in connection.scalars(needless)]

    with journal.writing(Lock.WRITING) as connection:
        # A campaign runs until its outcomes are in.
        known_before = connection.scalar(schema.KNOWN_BEFORE)
        is_old = campaigns.c.ends < min(limit, known_before or date.min)
        old = assignments.c.campaign.in_(sql.select(campaigns.c.id).where(is_old))
        named = old & assignments.c.customer_id.is_not(None)
        valued = connection.execute(sql.select(*assignments.c["id", "value"]).where(named))
        values = {row.id: row.value for row in valued}
        places = remove_ids(connection, named)
        _keep_in_bands(connection, old, values)
        oldest = connection.scalar(sql.select(sql.func.min(campaigns.c.started)).where(~is_old))
        since = min(limit, oldest or limit)
        left = connection.execute(outcomes.delete().where(outcomes.c.day < since)).rowcount
        _clip_spans(connection, since)
        connection.execute(runs.delete().where(runs.c.as_of < limit))
        if unneeded:
            connection.execute(
                unknown.delete().filter_by(customer_id=sql.bindparam("one")), unneeded
            )
        reads = log.c.customer_id.is_not(None) & (log.c.at < datetime.combine(limit, time()))
        connection.execute(log.delete().where(reads))
        action = (
            f"pruned what was before {limit}: {counted(deleted, 'score')},"
            f" {counted(left, 'outcome')}, and the ids of {counted(places, 'place')} in campaigns"
        )
        log_action(connection, who, action)
    journal.scrub()
    return action.capitalize()


def _keep_in_bands(
    connection: sql.Connection, chosen: sql.ColumnElement[bool], values: dict[int, float | None]
) -> None:
    """Gives each of these places the mean value of about ten like it, so the money kept stands."""
    alike = defaultdict(list)
    keys = assignments.c["id", "campaign", "stratum", "chance", "group", "left"]
    for place, *key in connection.execute(sql.select(*keys).where(chosen)):
        if (value := values.get(place)) is not None:
            alike[*key].append((value, place))
    means = [
        {"place": int(place), "mean": float(band[:, 0].mean())}
        for pairs in alike.values()
        if len(pairs) >= _FEWEST_IN_A_BAND
        for band in np.array_split(np.array(sorted(pairs)), max(len(pairs) // MIN_GROUP_SIZE, 1))
        for place in band[:, 1]
    ]
    if means:
        one = assignments.update().filter_by(id=sql.bindparam("place"))
        connection.execute(one.values(value=sql.bindparam("mean")), means)


def _delete_day(journal: Journal, day: date) -> int:
    deleted, of_day = 0, scores.c.as_of == day
    edge = sql.select(scores.c.customer_id).where(of_day).order_by("customer_id").offset(_SLICE)
    while True:
        with journal.writing() as connection:
            last = connection.scalar(edge.limit(1))
            some = of_day if last is None else of_day & (scores.c.customer_id <= last)
            deleted += connection.execute(scores.delete().where(some)).rowcount
        if last is None:
            return deleted


def _clip_spans(connection: sql.Connection, since: date) -> None:
    spans = connection.execute(outcome_spans.select()).all()
    connection.execute(outcome_spans.delete())
    for row in {(max(one.since, since), *one[1:]) for one in spans if one.until > since}:
        connection.execute(outcome_spans.insert().values(row))
