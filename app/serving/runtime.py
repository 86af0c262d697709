"""What one worker holds while it runs. A change of model is one assignment."""

import asyncio
import gc
import multiprocessing
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from app.http.access import Access
from app.http.limits import Limits
from app.serving.batcher import Batcher
from app.serving.model_watcher import ModelWatcher
from app.serving.monitored_model import MonitoredModel
from app.settings import Settings, announce
from app.telemetry.counters import workers_folder
from app.telemetry.logs import log, log_failure
from app.telemetry.traffic import Traffic
from churn.atomic import staged_file
from churn.errors import ModelError
from churn.models.version import ModelVersion
from churn.scratch import clear_abandoned

_TICK_SECONDS = 0.25


class Runtime:
    batcher: Batcher

    def __init__(self, settings: Settings, routes: Sequence[str]) -> None:
        """Raises `ChurnError` if the settings or the model cannot be used."""
        clear_abandoned()
        self.settings = settings
        self.access = Access(settings)
        self.limits = Limits(settings)
        self._folder = workers_folder() if multiprocessing.parent_process() else None
        if self._folder:
            self._folder.mkdir(mode=0o700, exist_ok=True)
        self.traffic = Traffic(self._folder, routes)
        self._watcher = ModelWatcher(settings)
        self._serve(self._other_workers_model() or settings.load_model(or_demo=True))

    @property
    def served(self) -> MonitoredModel:
        """A request takes this once, so its reply cannot mix two models."""
        return self.batcher.served

    async def maintain(self) -> None:
        """Runs for the worker's life: counts the backlog, rereads the keys, follows the store."""
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            try:
                model = await asyncio.to_thread(self._poll)
                self.served.flush()
                if model:
                    self.batcher.flush()
                    self._serve(model)
                    gc.collect()  # Collections are rare here, and the old model has cycles.
            except Exception as error:
                log_failure(error)

    def _serve(self, model: ModelVersion) -> None:
        self.batcher = Batcher(MonitoredModel(model, self._folder))
        log("info", announce(model), model_version=model.version, engine=model.engine_name)
        if self._folder:
            with staged_file(self._folder / "serving") as draft:
                draft.write_text(str(model.folder))

    def _other_workers_model(self) -> ModelVersion | None:
        """A worker that replaces another serves what the rest do, even if the store is damaged."""
        with suppress(OSError, ModelError):
            if self._folder:
                return ModelVersion(
                    Path((self._folder / "serving").read_text()), self.settings.engine
                )
        return None

    def _poll(self) -> ModelVersion | None:
        self.access.refresh()
        return self._watcher.newer_than(self.served.model)
