"""The `calibration` check: mean predictions against observed outcomes, in quantile bins."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from explainers.analysis.audit.checks.evidence import format_row_coverage
from explainers.analysis.audit.evaluation import EvaluationSet, build_evaluation_set
from explainers.analysis.audit.findings import Finding, Metric
from explainers.analysis.dependence.text import format_change_magnitude
from explainers.core.binning import BinnedMeans, compute_quantile_bin_means
from explainers.core.model_data import get_model_outputs
from explainers.core.study import Study
from explainers.presentation import number_formats
from explainers.presentation.basic_plots import plot_lines
from explainers.presentation.captions import append_weight_sentence
from explainers.presentation.chart import Chart
from explainers.presentation.chart_data import format_prediction_heading
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.theme import Theme
from explainers.utils.array_types import Floats
from explainers.utils.i18n import translate
from explainers.utils.weights import Weights, apply_weights, compute_total_weight, compute_variance

_MAX_BIN_COUNT = 10
_ROWS_PER_BIN = 30
_TIE_TOLERANCE = 0.01  # standard deviations of the target

_MAX_ROW_COUNT = 1_000_000
_MAX_CALIBRATION_ERROR = 0.15  # of the target's standard deviation: 0.06 at an outcome rate of 0.2
_ALPHA = 0.001


@dataclass(frozen=True)
class CalibrationCurve:
    """Quantile `bins` of the prediction, with the columns `rows`, `predicted` and `observed`."""

    bins: pd.DataFrame
    calibration_error: float  # the mean absolute residual of the bins, weighted by rows
    p_value: float  # of a chi-squared test of the residuals
    row_count: int


def compute_calibration_curve(study: Study, evaluation_set: EvaluationSet) -> CalibrationCurve:
    """Compare the outcome's probability, or a regression's prediction, with `y_true`."""
    predicted = get_model_outputs(study.model_data)[evaluation_set.row_indices, study.outcome_index]
    observed = evaluation_set.y_true
    weights = evaluation_set.weights
    bins = _bin_predictions(predicted, weights)
    if evaluation_set.is_regression:
        variance = compute_variance(observed - predicted, weights)
        return _build_calibration_curve(bins, bins.means, observed, variance, weights)
    is_outcome = (observed == study.outcome_index).astype(float)
    return _build_calibration_curve(
        bins, bins.means, is_outcome, bins.means * (1 - bins.means), weights
    )


def compute_coverage_calibration(
    study: Study, evaluation_set: EvaluationSet, quantile: float
) -> CalibrationCurve:
    """Compare the share of true values that a quantile regression covers with `quantile`.

    A true value that equals its prediction may count on either side, as a discrete target needs.
    """
    predicted, y_true = study.predictions[evaluation_set.row_indices], evaluation_set.y_true
    weights = evaluation_set.weights
    bins = _bin_predictions(predicted, weights)
    is_tied = np.abs(y_true - predicted) <= _TIE_TOLERANCE * np.sqrt(
        compute_variance(y_true, weights)
    )
    is_below = (y_true < predicted) & ~is_tied
    below_counts, tie_counts = (
        np.bincount(bins.bin_indices, apply_weights(mask, weights)) for mask in (is_below, is_tied)
    )
    tie_weights = (
        (quantile * bins.row_counts - below_counts) / np.where(tie_counts, tie_counts, 1)
    ).clip(0, 1)
    is_covered = is_below + is_tied * tie_weights[bins.bin_indices]
    expected = np.full(len(bins.row_counts), quantile)
    return _build_calibration_curve(bins, expected, is_covered, quantile * (1 - quantile), weights)


def _bin_predictions(predicted: Floats, weights: Weights) -> BinnedMeans:
    bin_count = int(
        np.clip(compute_total_weight(len(predicted), weights) // _ROWS_PER_BIN, 2, _MAX_BIN_COUNT)
    )
    return compute_quantile_bin_means(pd.Series(predicted), predicted, bin_count, weights)


def _build_calibration_curve(
    bins: BinnedMeans,
    expected: Floats,
    observed: Floats,
    variance: Floats | float,
    weights: Weights,
) -> CalibrationCurve:
    """`expected` has one value per bin, and `observed` one per row."""
    means = np.bincount(bins.bin_indices, apply_weights(observed, weights)) / bins.row_counts
    residuals = means - expected
    effective_sizes = bins.row_counts
    if weights is not None:
        effective_sizes = bins.row_counts**2 / np.bincount(bins.bin_indices, weights**2)
    statistic = np.sum(effective_sizes * residuals**2 / np.maximum(variance, 1e-12))
    return CalibrationCurve(
        pd.DataFrame({"rows": bins.row_counts, "predicted": bins.means, "observed": means}),
        float(np.average(np.abs(residuals), weights=bins.row_counts)),
        float(stats.chi2.sf(statistic, len(residuals))),
        len(observed),
    )


def check_calibration(study: Study) -> Iterator[Finding]:
    """Warn if the calibration error is both large and statistically significant."""
    evaluation_set = build_evaluation_set(study, _MAX_ROW_COUNT)
    if evaluation_set is None or not study.model.has_predict_proba:
        return
    if evaluation_set.quantile is not None:
        yield _check_coverage(study, evaluation_set, evaluation_set.quantile)
        return
    curve = compute_calibration_curve(study, evaluation_set)
    formatter = StudyFormatter(study)
    target = evaluation_set.y_true
    if study.model.classes:
        target = target == study.outcome_index
    chart = partial(_plot_calibration_curve, study, curve)
    metrics = _build_metrics(curve, np.sqrt(compute_variance(target, evaluation_set.weights)))
    if not all(metric.is_breached("warning") for metric in metrics.values()):
        message = translate(
            "No clear gap shows between the {quantity} and what happened.",
            quantity=formatter.get_output_label("prediction"),
        )
        yield Finding("calibration", "passed", message, chart=chart, metrics=metrics)
        return
    worst_bin = curve.bins.loc[(curve.bins["observed"] - curve.bins["predicted"]).abs().idxmax()]
    message = translate(
        "The {quantity} cannot be taken at face value: where the model says {predicted}, "
        "the table shows {observed}.",
        quantity=formatter.get_output_label("prediction"),
        predicted=formatter.format_prediction(worst_bin["predicted"], "prediction"),
        observed=formatter.format_prediction(worst_bin["observed"], "prediction"),
    )
    yield Finding("calibration", "warning", message, chart=chart, metrics=metrics)


def _check_coverage(study: Study, evaluation_set: EvaluationSet, quantile: float) -> Finding:
    curve = compute_coverage_calibration(study, evaluation_set, quantile)
    metrics = _build_metrics(curve, np.sqrt(quantile * (1 - quantile)))
    is_miscalibrated = all(metric.is_breached("warning") for metric in metrics.values())
    observed = curve.bins["observed"]
    metrics["coverage"] = Metric(np.average(observed, weights=curve.bins["rows"]))
    message = translate(
        "The predictions should cover {expected} of the true values. They cover {coverage}, and "
        "between {low} and {high} in bands of similar predictions.",
        expected=number_formats.format_probability(quantile),
        coverage=number_formats.format_probability(metrics["coverage"].value),
        low=number_formats.format_probability(observed.min()),
        high=number_formats.format_probability(observed.max()),
    )
    return Finding(
        "calibration", "warning" if is_miscalibrated else "passed", message, metrics=metrics
    )


def _build_metrics(curve: CalibrationCurve, target_std: float) -> dict[str, Metric]:
    return {
        "mean_gap": Metric(
            curve.calibration_error, {"warning": _MAX_CALIBRATION_ERROR * target_std}
        ),
        "p_value": Metric(curve.p_value, {"warning": _ALPHA}, higher_is_better=True),
    }


def _plot_calibration_curve(study: Study, curve: CalibrationCurve, theme: Theme) -> Chart:
    formatter = StudyFormatter(study)
    means = curve.bins[["predicted", "observed"]] * formatter.get_display_factor("prediction")
    x_values = means["predicted"].rename(format_prediction_heading(formatter, "prediction"))
    lines = {
        translate("What happened"): means["observed"],
        translate("Perfect calibration"): x_values,
    }
    title = translate(
        "What happened is {error} from the prediction, on average over bands",
        error=format_change_magnitude(formatter, curve.calibration_error, "prediction"),
    )
    caption = translate(
        "Each point is a band of {rows} with similar predictions. {coverage}",
        rows=formatter.plural_row_noun,
        coverage=format_row_coverage(study, curve.row_count),
    )
    caption = append_weight_sentence(study, caption)
    observed_label, reference_label = lines
    return plot_lines(
        theme, x_values, lines, observed_label, (title, caption), reference_name=reference_label
    )
