"""Works out what a history's dates allow: the day to score at, and the cut-offs to learn from."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from itertools import count, islice, takewhile

from churn.days import MOST_CUT_OFFS, as_date, as_day
from churn.errors import InputError, Notice
from churn.history.coverage import Coverage, Stretch
from churn.history.definition import Definition
from churn.history.rows import Tally
from churn.phrases import counted, listed

# The four limits below were chosen by judgement.
# A table may end this much earlier than is usual for it, since exports are made on different days.
_MOST_DAYS_LATE = 7
# Closing dates may end this much earlier. A month's leavers are few among those who are scored.
_MOST_DAYS_LATE_FOR_CLOSINGS = 30
# A cut-off needs this many days of events before it, which hold a monthly payment twice.
_WARM_UP_DAYS = 60
# Recent activity says most about leaving, so this many days before a cut-off may have no hole.
_RECENT_DAYS = 30

# A table that is shorter than the model's longest window by up to a month earns no notice.
_MOST_DAYS_SHORT = 30
_SHORTEST_MONTH = 28
# Each monthly cut-off moves by this many days. It shares no factor with 28, so all days get a turn.
_STAGGER_DAYS = 11


class Calendar:
    """The days that a history's tables cover, and the cut-offs that those allow.

    Args:
        definition: The history's tables and its rule of leaving.
        tallies: What each table's rows held.
        as_of: The day to score at. By default it is the day after the data end.
        notify: Takes each notice, from the constructor and from the methods.

    Raises:
        InputError: If a dated table has no rows, or ends long before `as_of`.
    """

    def __init__(
        self,
        definition: Definition,
        tallies: Mapping[str, Tally],
        as_of: date | None,
        notify: Callable[[Notice], None],
    ) -> None:
        self._definition, self._notify = definition, notify
        for name in definition.dated:
            if not tallies[name].days:
                before = "" if as_of is None else f" before {as_of}"
                fact = f"{name} has no dated row{before} that counts as activity"
                raise InputError(fact, code="no_activity")
        self.coverages = {name: Coverage.of(tallies[name].days) for name in definition.dated}
        data_end = max(coverage.end for coverage in self.coverages.values())
        self.as_of = as_of or as_date(data_end)
        self._day_number = as_day(self.as_of)
        for name, coverage in self.coverages.items():
            self._check_end(name, coverage, is_given=as_of is not None)
            self._report_gaps(name, coverage)
        # The coverage of each table that shows who left.
        self._outcome_coverages: dict[str, Coverage] = {}
        if name_of_activity := definition.left.inactive:
            self._outcome_coverages[name_of_activity] = self.coverages[name_of_activity]
        if closed := definition.closed_table:
            days = tallies[closed].days.items()
            if closings := {day: rows for day, rows in days if day < self._day_number}:
                self._outcome_coverages[closed] = Coverage.of(closings)

    def require_features(self, longest_windows: Mapping[str, int]) -> None:
        """Raises `InputError` unless features can be computed at `as_of`."""
        if reason := self._why_no_features(self._day_number):
            fact = f"cannot score as of {self.as_of}: {reason}"
            raise InputError(fact, code="day_not_covered")
        self._check_closings()
        for name, coverage in self.coverages.items():
            days = self._day_number - coverage.start + coverage.quiet_at_first
            if days + _MOST_DAYS_SHORT < longest_windows.get(name, 0):
                fact = (
                    f"{name} starts on {as_date(coverage.start)}, and the model looks back"
                    f" {longest_windows[name]} days; scores are sounder with the whole of that time"
                )
                self._notify(Notice("short_history", fact))

    def cut_offs(self) -> list[int]:
        """The cut-offs whose outcomes are known, oldest first. A notice names any passed over."""
        start = min(coverage.start for coverage in self.coverages.values())
        steps = takewhile(lambda day: day >= start + self._warm_up, self._steps_back())
        usable, passed_over = [], defaultdict(list)
        for day in islice(steps, MOST_CUT_OFFS):
            if reason := self._why_no_features(day) or self._why_no_outcomes(day):
                passed_over[reason].append(day)
            else:
                usable.append(day)
        reasons = [
            f"{counted(len(days), 'cut-off')} not used, since {reason}:"
            f" {listed(map(as_date, sorted(days)), most=6)}"
            for reason, days in passed_over.items()
        ]
        known_until = self._known_until()
        if not usable:
            fact = (
                f"no cut-off has known outcomes: the data run from {as_date(start)}, outcomes are"
                f" known before {as_date(known_until)}, and it takes {self._warm_up} days"
                f" and then a horizon of {self._definition.horizon}"
            )
            raise InputError("; ".join([fact, *reasons]), code="no_cut_offs")
        for reason in reasons:
            self._notify(Notice("cut_offs_not_covered", reason))
        if known_until < self._day_number - _MOST_DAYS_LATE:
            fact = f"Outcomes are known only before {as_date(known_until)}"
            self._notify(Notice("outcomes_end_early", fact))
        return sorted(usable)

    def outcome_spans(self) -> list[Stretch]:
        """The stretches of days in which everyone who left is known."""
        coverages = self._outcome_coverages.values()
        starts = [coverage.start - coverage.quiet_at_first for coverage in coverages]
        spans = [(max(starts), self._known_until())] if starts else []
        for coverage in coverages:
            spans = [part for span in spans for part in coverage.between_holes(*span)]
        if not spans or spans[0][0] >= spans[0][1]:
            fact = f"the data do not show that anyone {self._definition.leaving}"
            raise InputError(fact, code="no_leavers")
        return spans

    def spans(self) -> dict[str, int]:
        """How many days each dated table covers before `as_of`."""
        return {
            name: self._day_number - coverage.start for name, coverage in self.coverages.items()
        }

    @property
    def _warm_up(self) -> int:
        """The days of events that a cut-off needs. For a short horizon, two horizons will do."""
        return min(_WARM_UP_DAYS, 2 * self._definition.horizon_length.about)

    def _known_until(self) -> int:
        """The first day for which it is not known who left."""
        ends = [self._day_number]
        for name, coverage in self._outcome_coverages.items():
            table = self._definition.tables[name]
            # Closings are rare, so an ordinary silence after the last is not the table's end.
            goes_on = not table.time and self._day_number <= coverage.end + coverage.quiet
            ends.append((self._day_number if goes_on else coverage.end) - table.lag_days)
        return min(ends)

    def _steps_back(self) -> Iterator[int]:
        """Each cut-off whose horizon has passed, from the latest backwards, without end.

        Monthly cut-offs take turns through the month, unless all the data are monthly. Pay and
        rent come on set days, so a model that saw only the 1st would misread the 20th.
        """
        horizon, step = self._definition.horizon_length, self._definition.step
        known_until = self._known_until()
        is_monthly = all(table.spacing >= _SHORTEST_MONTH for table in self.coverages.values())
        last = self._day_number if is_monthly and step.months else horizon.before(known_until)
        for back in count():
            day = step.before(last, back)
            if step.months and not is_monthly:
                day -= _STAGGER_DAYS * back % _SHORTEST_MONTH
            if horizon.after(day) <= known_until:
                yield day

    def _why_no_features(self, day: int) -> str | None:
        for name, coverage in self.coverages.items():
            table = self._definition.tables[name]
            edge, is_events = day - table.lag_days, table.kind == "events"
            needed = self._warm_up - coverage.quiet_at_first if is_events else coverage.spacing
            if edge < coverage.start + needed:
                return f"{name} starts only on {as_date(coverage.start + coverage.spacing - 1)}"
            if hole := coverage.hole_in(edge - (_RECENT_DAYS if is_events else 1), edge):
                return _missing(name, hole)
        return None

    def _why_no_outcomes(self, day: int) -> str | None:
        for name, coverage in self._outcome_coverages.items():
            source = name if name in self.coverages else str(self._definition.left.closed)
            if day < coverage.start - coverage.quiet_at_first:
                return f"{source} starts only on {as_date(coverage.start)}"
            if hole := coverage.hole_in(day, self._definition.horizon_length.after(day)):
                return _missing(source, hole)
        return None

    def _days_late(self, name: str, coverage: Coverage) -> int:
        """How much earlier the table ends than its lag and its ordinary silence explain."""
        return (
            self._day_number
            - self._definition.tables[name].lag_days
            - coverage.end
            - coverage.quiet
        )

    def _check_closings(self) -> None:
        """Refuses old closing dates, since those who have closed since would lead the call list."""
        name = self._definition.closed_table or ""
        if not (coverage := self._outcome_coverages.get(name)):
            return
        late = self._days_late(name, coverage)
        fact = (
            f"the closing dates in {name} end on {as_date(coverage.end - 1)}, so those who have"
            " closed since would be scored as customers"
        )
        if late > _MOST_DAYS_LATE_FOR_CLOSINGS:
            advice = f"export it again, or set {{as_of}} to {as_date(coverage.end)}"
            raise InputError(fact, advice, code="closings_end_early")
        if late > _MOST_DAYS_LATE:
            self._notify(Notice("closings_end_early", fact))

    def _check_end(self, name: str, coverage: Coverage, is_given: bool) -> None:
        """Refuses a table that ends long before `as_of`, which the user gave if `is_given`."""
        late = self._days_late(name, coverage)
        ends = f"{name} ends on {as_date(coverage.end - 1)}"
        if is_given:
            expected = str(self.as_of)
        else:
            expected = f"the other data do, on {as_date(self._day_number - 1)}"
        if late > _MOST_DAYS_LATE:
            raise InputError(
                f"{ends}, long before {expected}, so its customers would seem to have gone silent",
                f"export it again, or set {{as_of}} to {as_date(coverage.end)} or earlier",
                code="table_ends_early",
            )
        if late > 0:
            fact = f"{ends}, before {expected}; its features are as of its own end"
            self._notify(Notice("table_ends_early", fact))

    def _report_gaps(self, name: str, coverage: Coverage) -> None:
        for hole in coverage.holes:
            fact = (
                f"{_missing(name, hole)}: it has next to no rows then,"
                " which is not taken as silence"
            )
            self._notify(Notice("missing_days", fact))
        if coverage.strays:
            fact = (
                f"{name} has {counted(coverage.strays, 'stray row')} dated outside the time that it"
                f" covers, {as_date(coverage.start)} to {as_date(coverage.end - 1)}"
            )
            self._notify(Notice("stray_rows", fact))


def _missing(name: str, hole: Stretch) -> str:
    return f"{name} is missing from {as_date(hole[0])} to {as_date(hole[1] - 1)}"
