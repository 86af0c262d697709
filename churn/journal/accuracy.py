"""Whether the scores that were given came true, month by month, or a version has decayed."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date
from math import hypot
from statistics import NormalDist

import numpy as np
import polars as pl
import sqlalchemy as sql

from churn.days import Duration, read_length
from churn.errors import InputError
from churn.journal import schema
from churn.journal.in_use import AccuracyInUse, Month, VersionInUse
from churn.journal.journal import Journal, log_action
from churn.journal.monthly import OutcomeIndex, first_scores, months
from churn.journal.versions import RecordedVersion, recorded_versions
from churn.outcomes.labelled import customer_numbers
from churn.records.schema import MIN_GROUP_SIZE
from churn.statistics.estimates import Z95
from churn.statistics.metrics import auc_with_interval

# The last month is tested, and the last three together: each for its AUC and for its rate.
_RECENT = 3
_Z = NormalDist().inv_cdf(1 - 0.01 / 4)
# Lesser changes come and go with the seasons.
_LEAST_FALL = 0.01
_LEAST_FACTOR = 1.5


def accuracy_in_use(journal: Journal, who: str, horizon: str | None = None) -> AccuracyInUse:
    """Keeps the figures for `/metrics`, and `horizon` for each version that has none of its own."""
    if horizon is not None:
        _give_horizon(journal, horizon, who)
    judged: dict[int, dict[date, pl.DataFrame]] = defaultdict(dict)
    left_out: dict[int, Counter[str]] = defaultdict(Counter)
    with journal.reading() as connection:
        versions, fates, every_month = (
            recorded_versions(connection),
            OutcomeIndex(connection),
            months(connection),
        )
    if fates.known_before is None:
        raise InputError("the journal has no outcomes; add them with `churn journal outcomes`")
    since = {
        one.id: one.manifest.period.unseen_from if one.manifest.period else date.min
        for one in versions.values()
        if one.horizon_length
    }
    for month in (month for month in every_month if month < fates.known_before):
        # A reading that lasted would hold up erasures.
        with journal.reading() as connection:
            firsts = first_scores(connection, month, since)
        for (number,), rows in firsts.partition_by("version", as_dict=True).items():
            rows, reasons = fates.of(rows, versions[number].horizon_length or Duration())
            judged[number] |= {month: rows} if len(rows) else {}
            left_out[number] += reasons
    found = AccuracyInUse(
        outcomes_known_before=fates.known_before,
        versions=tuple(_of_version(v, judged[v.id], left_out[v.id]) for v in versions.values()),
    )
    with journal.writing() as connection:
        connection.execute(schema.identity.update().values(accuracy=found.model_dump_json()))
        log_action(connection, who, "computed the accuracy in use")
    return found


def _give_horizon(journal: Journal, horizon: str, who: str) -> None:
    read_length(horizon, "horizon")
    with journal.writing() as connection:
        for one in recorded_versions(connection).values():
            if not one.manifest.horizon_length:
                given = sql.update(schema.versions).filter_by(id=one.id).values(horizon=horizon)
                connection.execute(given)
                log_action(connection, who, f"gave {one.name} a horizon of {horizon}")


def _of_version(
    version: RecordedVersion, judged: dict[date, pl.DataFrame], left_out: Counter[str]
) -> VersionInUse:
    recent = list(judged.items())[-_RECENT:]
    spells = [
        (" to ".join(dict.fromkeys(f"{m:%Y-%m}" for m, _ in (some[0], some[-1]))), some)
        for some in ([recent, recent[-1:]] if recent[1:] else [recent] if recent else [])
    ]
    pooled = {name: pl.concat(rows for _, rows in some) for name, some in spells}
    figures = (_figures(name, rows) for name, rows in pooled.items())
    usable = {one.month: one for one in figures if one.auc is not None}
    signs = [sign for name, now in usable.items() for sign in _decay(version, now, pooled[name])]
    if signs:
        verdict = f"has decayed: {signs[0]}"
    elif usable:
        now = next(iter(usable.values()))
        verdict = f"has not decayed beyond chance, in {now.month}, with an AUC of {now.auc:.3f}"
    elif not version.horizon_length:
        verdict = "cannot be judged without a horizon in days, weeks, months or years"
    elif judged:
        verdict = f"cannot be judged on fewer than {MIN_GROUP_SIZE} leavers or stayers"
    else:
        period = version.manifest.period
        since = f" from {period.unseen_from} on, after its training period," if period else ""
        verdict = f"cannot be judged: none of its scores{since} has a whole horizon of outcomes"
    return VersionInUse(
        model_version=version.name,
        horizon=version.horizon if version.horizon_length else None,
        auc_at_training=version.manifest.metrics.auc,
        months=tuple(_figures(f"{month:%Y-%m}", rows) for month, rows in judged.items()),
        left_out=dict(left_out),
        decayed=bool(signs) if usable else None,
        verdict=verdict,
    )


def _figures(name: str, rows: pl.DataFrame) -> Month:
    left, scores, weights = (rows[c].to_numpy() for c in ("left", "probability", "weight"))
    auc, interval = None, None
    if (
        min(rows.filter(left=side)["customer_id"].n_unique() for side in (True, False))
        >= MIN_GROUP_SIZE
    ):
        customers = customer_numbers(rows["customer_id"], len(rows))
        auc, interval = auc_with_interval(left, scores, customers, weights)
    return Month(
        month=name,
        customers=len(rows),
        leavers=int(left.sum()),
        predicted=np.average(scores, weights=weights),
        actual=np.average(left, weights=weights),
        auc=auc,
        auc_interval=interval,
    )


def _decay(version: RecordedVersion, now: Month, rows: pl.DataFrame) -> Iterator[str]:
    name, then = now.month, version.manifest.metrics
    assert now.auc is not None
    assert now.auc_interval
    margins = (
        max(auc - low, high - auc)
        for auc, (low, high) in ((now.auc, now.auc_interval), (then.auc, then.auc_interval))
    )
    if then.auc - now.auc > max(_Z * hypot(*margins) / Z95, _LEAST_FALL):
        yield f"its AUC was {now.auc:.3f} in {name}, against {then.auc:.3f} at training"
    # The training rate was itself measured, on so many leavers.
    excess = pl.col("weight") * (pl.col("left") - pl.col("probability"))
    by_customer = rows.group_by("customer_id").agg(excess.sum().alias("sum"))["sum"].to_numpy()
    expected = now.predicted * rows["weight"].to_numpy().sum()
    variance = max(by_customer @ by_customer, expected * (1 - now.predicted))
    error = np.sqrt(variance + expected**2 / version.manifest.provenance.training_leavers)
    low, high = sorted((now.actual, now.predicted))
    if abs(by_customer.sum()) > _Z * error and high > _LEAST_FACTOR * low:
        yield f"{now.actual:.1%} left in {name}, where it predicted {now.predicted:.1%}"
