"""Erases one customer from the journal, without erasing anyone else or making anyone callable."""

import re
from dataclasses import dataclass

import sqlalchemy as sql

from churn.days import today
from churn.errors import AmbiguousIdError, Notice
from churn.journal.anonymising import remove_ids
from churn.journal.campaigns import running_on
from churn.journal.days import ALL_OF_CUSTOMER
from churn.journal.journal import Journal, Lock, log_action
from churn.journal.replies import ErasureReply
from churn.journal.schema import assignments, log, opt_outs, outcomes, scores, unknown
from churn.journal.spellings import (
    CUSTOMER_TABLES,
    all_spellings,
    held_or_asked_id,
    is_held,
    texts_with,
)
from churn.phrases import listed
from churn.records.ids import ID_KEY, canonical_id
from churn.records.loose_ids import WORD, keys_in, loose_key, may_name, other_ids_in, unpadded_key

_NOT_REACHED = "plan files and scored files", "tables of scores in a database", "backups"
_IN_POSTGRESQL = "PostgreSQL's own files and its write-ahead log, until their space is used again"
# Enough for a person to choose from. Chosen by judgement.
_MOST_CANDIDATES = 12


@dataclass(frozen=True)
class _Traces:
    """What the journal has that bears on one id.

    Attributes:
        customer: The canonical id.
        spellings: The texts that are exactly this id.
        is_customer: Whether the journal holds more of them than an opt-out.
        mentions: The opt-outs, and the ids in the log, that match the id loosely.
        neighbours: The other customers whom the id or those mentions could mean, and perhaps more.
    """

    customer: str
    spellings: list[str]
    is_customer: bool
    mentions: set[str]
    neighbours: set[str]

    def meant_by(self, text: str) -> set[str]:
        """The other customers whom a text matches loosely."""
        known = {*self.neighbours, self.customer} if self.is_customer else self.neighbours
        keys = keys_in(text, set(map(loose_key, known)))
        return {other for other in self.neighbours if unpadded_key(other) in keys}

    def is_own(self, text: str) -> bool:
        """Whether a mention is of this customer, and so must go with them."""
        if text in self.spellings:
            return True
        if canonical_id(text) in self.neighbours or other_ids_in(text, self.customer) is None:
            return False
        if loose_key(text) == loose_key(self.customer):
            return self.is_customer
        if loose_key(text) in map(loose_key, self.neighbours):
            return False
        return self.is_customer or self.customer in re.findall(WORD, text)


def forget(journal: Journal, customer: str, who: str, *, exact: bool = False) -> ErasureReply:
    """Erases all that the journal holds of a customer, and bars their id even if it held nothing.

    Args:
        journal: The journal to erase them from.
        customer: Their id, as it was typed.
        who: The name to log the erasure under.
        exact: Whether to erase this spelling even if it matches other ids only loosely.

    Raises:
        AmbiguousIdError: The journal holds at most an opt-out under this id, and holds other ids
            that match it loosely. Nothing has been changed.
    """
    # The search may read every score, so it is done before the lock that stops all recording.
    with journal.reading() as connection:
        traces = _traces(journal, connection, held_or_asked_id(connection, customer))
        if not (traces.is_customer or exact):
            _refuse_if_ambiguous(connection, traces)
    spellings = traces.spellings
    own_texts = {*spellings, *filter(traces.is_own, traces.mentions)}
    with journal.writing(Lock.WRITING) as connection:
        journal.erased.add(connection, traces.customer)
        notices = _call_list_notices(connection, traces.customer)
        places = remove_ids(connection, assignments.c.customer_id.in_(spellings))
        # SQLite's driver does not count the rows of a statement that starts with WITH.
        delete_scores = scores.delete().where(ALL_OF_CUSTOMER).returning(scores.c.serial)
        score_count = len(connection.execute(delete_scores, {"spellings": spellings}).all())
        delete_outcomes = outcomes.delete().where(outcomes.c.customer_id.in_(spellings))
        outcome_count = connection.execute(delete_outcomes).rowcount
        connection.execute(unknown.delete().where(unknown.c.customer_id.in_(spellings)))
        had_opted_out = _remove_opt_outs(journal, connection, traces, own_texts)
        own_lines = log.c.customer_id.in_(own_texts)
        connection.execute(log.update().where(own_lines).values(customer_id=None))
        log_action(connection, who, "erased a customer")
    journal.scrub(own_texts)
    if not (score_count or outcome_count or places):
        held = "only an opt-out" if had_opted_out else "nothing"
        fact = f"The journal held {held} under this id; check its spelling and case"
        notices.append(Notice("nothing_held", fact))
    return ErasureReply(
        scores=score_count,
        outcomes=outcome_count,
        campaigns=places,
        not_reached=[*_NOT_REACHED] if journal.file else [*_NOT_REACHED, _IN_POSTGRESQL],
        warnings=list(map(str, notices)),
        notices=notices,
    )


def _traces(journal: Journal, connection: sql.Connection, customer: str) -> _Traces:
    spellings = all_spellings(connection, customer)
    is_customer = is_held(connection, spellings)
    nearby = texts_with(connection, (opt_outs, log), [unpadded_key(customer)])
    mentions = {text for text in nearby if may_name(text, customer)} - {*spellings}
    neighbours: set[str] = set()
    # Most erasures are of a customer with no opt-out, and those need no search of all the scores.
    if mentions or not is_customer or is_held(connection, spellings, [opt_outs]):
        keys = {key for text in (customer, *mentions) for key in keys_in(text)}
        for text in texts_with(connection, CUSTOMER_TABLES, keys):
            if unpadded_key(text) in keys or (not is_customer and may_name(text, customer)):
                neighbours.add(canonical_id(text))
    neighbours -= {customer, *journal.erased.among(connection, list(neighbours))}
    return _Traces(customer, spellings, is_customer, mentions, neighbours)


def _refuse_if_ambiguous(connection: sql.Connection, traces: _Traces) -> None:
    customers = traces.meant_by(traces.customer)
    customers |= {other for other in traces.neighbours if may_name(other, traces.customer)}
    listed_only = (
        text
        for text in traces.mentions
        if not traces.is_own(text) and is_held(connection, [text], [opt_outs])
    )
    if candidates := sorted(customers or listed_only):
        raise AmbiguousIdError(
            f"the journal has no customer with exactly the id {traces.customer!r}, but it has"
            f" {listed(map(repr, candidates), _MOST_CANDIDATES)}",
            "erase the one that you mean; or, to erase just this spelling, add {exact}",
            values={"candidates": candidates[:_MOST_CANDIDATES]},
            personal=True,
        )


def _call_list_notices(connection: sql.Connection, customer: str) -> list[Notice]:
    places = running_on(connection, today())
    calls = places.filter(places[ID_KEY] == customer, places["group"] != "control")
    return [
        Notice(
            "take_off_call_list",
            f"Take this customer off the call list of {name}",
            values={"campaign": name},
        )
        for name in calls["name"].unique().sort()
    ]


def _remove_opt_outs(
    journal: Journal, connection: sql.Connection, traces: _Traces, own_texts: set[str]
) -> bool:
    """Deletes the customer's opt-outs, keeps barred whoever else they bar, and says if any went.

    Other customers of the journal get opt-outs of their own, and other ids in the same cell stay.
    Other spellings of the erased id cannot stay in the clear, so they are barred by keyed hash.
    """
    delete = opt_outs.delete().where(opt_outs.c.customer_id.in_(own_texts))
    removed = connection.execute(delete.returning(opt_outs)).all()
    own_key = unpadded_key(traces.customer)
    for text, since in sorted(removed, key=lambda row: row.since):
        others, rest = traces.meant_by(text), other_ids_in(text, traces.customer)
        keys = {key for key in keys_in(text) if own_key in key}
        if not traces.is_customer:  # What was typed may itself be a note around someone's id.
            keys |= keys_in(traces.customer)
        journal.erased.bar_keys(connection, keys - set(map(unpadded_key, others)))
        if rest:
            others = {rest, *(other for other in others if not may_name(rest, other))}
        for other in others:
            if not is_held(connection, [other], [opt_outs]):
                connection.execute(opt_outs.insert(), {ID_KEY: other, "since": since})
    return bool(removed)
