"""The `leakage` check: features that reveal the target."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from explainers.analysis.audit.attribution_sample import compute_ungrouped_shares
from explainers.analysis.audit.baseline_models import compute_best_baseline_score
from explainers.analysis.audit.checks.evidence import (
    build_missing_target_finding,
    format_feature_list,
    format_named_score,
    format_score,
    make_share_plotter,
)
from explainers.analysis.audit.evaluation import EvaluationSet, build_evaluation_set
from explainers.analysis.audit.findings import Finding, Metric, Severity
from explainers.analysis.audit.permutation_importance import compute_permutation_importance
from explainers.analysis.audit.single_feature import compute_single_feature_scores
from explainers.backends.options import PER_FEATURE
from explainers.core.study import Study
from explainers.utils.i18n import translate

_SCORE_LIMITS: dict[Severity, float] = {"severe": 0.95, "warning": 0.9}
_MAX_SAMPLING_MARGIN = 0.02
_MIN_ERROR_RATIO = 2  # of 1 - score without the suspects to 1 - score with them
_MIN_SCORE_DROP = 0.025
_MIN_DROP_IN_ROWS = 5  # so that sampling noise in a small table does not count
_MIN_GROUP_GAP = 0.06
_PERFECT_SCORE = 0.999
_NEAR_PERFECT_SCORE = 0.99
_MIN_PAIR_DROP = 0.1  # of the model's lead over a constant prediction
_MIN_PAIR_LEAD = 20  # times the permutation importance of the third column


def check_leakage(study: Study) -> Iterator[Finding]:
    """Find columns that predict the target alone, and without which the others do much worse.

    Single columns are found from the table only. The model is used to propose a pair.
    """
    if (evaluation_set := build_evaluation_set(study)) is None:
        yield build_missing_target_finding("leakage", translate("Leakage"))
        return
    pair = _find_dominant_pair(study, evaluation_set)
    if evaluation_set.is_regression:  # a leak does not depend on the model's loss function
        evaluation_set = replace(evaluation_set, metric="r2", quantile=None)
    scores = compute_single_feature_scores(study.model_data, evaluation_set)
    limits = _compute_score_limits(evaluation_set)
    single_suspects = tuple(scores.index[scores >= limits["warning"]])
    group = _find_top_features_above_score_gap(scores, len(single_suspects))
    findings = [
        _assess_suspects(study, evaluation_set, suspects, scores, limits)
        for suspects in dict.fromkeys([single_suspects[:1], group, pair])
        if 0 < len(suspects) < len(study.features)
    ]
    if leaks := [finding for finding in findings if finding.severity != "passed"]:
        yield max(leaks, key=lambda leak: (leak.severity == "severe", leak.columns == group))
        return
    metrics = findings[0].metrics if findings else {}
    if not metrics and len(scores):
        metrics = {"score_alone": Metric(scores.iloc[0], limits)}
    chart = make_share_plotter(study, compute_ungrouped_shares(study).index[:1])
    yield Finding("leakage", "passed", _format_passed(), chart=chart, metrics=metrics)


def _find_top_features_above_score_gap(scores: pd.Series, max_count: int) -> tuple[str, ...]:
    """Return the largest set of at most `max_count` columns that clearly outscore the others.

    Several leaks have a gap below them, whereas the scores of an easy task decline gradually.
    """
    gaps = -np.diff(scores.to_numpy()[: max_count + 1])
    count = np.flatnonzero(gaps >= _MIN_GROUP_GAP).max(initial=-1) + 1
    return tuple(scores.index[:count])


def _compute_score_limits(evaluation_set: EvaluationSet) -> dict[Severity, float]:
    """Return the limits less three standard errors, so that a leak exactly at a limit is found."""
    row_count = float(len(evaluation_set.row_indices))
    if evaluation_set.metric == "roc_auc":
        positive_rate = evaluation_set.y_true.mean()
        row_count *= 4 * positive_rate * (1 - positive_rate)
    # Accuracy on imbalanced classes is high without any skill.
    floor = (1 + evaluation_set.dummy_score) / 2
    return {
        severity: max(
            floor, limit - min(_MAX_SAMPLING_MARGIN, 3 * np.sqrt(limit * (1 - limit) / row_count))
        )
        for severity, limit in _SCORE_LIMITS.items()
    }


def _find_dominant_pair(study: Study, evaluation_set: EvaluationSet) -> tuple[str, ...]:
    """Return the two columns on which a nearly perfect model rests, such as a total's parts."""
    importance = compute_permutation_importance(study, evaluation_set, PER_FEATURE)
    drops = importance.score_drops["drop"]
    if len(drops) < 3 or importance.baseline_score < _SCORE_LIMITS["severe"]:
        return ()
    skill = importance.baseline_score - evaluation_set.dummy_score
    min_drop = max(_MIN_PAIR_LEAD * drops.iloc[2], _MIN_PAIR_DROP * skill)
    return tuple(drops.index[:2]) if drops.iloc[1] >= min_drop else ()


def _assess_suspects(
    study: Study,
    evaluation_set: EvaluationSet,
    suspects: tuple[str, ...],
    single_scores: pd.Series,
    limits: dict[Severity, float],
) -> Finding:
    def score_baseline(columns: tuple[str, ...]) -> float:
        return compute_best_baseline_score(study.model_data, evaluation_set, columns)

    other_features = tuple(name for name in study.features if name not in suspects)
    suspect_scores = single_scores.reindex(suspects, fill_value=-np.inf)
    are_single_suspects = suspect_scores.min() >= limits["warning"]
    score_alone = suspect_scores.max() if are_single_suspects else score_baseline(suspects)
    score_with = max(score_alone, score_baseline(tuple(study.features)))
    score_without = score_baseline(other_features)

    max_score_without = 1 - _MIN_ERROR_RATIO * (1 - score_with)
    if (
        score_alone >= _PERFECT_SCORE
        and single_scores.reindex(other_features).max() < _NEAR_PERFECT_SCORE
    ):
        # A copy of the target is a leak, however well the other columns do together.
        max_score_without = 1.0
    else:
        min_drop = max(_MIN_SCORE_DROP, _MIN_DROP_IN_ROWS / len(evaluation_set.row_indices))
        max_score_without = min(max_score_without, score_with - min_drop)
    metrics = {
        "score_alone": Metric(score_alone, limits),
        "score_without": Metric(
            score_without, dict.fromkeys(limits, max_score_without), higher_is_better=True
        ),
        "score_with": Metric(score_with, higher_is_better=True),
    }
    if not all(metrics[name].is_breached("warning") for name in ("score_alone", "score_without")):
        return Finding("leakage", "passed", _format_passed(), metrics=metrics)
    # If half of the columns each predict the target, the task may simply be easy.
    is_easy_task = (
        are_single_suspects and len(suspects) > 1 and len(suspects) >= len(other_features)
    )
    is_severe = metrics["score_alone"].is_breached("severe") and not is_easy_task
    message = translate(
        "The answer may be leaking through {columns}: with no other column, a simple model has "
        "{score}. All other columns together reach {without}.",
        columns=format_feature_list(study, suspects),
        score=format_named_score(evaluation_set, score_alone),
        without=format_score(evaluation_set, score_without),
    )
    severity: Severity = "severe" if is_severe else "warning"
    chart = make_share_plotter(study, suspects)
    return Finding("leakage", severity, message, suspects, chart, metrics=metrics)


def _format_passed() -> str:
    return translate("No column seems to leak the target.")
