"""The workspace of one HTTP request: the service's model and journal, and the caller's rights."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from app.serving.runtime import Runtime
from churn import Actor, InputError, ModelError, Workspace
from churn.models.version import DEMO, ModelVersion
from churn.workspace.base import OpenJournal

MOST_EXPLAINED = 100_000


class ServedWorkspace(Workspace):
    """`model_version` may be set to a version that was in service earlier, to use that one."""

    most_explained = MOST_EXPLAINED
    most_cells = 20_000_000
    is_local = False

    def __init__(self, runtime: Runtime, actor: Actor) -> None:
        super().__init__(actor=actor)
        self.models, self.served = runtime.settings.finder, runtime.served
        self.model_version: str | None = None

    @property
    def uses_served_model(self) -> bool:
        return self.model_version in (None, self.served.model.version)

    def load_model(self) -> ModelVersion:
        if self.model_version is None or self.uses_served_model:
            return self.served.model
        with suppress(ModelError):
            activated = {activation.version for activation in self.models.store.activations()}
            if self.model_version in {DEMO, *activated}:
                return self.models.load_version(self.model_version)
        raise InputError(advice="{model_version} must be a version that has been in service")

    @contextmanager
    def _open_journal(self) -> Iterator[OpenJournal | None]:
        if writer := self.served.writer:
            writer.refuse_if_faulty()
        yield writer.opened if writer else None
