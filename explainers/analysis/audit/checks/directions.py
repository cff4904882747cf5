"""The `directions` check: effect curves against the directions that the glossary expects."""

from collections.abc import Iterator

import numpy as np

from explainers.analysis.audit.attribution_sample import compute_ungrouped_shares
from explainers.analysis.audit.checks.evidence import format_feature_list, make_effect_plotter
from explainers.analysis.audit.findings import Finding, Metric, Severity
from explainers.analysis.audit.trimmed_curves import CurveSegment, compute_trimmed_curve
from explainers.analysis.dependence.text import format_change_magnitude, format_curve_point
from explainers.core.feature_stats import get_column_stats
from explainers.core.study import Study
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate

_MIN_IMPORTANCE_SHARE = 0.01
_MIN_REVERSAL = 0.5  # of the curve's range


def check_directions(study: Study) -> Iterator[Finding]:
    """Report a net change in the wrong direction as a warning, and a large reversal as a note."""
    formatter = StudyFormatter(study)
    shares = compute_ungrouped_shares(study)
    constrained_features = [
        name
        for name in shares.index
        if formatter.get_glossary_entry(name).direction
        and get_column_stats(study, name).kind != "category"
    ]
    if not constrained_features:
        message = translate(
            "Expected directions: say in the glossary, on the Settings page, which columns "
            "should raise or lower the outcome."
        )
        yield Finding("directions", "skipped", message)
        return
    important_features = [
        name for name in constrained_features if shares[name] >= _MIN_IMPORTANCE_SHARE
    ]
    findings = list(
        filter(None, (_assess_direction(formatter, name) for name in important_features))
    )
    violations = [finding for finding in findings if finding.severity != "passed"]
    if violations:
        yield from violations
        return
    message = translate(
        "No effect of note runs against the direction expected of {columns}.",
        columns=format_feature_list(study, constrained_features),
    )
    reversal = max((finding.metrics["reversal"].value for finding in findings), default=0)
    metrics = {"reversal": Metric(reversal, {"note": _MIN_REVERSAL})}
    yield Finding("directions", "passed", message, tuple(constrained_features), metrics=metrics)


def _assess_direction(formatter: StudyFormatter, feature: str) -> Finding | None:
    """Return None for a flat curve. The metrics are shares of the curve's range."""
    curve = compute_trimmed_curve(formatter.study, feature)
    should_increase = formatter.get_glossary_entry(feature).direction == "raises"
    oriented_values = curve.predictions if should_increase else -curve.predictions
    if len(oriented_values) < 2 or not np.ptp(oriented_values):
        return None
    # The segment of the maximum drawdown.
    end = int((np.maximum.accumulate(oriented_values) - oriented_values).argmax())
    segment = curve.get_segment(int(oriented_values[: end + 1].argmax()), end)
    net_change = (oriented_values[-1] - oriented_values[0]) / np.ptp(oriented_values)
    metrics = {
        "reversal": Metric(
            abs(segment.change) / float(np.ptp(oriented_values)), {"note": _MIN_REVERSAL}
        ),
        "net_change": Metric(net_change, {"warning": 0}, higher_is_better=True),
    }
    severity: Severity = "passed"
    if metrics["reversal"].is_breached("note"):
        severity = "warning" if net_change < 0 else "note"
    message = _format_reversal(formatter, feature, segment)
    chart = make_effect_plotter(formatter.study, feature)
    return Finding("directions", severity, message, (feature,), chart, metrics=metrics)


def _format_reversal(formatter: StudyFormatter, feature: str, segment: CurveSegment) -> str:
    params = {
        "quantity": formatter.get_output_label("prediction"),
        "column": formatter.format_column_in_sentence(feature),
        "amount": format_change_magnitude(formatter, segment.change, "prediction"),
        "start": format_curve_point(formatter, feature, segment.start),
        "end": format_curve_point(formatter, feature, segment.end),
    }
    if segment.change < 0:
        return translate(
            "The {quantity} should rise with {column}, but falls by {amount} between {start} "
            "and {end}.",
            **params,
        )
    return translate(
        "The {quantity} should fall with rising {column}, but rises by {amount} between {start} "
        "and {end}.",
        **params,
    )
