"""Measures each version's accuracy in use, month by month, and says whether it has decayed."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date
from math import hypot
from statistics import NormalDist

import numpy as np
import polars as pl
import sqlalchemy as sql

from churn.days import Duration, as_date
from churn.errors import InputError
from churn.journal import schema
from churn.journal.calls import Calls
from churn.journal.departures import recorded_departures
from churn.journal.in_use import AccuracyInUse, Month, VersionInUse
from churn.journal.journal import Journal, log_action
from churn.journal.monthly import first_scores, months, with_outcomes
from churn.journal.versions import RecordedVersion, recorded_versions
from churn.outcomes.labelled import customer_numbers
from churn.records.schema import MIN_GROUP_SIZE
from churn.statistics.estimates import Z95
from churn.statistics.metrics import auc_with_interval

# Decay is looked for in the last month, and in this many last months together.
_RECENT_MONTHS = 3
# Each of those two is tested for its AUC and for its rate. The four tests share a 1% chance of a
# false alarm.
_Z = NormalDist().inv_cdf(1 - 0.01 / 4)
# Smaller changes than these come and go with the seasons. Both were chosen by judgement.
_MIN_AUC_FALL = 0.01
_MIN_RATE_FACTOR = 1.5


def accuracy_in_use(journal: Journal, who: str, horizon: Duration | None = None) -> AccuracyInUse:
    """Judges each version's scores by the outcomes, and stores the figures for `/metrics`.

    A `horizon` is stored too, for each version that has none of its own.
    """
    if horizon is not None:
        _give_horizon(journal, horizon, who)
    with journal.reading() as connection:
        versions, every_month = recorded_versions(connection), months(connection)
        departures, calls = recorded_departures(connection), Calls(connection)
    if departures.known.until is None:
        advice = "add them with `churn journal outcomes`"
        raise InputError("the journal has no outcomes", advice, code="no_outcomes")
    known_before = as_date(departures.known.until)
    horizons = {v.id: v.horizon_length for v in versions.values() if v.horizon_length}
    since = {number: _unseen_from(versions[number]) for number in horizons}

    judged: dict[int, dict[date, pl.DataFrame]] = defaultdict(dict)
    left_out: dict[int, Counter[str]] = defaultdict(Counter)
    for month in (month for month in every_month if month < known_before):
        # Each month has a transaction of its own, since a long one would hold up erasures.
        with journal.reading() as connection:
            scores = first_scores(connection, month, since)
        for (number,), rows in scores.partition_by("version", as_dict=True).items():
            rows, reasons = with_outcomes(rows, departures, calls, horizons[number])
            left_out[number] += reasons
            if len(rows):
                judged[number][month] = rows
    accuracy = AccuracyInUse(
        outcomes_known_before=known_before,
        versions=tuple(_of_version(v, judged[v.id], left_out[v.id]) for v in versions.values()),
    )
    with journal.writing() as connection:
        connection.execute(schema.identity.update().values(accuracy=accuracy.model_dump_json()))
        log_action(connection, who, "computed the accuracy in use")
    return accuracy


def _unseen_from(version: RecordedVersion) -> date:
    """The first day whose outcomes the version cannot have learned from."""
    return version.manifest.period.unseen_from if version.manifest.period else date.min


def _give_horizon(journal: Journal, horizon: Duration, who: str) -> None:
    with journal.writing() as connection:
        for version in recorded_versions(connection).values():
            if not version.manifest.horizon_length:
                update = sql.update(schema.versions).filter_by(id=version.id)
                connection.execute(update.values(horizon=str(horizon)))
                log_action(connection, who, f"gave {version.name} a horizon of {horizon}")


def _recent_periods(judged: dict[date, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """The rows of the last few months together, and then of the last alone, by period."""
    recent, periods = list(judged)[-_RECENT_MONTHS:], {}
    if len(recent) > 1:
        name = f"{recent[0]:%Y-%m} to {recent[-1]:%Y-%m}"
        periods[name] = pl.concat(judged[month] for month in recent)
    if recent:
        periods[f"{recent[-1]:%Y-%m}"] = judged[recent[-1]]
    return periods


def _of_version(
    version: RecordedVersion, judged: dict[date, pl.DataFrame], left_out: Counter[str]
) -> VersionInUse:
    periods = _recent_periods(judged)
    recent_figures = [_figures(name, rows) for name, rows in periods.items()]
    usable = [figures for figures in recent_figures if figures.auc is not None]
    signs = [sign for now in usable for sign in _signs_of_decay(version, now, periods[now.month])]
    if signs:
        verdict = f"has decayed: {signs[0]}"
    elif usable:
        now = usable[0]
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
    class_sizes = [rows.filter(left=side)["customer_id"].n_unique() for side in (True, False)]
    if min(class_sizes) >= MIN_GROUP_SIZE:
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


def _signs_of_decay(version: RecordedVersion, now: Month, rows: pl.DataFrame) -> Iterator[str]:
    """Describes a fall in the AUC, and a wrong churn rate, where either is beyond chance."""
    name, then = now.month, version.manifest.metrics
    assert now.auc is not None
    assert now.auc_interval
    margins = (
        max(auc - low, high - auc)
        for auc, (low, high) in ((now.auc, now.auc_interval), (then.auc, then.auc_interval))
    )
    if then.auc - now.auc > max(_Z * hypot(*margins) / Z95, _MIN_AUC_FALL):
        yield f"its AUC was {now.auc:.3f} in {name}, against {then.auc:.3f} at training"
    excess = pl.col("weight") * (pl.col("left") - pl.col("probability"))
    by_customer = rows.group_by("customer_id").agg(excess.sum().alias("sum"))["sum"].to_numpy()
    expected = now.predicted * rows["weight"].to_numpy().sum()
    variance = max(by_customer @ by_customer, expected * (1 - now.predicted))
    # The second term is the error of the training rate, which was itself only measured.
    error = np.sqrt(variance + expected**2 / version.manifest.provenance.training_leavers)
    low, high = sorted((now.actual, now.predicted))
    if abs(by_customer.sum()) > _Z * error and high > _MIN_RATE_FACTOR * low:
        yield f"{now.actual:.1%} left in {name}, where it predicted {now.predicted:.1%}"
