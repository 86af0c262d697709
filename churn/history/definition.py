"""What a history file says: which tables there are, and what leaving means."""

from pathlib import PurePath
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from churn.days import Duration
from churn.records.schema import Frozen

Order = Literal["day first", "month first", "year first"]


def _is_duration(text: str) -> str:
    if Duration.parse(text) is None:
        raise ValueError('must be a number of days, weeks, months or years, as in "90 days"')
    return text


def _is_not_zero(text: str) -> str:
    if not _duration(text).about:
        raise ValueError("must be at least a day")
    return text


def _duration(text: str) -> Duration:
    return Duration.parse(text) or Duration()


def _as_texts(given: object) -> object:
    """One name may stand without its brackets, and a code without its quotes."""
    items = given if isinstance(given, list | tuple) else [given]
    return [str(item) if isinstance(item, int | float) else item for item in items]


_Lag = Annotated[str, AfterValidator(_is_duration)]
_Length = Annotated[_Lag, AfterValidator(_is_not_zero)]
_Names = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]


class TableDefinition(Frozen):
    """A table with a `time` is dated. One without shows today, and so has only `fixed` features."""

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
    """`closed` is `table.column`, and `inactive` is a dated table."""

    closed: str | None = None
    inactive: str | None = None


class Definition(Frozen):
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
        ranked = sorted(
            undated, key=lambda n: (not self.closed_in(n), bool(self.tables[n].account))
        )
        return next(iter(ranked), None)

    @property
    def closed_table(self) -> str | None:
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
        witnesses = (n for n in self.tables if n == self.left.inactive or self.closed_in(n))
        return max(self.tables[name].lag_days for name in witnesses)

    def closed_in(self, name: str) -> str | None:
        """The column of closing dates, if it is in this table."""
        table, _, column = (self.left.closed or "").partition(".")
        return column if table == name else None

    @property
    def leaving(self) -> str:
        """What a leaver does, in words."""
        ways = [f"closes ({self.left.closed})"] if self.left.closed else []
        ways += [f"has no entry in {self.left.inactive}"] if self.left.inactive else []
        return f"{' or '.join(ways)} in the {self.horizon} from a cut-off"

    def without_folders(self) -> Definition:
        """As a version stores it, with no path of the machine that trained it."""
        tables = {
            name: table.model_copy(update={"source": PurePath(table.source).name})
            for name, table in self.tables.items()
        }
        return self.model_copy(update={"tables": tables})
