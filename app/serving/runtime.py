"""What one worker holds while it runs. A change of model is one assignment."""

import asyncio
import gc
import multiprocessing
import os
import signal
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from app.http.access import Access
from app.http.limits import Limits
from app.serving.batcher import Batcher
from app.serving.model_watcher import ModelWatcher
from app.serving.monitored_model import MonitoredModel
from app.settings import Settings
from app.telemetry.counters import SharedFolder
from app.telemetry.logs import log, log_failure
from app.telemetry.traffic import Traffic
from churn.errors import JournalError, ModelError
from churn.models.version import ModelVersion
from churn.scratch import clear_abandoned
from churn.workspace.model_finder import announce

if TYPE_CHECKING:
    from app.serving.journal_writer import JournalWriter

# How often a worker looks for new keys, a new version and a new journal.
_TICK_SECONDS = 0.25
_SERVING = "serving"


class Runtime:
    batcher: Batcher

    def __init__(self, settings: Settings, routes: Sequence[str]) -> None:
        """Raises `ChurnError` if the settings or the model cannot be used."""
        clear_abandoned()
        self.settings = settings
        self.access = Access(settings)
        self.limits = Limits(settings)
        self._parent = multiprocessing.parent_process()
        self._folder = SharedFolder() if self._parent else None
        self.traffic = Traffic(self._folder, routes)
        self._watcher = ModelWatcher(settings.finder)
        model = self._other_workers_model() or settings.finder.load_model(or_demo=True)
        self._writer, self._complaint = self._open_journal(), ""
        self._serve(model)
        self.publish()

    @property
    def served(self) -> MonitoredModel:
        """The model in service. A request takes it once, so that its reply cannot mix two."""
        return self.batcher.served

    async def maintain(self) -> None:
        """Runs for the worker's life: counts and publishes, rereads the keys, follows the store."""
        await asyncio.gather(self._follow(), self._watch_journal())

    async def _watch_journal(self) -> None:
        """Fails commits that hang. It takes no thread, since they may all be waiting."""
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            if self._writer:
                self._writer.watch()

    async def _follow(self) -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            try:
                model = await asyncio.to_thread(self._poll)
                if model:
                    self.batcher.flush()
                    self.publish()
                    self._serve(model)
                    gc.collect()  # Collections are rare here, and the old model has cycles.
            except Exception as error:
                log_failure(error)

    def refuse_unless_ready(self) -> None:
        if self._writer:
            self._writer.refuse_if_faulty()

    def _open_journal(self) -> JournalWriter | None:
        if not (journal := self.settings.find_journal()):
            return None
        from app.serving.journal_writer import JournalWriter

        log("info", f"Recording scores in {journal.name}")
        return JournalWriter(journal, self.settings.finder)

    def _serve(self, model: ModelVersion) -> None:
        self.batcher = Batcher(MonitoredModel(model, self._folder, self._writer))
        log("info", announce(model), model_version=model.version, engine=model.engine_name)

    def publish(self) -> None:
        """Shows the other workers this one's counts and its version."""
        self.served.flush()
        if self._folder:
            self.traffic.counters.publish()
            self.served.publish()
            self._folder.write(_SERVING, os.fsencode(self.served.model.folder))

    def stop(self) -> None:
        self.publish()
        if self._writer:
            self._writer.stop()
        if self._folder and self._is_orphan:
            self._folder.remove()

    @property
    def _is_orphan(self) -> bool:
        return self._parent is not None and not self._parent.is_alive()

    def _other_workers_model(self) -> ModelVersion | None:
        """The model that the other workers serve. A new worker takes it, even from a bad store."""
        for folder in self._folder.read(_SERVING).values() if self._folder else ():
            with suppress(ModelError):
                return ModelVersion(Path(os.fsdecode(folder)), self.settings.engine)
        return None

    def _poll(self) -> ModelVersion | None:
        if self._is_orphan:
            os.kill(os.getpid(), signal.SIGTERM)
        self.publish()
        self.access.refresh()
        if not self._writer:
            self._take_up_journal()
        return self._watcher.newer_than(self.served.model)

    def _take_up_journal(self) -> None:
        """Starts recording if a journal has been made since the service started."""
        try:
            self._writer = self.served.writer = self._open_journal()
        except JournalError as error:
            if str(error) != self._complaint:
                self._complaint = str(error)
                log("error", f"Not recording scores: {error}")
