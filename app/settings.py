"""Every setting. Each comes from a `CHURN_*` variable, unless a command's option overrules it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from churn.errors import InputError
from churn.journal.location import find_journal
from churn.models.engines import EngineName
from churn.workspace.model_finder import ModelFinder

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
        """Reads the variables. A command passes `demo`, so that no stray one chooses the demo."""
        given: dict[str, Any] = {"models": models} if models or demo else {}
        given |= {} if demo is None else {"demo": demo}
        given |= {"journal": journal} if journal else {}
        try:
            settings = cls(**given)
        except ValidationError as error:
            first = error.errors()[0]
            fact = f"CHURN_{str(first['loc'][0]).upper()}: {first['msg']}"
            raise InputError(fact, code="invalid_setting") from None
        return settings

    @property
    def finder(self) -> ModelFinder:
        return ModelFinder(self.models, self.demo, self.engine)

    def find_journal(self) -> Journal | None:
        location, secret = revealed(self.journal), revealed(self.journal_secret)
        return find_journal(location, self.finder.store_in_use, secret)


def revealed(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None
