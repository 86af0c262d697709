"""Learns effects: reads the trials, checks them, fits, and only then touches the store."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from churn.days import now
from churn.errors import InputError, JournalError, Notice
from churn.journal.location import NO_JOURNAL, find_journal
from churn.models.effects import Effects
from churn.models.store import DEFAULT_STORE, Store, user
from churn.models.version import ModelVersion
from churn.tables.options import ReadOptions
from training.options import TrialOptions
from training.pipeline import building, file_name, require_extra

if TYPE_CHECKING:
    from churn.formats.opening import Customers


def learn(
    trial: Customers | None = None,
    options: TrialOptions | None = None,
    *,
    models: str | Path = DEFAULT_STORE,
    model: ModelVersion | None = None,
    reading: ReadOptions | None = None,
    journal: str | None = None,
    by: str | None = None,
) -> tuple[Effects, list[Notice]]:
    """Learns how far a call lowers each customer's probability, and adds that to a store.

    Args:
        trial: A table of customers with their group and who left; or None, for the journal's
            finished campaigns.
        options: The table's columns, or which campaigns.
        models: The store, which is made if it does not exist.
        model: The churn model that gives a table's risks, and whose protected columns stay out.
            By default, the store's active one.
        reading: The encoding, decimal mark and sheet of `trial`, where it leaves them open.
        journal: The journal, if not `CHURN_JOURNAL` or `./journal.db`.
        by: The name under which the journal logs the reading. By default, this process's user.

    Returns:
        The effects, and how the table was read.

    Raises:
        ChurnError: If the groups do not look randomised, or the table or store cannot be used.
    """
    require_extra()
    from churn.formats.opening import open_table
    from training.effects.trial import from_journal, from_table
    from training.effects.writer import write_effects

    how, store, notices = options or TrialOptions(), Store(Path(models)), []
    how.refuse_unused(has_table=trial is not None)
    name = how.name or f"effects-{now():%Y%m%d-%H%M%S}"
    if name in store.effects_names():
        raise InputError(
            f"the store {store.root} has effects {name} already",
            "choose another {name}",
            code="name_taken",
        )
    store.effects.refuse_to_add(name)
    model = model or (store.load() if store.active() else None)
    if trial is not None:
        with open_table(trial, reading, file_name(trial)) as table:
            found = from_table(table, how, model)
        notices = table.notices
    elif opened := find_journal(journal or os.environ.get("CHURN_JOURNAL"), store):
        with opened:
            found = from_journal(opened, how, model, by or user())
    else:
        raise JournalError(NO_JOURNAL, "name a trial's table to learn from", code="no_journal")
    with building(name) as folder:
        write_effects(found, folder, how.seed)
        return Effects(store.effects.add(folder)), notices


def learn_from_campaigns(models: Path, journal: str | None, by: str) -> None:
    """`learn` for another process to run. The effects do not pickle, so it gives nothing."""
    learn(models=models, journal=journal, by=by)
