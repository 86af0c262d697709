"""The model versions that the journal's scores came from. It keeps their manifests only."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import sqlalchemy as sql

from churn.days import Duration
from churn.errors import ModelError
from churn.journal.journal import Journal
from churn.journal.schema import versions
from churn.models.manifest import Manifest
from churn.models.version import ModelVersion
from churn.records.ids import ID_KEY
from churn.records.schema import Values

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class RecordedVersion:
    """A model version as the journal knows it. `id` is its number there."""

    id: int
    name: str
    sha256: str
    manifest: Manifest
    horizon: str | None

    @property
    def horizon_length(self) -> Duration | None:
        return Duration.parse(self.horizon)

    def values(self, inputs: bytes) -> Values:
        """Unpacks the joined `inputs` of several scores, into a row of values for each."""
        return np.frombuffer(inputs, "<f8").reshape(-1, len(self.manifest.record_schema.fields))

    def cells(self, inputs: pl.Series) -> pl.DataFrame:
        from churn.formats.frames import cells_of

        return cells_of(self.manifest.record_schema, self.values(b"".join(inputs.to_list())))

    def is_of(self, model: ModelVersion) -> bool:
        return (self.name, self.sha256) == (model.version, model.sha256)

    def loaded(self, load: Callable[[str], ModelVersion]) -> ModelVersion | None:
        """Loads the recorded version. None if the store lacks it, or has another of that name."""
        try:
            model = load(self.name)
        except ModelError:
            return None
        return model if model.sha256 == self.sha256 else None


def recorded_versions(connection: sql.Connection) -> dict[int, RecordedVersion]:
    """The journal's versions by their numbers, in the order in which they first scored."""
    by_number = {}
    for row in connection.execute(versions.select().order_by(versions.c.id)):
        manifest = _parsed(row.manifest)
        horizon = row.horizon or manifest.horizon
        by_number[row.id] = RecordedVersion(row.id, row.name, row.sha256, manifest, horizon)
    return by_number


def id_names(journal: Journal) -> list[str]:
    """The names under which the versions know the id, the newest's first."""
    with journal.reading() as connection:
        oldest_first = recorded_versions(connection).values()
    schemas = [version.manifest.record_schema for version in oldest_first][::-1]
    names = (name for schema in schemas for name in (schema.id_column, *schema.id_aliases))
    return [*filter(None, names), ID_KEY]


@lru_cache(maxsize=64)
def _parsed(manifest: str) -> Manifest:
    return Manifest.model_validate_json(manifest)
