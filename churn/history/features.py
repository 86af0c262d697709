"""Defines a history's features as a version stores them, with their names and sentences."""

import re
from collections.abc import Collection, Iterable
from typing import Literal

from pydantic import Field

from churn.days import in_words
from churn.history.definition import Definition
from churn.records.schema import Frozen
from churn.records.spelling import FLAG_WORDS, words

# How a column's cells are read. A `code` has too many values to tell apart, so they are counted.
Kind = Literal["number", "text", "code", "date"]

Statistic = Literal[
    # Of events.
    "count",
    "active_days",
    "days_in_all",
    "fading",
    "total",
    "share",
    "distinct",
    "largest",
    "recency",
    "first",
    "usual_gap",
    "last_gap",
    "longest_gap",
    "overdue",
    # Of events or states.
    "mean",
    "latest",
    # Of states.
    "change",
    "changes",
    "lowest",
    # Of a table with no time.
    "fixed",
    "tenure",
    "open",
    "closed",
    "newest",
]

_SENTENCES: dict[Statistic, str] = {
    "count": "{entries} a month, over the last {days}",
    "active_days": "days a month with {entries}, over the last {days}",
    "days_in_all": "days with {entries} in the last {days}",
    "fading": "days a month with {entries}, over the last {days} with the latest counting most",
    "total": "{amount} a month, over the last {days}",
    "share": "share of {entries} in the last {days}",
    "distinct": "different values of {amount} in the last {days}",
    "largest": "largest {amount} in the last {days}",
    "recency": "days since the last {entry}, up to {days}",
    "first": "days since the first {entry} of the last {days}",
    "usual_gap": "usual days between {entries} in the last {days}",
    "last_gap": "days between the last two {entries}, up to {days}",
    "longest_gap": "longest wait between {entries} in the last {days}",
    "overdue": "time since the last {entry}, against the usual gap",
    "mean": "average {amount} in the last {days}",
    "latest": "latest {amount}",
    "change": "latest {amount}, against the {days} before",
    "changes": "changes of {amount} in the last {days}",
    "lowest": "lowest {amount} in the last {days}",
    "fixed": "{amount}",
    "tenure": "years since opening",
    "open": "number open{where}",
    "closed": "number closed in the last {days}",
    "newest": "days since the newest was opened, up to {days}",
}
_TRENDS: dict[Statistic, str] = {
    "count": "{entries}",
    "active_days": "days with {entries}",
    "total": "{amount}",
}
_FLOWS = {None: "", "in": "incoming ", "out": "outgoing "}
_IN_DAYS = "days_in_all", "recency", "first", "usual_gap", "last_gap", "longest_gap", "newest"
_BIRTH_WORDS = {"birth", "born", "dob", "birthdate", "birthday", "geburtsdatum", "naissance"}
# Names are cut to this length, since a value may be a long text. It was chosen by judgement.
_LONGEST_NAME = 120
# A value of up to this many characters is taken for a code, such as `dd` or `atm`, and no word.
_LONGEST_CODE = 3


class Feature(Frozen):
    """One statistic of a customer's rows in the `days` before a cut-off.

    `where` keeps the rows with one value in one column. `flow` takes the positive or the negative
    amounts. With `against`, the feature is a trend: the window set against so many days before it,
    from -1 if all has stopped to 1 if all is new. A date becomes the years since then.
    """

    name: str = ""
    table: str
    statistic: Statistic
    days: int = 0
    against: int = 0
    column: str | None = None
    kind: Kind = "number"
    flow: Literal["in", "out"] | None = None
    where: tuple[str, str] | None = None

    def named(self) -> Feature:
        """The feature with its name, such as `ledger_type_card_count_35d_vs_180d`."""
        window = f"{self.days}d" if self.days else None
        earlier = f"vs_{self.against}d" if self.against else None
        parts = self.table, *(self.where or ()), self.column, self.flow, self.statistic
        name = "_".join(filter(None, (*parts, window, earlier)))
        if self.kind == "date":
            name = self._years_since
        elif self.statistic == "fixed":
            return self.model_copy(update={"name": self.column})
        name = re.sub(r"[\W_]+", "_", name).strip("_")
        return self.model_copy(update={"name": name[:_LONGEST_NAME]})

    @property
    def sentence(self) -> str:
        """The feature in words, such as `ledger: days since the last entry, up to 12 months`."""
        if self.kind == "date":
            return _plain(self._years_since)
        template = _SENTENCES[self.statistic]
        if self.against:
            template = _TRENDS[self.statistic] + " in the last {days}, against the {against} before"
        elif self.statistic == "open" and self.column:
            template = "total {amount} of those open"
        column, value = self.where or ("", "")
        where = f" with {_plain(column)} {value}" if self.where else ""
        # A word such as `card` says enough. A code or a yes needs its column.
        is_word = len(value) > _LONGEST_CODE and value[0].isalpha() and value not in FLAG_WORDS
        before, after = (f"{_plain(value)} ", "") if is_word else ("", where)
        text = template.format(
            where=where,
            entry=f"{before}entry{after}",
            entries=f"{before}entries{after}",
            amount=f"{_FLOWS[self.flow]}{before}{_plain(self.column or '')}{after}",
            days=in_words(self.days),
            against=in_words(self.against),
        )
        return text if self.statistic == "fixed" else f"{_plain(self.table)}: {text}"

    @property
    def _years_since(self) -> str:
        is_birth = {*words(self.column or "")} & _BIRTH_WORDS
        return "age" if is_birth else f"years since {self.column}"

    @property
    def bounds(self) -> tuple[float, float] | None:
        """The least and the most that it can be, where its definition sets them."""
        if self.against or self.statistic == "change":
            return -1, 1
        if self.statistic in ("share", "overdue"):
            return 0, 1
        return (0, self.days) if self.statistic in _IN_DAYS else None

    @property
    def is_text(self) -> bool:
        return self.kind == "text" and self.statistic in ("latest", "fixed")

    @property
    def grows(self) -> bool:
        """Whether it is in years, and so rises by one a year."""
        return self.statistic == "tenure" or self.kind == "date"

    @property
    def needs_a_row(self) -> bool:
        """Whether it can be blank, for a customer with no row yet. Others are then 0 or a cap."""
        return self.statistic in ("latest", "lowest", "mean", "tenure")


class FeatureSet(Frozen):
    """All that a version needs to compute the features that it was trained on.

    `last_seen` ranks customers for the baseline "longest since last seen". `shares` has, for each
    feature with a `where`, the share of its table's rows that had that value. `spans` are the
    days that each dated table covered, and `lacking` the share of the last cut-off's customers
    who had no row in it.
    """

    definition: Definition
    features: tuple[Feature, ...]
    last_seen: Feature | None = None
    spans: dict[str, int]
    shares: dict[str, float]
    lacking: dict[str, float] = Field(default_factory=dict)

    @property
    def windows(self) -> dict[str, int]:
        """How many days back each table's features looked in training."""
        ordered = sorted(self.features, key=lambda feature: feature.days + feature.against)
        return {f.table: min(f.days + f.against, self.spans.get(f.table, 0)) for f in ordered}

    def columns_of(self, table: str, also: Iterable[Feature] = ()) -> list[tuple[str, Kind]]:
        """The columns that a table's features read, and how."""
        features = [feature for feature in (*self.features, *also) if feature.table == table]
        columns: list[tuple[str, Kind]] = [(f.column, f.kind) for f in features if f.column]
        columns += [(feature.where[0], "text") for feature in features if feature.where]
        return list(dict.fromkeys(columns))

    def only(self, names: Collection[str]) -> FeatureSet:
        """The set with just the features of these names."""
        features = tuple(feature for feature in self.features if feature.name in names)
        shares = {name: share for name, share in self.shares.items() if name in names}
        return self.model_copy(update={"features": features, "shares": shares})


def _plain(name: str) -> str:
    return name.replace("_", " ")
