"""Erases one customer from the journal."""

import sqlalchemy as sql

from churn.days import today
from churn.journal.anonymising import remove_ids
from churn.journal.days import ALL_OF_CUSTOMER
from churn.journal.journal import Journal, Lock, log_action
from churn.journal.lookup import asked_id
from churn.journal.replies import ErasureReply
from churn.journal.schema import (
    assignments,
    campaigns,
    log,
    opt_outs,
    outcomes,
    scores,
    unknown,
)

_NOT_REACHED = "plan files and scored files", "tables written with -o db:NAME", "backups"
_IN_POSTGRESQL = "PostgreSQL's own files and its write-ahead log, until their space is used again"


def forget(journal: Journal, customer: str, who: str) -> ErasureReply:
    """Erases all that is held of them, and bars their id, even if nothing was."""
    customer = asked_id(customer)
    with journal.writing(Lock.WRITING) as connection:
        journal.erased.add(connection, customer)
        theirs = assignments.c.customer_id == customer
        to_call = sql.select(assignments.c.campaign).where(theirs, assignments.c.group != "control")
        open_lists = campaigns.c.id.in_(to_call), campaigns.c.ends > today()
        lists = connection.scalars(sql.select(campaigns.c.name).where(*open_lists)).all()
        places = remove_ids(connection, theirs)
        # SQLite's driver does not count the rows of a statement that starts with WITH.
        deleted = scores.delete().where(ALL_OF_CUSTOMER).returning(scores.c.serial)
        reply = ErasureReply(
            scores=len(connection.execute(deleted, {"customer": customer}).all()),
            outcomes=connection.execute(outcomes.delete().filter_by(customer_id=customer)).rowcount,
            campaigns=places,
            warnings=[f"Take this customer off the call list of {name}" for name in lists],
            not_reached=[*_NOT_REACHED, *([] if journal.file else [_IN_POSTGRESQL])],
        )
        for table in (unknown, opt_outs):
            connection.execute(table.delete().filter_by(customer_id=customer))
        connection.execute(log.update().filter_by(customer_id=customer).values(customer_id=None))
        log_action(connection, who, "erased a customer")
    journal.scrub(customer)
    if not (reply.scores or reply.outcomes or reply.campaigns):
        reply.warnings.append("The journal held nothing under this id; check its spelling and case")
    return reply
