"""Shadow scoring: replays the journal's records through a challenger and the active version."""

from datetime import date

import numpy as np
import polars as pl

from churn.days import Duration, as_date, as_day
from churn.departures import Departures
from churn.errors import InputError
from churn.evaluation.contest import Contest, contest, unseen_from
from churn.formats.frames import FrameTable
from churn.journal.calls import Calls
from churn.journal.departures import recorded_departures
from churn.journal.frames import frame_of
from churn.journal.journal import Journal, log_action
from churn.journal.latest import full_runs
from churn.journal.monthly import first_scores, months, with_outcomes
from churn.journal.schema import GONE
from churn.journal.versions import RecordedVersion, recorded_versions
from churn.models.version import ModelVersion
from churn.outcomes.labelled import customer_numbers
from churn.phrases import counted, listed
from churn.records.schema import Frozen
from churn.scoring.plausibility import scores_of


class Shift(Frozen):
    """How the current customers' scores would change, from `now` to `then` under the challenger.

    Each customer counts once, by the first record of their last month.
    """

    customers: int
    mean_now: float
    mean_then: float
    mean_change: float
    verdicts_changed: int
    riskiest_tenth_kept: float


class Shadow(Frozen):
    """A challenger beside the active version. There is a `contest` once outcomes allow one."""

    active: str
    challenger: str
    shift: Shift
    contest: Contest | None = None
    remarks: tuple[str, ...]


def compare(journal: Journal, active: ModelVersion, challenger: ModelVersion, who: str) -> Shadow:
    """Says how the challenger would change the scores, and which version is the more accurate."""
    with journal.writing() as connection:
        log_action(connection, who, f"replayed the scores through {challenger.version}")
    with journal.reading() as connection:
        versions, every_month = recorded_versions(connection), months(connection)
        departures, calls = recorded_departures(connection), Calls(connection)
        last_run_days = [run.as_of for run in full_runs(connection)[-1:]]
        gone = frame_of(connection, GONE)["customer_id"]
    if not every_month:
        raise InputError("the journal has no scores to replay", code="no_scores")
    usable, remarks = _usable(versions, (challenger, active))
    frames = []
    for month in every_month:
        with journal.reading() as connection:
            scores = first_scores(connection, month, dict.fromkeys(usable, date.min), inputs=True)
        scores = scores.sort("as_of", "version").unique("customer_id", keep="first")
        for (number,), rows in scores.partition_by("version", as_dict=True).items():
            table = FrameTable("the journal", versions[number].cells(rows["inputs"]))
            now, then = scores_of(active, table), scores_of(challenger, table)
            frames.append(rows.select("customer_id", "as_of", now=now, then=then))
    if not frames:
        raise InputError(
            "; ".join(["the journal has no record that both can score", *remarks]),
            "`churn evaluate` compares them on a later table or history, with {against}",
            code="no_replayable_records",
        )
    replayed = pl.concat(frames)
    rows = replayed.drop_nans()
    if refused := len(replayed) - len(rows):
        refuser = challenger if replayed["then"].is_nan().any() else active
        remarks.append(
            f"{refuser.version} would refuse {refused:,} of {counted(len(replayed), 'record')}"
        )
    if rows.is_empty():
        raise InputError(remarks[-1], code="no_replayable_records")

    horizons = [_horizon(model, versions) for model in (active, challenger)]
    result, obstacle = _contest(departures, calls, rows, (active, challenger), horizons)
    if obstacle:
        remarks.append(f"Neither can be called better: {obstacle}")
    return Shadow(
        active=active.version,
        challenger=challenger.version,
        shift=_shift(_current(rows, last_run_days, gone), active, challenger),
        contest=result,
        remarks=tuple(remarks),
    )


def _usable(
    versions: dict[int, RecordedVersion], models: tuple[ModelVersion, ...]
) -> tuple[list[int], list[str]]:
    """The versions whose records have every field that the models need, and remarks on the others.

    Scoring a blank in place of a missing field would mislead.
    """
    usable, remarks = [], []
    for version in versions.values():
        for model in models:
            places = model.validator.matcher.match(version.manifest.record_schema.names).fields
            fields = zip(model.schema.names, places, strict=True)
            if missing := [name for name, place in fields if place is None]:
                remarks.append(
                    f"The records of {version.name} lack {listed(missing, 40)},"
                    f" which {model.version} needs"
                )
                break
        else:
            usable.append(version.id)
    return usable, remarks


def _current(rows: pl.DataFrame, last_run_days: list[date], gone: pl.Series) -> pl.DataFrame:
    """The last row of each customer who was scored since the month of the last full run began.

    Those who have left are dropped, unless that would leave no one.
    """
    since = min([as_date(int(rows["as_of"].to_numpy().max())), *last_run_days])
    recent = rows.filter(pl.col("as_of") >= as_day(since.replace(day=1)))
    staying = recent.filter(~pl.col("customer_id").is_in(gone.implode()))
    return (staying if len(staying) else recent).sort("as_of").unique("customer_id", keep="last")


def _shift(rows: pl.DataFrame, active: ModelVersion, challenger: ModelVersion) -> Shift:
    now, then, tenth = rows["now"].to_numpy(), rows["then"].to_numpy(), -(-len(rows) // 10)
    riskiest_now, riskiest_then = (
        {*rows.top_k(tenth, by=[by, "customer_id"])["customer_id"]} for by in ("now", "then")
    )
    return Shift(
        customers=len(rows),
        mean_now=now.mean(),
        mean_then=then.mean(),
        mean_change=np.abs(then - now).mean(),
        verdicts_changed=((now > active.threshold) != (then > challenger.threshold)).sum(),
        riskiest_tenth_kept=len(riskiest_now & riskiest_then) / tenth,
    )


def _horizon(model: ModelVersion, versions: dict[int, RecordedVersion]) -> Duration | None:
    recorded = (v.horizon_length for v in versions.values() if v.sha256 == model.sha256)
    return next(recorded, model.manifest.horizon_length)


def _contest(
    departures: Departures,
    calls: Calls,
    rows: pl.DataFrame,
    models: tuple[ModelVersion, ...],
    horizons: list[Duration | None],
) -> tuple[Contest | None, str | None]:
    """Compares the two on outcomes that neither has learned from, or else says why it cannot."""
    if departures.known.until is None:
        return None, "the journal has no outcomes"
    if not horizons[0] or horizons[0] != horizons[1]:
        return None, "they need the same horizon, in days, weeks, months or years"
    since = max(unseen_from(model.manifest) for model in models)
    unseen = rows.filter(pl.col("as_of") >= as_day(since))
    rows, _ = with_outcomes(unseen, departures, calls, horizons[0])
    left, now, then, weights = (rows[c].to_numpy() for c in ("left", "now", "then", "weight"))
    customers = customer_numbers(rows["customer_id"], len(rows))
    if result := contest(left, now, then, customers, rows["as_of"].to_numpy(), weights):
        return result, None
    return None, (
        f"one of them may have learned from what happened before {since}, and too few scores from"
        " then on have outcomes"
    )
