"""Scores a whole table, a chunk at a time, into the rows of a scored file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from churn.errors import Notice
from churn.models.effects import Effects, describe_unlike
from churn.models.reasons import Largest
from churn.models.version import ModelVersion
from churn.records.ids import ID_KEY
from churn.records.rules import Note, in_words
from churn.records.validator import Checked
from churn.scoring.effects import EffectReader
from churn.scoring.entry import Observer, Scores, score
from churn.scoring.plausibility import refuse_implausible
from churn.scoring.summary import HISTOGRAM_BINS
from churn.tables.checking import TableChecker
from churn.tables.ids import IdTally
from churn.tables.table import Chunk, Table
from churn.tables.threads import map_on_threads

# A summary is for a person to read, so it lists only so many of each.
_LISTED_REFUSALS = 50
_LISTED_RISKS = 20


@dataclass
class Totals:
    """Counts of a table's rows. The warned rows are among the scored ones."""

    scored: int = 0
    warned: int = 0
    refused: int = 0

    def counting(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Passes on the frames of `score_table`, and counts their rows."""
        for frame in frames:
            self.scored += frame["churn_probability"].count()
            self.warned += frame["warnings"].count()
            self.refused += frame["error"].count()
            yield frame


def score_table(
    model: ModelVersion,
    table: Table,
    reasons: int = 0,
    observers: Sequence[Observer] = (),
    id_column: str | None = None,
    effects: Effects | None = None,
    ignore_drift: bool = False,
) -> Iterator[pl.DataFrame]:
    """Gives frames of scored rows, in order. Use none of them until the last has come.

    Only then is it known whether a history's scores are plausible, and what is wrong with the ids,
    which the table's `notices` say.
    """
    checker, tally = TableChecker(model.validator, table, id_column), IdTally()
    reader, unlike = effects and EffectReader(effects, model, table), list[int]()

    def score_chunk(chunk: Chunk) -> pl.DataFrame:
        checked, ids = checker.check(chunk)
        if ids is not None:
            tally.add(ids, checked.problems)
        scores = score(model, checked, ids, reasons, observers)
        if not reader:
            return scored_rows(model, scores, chunk)
        found, is_unlike = reader(chunk, scores.probabilities)
        unlike.append(int(is_unlike.sum()))
        return scored_rows(model, scores, chunk).with_columns(
            pl.Series("effect", found, nan_to_null=True)
        )

    probabilities = []
    for frame in map_on_threads(score_chunk, checker.chunks(reader.columns if reader else ())):
        if table.computed_as_of:
            probabilities.append(frame["churn_probability"].to_numpy())
        yield frame
    if probabilities:
        refuse_implausible(model, table, np.concatenate(probabilities), ignore_drift)
    if any(unlike):
        table.notices.append(Notice("unlike_the_trials", describe_unlike(sum(unlike))))
    if checker.id_column is None and table.needs_every_column:
        fact = f"{table.name} has no ids, so {ID_KEY} numbers its rows"
        table.notices.append(
            Notice("rows_numbered", fact, "if it has, name their column with {id}")
        )
    table.notices += tally.remarks(table.name)


def named_refusals(scored: pl.DataFrame, most: int = _LISTED_REFUSALS) -> list[str]:
    """The first errors, each with its customer's id, for a list that stands alone."""
    refused = scored.select(ID_KEY, "error").drop_nulls("error").head(most)
    return [error if id_ is None else f"{error} (id {id_})" for id_, error in refused.iter_rows()]


def no_rows(model: ModelVersion, reasons: int) -> pl.DataFrame:
    """The columns of a scored table, for a list that has no customers."""
    nobody = Checked(np.empty((0, len(model.schema.fields))))
    return scored_rows(model, score(model, nobody, (), reasons))


class ScoreDigest:
    """Reads the frames of a scored table, and keeps only what a `ScoreSummary` shows of them."""

    def __init__(self) -> None:
        self.histogram, self.flagged = np.zeros(HISTOGRAM_BINS, int), 0
        self.riskiest = pl.DataFrame(schema={ID_KEY: pl.String, "churn_probability": pl.Float64})
        self.refusals: list[str] = []

    def read(self, frames: Iterable[pl.DataFrame]) -> None:
        for frame in frames:
            scored = frame.select(pl.col(ID_KEY).fill_null(""), "churn_probability").drop_nulls()
            self.histogram += np.histogram(scored["churn_probability"], HISTOGRAM_BINS, (0, 1))[0]
            self.flagged += int(frame["churn"].sum())
            contenders = pl.concat([self.riskiest, scored])
            self.riskiest = contenders.top_k(_LISTED_RISKS, by="churn_probability")
            self.refusals += named_refusals(frame, _LISTED_REFUSALS - len(self.refusals))
        self.riskiest = self.riskiest.sort("churn_probability", descending=True)


def scored_rows(model: ModelVersion, scores: Scores, chunk: Chunk | None = None) -> pl.DataFrame:
    """The frame of some scores. With `chunk`, errors give their line, and rows can be numbered."""
    problems, size, ids = scores.checked.problems, len(scores.probabilities), scores.ids
    if ids is None and chunk is not None:
        ids = pl.int_range(chunk.first_row, chunk.first_row + size, eager=True)
    warnings = {row: notes for row, notes in scores.checked.warnings.items() if row not in problems}
    probability = pl.Series("churn_probability", scores.probabilities, nan_to_null=True)
    columns = [
        pl.Series(ID_KEY, ids).cast(pl.String),
        probability,
        (probability > model.threshold).alias("churn"),
        pl.Series("model_version", [model.version]).new_from_index(0, size),
        _notes("warnings", warnings, scores, None),
        _notes("error", problems, scores, chunk),
    ]
    if scores.reasons is not None:
        columns.append(_reasons_column(model, scores.reasons, scores.checked))
    return pl.DataFrame(columns)


def _reasons_column(model: ModelVersion, largest: Largest, checked: Checked) -> pl.Series:
    """The column of reasons: a list for each row, and null for one that is refused."""
    (rows, count), fields = largest.places.shape, model.schema.fields
    names = pl.Series([field.name for field in fields]).gather(largest.places.ravel())
    each = pl.DataFrame({"field": names, "effect": largest.effects.ravel()})
    if sentences := model.schema.sentences:
        each = each.with_columns(sentence=names.replace_strict(sentences, return_dtype=pl.String))
    lists = each.to_struct("reasons").reshape((rows, count)).arr.to_list()
    sources = pl.Series(dtype=pl.UInt32).clear(len(checked.values))
    return lists.gather(sources.scatter(checked.accepted, np.arange(rows)) if rows else sources)


def _notes(
    name: str, notes: dict[int, list[Note]], scores: Scores, chunk: Chunk | None
) -> pl.Series:
    size, fields = scores.checked.values.shape
    column = pl.Series(name, dtype=pl.String).clear(size)
    rows = sorted(notes)
    texts = [in_words(notes[row], fields) for row in rows]
    if chunk is not None:
        pairs = zip(map(chunk.number, rows), texts, strict=True)
        texts = [f"{chunk.unit} {number}: {text}" for number, text in pairs]
    return column.scatter(rows, texts) if rows else column
