"""A whole training: read, split, fit, evaluate, and only then touch the store."""

import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from datetime import date
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

from churn.api import Model
from churn.days import now
from churn.errors import INSTALL_TRAIN, InputError, ModelError, Notice
from churn.journal.location import find_journal, find_weighing
from churn.models.manifest import Manifest, sha256
from churn.models.store import DEFAULT_STORE, Store
from churn.models.version import ModelVersion
from churn.scratch import scratch_folder
from churn.tables.options import Progress, ReadOptions, quietly
from training.options import Options
from training.trained import Trained, notices_of, split_of

if TYPE_CHECKING:
    from churn.formats.opening import Customers
    from churn.tables.table import Table

_EXTRA = ("sklearn", "pandas", "catboost", "keras", "tensorflow")


def train(
    table: Customers,
    options: Options | None = None,
    *,
    models: str | Path = DEFAULT_STORE,
    test: Customers | None = None,
    outcomes: Customers | None = None,
    reading: ReadOptions | None = None,
    test_reading: ReadOptions | None = None,
    outcomes_reading: ReadOptions | None = None,
    journal: str | None = None,
    progress: Progress = quietly,
) -> Trained:
    """Trains a model, and adds it to a store as a new version.

    Args:
        table: The customers: the path of a table or of a history file, a pandas or Polars frame,
            or a list of records.
        options: What to overrule of training's own decisions.
        models: The store, which is made if it does not exist.
        test: Customers to judge the model on, in place of a held-out fifth of `table`.
        outcomes: A later table that says, by id, who left.
        reading: The encoding, decimal mark and sheet of `table`, where it leaves them open.
        test_reading: The same, for `test`.
        outcomes_reading: The same, for `outcomes`.
        journal: The journal whose campaigns to allow for, if not `CHURN_JOURNAL` or `./journal.db`.
        progress: Is called with each stage's name and the share of it that is done.

    Returns:
        The model, whether it was activated, and the split.

    Raises:
        ChurnError: If the table or the store cannot be used. The store is then as it was.

    >>> import tempfile, training, training.synthetic
    >>> customers, options = training.synthetic.customers(1000), training.Options(recipe="logistic")
    >>> with tempfile.TemporaryDirectory() as store:
    ...     trained = training.train(customers, options, models=store)
    >>> trained.activated, trained.model.manifest.metrics.rows
    (True, 200)
    """
    readings = reading, test_reading, outcomes_reading
    return _train(
        table, test, outcomes, options or Options(), readings, Path(models), journal, progress
    )


def retrain(
    table: Customers,
    earlier: ModelVersion,
    *,
    outcomes: Customers | None = None,
    as_of: date | str | None = None,
    name: str | None = None,
    journal: str | None = None,
    progress: Progress = quietly,
) -> Trained:
    """Trains with an earlier version's options and fields, and adds the result to its store.

    Where the table has cut-offs that the earlier version has not learned from, the backtest is on
    the last of those, and both are judged on it. The new version is not activated.
    """
    from training.repeating import options_of, reading_of

    manifest = earlier.manifest
    if outcomes is None and "outcomes" in manifest.provenance.options:
        fact = f"{earlier.version} took who left from a later table"
        raise InputError(fact, "name today's with {outcomes}")
    description = f"Retrained from {earlier.version}."
    options = replace(options_of(manifest), as_of=as_of, name=name, description=description)
    readings = reading_of(manifest, ""), None, reading_of(manifest, "outcomes_")
    return _train(
        table, None, outcomes, options, readings, earlier.folder.parent, journal, progress, earlier
    )


def _train(
    table: Customers,
    test: Customers | None,
    outcomes: Customers | None,
    options: Options,
    given: Sequence[ReadOptions | None],
    models: Path,
    journal: str | None,
    progress: Progress,
    earlier: ModelVersion | None = None,
) -> Trained:
    require_extra()
    # Imported late: TensorFlow takes seconds to load, and a bad table should be told at once.
    from churn.formats.opening import open_table
    from churn.history.tables import HistoryTable
    from churn.scoring.plausibility import scores_of
    from training.data.dataset import prepare
    from training.repeating import against_earlier, with_same_columns

    store, like = Store(models), earlier.manifest if earlier else None
    started = now().replace(microsecond=0)
    name = options.name or f"{started:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    store.refuse_to_add(name)
    weighing = find_weighing(find_journal(journal or os.environ.get("CHURN_JOURNAL"), store))
    prefixed = zip(("", "test_", "outcomes_"), given, strict=True)
    readings = [replace(one or ReadOptions(), prefix=prefix) for prefix, one in prefixed]
    with ExitStack() as stack:
        opened = [
            _open(table, test, outcomes, options, readings[0], stack, progress, like),
            *(
                None
                if source is None
                else stack.enter_context(open_table(source, how, file_name(source)))
                for source, how in zip((test, outcomes), readings[1:], strict=True)
            ),
        ]
        assert opened[0] is not None
        same = with_same_columns(options, like, opened[0]) if like else options
        data = prepare(opened[0], opened[1], opened[2], same, progress, like, weighing)
        theirs = scores_of(earlier, opened[0]) if earlier and data.backtest else None

    tables = [each for each in opened if each]
    # The version keeps how each file was read, but not the words that show it.
    data.remarks[:0] = [
        notice.fact for each in tables for notice in each.notices if not notice.personal
    ]
    data.remarks[:0] = [f"{t.name} was read as {t.encoding}" for t in tables if t.encoding]
    progress("Loading TensorFlow", 0)
    from training.artifacts.writer import write_version

    chosen = {"test": file_name(test), "outcomes": file_name(outcomes)} | asdict(options)
    for how in readings:
        chosen |= {how.prefix + key: getattr(how, key) for key in ("encoding", "decimal", "sheet")}
    is_file = isinstance(table, str | os.PathLike) and Path(table).is_file()
    provenance: dict[str, Any] = {
        "trained_at": started,
        "file": opened[0].name,
        "file_sha256": sha256(Path(str(table))) if is_file else None,
        "description": options.description,
        "options": to_jsonable_python(
            {key: value for key, value in chosen.items() if value is not None}
        ),
    }
    with building(name) as built:
        scores = write_version(data, options, provenance, built, progress)
        folder = store.add(built)
    model = Model(folder)
    activated = model.manifest.metrics.beats_chance and store.activate(
        name, "the store's first version", only_if=lambda active: active is None
    )
    notices = [notice for each in tables for notice in each.notices if notice.personal]
    split = split_of(data, *scores)
    if isinstance(opened[0], HistoryTable):
        split = opened[0].rows[:, :2].hstack(split)
    notices += notices_of(model, options)
    found = against_earlier(data, earlier, theirs, scores[1]) if earlier else None
    if isinstance(found, Notice):
        return Trained(model, activated, split, [*notices, found])
    return Trained(model, activated, split, notices, found)


def require_extra() -> None:
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        raise InputError(f"training needs {missing[0]}; {INSTALL_TRAIN}")


@contextmanager
def building(name: str) -> Iterator[Path]:
    """A temporary folder of this name, to fill and then add to a store."""
    try:
        with scratch_folder() as scratch:
            (folder := scratch / name).mkdir()
            yield folder
    except OSError as error:
        raise ModelError(f"cannot write the model: {error.strerror}") from None


def _open(
    table: Customers,
    test: Customers | None,
    outcomes: Customers | None,
    options: Options,
    reading: ReadOptions,
    stack: ExitStack,
    progress: Progress,
    like: Manifest | None,
) -> Table:
    from churn.days import Duration
    from churn.formats.opening import open_table
    from churn.history.file import HistoryFile
    from churn.history.opening import is_history_for, require_history
    from churn.history.tables import past_of
    from training.data.history_source import MOST_ROWS

    flat = {
        key: getattr(options, key)
        for key in ("target", "positive", "id", "time", "dates", "absent_means")
    }
    as_of = options.as_of if outcomes is None else None
    if not is_history_for(table, reading, as_of, test=test, outcomes=outcomes, **flat):
        if like and like.history:
            raise InputError("the active version was trained on a history; give its history file")
        return stack.enter_context(open_table(table, reading, file_name(table)))
    path = Path(str(table))
    if like:
        features, also = require_history(like.history), like.protected_features
        return past_of(path, features, as_of, most=MOST_ROWS, also=also, progress=progress)
    if (
        options.horizon
        and Duration.parse(options.horizon) != HistoryFile(path).definition.horizon_length
    ):
        raise InputError(f"{path.name} has another horizon", "change it there, and drop {horizon}")
    return past_of(path, None, as_of, most=MOST_ROWS, progress=progress)


def file_name(source: object) -> str | None:
    """A file's name without its folder, since the manifest must not hold a local path."""
    return Path(source).name or None if isinstance(source, str | os.PathLike) else None
