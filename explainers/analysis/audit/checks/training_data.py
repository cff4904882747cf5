"""The `training_data` check: a fit so good that the table may be the training set."""

from collections.abc import Iterator
from functools import partial
from typing import get_args

from explainers.analysis.audit.baseline_models import BaselineKind, cross_validate_baseline
from explainers.analysis.audit.checks.evidence import (
    format_named_score,
    format_row_coverage,
    format_score,
    get_metric_name,
)
from explainers.analysis.audit.evaluation import EvaluationSet, build_evaluation_set
from explainers.analysis.audit.findings import Finding, Metric
from explainers.core.model_data import get_model_outputs
from explainers.core.study import Study
from explainers.presentation.basic_plots import BarPanel, plot_bar_panels
from explainers.presentation.chart import Chart
from explainers.presentation.column_names import capitalize_first
from explainers.presentation.theme import Theme
from explainers.utils.i18n import translate

_MAX_ERROR_RATIO = 0.03  # of the model's 1 - score to the best baseline's
_MIN_LEAD = 0.04
_MIN_LEAD_IN_ROWS = 15  # so that a small table is not fitted perfectly by chance


def check_training_data(study: Study) -> Iterator[Finding]:
    """Warn if the model is almost flawless on rows that the baselines find hard.

    A large lead alone is no evidence: a model trained on more rows than the table has one too.
    """
    if (evaluation_set := build_evaluation_set(study)) is None or study.model_data.text_features:
        return  # the fit check reports what is missing
    score = evaluation_set.compute_score(
        get_model_outputs(study.model_data)[evaluation_set.row_indices]
    )
    min_lead = max(_MIN_LEAD, _MIN_LEAD_IN_ROWS / len(evaluation_set.row_indices))
    baseline_scores = []
    for kind in get_args(BaselineKind):
        y_pred = cross_validate_baseline(
            study.model_data, evaluation_set, kind, tuple(study.features)
        )
        baseline_scores.append(evaluation_set.compute_score(y_pred))
        baseline_score = max(baseline_scores)
        metrics = {
            "score": Metric(score, {"warning": 1 - _MAX_ERROR_RATIO * (1 - baseline_score)}),
            "baseline_lead": Metric(score - baseline_score, {"warning": min_lead}),
        }
        is_implausible = all(metric.is_breached("warning") for metric in metrics.values())
        if not is_implausible:
            break  # the slower baseline cannot change the result
    params = {
        "score": format_named_score(evaluation_set, score),
        "baseline_score": format_score(evaluation_set, baseline_score),
    }
    if is_implausible:
        message = translate(
            "The fit is almost flawless: {score}, where a cross-validated baseline reaches "
            "{baseline_score}. Confirm it on rows that the model has never seen.",
            **params,
        )
    else:
        message = translate(
            "The fit is not implausibly perfect: {score}, where a cross-validated baseline "
            "reaches {baseline_score}.",
            **params,
        )
    chart = partial(_plot_scores, study, evaluation_set, [score, *baseline_scores])
    yield Finding(
        "training_data",
        "warning" if is_implausible else "passed",
        message,
        (),
        chart,
        metrics=metrics,
    )


def _plot_scores(
    study: Study, evaluation_set: EvaluationSet, scores: list[float], theme: Theme
) -> Chart:
    labels = [
        translate("This model"),
        translate("Linear, cross-validated"),
        translate("Trees, cross-validated"),
    ]
    value_labels = [format_score(evaluation_set, score) for score in scores]
    panel = BarPanel(
        capitalize_first(get_metric_name(evaluation_set)),
        [max(0, score) for score in scores],
        value_labels,
    )
    title = translate("The model beside others that are fitted on this table")
    return plot_bar_panels(
        theme,
        labels[: len(scores)],
        [panel],
        title,
        format_row_coverage(study, len(evaluation_set.row_indices)),
    )
