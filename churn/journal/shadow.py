"""Replays the journal's records through a challenger, beside the active version."""

from datetime import date

import numpy as np
import polars as pl

from churn.days import Duration, as_date, as_day
from churn.errors import InputError
from churn.evaluation.contest import Contest, contest, unseen_from
from churn.formats.frames import FrameTable
from churn.journal.frames import frame_of
from churn.journal.journal import Journal, log_action
from churn.journal.latest import full_runs
from churn.journal.monthly import OutcomeIndex, first_scores, months
from churn.journal.schema import GONE
from churn.journal.versions import RecordedVersion, recorded_versions
from churn.models.version import ModelVersion
from churn.outcomes.labelled import customer_numbers
from churn.phrases import counted, listed
from churn.records.schema import Frozen
from churn.scoring.plausibility import scores_of


class Shift(Frozen):
    """How scores would change, for each current customer's first record of their last month."""

    customers: int
    mean_now: float
    mean_then: float
    mean_change: float
    verdicts_changed: int
    riskiest_tenth_kept: float


class Shadow(Frozen):
    """`now` is of the active version, and `then` of the challenger."""

    active: str
    challenger: str
    shift: Shift
    contest: Contest | None = None
    remarks: tuple[str, ...]


def compare(journal: Journal, active: ModelVersion, challenger: ModelVersion, who: str) -> Shadow:
    with journal.writing() as connection:
        log_action(connection, who, f"replayed the scores through {challenger.version}")
    with journal.reading() as connection:
        versions, every_month = recorded_versions(connection), months(connection)
        fates, last_runs = OutcomeIndex(connection), full_runs(connection)[-1:]
        gone = frame_of(connection, GONE)["customer_id"]
    if not every_month:
        raise InputError("the journal has no scores to replay")
    usable, remarks = _usable(versions, (challenger, active))
    frames = []
    for month in every_month:
        with journal.reading() as connection:
            firsts = first_scores(connection, month, dict.fromkeys(usable, date.min), inputs=True)
        firsts = firsts.sort("as_of", "version").unique("customer_id", keep="first")
        for (number,), rows in firsts.partition_by("version", as_dict=True).items():
            table = FrameTable("the journal", versions[number].cells(rows["inputs"]))
            replayed = {"now": scores_of(active, table), "then": scores_of(challenger, table)}
            frames.append(rows.select("customer_id", "as_of", **replayed))
    if not frames:
        raise InputError(
            "; ".join(["the journal has no record that both can score", *remarks]),
            "`churn evaluate` compares them on a later table or history, with {against}",
        )
    every = pl.concat(frames)
    rows = every.drop_nans()
    if refused := len(every) - len(rows):
        which = challenger if every["then"].is_nan().any() else active
        remarks.append(
            f"{which.version} would refuse {refused:,} of {counted(len(every), 'record')}"
        )
    if rows.is_empty():
        raise InputError(remarks[-1])
    since = min([as_date(int(rows["as_of"].to_numpy().max())), *(run.as_of for run in last_runs)])
    current = rows.filter(pl.col("as_of") >= as_day(since.replace(day=1)))
    if len(staying := current.filter(~pl.col("customer_id").is_in(gone.implode()))):
        current = staying
    horizons = [_horizon(model, versions) for model in (active, challenger)]
    found = _contest(fates, rows, (active, challenger), horizons)
    return Shadow(
        active=active.version,
        challenger=challenger.version,
        shift=_shift(current.sort("as_of").unique("customer_id", keep="last"), active, challenger),
        contest=None if isinstance(found, str) else found,
        remarks=(*remarks, f"Neither can be called better: {found}")
        if isinstance(found, str)
        else remarks,
    )


def _usable(
    versions: dict[int, RecordedVersion], models: tuple[ModelVersion, ...]
) -> tuple[list[int], list[str]]:
    """The versions whose records have every field. A blank in place of one would mislead."""
    usable, remarks = [], []
    for one in versions.values():
        lacks = []
        for model in models:
            places = model.validator.matcher.match(one.manifest.record_schema.names).fields
            if names := [n for n, at in zip(model.schema.names, places, strict=True) if at is None]:
                lacks.append(f"{listed(names, 40)}, which {model.version} needs")
        usable += [] if lacks else [one.id]
        remarks += [f"The records of {one.name} lack {lacks[0]}"] if lacks else []
    return usable, remarks


def _shift(rows: pl.DataFrame, active: ModelVersion, challenger: ModelVersion) -> Shift:
    now, then, tenth = rows["now"].to_numpy(), rows["then"].to_numpy(), -(-len(rows) // 10)
    ours, theirs = (
        {*rows.top_k(tenth, by=[by, "customer_id"])["customer_id"]} for by in ("now", "then")
    )
    return Shift(
        customers=len(rows),
        mean_now=now.mean(),
        mean_then=then.mean(),
        mean_change=np.abs(then - now).mean(),
        verdicts_changed=((now > active.threshold) != (then > challenger.threshold)).sum(),
        riskiest_tenth_kept=len(ours & theirs) / tenth,
    )


def _horizon(model: ModelVersion, versions: dict[int, RecordedVersion]) -> Duration | None:
    given = (one.horizon for one in versions.values() if one.sha256 == model.sha256)
    return Duration.parse(next(given, model.manifest.horizon))


def _contest(
    fates: OutcomeIndex,
    rows: pl.DataFrame,
    models: tuple[ModelVersion, ...],
    horizons: list[Duration | None],
) -> Contest | str:
    """Or the reason why there can be none."""
    if fates.known_before is None:
        return "the journal has no outcomes"
    if not horizons[0] or horizons[0] != horizons[1]:
        return "they need the same horizon, in days, weeks, months or years"
    since = max(unseen_from(model.manifest) for model in models)
    rows, _ = fates.of(rows.filter(pl.col("as_of") >= as_day(since)), horizons[0])
    left, now, then, weights = (rows[c].to_numpy() for c in ("left", "now", "then", "weight"))
    customers = customer_numbers(rows["customer_id"], len(rows))
    return contest(left, now, then, customers, rows["as_of"].to_numpy(), weights) or (
        f"one of them may have learned from what happened before {since}, and too few scores from"
        " then on have outcomes"
    )
