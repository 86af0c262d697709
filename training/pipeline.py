"""Runs a whole training: it reads, splits, fits and evaluates, and only then changes the store."""

import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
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
    import polars as pl

    from churn.formats.opening import Customers
    from churn.history.tables import HistoryTable
    from churn.outcomes.labelled import Weighing
    from churn.tables.table import Table
    from training.data.dataset import Dataset

_EXTRA = ("sklearn", "pandas", "catboost", "keras", "tensorflow")
# A history is sampled down to this many rows, since more cost minutes and add little.
_MOST_HISTORY_ROWS = 200_000
# The options that a history file settles for itself.
_FLAT_OPTIONS = "target", "positive", "id", "time", "dates", "absent_means"


@dataclass(frozen=True)
class _Sources:
    """The tables that a training is given, and how to read each."""

    table: Customers
    test: Customers | None
    outcomes: Customers | None
    reading: ReadOptions
    test_reading: ReadOptions
    outcomes_reading: ReadOptions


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
    sources = _Sources(
        table,
        test,
        outcomes,
        replace(reading or ReadOptions(), prefix=""),
        replace(test_reading or ReadOptions(), prefix="test_"),
        replace(outcomes_reading or ReadOptions(), prefix="outcomes_"),
    )
    return _train(sources, options or Options(), Path(models), journal, progress)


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
        raise InputError(fact, "name today's with {outcomes}", code="outcomes_needed")
    description = f"Retrained from {earlier.version}."
    options = replace(options_of(manifest), as_of=as_of, name=name, description=description)
    sources = _Sources(
        table=table,
        test=None,
        outcomes=outcomes,
        reading=reading_of(manifest, ""),
        test_reading=ReadOptions(prefix="test_"),
        outcomes_reading=reading_of(manifest, "outcomes_"),
    )
    return _train(sources, options, earlier.folder.parent, journal, progress, earlier)


def _train(
    sources: _Sources,
    options: Options,
    models: Path,
    journal: str | None,
    progress: Progress,
    earlier: ModelVersion | None = None,
) -> Trained:
    require_extra()
    # Imported late: TensorFlow takes seconds to load, and a bad table should be refused at once.
    from churn.scoring.plausibility import scores_of
    from training.repeating import against_earlier

    store, like = Store(models), earlier.manifest if earlier else None
    started = now().replace(microsecond=0)
    name = options.name or f"{started:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    store.refuse_to_add(name)
    weighing = find_weighing(find_journal(journal or os.environ.get("CHURN_JOURNAL"), store))
    with ExitStack() as stack:
        data, tables, row_keys = _prepare(sources, options, stack, progress, like, weighing)
        earlier_scores = scores_of(earlier, tables[0]) if earlier and data.backtest else None

    # The version keeps how each file was read, but not the customers' words that show it.
    of_tables = [notice for table in tables for notice in table.notices]
    data.remarks[:0] = [
        *(f"{table.name} was read as {table.encoding}" for table in tables if table.encoding),
        *(notice.fact for notice in of_tables if not notice.personal),
    ]
    progress("Loading TensorFlow", 0)
    from training.artifacts.writer import write_version

    provenance = {"trained_at": started, "file": tables[0].name} | _provenance(sources, options)
    with building(name) as built:
        train_scores, test_scores = write_version(data, options, provenance, built, progress)
        folder = store.add(built)
    model = Model(folder)
    activated = model.manifest.metrics.beats_chance and store.activate(
        name, "the store's first version", only_if=lambda active: active is None
    )
    split = split_of(data, train_scores, test_scores)
    if row_keys is not None:
        split = row_keys.hstack(split)
    notices = [notice for notice in of_tables if notice.personal] + notices_of(model, options)
    contest = against_earlier(data, earlier, earlier_scores, test_scores) if earlier else None
    if isinstance(contest, Notice):
        return Trained(model, activated, split, [*notices, contest])
    return Trained(model, activated, split, notices, contest)


def _prepare(
    sources: _Sources,
    options: Options,
    stack: ExitStack,
    progress: Progress,
    like: Manifest | None,
    weighing: Weighing | None,
) -> tuple[Dataset, list[Table], pl.DataFrame | None]:
    """Opens the tables and makes the dataset. Only this step asks whether it is given a history.

    Returns:
        The dataset; the tables, of which the training table is the first; and, for a history, the
        id and the cut-off of each row.
    """
    from churn.formats.opening import open_table
    from churn.history.catalogue import CUT_OFF
    from churn.history.opening import is_history_for
    from churn.records.ids import ID_KEY
    from training.data.dataset import prepare, prepare_history
    from training.repeating import with_same_columns

    flat = {"test": sources.test, "outcomes": sources.outcomes}
    flat |= {key: getattr(options, key) for key in _FLAT_OPTIONS}
    as_of = options.as_of_day if sources.outcomes is None else None
    if is_history_for(sources.table, sources.reading, as_of, **flat):
        history = _open_history(Path(str(sources.table)), options, progress, like)
        if like:
            options = with_same_columns(options, like, history)
        data = prepare_history(history, options, progress, like, weighing)
        return data, [history], history.rows.select(ID_KEY, CUT_OFF)
    if like and like.history:
        fact = "the active version was trained on a history; give its history file"
        raise InputError(fact, code="history_needed")

    def opened(source: Customers, reading: ReadOptions) -> Table:
        return stack.enter_context(open_table(source, reading, file_name(source)))

    table, test, outcomes = opened(sources.table, sources.reading), None, None
    if sources.test is not None:
        test = opened(sources.test, sources.test_reading)
    if sources.outcomes is not None:
        outcomes = opened(sources.outcomes, sources.outcomes_reading)
    if like:
        options = with_same_columns(options, like, table)
    data = prepare(table, test, outcomes, options, progress, like, weighing)
    return data, [each for each in (table, test, outcomes) if each], None


def _open_history(
    path: Path, options: Options, progress: Progress, like: Manifest | None
) -> HistoryTable:
    """A history's past cut-offs, with the features of the version `like` or else all on offer."""
    from churn.history.file import HistoryFile
    from churn.history.opening import require_history
    from churn.history.tables import past_of

    as_of, most = options.as_of_day, _MOST_HISTORY_ROWS
    if like:
        features, also = require_history(like.history), like.protected_features
        return past_of(path, features, as_of, most=most, also=also, progress=progress)
    if options.horizon and options.horizon_length != HistoryFile(path).definition.horizon_length:
        advice = "change it there, and drop {horizon}"
        raise InputError(f"{path.name} has another horizon", advice, code="different_horizons")
    return past_of(path, None, as_of, most=most, progress=progress)


def _provenance(sources: _Sources, options: Options) -> dict[str, Any]:
    """What the manifest records of the files and options, so that `retrain` can repeat them."""
    from training.repeating import STORED_READING

    chosen = {"test": file_name(sources.test), "outcomes": file_name(sources.outcomes)}
    chosen |= asdict(options)
    for reading in (sources.reading, sources.test_reading, sources.outcomes_reading):
        chosen |= {reading.prefix + key: getattr(reading, key) for key in STORED_READING}
    given = {key: value for key, value in chosen.items() if value is not None}
    is_file = isinstance(sources.table, str | os.PathLike) and Path(sources.table).is_file()
    return {
        "file_sha256": sha256(Path(str(sources.table))) if is_file else None,
        "description": options.description,
        "options": to_jsonable_python(given),
    }


def require_extra() -> None:
    """Raises `InputError` unless the libraries of the `train` extra are installed."""
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        raise InputError(f"training needs {missing[0]}; {INSTALL_TRAIN}", code="missing_library")


@contextmanager
def building(name: str) -> Iterator[Path]:
    """A temporary folder of this name, to fill and then add to a store."""
    try:
        with scratch_folder() as scratch:
            (folder := scratch / name).mkdir()
            yield folder
    except OSError as error:
        fact = f"cannot write the model: {error.strerror}"
        raise ModelError(fact, code="unwritable_store") from None


def file_name(source: object) -> str | None:
    """A file's name without its folder, since the manifest must not hold a local path."""
    return Path(source).name or None if isinstance(source, str | os.PathLike) else None
