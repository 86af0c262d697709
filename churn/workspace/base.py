"""What every job stands on: the model, the journal, and the actor's permission to use them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from churn.errors import JournalError, NotFoundError
from churn.journal.location import NO_JOURNAL, find_journal
from churn.models.effects import Effects
from churn.models.engines import EngineName
from churn.models.store import user
from churn.models.version import ModelVersion
from churn.tables.options import Progress, quietly
from churn.workspace.actor import Actor, Permission
from churn.workspace.model_finder import ModelFinder

if TYPE_CHECKING:
    from churn.journal.journal import Journal
    from churn.journal.latest import LatestScores
    from churn.journal.lookup import Lookup
    from churn.tables.table import Table

# Besides its fields, a row that is held has an id, a score and notes, which take about this room.
_LEAST_WIDTH = 20


class OpenJournal:
    """A journal with the caches for reading it. A service keeps one for all its requests."""

    def __init__(self, journal: Journal, models: ModelFinder) -> None:
        self.journal, self._models = journal, models

    @cached_property
    def lookup(self) -> Lookup:
        from churn.journal.lookup import Lookup

        return Lookup(self.journal, self._models.load_version)

    @cached_property
    def latest(self) -> LatestScores:
        """The current customers. They need Polars, which a service that only scores never loads."""
        from churn.journal.latest import LatestScores

        return LatestScores(self.journal)

    def drop_latest(self) -> None:
        """Forgets the current customers, so that no one who has been erased stays in memory."""
        vars(self).pop("latest", None)

    def log(self, actor: Actor, action: str) -> None:
        """Adds a line to the journal's log, in a transaction of its own."""
        from churn.journal.journal import log_action

        with self.journal.writing() as connection:
            log_action(connection, actor.name, action)


class WorkspaceBase:
    """Finds the model and the journal anew for each job. A service gives its own in their place."""

    # A service bounds the rows that get reasons, and the cells of a table that is held whole.
    most_explained: int | None = None
    most_cells: int | None = None
    # Whether messages may say where the journal is.
    is_local = True

    def __init__(
        self,
        store: str | Path | None = None,
        journal: str | Path | None = None,
        actor: Actor | None = None,
        *,
        demo: bool = False,
        engine: EngineName = "onnx",
        secret: str | None = None,
        progress: Progress = quietly,
    ) -> None:
        self.models = ModelFinder(Path(store) if store else None, demo, engine)
        self.actor = actor or Actor(user())
        self.progress = progress
        self._location = os.fspath(journal) if journal else os.environ.get("CHURN_JOURNAL")
        self._secret = secret or os.environ.get("CHURN_JOURNAL_SECRET")

    def load_model(self) -> ModelVersion:
        """The version that scores: the active one, the one that was named, or the demo."""
        return self.models.load_model()

    def load_effects(self, name: str | None) -> Effects | None:
        """The store's effects of this name, if a name is given."""
        return None if name is None else self.models.store.load_effects(name)

    @contextmanager
    def _open_journal(self) -> Iterator[OpenJournal | None]:
        journal = find_journal(self._location, self.models.store_in_use, self._secret)
        if journal is None:
            yield None
            return
        with journal:
            yield OpenJournal(journal, self.models)

    @contextmanager
    def any_journal(self, permission: Permission | None) -> Iterator[OpenJournal | None]:
        """Opens the journal if there is one, and then requires the permission of the actor."""
        with self._open_journal() as opened:
            if opened and permission:
                self.actor.require(permission)
            yield opened

    @contextmanager
    def the_journal(self, permission: Permission) -> Iterator[OpenJournal]:
        """As `any_journal`, for a job that cannot be done without one."""
        with self.any_journal(permission) as opened:
            if opened is None:
                advice = "`churn journal init` makes one"
                if self.is_local:
                    raise JournalError(NO_JOURNAL, advice, code="no_journal")
                raise NotFoundError("this service has no journal", advice, code="no_journal")
            yield opened

    def refuse_too_many_cells(self, table: Table, model: ModelVersion, task: str) -> None:
        """Keeps a table that must be held whole within `most_cells`."""
        if self.most_cells:
            width = max(len(model.schema.fields), _LEAST_WIDTH)
            table.refuse_rows_past(self.most_cells // width, task)
