"""Every setting. Each comes from a `CHURN_*` variable, unless a command's option overrules it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from churn.errors import InputError, JournalError, ModelError
from churn.journal.location import NO_JOURNAL, find_journal
from churn.models.effects import Effects
from churn.models.engines import EngineName
from churn.models.manifest import MANIFEST
from churn.models.store import DEFAULT_STORE, Store, demo_folder, version_folder
from churn.models.version import DEMO, ModelVersion

if TYPE_CHECKING:
    from churn.journal.journal import Journal


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CHURN_", env_ignore_empty=True, frozen=True)

    models: Path | None = None
    demo: bool = False
    engine: EngineName = "onnx"

    journal: SecretStr | None = None
    journal_secret: SecretStr | None = Field(None, min_length=16)
    journal_keys: SecretStr | None = None
    journal_keys_file: Path | None = None

    api_keys: SecretStr | None = None
    api_keys_file: Path | None = None
    allow_keyless: bool = False
    page_hosts: str = ""

    max_body_mb: PositiveInt = 16
    max_batch: PositiveInt = 10_000
    max_upload_mb: PositiveInt = 1_024
    max_buffer_mb: PositiveInt = 256
    max_heavy: PositiveInt = 2
    max_waiting: PositiveInt = 32
    timeout_seconds: PositiveFloat = 30
    shutdown_seconds: PositiveFloat = 25

    @classmethod
    def read(
        cls, models: Path | None = None, demo: bool | None = None, journal: str | None = None
    ) -> Settings:
        """A command passes its own `demo`, so that no stray variable can choose the demo."""
        given: dict[str, Any] = {"models": models} if models or demo else {}
        given |= {} if demo is None else {"demo": demo}
        given |= {"journal": journal} if journal else {}
        try:
            settings = cls(**given)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"CHURN_{str(first['loc'][0]).upper()}: {first['msg']}") from None
        if settings.demo and settings.models:
            raise InputError("choose either a store (--models) or the demo (--demo), not both")
        return settings

    @property
    def store(self) -> Store:
        return Store(self.models or DEFAULT_STORE)

    @property
    def store_in_use(self) -> Store | None:
        """The store, also where one of its versions is named. None for the demo."""
        root = self.store.root
        return (
            None if self.demo else Store(root.parent) if (root / MANIFEST).exists() else self.store
        )

    def find_journal(self) -> Journal | None:
        return find_journal(
            revealed(self.journal), self.store_in_use, revealed(self.journal_secret)
        )

    def require_journal(self) -> Journal:
        if journal := self.find_journal():
            return journal
        raise JournalError(f"{NO_JOURNAL}; `churn journal init` makes one")

    @property
    def store_or_usual(self) -> Store:
        """With the demo, that is the usual store."""
        return self.store_in_use or self.store

    def load_effects(self, name: str | None) -> Effects | None:
        return None if name is None else self.store_or_usual.load_effects(name)

    def load_version(self, name: str) -> ModelVersion:
        store = self.store_or_usual
        if name == DEMO and not (store.root / name).is_dir():
            return ModelVersion(demo_folder())
        return store.load(name)

    def load_model(self, *, or_demo: bool = False) -> ModelVersion:
        """With `or_demo`, the demo stands in when no store is named and none is active."""
        unset = self.models is None and not self.demo and self.store.active() is None
        if self.demo or (unset and or_demo):
            return ModelVersion(demo_folder(), self.engine)
        if unset:
            raise ModelError(
                f"no model is active in ./{DEFAULT_STORE}; train one with `churn train FILE`,"
                " name a store with --models, or try the demo with --demo"
            )
        return ModelVersion(version_folder(self.store.root), self.engine)


def revealed(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None


def announce(model: ModelVersion) -> str:
    if model.is_demo:
        source = model.manifest.provenance.file
        return f"Using the demo model, trained on the public table {source}: not for real customers"
    return f"Using version {model.version} from the store {model.folder.parent}"
