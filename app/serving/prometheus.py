"""The service's counts in Prometheus's text format."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time

from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from app.serving.monitored_model import SCORE_BOUNDS, MonitoredModel
from app.telemetry.traffic import OTHER, SECONDS, STATUSES, Traffic
from churn.journal.in_use import AccuracyInUse

CONTENT_TYPE = "text/plain; version=0.0.4"

# Accuracy is given only for the latest months, which bounds the number of series.
_MONTHS = 24
# Each month's figures of accuracy in use, with their help texts.
_IN_USE = {
    "customers": "Those whose first score of the month can be judged.",
    "leavers": "Those of them who left within the horizon.",
    "predicted": "Their mean score.",
    "actual": "The share of them who left.",
    "auc": "The AUC of their scores.",
}


def expose(traffic: Traffic, served: MonitoredModel, accuracy: AccuracyInUse | None) -> bytes:
    """The body of `/metrics`, with the totals of all workers."""
    return generate_latest(_Snapshot(traffic, served, accuracy))


@dataclass
class _Snapshot(Collector):
    traffic: Traffic
    served: MonitoredModel
    accuracy: AccuracyInUse | None

    def collect(self) -> Iterator[Metric]:
        yield from _traffic(self.traffic)
        yield from _drift(self.served)
        yield from _scoring(self.served)
        if writer := self.served.writer:
            yield GaugeMetricFamily("churn_journal_up", "1 if it can be written.", not writer.fault)
        if self.accuracy:
            yield from _in_use(self.accuracy)


def _traffic(traffic: Traffic) -> Iterator[Metric]:
    requests = CounterMetricFamily(
        "churn_requests", "Requests answered.", labels=["route", "status"]
    )
    latency = HistogramMetricFamily(
        "churn_request_duration_seconds", "Time to answer.", labels=["route"]
    )
    for route, row in zip(traffic.routes, traffic.counters.total(), strict=True):
        for status, count in zip(STATUSES, row, strict=False):
            if count:
                requests.add_metric([route, str(status)], count)
        if row.any():
            buckets = zip(
                [*map(str, SECONDS), "+Inf"], row[len(STATUSES) : -1].cumsum(), strict=True
            )
            latency.add_metric([route], list(buckets), row[-1] / 1e6)
    yield from (requests, latency)


def _scoring(served: MonitoredModel) -> Iterator[Metric]:
    version, label = served.model.version, "model_version"
    info = GaugeMetricFamily("churn_model_info", "The version in service.", labels=[label])
    info.add_metric([version], 1)
    refusals = CounterMetricFamily("churn_refusals", "Refused cells.", labels=[label, "field"])
    names, others = served.model.schema.names, OTHER
    while others in names:  # A field may itself be named "other".
        others = f"({others})"
    for field, count in zip([*names, others], served.refusals.total(), strict=True):
        refusals.add_metric([version, field], count)
    scores = HistogramMetricFamily("churn_probability", "Scores given.", labels=[label])
    *at_most, millionths = served.scores.total()
    buckets = [*zip(map(str, SCORE_BOUNDS), at_most, strict=True), ("+Inf", at_most[-1])]
    scores.add_metric([version], buckets, millionths / 1e6)
    yield from (info, refusals, scores)


def _in_use(accuracy: AccuracyInUse) -> Iterator[Metric]:
    known = datetime.combine(accuracy.outcomes_known_before, time(), UTC).timestamp()
    yield GaugeMetricFamily("churn_outcomes_known_before_seconds", "As a Unix time.", known)
    # Where a name was used twice, the later version has it.
    versions = {version.model_version: version for version in accuracy.versions}
    decayed = GaugeMetricFamily("churn_in_use_decayed", "1 if so.", labels=["model_version"])
    for name, version in versions.items():
        if version.decayed is not None:
            decayed.add_metric([name], version.decayed)
    yield decayed
    for figure, meaning in _IN_USE.items():
        gauge = GaugeMetricFamily(
            f"churn_in_use_{figure}", meaning, labels=["model_version", "month"]
        )
        for name, version in versions.items():
            for month in version.months[-_MONTHS:]:
                if (value := getattr(month, figure)) is not None:
                    gauge.add_metric([name, month.month], value)
        yield gauge


def _drift(served: MonitoredModel) -> Iterator[Metric]:
    drift = served.drift()
    yield GaugeMetricFamily("churn_drift_rows", "Recent customers that drift rests on.", drift.rows)
    psi = GaugeMetricFamily("churn_drift_psi", "Population stability index.", labels=["field"])
    moved = GaugeMetricFamily("churn_drift_detected", "1 if moved or broken.", labels=["field"])
    for shift in drift.fields:
        psi.add_metric([shift.field], shift.psi)
        moved.add_metric([shift.field], shift.status != "stable")
    if drift.status != "too few rows":
        yield from (psi, moved)
