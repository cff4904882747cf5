"""The `cliffs` check: jumps in an effect curve between nearly equal feature values."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from explainers.analysis.audit.checks.evidence import format_feature_list, make_effect_plotter
from explainers.analysis.audit.findings import Finding, Metric
from explainers.analysis.audit.perturbation import list_continuous_features
from explainers.analysis.audit.trimmed_curves import (
    CurveSegment,
    compute_trimmed_curve,
    list_top_ordered_features,
)
from explainers.analysis.dependence.text import format_change_magnitude, format_curve_point
from explainers.core import grids
from explainers.core.feature_stats import get_column_stats
from explainers.core.study import Study
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import join_sentences, translate

_MIN_JUMP_OF_RANGE = 0.4  # of the curve's range
_MIN_JUMP_OF_STD = 0.1  # of the predictions' standard deviation
_MAX_INTERVAL_FRACTION = 0.05  # of the feature's range, and of the rows
_NEAR_MAX_FRACTION = 0.85  # the narrowest interval with this much of the largest jump is reported


def check_discontinuities(study: Study) -> Iterator[Finding]:
    """Report a narrow interval that holds much of an important feature's whole effect.

    Every tree model is a step function, so a step alone is not reported.
    """
    formatter = StudyFormatter(study)
    continuous_features = list_continuous_features(study)
    features = [name for name in list_top_ordered_features(study) if name in continuous_features]
    if not features:
        return
    jumps = {name: _find_largest_jump(study, name) for name in features}
    segments = {name: segment for name, (segment, _) in jumps.items() if segment}
    if not segments:
        largest_jump = max(
            (metric for _, metric in jumps.values()), key=lambda metric: metric.value
        )
        message = translate("No leading column's curve has a cliff.")
        yield Finding("cliffs", "passed", message, metrics={"jump": largest_jump})
        return
    top_feature, *other_features = sorted(segments, key=lambda name: -abs(segments[name].change))
    message = _format_jump(formatter, top_feature, segments[top_feature])
    if other_features:
        others_sentence = translate(
            "There are others in {columns}.", columns=format_feature_list(study, other_features)
        )
        message = join_sentences([message, others_sentence])
    chart = make_effect_plotter(study, top_feature)
    metrics = {"jump": jumps[top_feature][1]}
    yield Finding("cliffs", "note", message, (top_feature, *other_features), chart, metrics=metrics)


def _format_jump(formatter: StudyFormatter, feature: str, segment: CurveSegment) -> str:
    start, end = (
        format_curve_point(formatter, feature, value) for value in (segment.start, segment.end)
    )
    shows_raw_values = start == end and not formatter.is_hidden(feature)
    params = {
        "column": formatter.format_column_in_sentence(feature),
        "start": segment.start if shows_raw_values else start,
        "end": segment.end if shows_raw_values else end,
        "quantity": formatter.get_output_label("prediction"),
        "amount": format_change_magnitude(formatter, segment.change, "prediction"),
    }
    if segment.change > 0:
        return translate(
            "There is a cliff in {column}: from {start} to {end}, the {quantity} jumps by "
            "{amount}.",
            **params,
        )
    return translate(
        "There is a cliff in {column}: from {start} to {end}, the {quantity} drops by {amount}.",
        **params,
    )


def _find_largest_jump(study: Study, feature: str) -> tuple[CurveSegment | None, Metric]:
    """Return the largest jump's segment (None if it is below the limit), and its metric."""
    curve = compute_trimmed_curve(study, feature)
    stats = get_column_stats(study, feature)
    if len(curve.values) < 2:
        return None, Metric(0)
    coordinates = grids.to_finite_float_array(pd.Index(curve.values), stats)
    fractions_below = np.array([stats.compute_fraction_below(value) for value in curve.values])
    fractions_above = np.array([stats.compute_fraction_above(value) for value in curve.values])
    # The matrices are indexed by [start, end].
    widths = coordinates - coordinates[:, None]
    fractions_between = fractions_below + fractions_above[:, None] - 1
    is_narrow = (
        (widths > 0)
        & (widths <= _MAX_INTERVAL_FRACTION * np.ptp(coordinates))
        & (fractions_between <= _MAX_INTERVAL_FRACTION)
    )
    jumps = np.abs(curve.predictions - curve.predictions[:, None]) * is_narrow
    min_jump = max(
        _MIN_JUMP_OF_RANGE * np.ptp(curve.predictions), _MIN_JUMP_OF_STD * study.predictions.std()
    )
    metric = Metric(jumps.max(), {"note": float(min_jump)})
    if jumps.max() <= min_jump:
        return None, metric
    flat_index = np.where(jumps >= _NEAR_MAX_FRACTION * jumps.max(), widths, np.inf).argmin()
    start, end = divmod(int(flat_index), len(coordinates))
    return curve.get_segment(start, end), metric
