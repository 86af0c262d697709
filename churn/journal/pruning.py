"""Deletes from the journal whatever is older than a retention period."""

from collections import defaultdict
from datetime import date, datetime, time

import numpy as np
import sqlalchemy as sql

from churn.days import Duration, today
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

# Scores are deleted this many at a time, so that the service's own writes hardly have to wait.
_SCORES_PER_TRANSACTION = 20_000
# The mean of fewer values than this would give a customer's own value away.
_MIN_BAND_SIZE = 3


def prune(journal: Journal, period: Duration, who: str) -> str:
    """Deletes what is older than the period, and says what that was.

    Erasures, opt-outs and running campaigns stay whole.
    """
    limit = period.before(today())
    with journal.reading() as connection:
        days = [day for day in connection.scalars(EVERY_DAY) if day < limit]
    score_count = sum(_delete_day(journal, day) for day in days)
    with journal.reading() as connection:
        # A mark of an unknown outcome is obsolete once its customer has no score and no campaign.
        marked = sql.select(unknown.c.customer_id)
        scored = sql.select(scores.c.customer_id).where(scores.c.customer_id.in_(marked))
        obsolete = marked.except_(scored, sql.select(assignments.c.customer_id))
        obsolete_marks = [{"customer": customer} for customer in connection.scalars(obsolete)]

    with journal.writing(Lock.WRITING) as connection:
        # A campaign runs until its outcomes are in, and needs all outcomes since its start.
        known_before = connection.scalar(schema.KNOWN_BEFORE)
        is_old = campaigns.c.ends < min(limit, known_before or date.min)
        place_count = _anonymise_campaigns(connection, is_old)
        oldest = connection.scalar(sql.select(sql.func.min(campaigns.c.started)).where(~is_old))
        since = min(limit, oldest or limit)
        outcome_count = connection.execute(outcomes.delete().where(outcomes.c.day < since)).rowcount
        _clip_spans(connection, since)
        connection.execute(runs.delete().where(runs.c.as_of < limit))
        if obsolete_marks:
            delete_mark = unknown.delete().filter_by(customer_id=sql.bindparam("customer"))
            connection.execute(delete_mark, obsolete_marks)
        reads = log.c.customer_id.is_not(None) & (log.c.at < datetime.combine(limit, time()))
        connection.execute(log.delete().where(reads))
        action = (
            f"pruned what was before {limit}: {counted(score_count, 'score')},"
            f" {counted(outcome_count, 'outcome')}, and the ids of {counted(place_count, 'place')}"
            " in campaigns"
        )
        log_action(connection, who, action)
    journal.scrub()
    return action.capitalize()


def _anonymise_campaigns(connection: sql.Connection, is_old: sql.ColumnElement[bool]) -> int:
    """Removes the ids from the old campaigns, and returns how many places had one."""
    old_places = assignments.c.campaign.in_(sql.select(campaigns.c.id).where(is_old))
    named_places = old_places & assignments.c.customer_id.is_not(None)
    rows = connection.execute(sql.select(*assignments.c["id", "value"]).where(named_places))
    values = {row.id: row.value for row in rows}
    count = remove_ids(connection, named_places)
    _keep_in_bands(connection, old_places, values)
    return count


def _keep_in_bands(
    connection: sql.Connection, chosen: sql.ColumnElement[bool], values: dict[int, float | None]
) -> None:
    """Gives each place the mean value of about ten like it, which preserves the money kept."""
    alike = defaultdict(list)
    keys = assignments.c["id", "campaign", "stratum", "chance", "group", "left"]
    for place, *key in connection.execute(sql.select(*keys).where(chosen)):
        if (value := values.get(place)) is not None:
            alike[*key].append((value, place))
    means = [
        {"place": int(place), "mean": float(band[:, 0].mean())}
        for pairs in alike.values()
        if len(pairs) >= _MIN_BAND_SIZE
        for band in np.array_split(np.array(sorted(pairs)), max(len(pairs) // MIN_GROUP_SIZE, 1))
        for place in band[:, 1]
    ]
    if means:
        update = assignments.update().filter_by(id=sql.bindparam("place"))
        connection.execute(update.values(value=sql.bindparam("mean")), means)


def _delete_day(journal: Journal, day: date) -> int:
    """Deletes one day's scores, in batches, and returns how many there were."""
    deleted, of_day = 0, scores.c.as_of == day
    ids = sql.select(scores.c.customer_id).where(of_day).order_by("customer_id")
    while True:
        with journal.writing() as connection:
            last = connection.scalar(ids.offset(_SCORES_PER_TRANSACTION).limit(1))
            batch = of_day if last is None else of_day & (scores.c.customer_id <= last)
            deleted += connection.execute(scores.delete().where(batch)).rowcount
        if last is None:
            return deleted


def _clip_spans(connection: sql.Connection, since: date) -> None:
    """Records that outcomes from before `since` are no longer known."""
    spans = connection.execute(outcome_spans.select()).all()
    connection.execute(outcome_spans.delete())
    for row in {(max(s.since, since), s.until, s.dated) for s in spans if s.until > since}:
        connection.execute(outcome_spans.insert().values(row))
