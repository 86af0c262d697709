"""The report's line charts, as points in a unit square. The template draws them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from churn.evaluation.baselines import LOGISTIC
from churn.evaluation.cut_offs import LAST_SEEN
from churn.models.manifest import CutOff, Epoch
from churn.outcomes.labelled import Labelled
from churn.records.schema import MIN_GROUP_SIZE, Floats
from churn.statistics.metrics import calibration, calibration_bins, ranking

_MOST_POINTS = 150
_SHORT = {LOGISTIC: "logistic", LAST_SEEN: "last seen"}


@dataclass(frozen=True)
class Line:
    """`role` is `main`, `second` or `reference`."""

    name: str
    role: str
    points: list[tuple[float, float]]


@dataclass(frozen=True)
class Axis:
    title: str
    low: float = 0
    high: float = 1
    spec: str = ".0%"

    @property
    def ticks(self) -> list[tuple[float, str]]:
        steps = 5
        if self.spec == ".0f":
            steps = next(n for n in (5, 4, 3, 2, 1) if (self.high - self.low) % n == 0)
        values = np.linspace(self.low, self.high, steps + 1)
        return [(self.place(value), format(value, self.spec)) for value in values]

    def place(self, value: float) -> float:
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
    left, order = judged.left, np.argsort(-scores, kind="stable")
    # Precision is drawn from the point at which a crowd of customers is flagged.
    firsts = np.sort(np.unique(judged.customers[order], return_index=True)[1])
    flagged, caught = ranking(left, scores)
    recall, rate = caught / caught[-1], float(left.mean())
    crowd = flagged > firsts[MIN_GROUP_SIZE - 1]
    bins = calibration_bins(scores)
    shown = [judged.is_crowd(bins == place) for place in np.unique(bins)]
    predicted, observed = (each[shown] for each in calibration(left, scores)[:2])
    top = next(end for end in (0.05, 0.1, 0.25, 0.5, 1) if end >= max([0, *predicted, *observed]))
    chance = _line("chance", [0, 1], [0, 1], "reference")
    found = Axis("Leavers found (recall)")
    return [
        Chart(
            "Gains",
            "Calling the riskiest first, how many of the leavers are reached.",
            Axis("Customers called"),
            found,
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
            found,
            [_line("model", (flagged - caught) / (flagged - caught)[-1], recall), chance],
        ),
        Chart(
            "Precision and recall",
            "Finding more of the leavers means that fewer of those flagged do leave.",
            found,
            Axis("Flagged who left (precision)"),
            [
                _line("model", recall[crowd], caught[crowd] / flagged[crowd]),
                _line("chance", [0, 1], [rate, rate], "reference"),
            ],
        ),
    ]


def qini_chart(by_effect: Floats, by_risk: Floats) -> Chart:
    called, both = np.linspace(0, 1, len(by_effect)), np.r_[by_effect, by_risk]
    steps = (each * 10**power for power in range(4) for each in (1, 2, 5))
    step = next(s for s in steps if np.ceil(both.max() / s) - np.floor(both.min() / s) <= 5)
    low = float(np.floor(both.min() / step) * step)
    return Chart(
        "Qini curve",
        "Where a line falls, the calls drive customers away.",
        Axis("Customers called"),
        Axis("Kept, of 1,000 customers", low, low + 5 * step, ".0f"),
        [
            _line("by effect", called, by_effect),
            _line("by risk", called, by_risk, "second"),
            _line("at random", [0, 1], [0, by_effect[-1]], "reference"),
        ],
    )


def cut_off_charts(cut_offs: Sequence[CutOff]) -> list[Chart]:
    """None for fewer than two cut-offs with enough leavers."""
    shown = [one for one in cut_offs if one.day and one.rankings]
    days = [one.day for one in shown if one.day]
    if len(shown) < 2:
        return []
    since = [(day - days[0]).days for day in days]
    x = Axis(f"Days since {days[0]}", 0, 5 * -(-since[-1] // 5), ".0f")
    aucs = {name: [one.rankings[name].auc for one in shown] for name in shown[0].rankings}
    predicted, actual = [one.predicted for one in shown], [one.leavers / one.rows for one in shown]
    roles = "main", "second", "reference"
    lowest = min(0.5, np.floor(min(map(min, aucs.values())) * 10) / 10)
    return [
        Chart(
            "AUC by cut-off",
            "A line that falls is a model that ages.",
            x,
            Axis("AUC", lowest, 1, ".2f"),
            [
                _line(_SHORT.get(name, name), since, each, role)
                for (name, each), role in zip(aucs.items(), roles, strict=False)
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
    """None for a network that was solved in one step."""
    if len(epochs) < 2:
        return []
    numbers, charts = list(range(1, len(epochs) + 1)), []
    for name, title, spec in (("loss", "Log loss", ".3f"), ("accuracy", "Accuracy", ".1%")):
        ours, theirs = ([getattr(e, key) for e in epochs] for key in (name, f"validation_{name}"))
        low, high = min(ours + theirs), max(ours + theirs)
        y = Axis(title, np.floor(low * 100) / 100, np.floor(high * 100 + 1) / 100, spec)
        lines = [_line("training", numbers, ours), _line("validation", numbers, theirs, "second")]
        charts.append(
            Chart(f"{title} by epoch", "", Axis("Epoch", 0, len(epochs), ".0f"), y, lines)
        )
    return charts
