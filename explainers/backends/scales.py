"""Convert margin-scale attributions to other units. Every conversion preserves additivity."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from scipy import special

from explainers.backends.results import AttributionArray
from explainers.backends.selection import get_output_link, select_backend
from explainers.core.model_data import ModelData
from explainers.core.settings import Settings
from explainers.core.study import Study
from explainers.models.custom_links import AnyLink, CustomLink
from explainers.models.links import Link
from explainers.utils import progress
from explainers.utils.array_types import Floats

Unit = Literal["prediction", "additive", "score"]

_QUADRATURE_POINTS = 16
_MAX_QUADRATURE_INTERVAL = 4.0  # the margin range over which those points reach full precision


def list_units(study: Study) -> tuple[Unit, ...]:
    """Return the distinct units in which the study's results can be expressed."""
    link = select_backend(study.model_data).link
    if link is Link.IDENTITY:
        return ("prediction",)
    has_score = link is Link.LOGIT and study.model.task == "binary"
    return ("prediction", "additive", "score") if has_score else ("prediction", "additive")


def convert_prediction_to_unit(study: Study, prediction: float, unit: Unit) -> float | None:
    """Return `prediction`, such as a cutoff, in `unit`; None if it has no finite value there."""
    if unit == "prediction":
        return prediction
    margin = get_output_link(study.model_data, study.outcome_index).to_margin(prediction)
    if not np.isfinite(margin):
        return None
    offset, factor = compute_scorecard_scaling(study.settings) if unit == "score" else (0.0, 1.0)
    return float(offset + factor * margin)


def rescale_to_prediction(
    model_data: ModelData, output_index: int, get_attributions: Callable[[int], AttributionArray]
) -> AttributionArray:
    """Return the attributions of the output at `output_index` in the unit of `predict`.

    `get_attributions` returns any output's margin-scale attributions; softmax needs every class.
    """
    link = get_output_link(model_data, output_index)
    if link is Link.IDENTITY:
        return get_attributions(output_index)
    if link is not Link.SOFTMAX:
        return rescale_through_link(get_attributions(output_index), link)
    class_count = len(model_data.model.classes)
    by_class = []
    for class_index in range(class_count):
        with progress.track_step(class_index, class_count):
            by_class.append(get_attributions(class_index))
    return rescale_through_softmax(by_class, output_index)


def rescale_through_link(attributions: AttributionArray, link: AnyLink) -> AttributionArray:
    """Multiply each row by the mean slope of `link` between the baseline and the row's margin.

    The slope (p - p0) / (m - m0) is evaluated in a form that is stable for m near m0.
    """
    margin_deltas = attributions.values.sum(axis=1)
    lower = attributions.baseline + np.minimum(margin_deltas, 0)
    upper = attributions.baseline + np.maximum(margin_deltas, 0)
    if isinstance(link, CustomLink):
        slopes = link.compute_mean_slope(lower, upper)
    elif link is Link.LOGIT:
        slopes = special.expit(upper) * special.expit(-lower) * special.exprel(lower - upper)
    else:
        slopes = np.exp(upper) * special.exprel(lower - upper)
    baseline = float(link.to_prediction(np.array(attributions.baseline)))
    return _multiply_attributions(attributions, slopes[:, None], baseline)


def rescale_through_softmax(
    by_class: Sequence[AttributionArray], class_index: int
) -> AttributionArray:
    """Return the attributions of one class's probability, from those of every class's margin.

    The softmax Jacobian is averaged along the line from the baseline to each row. Standard errors
    are propagated as if the classes' sampling errors were independent.
    """
    baselines = np.array([result.baseline for result in by_class])
    margin_deltas = np.column_stack([result.values.sum(axis=1) for result in by_class])
    gradients = _average_softmax_gradient(baselines, margin_deltas, class_index)
    values = np.zeros_like(by_class[0].values)
    variances = []
    for slopes, result in zip(gradients.T, by_class, strict=True):
        values += slopes[:, None] * result.values
        if result.standard_errors is not None:
            variances.append(np.square(slopes[:, None] * result.standard_errors))
    worst_provenance = min(
        (result.provenance for result in by_class),
        key=lambda provenance: (provenance.exact, -(provenance.gap or 0)),
    )
    baseline = float(special.softmax(baselines)[class_index])
    errors = np.sqrt(np.sum(variances, axis=0)) if variances else None
    return AttributionArray(values, baseline, worst_provenance, errors)


def compute_scorecard_scaling(settings: Settings) -> tuple[float, float]:
    """Return the offset and the factor in `score = offset + factor * log_odds` of the outcome."""
    factor = settings.score.points_to_double / np.log(2)
    offset = settings.score.points - factor * np.log(settings.score.odds)
    return offset, factor if settings.wording.outcome_is == "good" else -factor


def rescale_to_score(log_odds: AttributionArray, scaling: tuple[float, float]) -> AttributionArray:
    """Return `log_odds` in score points, given the `scaling` of `compute_scorecard_scaling`."""
    offset, factor = scaling
    return _multiply_attributions(log_odds, np.array(factor), offset + factor * log_odds.baseline)


def _average_softmax_gradient(baselines: Floats, margin_deltas: Floats, class_index: int) -> Floats:
    """Integrate one class's gradient by Gauss-Legendre quadrature; shape (row, class)."""
    interval_counts = np.ceil(np.ptp(margin_deltas, axis=1) / _MAX_QUADRATURE_INTERVAL).clip(1)
    nodes, weights = np.polynomial.legendre.leggauss(_QUADRATURE_POINTS)
    one_hot = np.arange(len(baselines)) == class_index
    gradients = np.zeros_like(margin_deltas)
    for interval in range(int(interval_counts.max(initial=0))):
        row_indices = np.flatnonzero(interval_counts > interval)
        counts = interval_counts[row_indices, None]
        deltas = margin_deltas[row_indices]
        for node, weight in zip((nodes + 1) / 2, weights / 2, strict=True):
            probabilities = special.softmax(baselines + (interval + node) / counts * deltas, axis=1)
            gradients[row_indices] += (
                weight / counts * probabilities[:, [class_index]] * (one_hot - probabilities)
            )
    return gradients


def _multiply_attributions(
    attributions: AttributionArray, factors: Floats, baseline: float
) -> AttributionArray:
    errors = attributions.standard_errors
    scaled_errors = None if errors is None else errors * np.abs(factors)
    values = attributions.values * factors
    return AttributionArray(values, baseline, attributions.provenance, scaled_errors)
