"""Fills in the report's template."""

import re
from collections.abc import Sequence

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from churn.evaluation.evaluate import Evaluation
from churn.models.effects import EffectsManifest
from churn.models.version import ModelVersion
from churn.outcomes.labelled import Labelled
from churn.records.schema import MIN_GROUP_SIZE, Floats
from churn.records.sensitive import sensitive_fields
from churn.report import breakdowns, charts
from churn.statistics.parity import Audited

_TEMPLATES = Environment(
    loader=PackageLoader("churn.report", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["f"] = lambda value, spec: "–" if value is None else format(value, spec)
_TEMPLATES.filters["css"] = lambda text: re.sub(r"[^\w .:-]", lambda c: f"\\{ord(c[0]):06x}", text)


def _render(template: str, **values: object) -> str:
    """A table that is too wide for the screen scrolls by itself. No user's text holds a `<`."""
    page = _TEMPLATES.get_template(template).render(values)
    return page.replace("<table", '<div class="scroll" tabindex="0"><table').replace(
        "</table>", "</table></div>"
    )


def render_report(
    model: ModelVersion,
    judged: Labelled,
    scores: Floats,
    protected: Sequence[Audited],
    *,
    training: Labelled | None = None,
    later: Evaluation | None = None,
) -> str:
    """For a new version, give its `training` rows; for a later file, that file's evaluation.

    `scores` are for the `judged` rows, from a model that has not seen them. `protected` have a
    value for each row of their table.
    """
    manifest = model.manifest
    described = judged if training is None else training
    thresholds = sorted({*(np.arange(1, 10) / 10).tolist(), 0.05, model.threshold})
    enough = judged.is_crowd(judged.left) and judged.is_crowd(~judged.left)
    return _render(
        "report.html.jinja",
        model=model,
        manifest=manifest,
        later=later,
        metrics=(later or manifest).metrics,
        baselines=(later or manifest).baselines,
        cut_offs=(later or manifest).cut_offs,
        time_charts=charts.cut_off_charts((later or manifest).cut_offs),
        sentences=model.schema.sentences,
        thresholds={at: breakdowns.verdicts(judged, scores, at) for at in thresholds},
        enough=enough,
        curves=charts.ranking_charts(judged, scores) if enough else [],
        epoch_charts=charts.epoch_charts(manifest.epochs),
        described=described,
        distributions=breakdowns.distributions(model, described),
        drivers=breakdowns.drivers(model, judged),
        comparisons=list(breakdowns.comparisons(model, judged, scores, protected)),
        sensitive=sensitive_fields(model.schema),
        smallest_group=MIN_GROUP_SIZE,
    )


def render_effects(name: str, manifest: EffectsManifest, by_effect: Floats, by_risk: Floats) -> str:
    """The curves are of customers kept, as more and more are called in each order."""
    return _render(
        "effects.html.jinja",
        name=name,
        manifest=manifest,
        qini=charts.qini_chart(by_effect, by_risk),
        sensitive=sensitive_fields(manifest.record_schema),
    )
