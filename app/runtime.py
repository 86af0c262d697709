"""What one worker holds while it runs. A change of model is one assignment."""

import asyncio
import gc
import multiprocessing
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from starlette.requests import Request

from app.access import Access
from app.counters import workers_folder
from app.follower import Follower
from app.limits import Limits
from app.logs import log, log_failure
from app.queue import Queue
from app.served import Served
from app.settings import Settings, announce
from app.traffic import Traffic
from churn.atomic import staged_file
from churn.errors import ModelError
from churn.model import Model
from churn.scratch import clear_abandoned

_TICK_SECONDS = 0.25


class Runtime:
    queue: Queue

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
        self._follower = Follower(settings)
        self._serve(self._siblings_model() or settings.load_model(or_demo=True))

    @property
    def served(self) -> Served:
        """A request takes this once, so its reply cannot mix two models."""
        return self.queue.served

    async def keep_up(self) -> None:
        """Runs for the worker's life: counts the backlog, rereads the keys, follows the store."""
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            try:
                model = await asyncio.to_thread(self._look_around)
                self.served.flush()
                if model:
                    self.queue.flush()
                    self._serve(model)
                    gc.collect()  # Collections are rare here, and the old model has cycles.
            except Exception as error:
                log_failure(error)

    def _serve(self, model: Model) -> None:
        self.queue = Queue(Served(model, self._folder))
        log("info", announce(model), model_version=model.version, engine=model.engine_name)
        if self._folder:
            with staged_file(self._folder / "serving") as draft:
                draft.write_text(str(model.folder))

    def _siblings_model(self) -> Model | None:
        """A worker that replaces another starts where the rest are, even if the store is amiss."""
        with suppress(OSError, ModelError):
            if self._folder:
                return Model(Path((self._folder / "serving").read_text()), self.settings.engine)
        return None

    def _look_around(self) -> Model | None:
        self.access.refresh()
        return self._follower.newer_than(self.served.model)


def runtime_of(request: Request) -> Runtime:
    runtime: Runtime = request.scope["churn.runtime"]
    return runtime
