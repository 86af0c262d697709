"""Renders the reports of a churn model and of an effects model as HTML."""

import re
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from churn.evaluation.evaluate import Evaluation
from churn.models.effects import EffectsManifest
from churn.models.version import ModelVersion
from churn.outcomes.labelled import Labelled
from churn.records.schema import MIN_GROUP_SIZE, Floats
from churn.records.sensitive import sensitive_fields
from churn.report import breakdowns, charts
from churn.statistics.parity import Audited

# The report has a row for each of these thresholds, and for the model's own.
_THRESHOLDS = 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9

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
    """Fills in a template, and wraps each table so that a wide one scrolls by itself."""
    page = _TEMPLATES.get_template(template).render(values)
    # Replacing is safe, since the template has escaped every `<` in a user's text.
    page = page.replace("<table", '<div class="scroll" tabindex="0"><table')
    return page.replace("</table>", "</table></div>")


def render_report(
    model: ModelVersion,
    judged: Labelled,
    scores: Floats,
    protected: Sequence[Audited],
    *,
    training: Labelled | None = None,
    later: Evaluation | None = None,
) -> str:
    """The report of a churn model, as one HTML page.

    Args:
        model: The version to report on.
        judged: The rows on which it is measured.
        scores: The scores of those rows, from a model that has not seen them.
        protected: The columns to compare groups by, with a value for each row of the whole table.
        training: The training rows, if the report is for a new version.
        later: The evaluation of a later file, if the report is for that file.
    """
    manifest = model.manifest
    measured = later or manifest
    described = judged if training is None else training
    thresholds = sorted({*_THRESHOLDS, model.threshold})
    enough = judged.is_crowd(judged.left) and judged.is_crowd(~judged.left)
    return _render(
        "report.html.jinja",
        model=model,
        manifest=manifest,
        later=later,
        metrics=measured.metrics,
        baselines=measured.baselines,
        cut_offs=measured.cut_offs,
        time_charts=charts.cut_off_charts(measured.cut_offs),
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
    """The report of an effects model, as one HTML page.

    `by_effect` and `by_risk` are the customers kept as more and more are called in each order.
    """
    return _render(
        "effects.html.jinja",
        name=name,
        manifest=manifest,
        qini=charts.qini_chart(by_effect, by_risk),
        sensitive=sensitive_fields(manifest.record_schema),
    )
