"""Gives a started campaign's call list as it stands today."""

from collections.abc import Callable

import polars as pl

from churn.campaign.call_reasons import call_reasons
from churn.campaign.opt_outs import opted_out
from churn.journal.campaigns import to_call
from churn.journal.frames import frame_of
from churn.journal.journal import Journal, log_action
from churn.journal.schema import GONE
from churn.journal.versions import RecordedVersion, recorded_versions
from churn.models.version import ModelVersion
from churn.records.ids import ID_KEY

# As many reasons as a caller can take in at a glance. Chosen by judgement.
_REASONS = 3


def still_to_call(journal: Journal, name: str) -> tuple[RecordedVersion, pl.DataFrame]:
    """A campaign's version, and its customers to call, with the best first.

    Controls are left out, and so is anyone who has since opted out, left or been erased.
    """
    with journal.reading() as connection:
        version, rows = to_call(connection, name)
        # A place that is stored under another spelling may have outlived its customer's erasure.
        erased = journal.erased.among(connection, rows[ID_KEY].to_list())
        gone = frame_of(connection, GONE)[ID_KEY]
        is_barred = opted_out(connection, rows[ID_KEY]) | rows[ID_KEY].is_in([*erased, *gone])
        return recorded_versions(connection)[version], rows.filter(~is_barred)


def call_list(
    journal: Journal, name: str, load: Callable[[str], ModelVersion], who: str
) -> pl.DataFrame:
    """Logs and gives the customers still to call, with reasons if the store has the version."""
    recorded, rows = still_to_call(journal, name)
    with journal.writing() as connection:
        log_action(connection, who, f"took the call list of {name}")
    listed = rows.select(ID_KEY, "value", churn_probability="probability")
    if rows["inputs"].has_nulls() or not (model := recorded.loaded(load)):
        return listed
    values = recorded.values(b"".join(rows["inputs"].to_list()))
    return listed.with_columns(
        call_reasons(model, values, rows["probability"].to_numpy(), _REASONS)
    )
