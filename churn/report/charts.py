"""The report's line charts, as points in a unit square. The template draws them."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from churn.evaluation.baselines import LOGISTIC
from churn.evaluation.cut_offs import LAST_SEEN
from churn.models.manifest import CutOff, Epoch
from churn.outcomes.labelled import Labelled
from churn.records.schema import MIN_GROUP_SIZE, Floats
from churn.statistics.metrics import calibration, calibration_bins, ranking

# A line is thinned to this many points, which still looks smooth and keeps the file small.
_MOST_POINTS = 150
# An axis is divided into this many steps, or into fewer if its ticks must be whole numbers.
_STEPS = 5
# The calibration chart ends at the first of these that holds all its points.
_CALIBRATION_ENDS = 0.05, 0.1, 0.25, 0.5, 1
_SHORT_NAMES = {LOGISTIC: "logistic", LAST_SEEN: "last seen"}


@dataclass(frozen=True)
class Line:
    """One line of a chart. Its `role` sets its style: `main`, `second` or `reference`."""

    name: str
    role: str
    points: list[tuple[float, float]]


@dataclass(frozen=True)
class Axis:
    """An axis from `low` to `high`. `spec` is the format of its ticks' labels."""

    title: str
    low: float = 0
    high: float = 1
    spec: str = ".0%"

    @property
    def ticks(self) -> list[tuple[float, str]]:
        steps = _STEPS
        if self.spec == ".0f":
            steps = next(n for n in range(_STEPS, 0, -1) if (self.high - self.low) % n == 0)
        values = np.linspace(self.low, self.high, steps + 1)
        return [(self.place(value), format(value, self.spec)) for value in values]

    def place(self, value: float) -> float:
        """Where a value lies along the axis, from 0 to 1."""
        return float((value - self.low) / (self.high - self.low))


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    x: Axis
    y: Axis
    lines: list[Line]


def _line(
    name: str, xs: Floats | Sequence[float], ys: Floats | Sequence[float], role: str = "main"
) -> Line:
    kept = np.unique(np.linspace(0, len(xs) - 1, min(len(xs), _MOST_POINTS)).astype(int))
    return Line(name, role, [(float(xs[place]), float(ys[place])) for place in kept])


def ranking_charts(judged: Labelled, scores: Floats) -> list[Chart]:
    """The charts of gains, calibration, ROC, and precision against recall."""
    left, order = judged.left, np.argsort(-scores, kind="stable")
    # Precision is drawn only once enough customers are flagged that it reveals no one's outcome.
    first_rows = np.sort(np.unique(judged.customers[order], return_index=True)[1])
    flagged, caught = ranking(left, scores)
    recall, rate = caught / caught[-1], float(left.mean())
    is_enough = flagged > first_rows[MIN_GROUP_SIZE - 1]
    bins = calibration_bins(scores)
    shown = [judged.is_crowd(bins == place) for place in np.unique(bins)]
    predicted, observed = (means[shown] for means in calibration(left, scores)[:2])
    highest = max([0, *predicted, *observed])
    top = next(end for end in _CALIBRATION_ENDS if end >= highest)
    chance = _line("chance", [0, 1], [0, 1], "reference")
    recall_axis = Axis("Leavers found (recall)")
    return [
        Chart(
            "Gains",
            "Calling the riskiest first, how many of the leavers are reached.",
            Axis("Customers called"),
            recall_axis,
            [_line("model", flagged / flagged[-1], recall), chance],
        ),
        Chart(
            "Calibration",
            "Ten groups of equal size. On the diagonal, a probability means what it says.",
            Axis("Mean probability", 0, top),
            Axis("Share who left", 0, top),
            [
                _line("model", predicted, observed),
                _line("perfect", [0, top], [0, top], "reference"),
            ],
        ),
        Chart(
            "ROC",
            "Each point is a threshold. The area under the curve is the AUC.",
            Axis("Stayers flagged"),
            recall_axis,
            [_line("model", (flagged - caught) / (flagged - caught)[-1], recall), chance],
        ),
        Chart(
            "Precision and recall",
            "Finding more of the leavers means that fewer of those flagged do leave.",
            recall_axis,
            Axis("Flagged who left (precision)"),
            [
                _line("model", recall[is_enough], caught[is_enough] / flagged[is_enough]),
                _line("chance", [0, 1], [rate, rate], "reference"),
            ],
        ),
    ]


def qini_chart(by_effect: Floats, by_risk: Floats) -> Chart:
    """Customers kept as more are called, in order of effect and in order of risk."""
    called, both = np.linspace(0, 1, len(by_effect)), np.r_[by_effect, by_risk]
    # The axis has the smallest round step with which it holds both curves.
    steps = (digit * 10**power for power in range(4) for digit in (1, 2, 5))
    step = next(s for s in steps if np.ceil(both.max() / s) - np.floor(both.min() / s) <= _STEPS)
    low = float(np.floor(both.min() / step) * step)
    return Chart(
        "Qini curve",
        "Where a line falls, the calls drive customers away.",
        Axis("Customers called"),
        Axis("Kept, of 1,000 customers", low, low + _STEPS * step, ".0f"),
        [
            _line("by effect", called, by_effect),
            _line("by risk", called, by_risk, "second"),
            _line("at random", [0, 1], [0, by_effect[-1]], "reference"),
        ],
    )


def cut_off_charts(cut_offs: Sequence[CutOff]) -> list[Chart]:
    """Charts of AUC and churn over time. There are none unless two cut-offs were measured."""
    shown = [cut_off for cut_off in cut_offs if cut_off.day and cut_off.rankings]
    days = [cut_off.day for cut_off in shown if cut_off.day]
    if len(shown) < 2:
        return []
    since = [(day - days[0]).days for day in days]
    x = Axis(f"Days since {days[0]}", 0, _STEPS * ceil(since[-1] / _STEPS), ".0f")
    aucs = {name: [cut_off.rankings[name].auc for cut_off in shown] for name in shown[0].rankings}
    predicted = [cut_off.predicted for cut_off in shown]
    actual = [cut_off.leavers / cut_off.rows for cut_off in shown]
    roles = "main", "second", "reference"
    lowest = min(0.5, np.floor(min(map(min, aucs.values())) * 10) / 10)
    return [
        Chart(
            "AUC by cut-off",
            "A line that falls is a model that ages.",
            x,
            Axis("AUC", lowest, 1, ".2f"),
            [
                _line(_SHORT_NAMES.get(name, name), since, values, role)
                for (name, values), role in zip(aucs.items(), roles, strict=False)
            ],
        ),
        Chart(
            "Churn by cut-off",
            "Where the lines part, money that is computed from the probabilities is off.",
            x,
            Axis("Share who left", 0, np.ceil(max(*predicted, *actual) * 20) / 20),
            [_line("predicted", since, predicted), _line("actual", since, actual, "second")],
        ),
    ]


def epoch_charts(epochs: Sequence[Epoch]) -> list[Chart]:
    """Charts of loss and accuracy by epoch. A network solved in one step has none."""
    if len(epochs) < 2:
        return []
    numbers, charts = list(range(1, len(epochs) + 1)), []
    for name, title, spec in (("loss", "Log loss", ".3f"), ("accuracy", "Accuracy", ".1%")):
        training = [getattr(epoch, name) for epoch in epochs]
        validation = [getattr(epoch, f"validation_{name}") for epoch in epochs]
        low, high = min(training + validation), max(training + validation)
        y = Axis(title, np.floor(low * 100) / 100, np.floor(high * 100 + 1) / 100, spec)
        lines = [
            _line("training", numbers, training),
            _line("validation", numbers, validation, "second"),
        ]
        charts.append(
            Chart(f"{title} by epoch", "", Axis("Epoch", 0, len(epochs), ".0f"), y, lines)
        )
    return charts
