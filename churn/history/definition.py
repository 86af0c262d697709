"""The model of a history file: which tables there are, and what leaving means."""

from pathlib import PurePath
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_core import PydanticCustomError

from churn.days import Duration
from churn.records.schema import Frozen

Order = Literal["day first", "month first", "year first"]


def _wrong_duration(expected: str) -> PydanticCustomError:
    return PydanticCustomError("duration", "must be {expected}", {"expected": expected})


def _is_duration(text: str) -> str:
    if Duration.parse(text) is None:
        raise _wrong_duration('a number of days, weeks, months or years, as in "90 days"')
    return text


def _is_not_zero(text: str) -> str:
    if not _duration(text).about:
        raise _wrong_duration("at least a day")
    return text


def _duration(text: str) -> Duration:
    return Duration.parse(text) or Duration()


def _as_texts(given: object) -> object:
    """Lets a single name stand without brackets, and a numeric code without quotes."""
    items = given if isinstance(given, list | tuple) else [given]
    return [str(item) if isinstance(item, int | float) else item for item in items]


_Lag = Annotated[str, AfterValidator(_is_duration)]
_Length = Annotated[_Lag, AfterValidator(_is_not_zero)]
_Names = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]


class TableDefinition(Frozen):
    """One `[tables.NAME]` section.

    A table with a `time` is dated. A table without one shows today, so only its `fixed` columns
    give features.
    """

    source: str
    id: str
    time: str | None = None
    kind: Literal["events", "states"] = "events"
    lag: _Lag = "0 days"
    ignore: dict[str, _Names] = Field(default_factory=dict)
    via: str | None = None
    exclude: _Names = ()
    account: str | None = None
    opened: str | None = None
    fixed: _Names = ()
    dates: Order | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None

    @property
    def adds_accounts(self) -> bool:
        """Whether a customer's snapshots of one day are of several accounts."""
        return self.kind == "states" and bool(self.via or self.account)

    @property
    def lag_days(self) -> int:
        return _duration(self.lag).about


class Leaving(Frozen):
    """The `[left]` section. `closed` is `table.column`, and `inactive` names a dated table."""

    closed: str | None = None
    inactive: str | None = None


class Definition(Frozen):
    """A whole history file."""

    horizon: _Length
    every: _Length = "1 month"
    left: Leaving = Leaving()
    tables: dict[str, TableDefinition]

    @property
    def horizon_length(self) -> Duration:
        return _duration(self.horizon)

    @property
    def step(self) -> Duration:
        return _duration(self.every)

    @property
    def dated(self) -> dict[str, TableDefinition]:
        return {name: table for name, table in self.tables.items() if table.time}

    @property
    def roster(self) -> str | None:
        """The table that lists the customers. With none, they are those in the dated tables."""
        undated = [name for name in self.tables if name not in (*self.dated, self.closings)]
        return min(
            undated,
            key=lambda name: (not self.closed_in(name), bool(self.tables[name].account)),
            default=None,
        )

    @property
    def closed_table(self) -> str | None:
        """The table that has the closing dates."""
        return next(filter(self.closed_in, self.tables), None)

    @property
    def closings(self) -> str | None:
        """The table of closing dates, if it has nothing else, and so may list leavers alone."""
        table = self.tables.get(self.closed_table or "")
        is_bare = table and not (table.opened or table.account or table.fixed)
        return self.closed_table if is_bare else None

    @property
    def outcome_lag(self) -> int:
        """The days after a horizon before its outcomes are in."""
        sources = filter(None, (self.left.inactive, self.closed_table))
        return max(self.tables[name].lag_days for name in sources)

    def closed_in(self, name: str) -> str | None:
        """The column of closing dates, if it is in this table."""
        table, _, column = (self.left.closed or "").partition(".")
        return column if table == name else None

    @property
    def leaving(self) -> str:
        """What a leaver does, in words."""
        ways = []
        if self.left.closed:
            ways.append(f"closes ({self.left.closed})")
        if self.left.inactive:
            ways.append(f"has no entry in {self.left.inactive}")
        return f"{' or '.join(ways)} in the {self.horizon} from a cut-off"

    def without_folders(self) -> Definition:
        """The definition as a version stores it, with no path of the machine that trained it."""
        tables = {
            name: table.model_copy(update={"source": PurePath(table.source).name})
            for name, table in self.tables.items()
        }
        return self.model_copy(update={"tables": tables})
