"""The model store: a folder of versions and a pointer to the active one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from churn.atomic import staged_file, staged_folder
from churn.errors import ModelError
from churn.models.engines import EngineName
from churn.models.manifest import MANIFEST
from churn.models.version import DEMO, ModelVersion
from churn.phrases import listed
from churn.records.compatibility import breaking_changes
from churn.records.schema import Frozen

DEFAULT_STORE = Path("models")


class Activation(Frozen):
    version: str
    at: datetime


class Pointer(Frozen):
    """`active.json`. The last activation names the active version."""

    activations: tuple[Activation, ...]


class Store:
    def __init__(self, root: Path = DEFAULT_STORE) -> None:
        self.root = root
        self._pointer = root / "active.json"

    def versions(self) -> list[str]:
        if not self.root.is_dir():
            raise ModelError(f"there is no model store at {self.root}; `churn train` makes one")
        folders = (path for path in self.root.iterdir() if path.is_dir())
        return sorted(path.name for path in folders if not path.name.startswith("."))

    def activations(self) -> tuple[Activation, ...]:
        try:
            return Pointer.model_validate_json(self._pointer.read_bytes()).activations
        except (FileNotFoundError, NotADirectoryError):
            return ()
        except (OSError, ValueError):
            cure = "delete it, then run `churn models use VERSION`"
            raise ModelError(f"{self._pointer} is damaged or unreadable; {cure}") from None

    def active(self) -> str | None:
        activations = self.activations()
        return activations[-1].version if activations else None

    def load(self, version: str | None = None, engine: EngineName = "onnx") -> ModelVersion:
        return ModelVersion(self.folder(version), engine)

    def folder(self, version: str | None = None) -> Path:
        """That of the named version, or else of the active one."""
        versions = self.versions()
        version = version or self.active()
        if version is None:
            cure = "run `churn train FILE` or `churn models use VERSION`"
            raise ModelError(f"the store {self.root} has no active model; {cure}")
        if version not in versions:
            known = listed(versions) or "none"
            raise ModelError(f"the store {self.root} has no version {version}; it has {known}")
        return self.root / version

    def refuse_to_add(self, version: str) -> None:
        """Raises now what `add` would raise after a long training."""
        if (self.root / version).exists():
            raise ModelError(f"the store {self.root} already has a version {version}")
        nearest = next(path for path in (self.root, *self.root.resolve().parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise ModelError(f"cannot write to the store {self.root}: not a writable folder")
        self.activations()

    def add(self, built: Path) -> Path:
        """Copies a finished version in, under its folder's name."""
        folder = self.root / built.name
        with self._writing():
            self.refuse_to_add(built.name)
            with staged_folder(folder) as draft:
                for file in built.iterdir():
                    shutil.copyfile(file, draft / file.name)
        return folder

    def activate(self, version: str, *, force: bool = False, only_if_first: bool = False) -> bool:
        """Points the store at a whole version that today's callers can use. Says if it did."""
        model = self.load(version)
        with self._writing():
            history = self.activations()
            if history and only_if_first:
                return False
            if history and not force:
                self._refuse_breaking(model, history[-1].version)
            latest = Activation(version=version, at=datetime.now(UTC).replace(microsecond=0))
            with staged_file(self._pointer, 0o644) as draft:
                draft.write_text(Pointer(activations=(*history, latest)).model_dump_json(indent=1))
        return True

    def _refuse_breaking(self, model: ModelVersion, active: str) -> None:
        try:
            current = self.load(active)
        except ModelError as error:
            raise ModelError(str(error), "add {force} to replace it unchecked") from None
        if changes := breaking_changes(model.schema, current.schema):
            raise ModelError(
                f"{model.version} could fail the callers of {active}: {'; '.join(changes)}",
                "once they are ready, add {force}",
            )

    @contextmanager
    def _writing(self) -> Iterator[None]:
        from filelock import FileLock

        try:
            if not self.root.exists():
                self.root.mkdir(parents=True, exist_ok=True)
                self.root.chmod(0o755)
            with FileLock(self.root / ".lock"):
                yield
        except OSError as error:
            raise ModelError(f"cannot write to the store {self.root}: {error.strerror}") from None


def demo_folder() -> Path:
    """The folder of the demo model, which was trained on a public table.

    Returns:
        A path for `load`: inside the package in a wheel, and in `models/` in a checkout.

    >>> import churn
    >>> churn.demo_folder().name
    'demo'
    """
    package = Path(__file__).parents[1]
    return package / DEMO if (package / DEMO).is_dir() else package.parent / "models" / DEMO


def version_folder(path: Path) -> Path:
    """`path` if it is a version's folder; otherwise the active version of the store there."""
    return path if (path / MANIFEST).exists() else Store(path).folder()
