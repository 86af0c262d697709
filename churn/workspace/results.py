"""What the jobs give, where it is more than a frame or a result of the room that does the work."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import computed_field

from churn.errors import Notice
from churn.models.version import ModelVersion
from churn.records.schema import Frozen

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class ScoreReport:
    """What scoring a table came to.

    Attributes:
        model: The version that gave the scores.
        scored: The number of rows that have a score.
        warned: The number of those that have a warning too.
        refused: The number of rows that have an error in place of a score.
        has_ids: Whether the model or the request named a column of ids, as recording needs.
        encoding: The file's text encoding, unless that is UTF-8.
        notices: What was assumed in reading the table, and what is odd about it.
        recorded: What went into the journal, if anything did and the actor may read it.
    """

    model: ModelVersion
    scored: int
    warned: int
    refused: int
    has_ids: bool
    encoding: str | None
    notices: Sequence[Notice]
    recorded: Notice | None


@dataclass(frozen=True)
class Scored(ScoreReport):
    """A `ScoreReport` with the scores.

    Attributes:
        rows: A row for each customer, in order, with the columns that `Model.score` gives.
    """

    rows: pl.DataFrame


class Recorded(Frozen):
    """What was added to the journal. `remarks` are the messages of the `notices`."""

    notices: tuple[Notice, ...]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def remarks(self) -> list[str]:
        return [notice.message for notice in self.notices]


class Started(Recorded):
    """A campaign that has been recorded under this `name`."""

    name: str
