"""What a history's dates allow: the day to score at, and the past cut-offs to learn from."""

from collections.abc import Iterator, Mapping
from itertools import count, islice, takewhile

from churn.days import MOST_CUT_OFFS, as_date
from churn.errors import InputError
from churn.history.coverage import Coverage
from churn.history.definition import Definition
from churn.history.rows import Tally
from churn.phrases import counted, listed

# A table may end this many days later than is ordinary for it. It is then seen from its own end.
_LATE = 7
# A cut-off needs this many days of events before it, and no hole in the last of them.
_WARM_UP = 60
_RECENT = 30
# Monthly cut-offs fall on different days of the month, this far apart.
_STAGGER = 11


class Calendar:
    """`as_of` is the day to score at. Raises `InputError` if a table ends long before it."""

    def __init__(
        self, definition: Definition, tallies: Mapping[str, Tally], as_of: int | None
    ) -> None:
        self._definition = definition
        self.remarks: list[str] = []
        for name in definition.dated:
            if not tallies[name].days:
                before = "" if as_of is None else f" before {as_date(as_of)}"
                raise InputError(f"{name} has no dated row{before} that counts as activity")
        self.coverages = {name: Coverage.of(tallies[name].days) for name in definition.dated}
        self.as_of = max(one.end for one in self.coverages.values()) if as_of is None else as_of
        for name, coverage in self.coverages.items():
            self._check_end(name, coverage, is_given=as_of is not None)
            self.remarks += _remarks(name, coverage)
        # The tables that show who left.
        self._witnesses = {n: c for n, c in self.coverages.items() if n == definition.left.inactive}
        if closed := definition.closed_table:
            closings = {day: n for day, n in tallies[closed].days.items() if day < self.as_of}
            self._witnesses |= {closed: Coverage.of(closings)} if closings else {}

    def require_features(self, longest: Mapping[str, int]) -> None:
        """Raises unless features can be had at `as_of`. `longest` are each table's windows."""
        if reason := self._no_features(self.as_of):
            raise InputError(f"cannot score as of {as_date(self.as_of)}: {reason}")
        self._check_closings()
        for name, coverage in self.coverages.items():
            days = self.as_of - coverage.start + coverage.quiet_at_first
            if days + _RECENT < longest.get(name, 0):
                self.remarks.append(
                    f"{name} starts on {as_date(coverage.start)}, and the model looks back"
                    f" {longest[name]} days; scores are sounder with the whole of that time"
                )

    def cut_offs(self) -> list[int]:
        """Those whose outcomes are known, oldest first. `remarks` gains why any is passed over."""
        start = min(coverage.start for coverage in self.coverages.values())
        steps = takewhile(lambda day: day >= start + self._warm_up, self._steps_back())
        found, passed_over = [], dict[str, list[int]]()
        for day in islice(steps, MOST_CUT_OFFS):
            if reason := self._no_features(day) or self._no_outcomes(day):
                passed_over.setdefault(reason, []).append(day)
            else:
                found.append(day)
        reasons = [
            f"{counted(len(days), 'cut-off')} not used, since {reason}:"
            f" {listed(map(as_date, sorted(days)), most=6)}"
            for reason, days in passed_over.items()
        ]
        self.remarks += reasons
        if not found:
            raise InputError(
                f"no cut-off has known outcomes: the data run from {as_date(start)}, outcomes are"
                f" known before {as_date(self._known_until())}, and it takes {self._warm_up} days"
                f" and then a horizon of {self._definition.horizon}"
                + "".join(f"; {reason}" for reason in reasons)
            )
        if self._known_until() < self.as_of - _LATE:
            self.remarks.append(f"Outcomes are known only before {as_date(self._known_until())}")
        return sorted(found)

    def outcome_spans(self) -> list[tuple[int, int]]:
        """The stretches in which all who left are known, each without its last day."""
        start = max((c.start - c.quiet_at_first for c in self._witnesses.values()), default=None)
        spans = [] if start is None else [(start, self._known_until())]
        for coverage in self._witnesses.values():
            spans = [part for span in spans for part in coverage.between_holes(*span)]
        if not spans or spans[0][0] >= spans[0][1]:
            raise InputError(f"the data do not show that anyone {self._definition.leaving}")
        return spans

    def spans(self) -> dict[str, int]:
        """The days that each table covers before `as_of`."""
        return {name: self.as_of - coverage.start for name, coverage in self.coverages.items()}

    @property
    def _warm_up(self) -> int:
        return min(_WARM_UP, 2 * self._definition.horizon_length.about)

    def _known_until(self) -> int:
        ends = [self.as_of]
        for name, coverage in self._witnesses.items():
            table = self._definition.tables[name]
            goes_on = not table.time and self.as_of <= coverage.end + coverage.quiet
            ends.append((self.as_of if goes_on else coverage.end) - table.lag_days)
        return min(ends)

    def _steps_back(self) -> Iterator[int]:
        """Pay and rent come on set days, so a model that saw only the 1st would misread the 20th.

        Monthly cut-offs therefore take turns through the month, unless all the data are monthly.
        """
        horizon, step = self._definition.horizon_length, self._definition.step
        known_until = self._known_until()
        is_monthly = all(coverage.spacing >= 28 for coverage in self.coverages.values())
        last = self.as_of if is_monthly and step.months else horizon.before(known_until)
        for back in count():
            stagger = _STAGGER * back % 28 if step.months and not is_monthly else 0
            if horizon.after(day := step.before(last, back) - stagger) <= known_until:
                yield day

    def _no_features(self, day: int) -> str | None:
        for name, coverage in self.coverages.items():
            table = self._definition.tables[name]
            edge, is_events = day - table.lag_days, table.kind == "events"
            needed = self._warm_up - coverage.quiet_at_first if is_events else coverage.spacing
            if edge < coverage.start + needed:
                return f"{name} starts only on {as_date(coverage.start + coverage.spacing - 1)}"
            if hole := coverage.hole_in(edge - (_RECENT if is_events else 1), edge):
                return _missing(name, hole)
        return None

    def _no_outcomes(self, day: int) -> str | None:
        for name, coverage in self._witnesses.items():
            what = name if name in self.coverages else str(self._definition.left.closed)
            if day < coverage.start - coverage.quiet_at_first:
                return f"{what} starts only on {as_date(coverage.start)}"
            if hole := coverage.hole_in(day, self._definition.horizon_length.after(day)):
                return _missing(what, hole)
        return None

    def _days_late(self, name: str, coverage: Coverage) -> int:
        """How much earlier the table ends than its lag and its ordinary silence explain."""
        return self.as_of - self._definition.tables[name].lag_days - coverage.end - coverage.quiet

    def _check_closings(self) -> None:
        """Those who have closed since an old export would lead the call list."""
        name = self._definition.closed_table or ""
        if not (coverage := self._witnesses.get(name)):
            return
        late = self._days_late(name, coverage)
        fact = (
            f"the closing dates in {name} end on {as_date(coverage.end - 1)}, so those who have"
            " closed since would be scored as customers"
        )
        if late > _RECENT:
            raise InputError(fact, f"export it again, or set {{as_of}} to {as_date(coverage.end)}")
        self.remarks += [fact] if late > _LATE else []

    def _check_end(self, name: str, coverage: Coverage, is_given: bool) -> None:
        late = self._days_late(name, coverage)
        ends = f"{name} ends on {as_date(coverage.end - 1)}"
        others = (
            f"{as_date(self.as_of)}"
            if is_given
            else f"the other data do, on {as_date(self.as_of - 1)}"
        )
        if late > _LATE:
            raise InputError(
                f"{ends}, long before {others}, so its customers would seem to have gone silent",
                f"export it again, or set {{as_of}} to {as_date(coverage.end)} or earlier",
            )
        if late > 0:
            self.remarks.append(f"{ends}, before {others}; its features are as of its own end")


def _missing(name: str, hole: tuple[int, int]) -> str:
    return f"{name} is missing from {as_date(hole[0])} to {as_date(hole[1] - 1)}"


def _remarks(name: str, coverage: Coverage) -> Iterator[str]:
    for hole in coverage.holes:
        yield f"{_missing(name, hole)}: it has next to no rows then, which is not taken as silence"
    if coverage.strays:
        yield (
            f"{name} has {counted(coverage.strays, 'stray row')} dated outside the time that it"
            f" covers, {as_date(coverage.start)} to {as_date(coverage.end - 1)}"
        )
