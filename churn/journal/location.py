"""Finds the journal. Where there is none, no database library is loaded."""

from pathlib import Path
from typing import TYPE_CHECKING

from churn.errors import JournalError
from churn.models.store import Store

if TYPE_CHECKING:
    from churn.journal.journal import Journal
    from churn.outcomes.labelled import Weighing

DEFAULT_JOURNAL = "journal.db"
NO_JOURNAL = f"there is no ./{DEFAULT_JOURNAL}, and CHURN_JOURNAL names no journal"


def find_weighing(journal: Journal | None) -> Weighing | None:
    """The weighing that takes the effect of calls out of a table's outcomes. Closes the journal."""
    if journal is None:
        return None
    from churn.journal.calls import Calls

    with journal, journal.reading() as connection:
        return Calls(connection).copies


def find_journal(
    named: str | None, store: Store | None, secret: str | None = None
) -> Journal | None:
    """Opens the `named` journal, or else any `./journal.db`. A marked `store` needs its own."""
    mark = store and store.journal_id()
    if not (named or Path(DEFAULT_JOURNAL).exists()):
        if store and mark:
            raise JournalError(
                f"the store {store.root} has a journal, but {NO_JOURNAL}",
                "run this where the journal is, or name it with {journal}",
                code="no_journal",
            )
        return None
    from churn.journal.journal import Journal

    journal = Journal(named or DEFAULT_JOURNAL, secret).checked()
    if store and mark and mark != journal.id:
        journal.close()
        raise JournalError(
            f"the store {store.root} has another journal than {journal.name}",
            "name its own with {journal}",
            code="other_journal",
        )
    return journal
