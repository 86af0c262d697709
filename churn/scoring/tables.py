"""Scores a whole table, a chunk at a time, into the rows of a scored file."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from churn.errors import Notice
from churn.formats.opening import Customers
from churn.history.opening import open_customers
from churn.models.effects import Effects, of_unlike
from churn.models.reasons import Largest
from churn.models.version import ModelVersion
from churn.records.ids import ID_KEY
from churn.records.rules import Note, in_words
from churn.records.validator import Checked
from churn.scoring.effects import EffectReader
from churn.scoring.entry import Observer, Scores, score
from churn.scoring.plausibility import refuse_implausible
from churn.scoring.summary import Risk, ScoreSummary
from churn.tables.checking import TableChecker
from churn.tables.ids import IdTally
from churn.tables.table import Chunk, Table
from churn.tables.threads import map_on_threads

_LISTED_REFUSALS = 50


@dataclass
class Totals:
    """Warned rows are among the scored."""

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
) -> Iterator[pl.DataFrame]:
    """Frames of scored rows, in order.

    By the end, the table's `remarks` say where its ids were found and what is wrong with them.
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

    yield from map_on_threads(score_chunk, checker.chunks(reader.positions if reader else ()))
    table.notices += [Notice("uncoded", of_unlike(sum(unlike)))] if any(unlike) else []
    if checker.id_position is None and table.needs_every_column:
        fact = f"{table.name} has no ids, so {ID_KEY} numbers its rows"
        table.notices.append(Notice("uncoded", fact, "if it has, name their column with {id}"))
    table.notices += tally.remarks(table.name)


def named_refusals(scored: pl.DataFrame, most: int = _LISTED_REFUSALS) -> list[str]:
    """The first errors, each with its customer's id, for a list that stands alone."""
    refused = scored.select(ID_KEY, "error").drop_nulls("error").head(most)
    return [error if id_ is None else f"{error} (id {id_})" for id_, error in refused.iter_rows()]


def score_customers(
    model: ModelVersion,
    customers: Customers,
    reasons: int,
    id_column: str | None,
    as_of: date | str | None,
    ignore_drift: bool,
) -> pl.DataFrame:
    nobody = score(model, Checked(np.empty((0, len(model.schema.fields)))), (), reasons)
    frames = [scored_rows(model, nobody)]
    with open_customers(customers, model.manifest.history, as_of=as_of) as table:
        refuse_implausible(model, table, ignore_drift)
        frames += score_table(model, table, reasons, id_column=id_column)
    for remark in table.notices:
        logging.getLogger("churn").warning("%s", remark)
    return pl.concat(frames)


def summarize_table(
    model: ModelVersion, table: Table, frames: Iterable[pl.DataFrame], id_column: str | None
) -> ScoreSummary:
    """`frames` are those that `score_table` gives for it."""
    totals, histogram, flagged = Totals(), np.zeros(20, int), 0
    riskiest: list[pl.DataFrame] = []
    refusals: list[str] = []
    for frame in totals.counting(frames):
        scored = frame.select(pl.col(ID_KEY).fill_null(""), "churn_probability").drop_nulls()
        histogram += np.histogram(scored["churn_probability"], len(histogram), (0, 1))[0]
        flagged += int(frame["churn"].sum())
        riskiest = [pl.concat([*riskiest, scored]).top_k(20, by="churn_probability")]
        refusals += named_refusals(frame, _LISTED_REFUSALS - len(refusals))
    ranked = riskiest[0].sort("churn_probability", descending=True)
    return ScoreSummary(
        model_version=model.version,
        threshold=model.threshold,
        has_ids=TableChecker(model.validator, table, id_column).has_named_id,
        **vars(totals),
        flagged=flagged,
        histogram=histogram.tolist(),
        riskiest=tuple(Risk(**row) for row in ranked.iter_rows(named=True)),
        refusals=tuple(refusals),
        remarks=tuple(map(str, table.notices)),
    )


def scored_rows(model: ModelVersion, scores: Scores, chunk: Chunk | None = None) -> pl.DataFrame:
    """With `chunk`, an error starts with its row's place in the file, and rows can be numbered."""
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
    """A list for each row, and null for one that is refused."""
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
