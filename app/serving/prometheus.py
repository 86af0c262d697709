"""The service's counts in Prometheus's text format."""

from collections.abc import Iterator
from dataclasses import dataclass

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

CONTENT_TYPE = "text/plain; version=0.0.4"


def expose(traffic: Traffic, served: MonitoredModel) -> bytes:
    return generate_latest(_Snapshot(traffic, served))


@dataclass
class _Snapshot(Collector):
    traffic: Traffic
    served: MonitoredModel

    def collect(self) -> Iterator[Metric]:
        yield from _traffic(self.traffic)
        yield from _drift(self.served)
        yield from _scoring(self.served)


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
    while others in names:
        others = f"({others})"
    for field, count in zip([*names, others], served.refusals.total(), strict=True):
        refusals.add_metric([version, field], count)
    scores = HistogramMetricFamily("churn_probability", "Scores given.", labels=[label])
    *at_most, millionths = served.scores.total()
    buckets = [*zip(map(str, SCORE_BOUNDS), at_most, strict=True), ("+Inf", at_most[-1])]
    scores.add_metric([version], buckets, millionths / 1e6)
    yield from (info, refusals, scores)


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
