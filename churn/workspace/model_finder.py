"""Finds the model to use: a store's active version, one version's folder, or the demo."""

from dataclasses import dataclass
from pathlib import Path

from churn.errors import InputError, ModelError
from churn.models.engines import EngineName
from churn.models.manifest import MANIFEST
from churn.models.store import DEFAULT_STORE, Store, demo_folder, version_folder
from churn.models.version import DEMO, ModelVersion


@dataclass(frozen=True)
class ModelFinder:
    """`path` is what the user named: a store, one of its versions, or nothing."""

    path: Path | None = None
    demo: bool = False
    engine: EngineName = "onnx"

    def __post_init__(self) -> None:
        if self.demo and self.path:
            raise InputError(
                advice="choose either a store ({models}) or the demo ({demo}), not both"
            )

    @property
    def names_a_version(self) -> bool:
        return self.path is not None and (self.path / MANIFEST).exists()

    @property
    def store(self) -> Store:
        """The store that was named, or that holds the named version; or else the usual one."""
        if self.path is None:
            return Store(DEFAULT_STORE)
        return Store(self.path.parent if self.names_a_version else self.path)

    @property
    def store_in_use(self) -> Store | None:
        """The store that the model comes from. The demo comes from none."""
        return None if self.demo else self.store

    def load_version(self, name: str) -> ModelVersion:
        """Loads a version by its name, which may be the demo's."""
        if name == DEMO and not (self.store.root / name).is_dir():
            return ModelVersion(demo_folder())
        return self.store.load(name)

    def load_model(self, *, or_demo: bool = False) -> ModelVersion:
        """Loads the model. With `or_demo`, the demo stands in if nothing is named or active."""
        is_unset = self.path is None and not self.demo and self.store.active() is None
        if self.demo or (is_unset and or_demo):
            return ModelVersion(demo_folder(), self.engine)
        if is_unset:
            raise ModelError(
                f"no model is active in ./{DEFAULT_STORE}",
                "train one with `churn train FILE`, name a store with {models},"
                " or try the demo with {demo}",
                code="no_active_model",
            )
        return ModelVersion(version_folder(self.path or DEFAULT_STORE), self.engine)


def announce(model: ModelVersion) -> str:
    """A line that tells the user which model is in use."""
    if model.is_demo:
        source = model.manifest.provenance.file
        return f"Using the demo model, trained on the public table {source}: not for real customers"
    return f"Using version {model.version} from the store {model.folder.parent}"
