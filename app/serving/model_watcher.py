"""Watches the store's pointer for a model to change over to."""

import time

from app.telemetry.logs import log
from churn.errors import ModelError
from churn.models.store import Activation
from churn.models.version import ModelVersion
from churn.records.compatibility import breaking_changes
from churn.workspace.model_finder import ModelFinder

# How long to wait before a version that failed to load is tried again.
_RETRY_SECONDS = 2


class ModelWatcher:
    def __init__(self, finder: ModelFinder) -> None:
        self._store, self._engine = finder.store, finder.engine
        self._pinned = finder.demo or finder.names_a_version
        self._tried: tuple[Activation, ...] = ()
        self._retry_at = 0.0
        self._complaint = ""

    def newer_than(self, current: ModelVersion) -> ModelVersion | None:
        """The active version, loaded and checked, if it is another. Logs why not, once."""
        try:
            return None if self._pinned else self._load(current)
        except ModelError as error:
            if str(error) != self._complaint:
                self._complaint = str(error)
                log("error", f"Still serving {current.version}: {error}")
            return None

    def _load(self, current: ModelVersion) -> ModelVersion | None:
        history = self._store.activations()
        if not history or history[-1].version == current.version:
            return None
        # A version that failed is tried again now and then: its files may still be on their way.
        if history == self._tried and time.monotonic() < self._retry_at:
            return None
        self._tried, self._retry_at = history, time.monotonic() + _RETRY_SECONDS
        model = self._store.load(history[-1].version, self._engine)
        # `models use` guards callers against such changes, but cannot know of the demo's callers.
        if current.is_demo and (changes := breaking_changes(model.schema, current.schema)):
            self._retry_at = float("inf")
            fact = f"{model.version} needs a restart, since {'; '.join(changes)}"
            raise ModelError(fact, code="breaking_change")
        self._complaint = ""
        return model
