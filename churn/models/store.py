"""The model store: a folder of versions and a pointer to the active one."""

import getpass
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from churn.atomic import staged_file, staged_folder
from churn.days import now
from churn.errors import ModelError
from churn.models.effects import Effects
from churn.models.engines import EngineName
from churn.models.manifest import MANIFEST
from churn.models.version import DEMO, ModelVersion
from churn.phrases import listed
from churn.records.compatibility import breaking_changes, fields_dropped
from churn.records.schema import Frozen

DEFAULT_STORE = Path("models")
# The folder of effects models. It cannot clash with a version, whose name never starts with `_`.
_EFFECTS = "_effects"


class Activation(Frozen):
    """A record that a version was made active, and by which user of the machine.

    A `rollback` undoes the activation that was in force before it.
    """

    version: str
    at: datetime
    by: str | None = None
    reason: str | None = None
    rollback: bool = False


class Pointer(Frozen):
    """The contents of `active.json`. The last activation names the active version."""

    activations: tuple[Activation, ...]


class Store:
    """A folder of model versions. Changes take a lock, and are made whole or not at all."""

    def __init__(self, root: Path = DEFAULT_STORE) -> None:
        self.root = root
        self._pointer = root / "active.json"
        self._mark = root / "journal-id"

    def versions(self) -> list[str]:
        """The names of the versions, sorted. Raises `ModelError` if there is no store."""
        if not self.root.is_dir():
            raise ModelError(
                f"there is no model store at {self.root}; `churn train` makes one", code="no_store"
            )
        folders = (path for path in self.root.iterdir() if path.is_dir())
        return sorted(
            path.name for path in folders if path.name[0] != "." and path.name != _EFFECTS
        )

    @property
    def effects(self) -> Store:
        """The folder of effects models, which are added as versions are. None is ever active."""
        return Store(self.root / _EFFECTS)

    def effects_names(self) -> list[str]:
        return self.effects.versions() if self.effects.root.is_dir() else []

    def load_effects(self, name: str) -> Effects:
        if name not in (names := self.effects_names()):
            known = f"it has {listed(names)}" if names else "`churn campaign learn` makes some"
            raise ModelError(
                f"the store {self.root} has no effects {name}; {known}", code="unknown_effects"
            )
        return Effects(self.effects.root / name)

    def activations(self) -> tuple[Activation, ...]:
        try:
            return Pointer.model_validate_json(self._pointer.read_bytes()).activations
        except FileNotFoundError, NotADirectoryError:
            return ()
        except OSError, ValueError:
            cure = "delete it, then run `churn models use VERSION`"
            raise ModelError(
                f"{self._pointer} is damaged or unreadable; {cure}", code="damaged_store"
            ) from None

    def active(self) -> str | None:
        activations = self.activations()
        return activations[-1].version if activations else None

    def load(self, version: str | None = None, engine: EngineName = "onnx") -> ModelVersion:
        return ModelVersion(self.folder(version), engine)

    def folder(self, version: str | None = None) -> Path:
        """The folder of the named version, or else of the active one."""
        versions = self.versions()
        version = version or self.active()
        if version is None:
            cure = "run `churn train FILE` or `churn models use VERSION`"
            raise ModelError(
                f"the store {self.root} has no active model; {cure}", code="no_active_model"
            )
        if version not in versions:
            known = listed(versions) or "none"
            raise ModelError(
                f"the store {self.root} has no version {version}; it has {known}",
                code="unknown_version",
            )
        return self.root / version

    def refuse_to_add(self, version: str) -> None:
        """Raises any error that `add` would, so that it comes before a long training."""
        if (self.root / version).exists():
            raise ModelError(
                f"the store {self.root} already has a version {version}", code="version_exists"
            )
        nearest = next(path for path in (self.root, *self.root.resolve().parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise ModelError(
                f"cannot write to the store {self.root}: not a writable folder",
                code="unwritable_store",
            )
        self.activations()  # Raises if `active.json` is damaged.

    def add(self, built: Path) -> Path:
        """Copies a finished version in, under its folder's name."""
        folder = self.root / built.name
        with self._writing():
            self.refuse_to_add(built.name)
            with staged_folder(folder) as draft:
                for file in built.iterdir():
                    shutil.copyfile(file, draft / file.name)
        return folder

    def activate(
        self,
        version: str,
        reason: str | None = None,
        *,
        force: bool = False,
        only_if: Callable[[str | None], bool] = lambda active: True,
    ) -> bool:
        """Makes a version the active one, and returns whether it did.

        Args:
            version: The version's name. It must load without error.
            reason: Why, for the list of activations.
            force: Activate it even if it could fail the callers of the active version.
            only_if: Is given the active version's name while the lock is held. If it returns False,
                nothing changes.
        """
        model = self.load(version)
        with self._writing():
            if not only_if(active := self.active()):
                return False
            if active and not force:
                self._refuse_breaking(model, active)
            self._point_at(version, reason)
        return True

    def roll_back(self, reason: str | None = None, *, force: bool = False) -> str:
        """Activates the previous version, and returns its name. Each call goes further back."""
        self.versions()  # Raises if there is no store, which `_writing` would create.
        with self._writing():
            lineage = self._lineage()
            if len(lineage) < 2:
                raise ModelError(
                    f"the store {self.root} has no earlier version to return to",
                    code="no_earlier_version",
                )
            *_, previous, active = lineage
            previous_model, dropped = self.load(previous), []
            # If the active version is damaged, no service runs it, so it has no callers to break.
            with suppress(ModelError):
                dropped = fields_dropped(previous_model.schema, self.load(active).schema)
            if dropped and not force:
                raise ModelError(
                    f"{previous} needs {listed(dropped)}, which the callers of {active} may have"
                    " stopped sending",
                    "if they have not, add {force}",
                    code="breaking_change",
                )
            self._point_at(previous, reason, rollback=True)
        return previous

    def journal_id(self) -> str | None:
        """The id of the journal that belongs to this store, if `mark` has recorded one."""
        try:
            return self._mark.read_text().strip()
        except FileNotFoundError, NotADirectoryError:
            return None

    def mark(self, journal_id: str) -> None:
        """Records which journal belongs to this store."""
        with self._writing(), staged_file(self._mark, 0o644) as draft:
            draft.write_text(f"{journal_id}\n")

    def _lineage(self) -> list[str]:
        """The versions that have been active, oldest first, without any that were rolled back."""
        lineage: list[str] = []
        for activation in self.activations():
            if activation.rollback:
                lineage[-2:] = [activation.version]
            elif not lineage or lineage[-1] != activation.version:
                lineage.append(activation.version)
        return lineage

    def _point_at(self, version: str, reason: str | None, rollback: bool = False) -> None:
        at = now().replace(microsecond=0)
        latest = Activation(version=version, at=at, by=user(), reason=reason, rollback=rollback)
        pointer = Pointer(activations=(*self.activations(), latest))
        with staged_file(self._pointer, 0o644) as draft:
            draft.write_bytes(pointer.model_dump_json(indent=1, exclude_defaults=True).encode())

    def _refuse_breaking(self, model: ModelVersion, active: str) -> None:
        try:
            current = self.load(active)
        except ModelError as error:
            raise ModelError(
                str(error), "add {force} to replace it unchecked", code=error.code
            ) from None
        if changes := breaking_changes(model.schema, current.schema):
            raise ModelError(
                f"{model.version} could fail the callers of {active}: {'; '.join(changes)}",
                "once they are ready, add {force}",
                code="breaking_change",
            )

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Creates the store if need be, and holds its lock."""
        from filelock import FileLock

        try:
            if not self.root.exists():
                self.root.mkdir(parents=True, exist_ok=True)
                self.root.chmod(0o755)
            with FileLock(self.root / ".lock"):
                yield
        except OSError as error:
            raise ModelError(
                f"cannot write to the store {self.root}: {error.strerror}", code="unwritable_store"
            ) from None


def user() -> str:
    """The name of the user who runs this process, for records of who did what."""
    try:
        return getpass.getuser()
    except KeyError, OSError:  # A container's user may have no name.
        return f"user {os.getuid()}"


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
