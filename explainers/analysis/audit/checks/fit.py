"""The `fit` check: the model's score against a dummy predictor and a linear baseline."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn import metrics as sklearn_metrics

from explainers.analysis.audit.baseline_models import cross_validate_baseline
from explainers.analysis.audit.checks.evidence import (
    format_named_score,
    format_row_coverage,
    format_score,
    get_metric_name,
)
from explainers.analysis.audit.evaluation import (
    MIN_LABELED_ROWS,
    EvaluationSet,
    build_evaluation_set,
)
from explainers.analysis.audit.findings import Finding, Metric, Severity
from explainers.analysis.performance.fit import compute_quantile_metrics
from explainers.analysis.study_summary import format_quantile_metrics
from explainers.core.model_data import get_model_outputs
from explainers.core.study import Study
from explainers.io.matching.saved_outputs import match_model_output
from explainers.io.matching.target_encoding import infer_target_encoding
from explainers.presentation import number_formats
from explainers.presentation.basic_plots import plot_annotated_heatmap
from explainers.presentation.captions import append_weight_sentence
from explainers.presentation.chart import Chart
from explainers.presentation.chart_data import build_table
from explainers.presentation.column_names import capitalize_first
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.theme import Theme
from explainers.utils.array_types import Floats
from explainers.utils.i18n import join_sentences, translate
from explainers.utils.quoting import quote_value
from explainers.utils.weights import compute_mean

_MIN_SKILL = 0.02  # over a constant prediction
_MAX_BASELINE_LEAD = 0.03
_MAX_RELABELING_GAIN = 0.1  # in score
_MIN_DECISION_SKILL = 0.05  # in balanced accuracy, over a constant decision
_MAX_LOG_LOSS_RATIO = 1.5  # to the log loss of uniform probabilities
_MIN_DISTINCT_PROBABILITIES = 30
_MIN_PROBABILITY = 1e-15
_MAX_CLASS_COUNT = 12  # for the confusion matrix


def check_fit(study: Study) -> Iterator[Finding]:
    """Compare the model with a constant prediction and with a cross-validated linear baseline."""
    if (evaluation_set := build_evaluation_set(study)) is None:
        message = translate(
            "The fit was not checked, so this review cannot tell whether the model is right. It "
            "needs a target column that varies, with {count} known values or more. Choose it on "
            "the Start page, or with --target.",
            count=MIN_LABELED_ROWS,
        )
        yield Finding("fit", "warning", message)
        return
    y_model = get_model_outputs(study.model_data)[evaluation_set.row_indices]
    features = tuple(study.features)
    y_baseline = cross_validate_baseline(study.model_data, evaluation_set, "linear", features)
    metrics = _compute_metrics(study, evaluation_set, y_model, y_baseline)
    severity, message = _grade_fit(evaluation_set, metrics)
    sentences = [message]
    if severity != "severe" and (
        assessment := _check_target_reliability(study, evaluation_set, y_model)
    ):
        target_severity, target_message = assessment
        sentences.append(target_message)
        if severity == "passed":
            severity = target_severity
    if evaluation_set.quantile is not None:
        quantile_metrics = compute_quantile_metrics(
            evaluation_set.y_true, y_model[:, 0], evaluation_set.quantile, evaluation_set.weights
        )
        sentences.append(format_quantile_metrics(study, quantile_metrics))
    if study.model_data.text_features:
        sentences.append(translate("The baseline cannot read the free text."))
    if len(evaluation_set.row_indices) < len(study.table):
        sentences.append(format_row_coverage(study, len(evaluation_set.row_indices)))
    chart = (
        partial(_plot_confusion_matrix, study)
        if 0 < len(study.model.classes) <= _MAX_CLASS_COUNT
        else None
    )
    table = partial(_build_metrics_table, study, evaluation_set, y_model, y_baseline)
    yield Finding("fit", severity, join_sentences(sentences), (), chart, table, metrics=metrics)


def _compute_metrics(
    study: Study, evaluation_set: EvaluationSet, y_model: Floats, y_baseline: Floats
) -> dict[str, Metric]:
    score = evaluation_set.compute_score(y_model)
    baseline_score = evaluation_set.compute_score(y_baseline)
    limits: dict[Severity, float] = {
        "severe": evaluation_set.dummy_score + _MIN_SKILL,
        "warning": baseline_score - _MAX_BASELINE_LEAD,
    }
    metrics = {
        name: Metric(value, higher_is_better=name in ("accuracy", "precision", "recall"))
        for name, value in _compute_secondary_scores(study, evaluation_set).items()
    }
    metrics |= {
        evaluation_set.metric: Metric(score, limits, higher_is_better=True),
        "baseline_score": Metric(baseline_score, higher_is_better=True),
        "dummy_score": Metric(evaluation_set.dummy_score, higher_is_better=True),
    }
    if evaluation_set.is_regression:
        return metrics

    class_count = y_model.shape[1]
    counts = sklearn_metrics.confusion_matrix(
        evaluation_set.y_true,
        y_model.argmax(axis=1),
        labels=range(class_count),
        sample_weight=evaluation_set.weights,
    )
    if evaluation_set.metric == "roc_auc":
        relabeled_score = max(score, 1 - score)
    else:
        relabeled_score = counts[linear_sum_assignment(counts, maximize=True)].sum() / counts.sum()
    max_relabeled_score = max(score, evaluation_set.dummy_score) + _MAX_RELABELING_GAIN
    metrics["relabeled_score"] = Metric(relabeled_score, {"severe": max_relabeled_score})
    if study.model.has_predict_proba:
        class_sizes = counts.sum(axis=1)
        recalls = counts.diagonal()[class_sizes > 0] / class_sizes[class_sizes > 0]
        metrics["balanced_accuracy"] = Metric(recalls.mean(), higher_is_better=True)
        log_loss_limits = _get_log_loss_limits(
            y_model,
            has_decision_skill=recalls.mean() > 1 / len(recalls) + _MIN_DECISION_SKILL,
            is_behind_baseline=metrics[evaluation_set.metric].is_breached("warning"),
        )
        metrics["log_loss"] = Metric(metrics["log_loss"].value, log_loss_limits)
    return metrics


def _get_log_loss_limits(
    probabilities: Floats, has_decision_skill: bool, is_behind_baseline: bool
) -> dict[Severity, float]:
    """Return the log loss that indicates saturated outputs, as unscaled inputs produce.

    Class weights and the 0/1 leaves of a deep tree also raise it, so it needs a second symptom.
    """
    uniform_log_loss = np.log(probabilities.shape[1])
    is_continuous = len(np.unique(probabilities[:, 0])) >= _MIN_DISTINCT_PROBABILITIES
    if is_behind_baseline and not has_decision_skill:
        return {"severe": uniform_log_loss}
    if not has_decision_skill or (is_behind_baseline and is_continuous):
        return {"severe": _MAX_LOG_LOSS_RATIO * uniform_log_loss}
    return {}


def _grade_fit(evaluation_set: EvaluationSet, metrics: dict[str, Metric]) -> tuple[Severity, str]:
    def is_severe(name: str) -> bool:
        metric = metrics.get(name)
        return metric is not None and "severe" in metric.limits and metric.is_breached("severe")

    score = metrics[evaluation_set.metric]
    model_text = format_named_score(evaluation_set, score.value)
    baseline_text = format_score(evaluation_set, metrics["baseline_score"].value)
    if is_severe("relabeled_score"):
        return "severe", translate(
            "The model's classes look swapped: it has {score}, but would have {relabeled} with "
            "the labels exchanged. Check how the target was coded in training.",
            score=model_text,
            relabeled=format_score(evaluation_set, metrics["relabeled_score"].value),
        )
    if score.is_breached("severe"):
        return "severe", translate(
            "The model does little or no better than guessing: {score}, against {dummy_score}.",
            score=model_text,
            dummy_score=format_score(evaluation_set, evaluation_set.dummy_score),
        )
    if is_severe("log_loss"):
        return "severe", translate(
            "The model is confidently wrong: its log loss is {loss}, worse than guessing. Check "
            "that the table is scaled and coded as it was in training.",
            loss=number_formats.format_number(metrics["log_loss"].value),
        )
    if score.is_breached("warning"):
        return "warning", translate(
            "A plain linear model of the same columns fits better: the model has {score}, "
            "against {baseline_score}.",
            score=model_text,
            baseline_score=baseline_text,
        )
    return "passed", translate(
        "The model has {score}, against {baseline_score} for a linear baseline.",
        score=model_text,
        baseline_score=baseline_text,
    )


def _check_target_reliability(
    study: Study, evaluation_set: EvaluationSet, y_model: Floats
) -> tuple[Severity, str] | None:
    """Return a finding's severity and sentence if the score depends on the model's own output."""
    output_match = match_model_output(evaluation_set.y_true, y_model)
    is_inferred = study.settings.target != study.target
    if output_match == "copy" or (output_match == "ambiguous" and is_inferred):
        return "warning", translate(
            "{column} follows exactly from the model's predictions. If it holds saved output, "
            "choose the column of true outcomes as the target.",
            column=quote_value(study.target),
        )
    if not study.model.classes or study.target not in study.table:
        return None
    encoding = infer_target_encoding(
        study.table[study.target], study.model.classes, get_model_outputs(study.model_data)
    )
    if encoding is None or encoding.basis not in ("agreement", "conflict"):
        return None
    return "warning" if encoding.basis == "conflict" else "note", translate(
        "This assumes that the model's class {label} means {value}, which only its own "
        "predictions suggest. To rule out swapped labels, write {column} in the model's classes.",
        label=quote_value(study.model.classes[study.outcome_index]),
        value=quote_value(study.class_names[study.outcome_index]),
        column=quote_value(study.target),
    )


def _compute_secondary_scores(
    study: Study, evaluation_set: EvaluationSet, y_baseline: Floats | None = None
) -> dict[str, float]:
    """Return the scores of the predictions `y_baseline`, or by default those of the model."""
    rule = study.decision_rule
    row_indices = evaluation_set.row_indices
    y_true = evaluation_set.y_true
    weights = evaluation_set.weights
    y_pred = get_model_outputs(study.model_data)[row_indices] if y_baseline is None else y_baseline
    if evaluation_set.quantile is not None:
        quantile_metrics = compute_quantile_metrics(
            y_true, y_pred[:, 0], evaluation_set.quantile, weights
        )
        return {
            "pinball_loss": quantile_metrics.pinball_loss,
            "coverage": quantile_metrics.coverage,
        }
    if evaluation_set.is_regression:
        return {
            "mae": sklearn_metrics.mean_absolute_error(y_true, y_pred, sample_weight=weights),
            "rmse": sklearn_metrics.root_mean_squared_error(y_true, y_pred, sample_weight=weights),
        }
    outcome_index = study.outcome_index
    decisions = (
        rule.get_decisions(row_indices) if y_baseline is None else rule.decide_outputs(y_baseline)
    )
    [precision], [recall], *_ = sklearn_metrics.precision_recall_fscore_support(
        y_true == outcome_index,
        decisions == outcome_index,
        labels=[True],
        average=None,
        sample_weight=weights,
        zero_division=np.nan,
    )
    accuracy = sklearn_metrics.accuracy_score(y_true, decisions, sample_weight=weights)
    scores = {"accuracy": accuracy, "precision": precision, "recall": recall}
    if study.model.has_predict_proba:
        # scikit-learn's log_loss warns about float32 probabilities, which do not sum to exactly 1.
        true_probabilities = y_pred[np.arange(len(y_true)), y_true.astype(int)]
        scores["log_loss"] = -compute_mean(
            np.log(true_probabilities.clip(_MIN_PROBABILITY)), weights
        )
        scores["brier"] = sklearn_metrics.mean_squared_error(
            y_true == outcome_index, y_pred[:, outcome_index], sample_weight=weights
        )
    return scores


def _build_metrics_table(
    study: Study, evaluation_set: EvaluationSet, y_model: Floats, y_baseline: Floats
) -> pd.DataFrame:
    model_cells = _format_scores(study, evaluation_set, y_model, is_baseline=False)
    baseline_cells = _format_scores(study, evaluation_set, y_baseline, is_baseline=True)
    heading = translate(
        "On {count} {rows}",
        count=number_formats.format_count(len(y_model)),
        rows=StudyFormatter(study).plural_row_noun,
    )
    return build_table(
        (heading, model_cells),
        (translate("This model"), model_cells.values()),
        (translate("Linear baseline, cross-validated"), baseline_cells.values()),
    )


def _format_scores(
    study: Study, evaluation_set: EvaluationSet, y_pred: Floats, is_baseline: bool
) -> dict[str, str]:
    formatter = StudyFormatter(study)
    format_amount = partial(formatter.format_prediction, unit="prediction")
    formats: dict[str, tuple[str, Callable[[float], str]]] = {
        "pinball_loss": (translate("Pinball loss"), format_amount),
        "coverage": (translate("Coverage"), number_formats.format_probability),
        "mae": (translate("Mean error"), format_amount),
        "rmse": (translate("Root mean squared error"), format_amount),
        "accuracy": (translate("Accuracy"), number_formats.format_probability),
        "precision": (
            translate("Precision for “{outcome}”", outcome=formatter.outcome_name),
            number_formats.format_probability,
        ),
        "recall": (
            translate("Recall for “{outcome}”", outcome=formatter.outcome_name),
            number_formats.format_probability,
        ),
        "log_loss": (translate("Log loss"), number_formats.format_number),
        "brier": (translate("Brier score"), number_formats.format_number),
    }
    cells = {}
    if evaluation_set.metric != "accuracy":
        heading = capitalize_first(get_metric_name(evaluation_set))
        cells[heading] = format_score(evaluation_set, evaluation_set.compute_score(y_pred))
    scores = _compute_secondary_scores(study, evaluation_set, y_pred if is_baseline else None)
    for name, value in scores.items():
        heading, format_value = formats[name]
        cells[heading] = translate("none") if np.isnan(value) else format_value(value)
    return cells


def _plot_confusion_matrix(study: Study, theme: Theme) -> Chart:
    assert study.y_true is not None
    is_labeled = np.isfinite(study.y_true)
    formatter = StudyFormatter(study)
    class_labels = list(map(formatter.format_class, study.model.classes))
    counts = sklearn_metrics.confusion_matrix(
        study.y_true[is_labeled],
        study.decision_rule.get_decisions()[is_labeled],
        labels=range(len(class_labels)),
        sample_weight=study.model_data.get_weights(is_labeled),
    )
    row_labels = [translate("Really {name}", name=name) for name in class_labels]
    column_labels = [translate("Predicted {name}", name=name) for name in class_labels]
    cells = pd.DataFrame(counts.round().astype(int), row_labels, column_labels)
    params = {
        "share": number_formats.format_probability(counts.trace() / counts.sum()),
        "rows": formatter.plural_row_noun,
    }
    title = translate("The model is right for {share} of {rows}", **params)
    if study.cutoff is not None:
        cutoff = number_formats.format_percent(study.cutoff)
        title = translate(
            "At a cut-off of {cutoff}, {share} of decisions are right", cutoff=cutoff, **params
        )
    caption = translate(
        "All {count} {rows} with a known target.", count=f"{is_labeled.sum():,}", **params
    )
    caption = append_weight_sentence(study, caption)
    return plot_annotated_heatmap(
        theme, cells, cells.map(number_formats.format_count), title, caption
    )
