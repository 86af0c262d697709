"""Results go to standard output; progress and remarks go to standard error."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import msgspec

from app.encoding import encode
from churn.errors import Notice
from churn.models.manifest import CutOff
from churn.statistics.metrics import Metrics

if TYPE_CHECKING:
    from churn.evaluation.contest import Contest

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_SINGULAR = {"limits": "limit", "aliases": "alias"}


def _safe(text: str) -> str:
    """A table's text must not move the cursor or start a new line."""
    return _CONTROLS.sub(" ", text)


def _line(line: str | Notice) -> str:
    return _safe(line if isinstance(line, str) else line.worded(as_option))


def show(*lines: str | Notice) -> None:
    """Prints a result."""
    for line in lines:
        print(_line(line))


def say(*lines: str | Notice) -> None:
    """Prints a remark, on standard error."""
    sys.stdout.flush()
    for line in lines:
        # In one write, so that a worker's log cannot come between a line and its end.
        sys.stderr.write(_line(line) + "\n")


def print_json(result: object) -> None:
    """Prints a result as the service would send it, with indents."""
    print(msgspec.json.format(encode(result)).decode())


def as_option(parameter: str) -> str:
    return "--" + _SINGULAR.get(parameter, parameter).replace("_", "-")


def show_table(rows: Sequence[Sequence[object]]) -> None:
    """Aligned columns. One very long cell does not widen the rest."""
    texts = [[str(cell) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), 40) for column in zip(*texts, strict=True)]
    show(*("  " + "  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in texts))


def show_metrics(named: dict[str, Metrics]) -> None:
    header = "", "AUC", "95% interval", "accuracy", "precision", "recall", "F1", "log loss"
    rows = [
        (
            name,
            f"{m.auc:.4f}",
            "{:.3f} to {:.3f}".format(*m.auc_interval),
            *(f"{share:.2%}" for share in (m.accuracy, m.precision, m.recall)),
            f"{m.f1:.3f}",
            f"{m.log_loss:.4f}",
        )
        for name, m in named.items()
    ]
    show_table([header, *rows])


def show_cut_offs(cut_offs: Sequence[CutOff]) -> None:
    rivals = next((list(one.rankings)[1:] for one in cut_offs if one.rankings), [])
    rows = [["cut-off", "rows", "predicted", "actual", "AUC", "95% interval", "lift", *rivals]]
    for one in cut_offs:
        row = [
            str(one.day or "all"),
            f"{one.rows:,}",
            f"{one.predicted:.1%}",
            f"{one.leavers / one.rows:.1%}",
        ]
        if one.rankings:
            ours, *theirs = one.rankings.values()
            row += [f"{ours.auc:.3f}", "{:.3f} to {:.3f}".format(*ours.auc_interval)]
            row += [f"{ours.lift:.1f}", *(f"{each.auc:.3f}" for each in theirs)]
        rows.append(row + [""] * (len(rows[0]) - len(row)))
    if cut_offs:
        show("")
        show_table(rows)


def show_contest(contest: Contest, active: str, challenger: str) -> None:
    show(
        f"From {contest.first} to {contest.last}, which neither has learned from, on"
        f" {contest.rows:,} rows with {contest.leavers:,} leavers:"
    )
    figures = zip((active, challenger), contest.auc, contest.log_loss, strict=True)
    show_table([("", "AUC", "log loss"), *((n, f"{a:.4f}", f"{b:.4f}") for n, a, b in figures)])
    verdict = {"active": active, "challenger": challenger}.get(contest.better)
    show(
        f"The AUC changes by {contest.auc[1] - contest.auc[0]:+.4f}"
        " (paired 95% interval {:+.4f} to {:+.4f}). ".format(*contest.interval)
        + (f"{verdict} is better." if verdict else "Neither is clearly better.")
    )


@contextmanager
def progress(*, log_stages: bool = False) -> Iterator[Callable[[str, float], None]]:
    """A bar on a terminal. Elsewhere nothing, or with `log_stages` a line as each stage starts."""
    if not sys.stderr.isatty():
        yield lambda stage, share: say(f"{stage}...") if log_stages and not share else None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Reading the table", total=1)
        yield lambda stage, share: bar.update(task, description=stage, completed=share)
