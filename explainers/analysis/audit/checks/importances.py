"""The `importances` check: native, permutation and SHAP importance compared."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from statistics import median

import numpy as np
import pandas as pd

from explainers.analysis.audit.attribution_sample import (
    compute_importance_shares,
    compute_sample_attributions,
)
from explainers.analysis.audit.checks.evidence import (
    MAX_BARS,
    build_missing_target_finding,
    format_feature_list,
    format_row_coverage,
    get_metric_name,
)
from explainers.analysis.audit.evaluation import EvaluationSet, build_evaluation_set
from explainers.analysis.audit.findings import Finding, Metric
from explainers.analysis.audit.permutation_importance import (
    REPEAT_COUNT,
    PermutationImportance,
    compute_permutation_importance,
)
from explainers.analysis.dependence.association import find_correlated_feature
from explainers.backends.options import SHAPLEY
from explainers.backends.selection import select_backend
from explainers.core.feature_groups import get_feature_groups
from explainers.core.feature_stats import get_column_stats
from explainers.core.model_data import ModelData
from explainers.core.study import Study
from explainers.presentation import number_formats
from explainers.presentation.basic_plots import BarPanel, plot_bar_panels
from explainers.presentation.chart import Chart
from explainers.presentation.chart_data import build_table
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.theme import Theme
from explainers.utils.array_types import Floats
from explainers.utils.cache import cached
from explainers.utils.i18n import translate

_TOP_FEATURE_COUNT = 3
_MIN_RANK_GAP = 5
_MIN_IMPORTANCE_SHARE = 0.1
_HIGH_CARDINALITY = 4
_MIN_SCORE_HEADROOM = 0.05  # below a perfect score; with less, permutation drops are all small


def compute_native_importance(study: Study) -> pd.Series | None:
    """Return each feature group's share of the model's native importance, or None if it has none.

    Encoded columns are summed by group. For a linear model, a column's importance is |coefficient|
    times its standard deviation.
    """
    importances = _compute_native_by_feature(study.model_data)
    groups = get_feature_groups(study)
    if importances is None or not importances.any():
        return None
    shares = pd.Series(
        np.bincount(groups.group_indices, importances / importances.sum()), list(groups.members)
    )
    return shares.sort_values(ascending=False, kind="stable")


@cached
def _compute_native_by_feature(model_data: ModelData) -> Floats | None:
    return select_backend(model_data).compute_native_importances(model_data)


@dataclass(frozen=True)
class _ImportanceComparison:
    study: Study
    shap: pd.Series
    native: pd.Series | None
    evaluation_set: EvaluationSet | None
    permutation: PermutationImportance | None


def check_importances(study: Study) -> Iterator[Finding]:
    """Yield one finding, which explains the first disagreement about an important feature."""
    evaluation_set = build_evaluation_set(study)
    permutation = compute_permutation_importance(study, evaluation_set) if evaluation_set else None
    # The option is explicit because a network's default gradient method is not SHAP.
    shap_shares = compute_importance_shares(study, SHAPLEY)
    native_shares = compute_native_importance(study)
    if permutation is None:
        yield build_missing_target_finding("importances", translate("Permutation importance"))
        if native_shares is None:
            return
    comparison = _ImportanceComparison(
        study, shap_shares, native_shares, evaluation_set, permutation
    )
    build_finding = partial(
        Finding,
        "importances",
        chart=partial(_plot_importances, comparison),
        table=partial(_build_rank_table, comparison),
        metrics=_build_metrics(comparison),
    )
    disagreements = [
        *_find_shap_permutation_conflicts(comparison),
        *_find_native_shap_conflicts(comparison),
    ]
    if disagreements:
        name, message = disagreements[0]
        yield build_finding("note", message, get_feature_groups(study).members[name])
        return
    message = translate(
        "The measures of importance do not conflict. By SHAP, {columns} comes first.",
        columns=format_feature_list(study, shap_shares.index[:1]),
    )
    yield build_finding("passed", message)


def _build_metrics(comparison: _ImportanceComparison) -> dict[str, Metric]:
    metrics = {"top_share": Metric(comparison.shap.iloc[0])}
    top_features = (
        comparison.shap.head(_TOP_FEATURE_COUNT)
        .loc[lambda share: share >= _MIN_IMPORTANCE_SHARE]
        .index
    )
    if comparison.permutation and len(top_features):
        table = comparison.permutation.score_drops.loc[top_features]
        weakest = table.loc[(table["drop"] - table["noise_floor"]).idxmin()]
        metrics["permutation_drop"] = Metric(
            weakest["drop"], {"note": weakest["noise_floor"]}, higher_is_better=True
        )
        metrics["score"] = Metric(
            comparison.permutation.baseline_score,
            {"note": 1 - _MIN_SCORE_HEADROOM},
            higher_is_better=True,
        )
    if comparison.native is not None:
        top_names = comparison.native[comparison.native > 0].index[:_TOP_FEATURE_COUNT]
        rank_gaps = comparison.shap.index.get_indexer(top_names) - range(len(top_names))
        metrics["rank_gap"] = Metric(rank_gaps.max(), {"note": _MIN_RANK_GAP})
    return metrics


def _find_shap_permutation_conflicts(
    comparison: _ImportanceComparison,
) -> Iterator[tuple[str, str]]:
    """Yield (feature, message) for top SHAP features whose permutation drop is only noise."""
    if (
        comparison.permutation is None
        or comparison.permutation.baseline_score > 1 - _MIN_SCORE_HEADROOM
    ):
        return
    study = comparison.study
    table = comparison.permutation.score_drops
    for rank, (name, share) in enumerate(comparison.shap.head(_TOP_FEATURE_COUNT).items(), 1):
        if (
            share < _MIN_IMPORTANCE_SHARE
            or table.loc[name, "drop"] > table.loc[name, "noise_floor"]
        ):
            continue
        params = {"column": format_feature_list(study, [name]), "rank": rank}
        if correlated_label := _format_correlated_feature(study, name):
            message = translate(
                "SHAP ranks {column} number {rank}, yet shuffling it lowers the score by no more "
                "than noise: {correlated_feature} carries much the same information.",
                correlated_feature=correlated_label,
                **params,
            )
        else:
            message = translate(
                "SHAP ranks {column} number {rank}, yet shuffling it lowers the score by no more "
                "than noise: it moves the predictions without clearly improving them.",
                **params,
            )
        yield name, message


def _find_native_shap_conflicts(comparison: _ImportanceComparison) -> Iterator[tuple[str, str]]:
    """Yield (feature, message) for top features by native importance that SHAP ranks low."""
    if comparison.native is None:
        return
    study = comparison.study
    for native_rank, name in enumerate(
        comparison.native[comparison.native > 0].index[:_TOP_FEATURE_COUNT], 1
    ):
        rank = comparison.shap.index.get_loc(name) + 1
        if rank - native_rank < _MIN_RANK_GAP:
            continue
        params = {
            "column": format_feature_list(study, [name]),
            "native_rank": native_rank,
            "rank": rank,
        }
        if _has_high_cardinality(study, name):
            message = translate(
                "Built-in importance ranks {column} number {native_rank}, but SHAP only {rank}: "
                "built-in measures tend to favour columns with many values.",
                **params,
            )
        else:
            message = translate(
                "Built-in importance ranks {column} number {native_rank}, but SHAP only {rank}: "
                "the first describes training, and the second how far this table's predictions "
                "move.",
                **params,
            )
        yield name, message


def _has_high_cardinality(study: Study, name: str) -> bool:
    """Return whether `name` has several categories, or twice the median count of values."""
    if name not in study.features:
        return False
    stats = get_column_stats(study, name)
    median_cardinality = median(
        len(get_column_stats(study, other).values) for other in study.features
    )
    return len(stats.values) >= (
        _HIGH_CARDINALITY if stats.kind == "category" else 2 * median_cardinality
    )


def _format_correlated_feature(study: Study, name: str) -> str | None:
    if name not in study.features:
        return None
    feature = find_correlated_feature(study.model_data, name, None)
    return format_feature_list(study, [feature]) if feature else None


def _plot_importances(comparison: _ImportanceComparison, theme: Theme) -> Chart:
    study = comparison.study
    features = list(comparison.shap.index[:MAX_BARS])
    if comparison.native is not None:
        features += [
            name for name in comparison.native.index[:_TOP_FEATURE_COUNT] if name not in features
        ]

    def build_share_panel(heading: str, importances: pd.Series) -> BarPanel:
        return BarPanel(
            heading,
            importances[features],
            list(map(number_formats.format_probability, importances[features])),
        )

    panels = []
    if comparison.native is not None:
        panels.append(build_share_panel(translate("Built-in"), comparison.native))
    row_count = len(compute_sample_attributions(study, options=SHAPLEY).values)
    caption = translate("SHAP: {coverage}", coverage=format_row_coverage(study, row_count))
    if comparison.permutation and comparison.evaluation_set:
        score_drops = comparison.permutation.score_drops.loc[features]
        panels.append(
            BarPanel(
                translate(
                    "Permutation: {metric} lost", metric=get_metric_name(comparison.evaluation_set)
                ),
                score_drops["drop"],
                _format_score_drops(score_drops),
                error_bounds=(
                    score_drops["drop"] - score_drops["std"],
                    score_drops["drop"] + score_drops["std"],
                ),
                colors=[
                    theme.neutral if is_significant else theme.missing
                    for is_significant in score_drops["drop"] > score_drops["noise_floor"]
                ],
                reference_values=score_drops["noise_floor"],
            )
        )
        caption = translate(
            "{shap} Permutation: mean ± spread of {repeat_count} shuffles of {count} {rows}. A "
            "pale bar does not pass its orange noise floor, and “=” marks a tie.",
            shap=caption,
            repeat_count=REPEAT_COUNT,
            count=number_formats.format_count(comparison.permutation.row_count),
            rows=StudyFormatter(study).plural_row_noun,
        )
    panels.append(build_share_panel(translate("SHAP"), comparison.shap))
    title = translate(
        "By SHAP, {column} matters most", column=format_feature_list(study, features[:1])
    )
    return plot_bar_panels(
        theme, list(map(StudyFormatter(study).get_column_label, features)), panels, title, caption
    )


def _format_score_drops(score_drops: pd.DataFrame) -> list[str]:
    labels = []
    for drop, std, is_tied in score_drops[["drop", "std", "is_tied"]].itertuples(index=False):
        label = f"{drop:z.4f} ± {std:.4f}".replace("-", number_formats.MINUS)
        labels.append(f"{label} =" if is_tied else label)
    return labels


def _build_rank_table(comparison: _ImportanceComparison) -> pd.DataFrame:
    order = comparison.shap.index

    def compute_ranks(importances: pd.Series) -> pd.Series:
        return importances.rank(method="min", ascending=False).astype(int)[order]

    columns = [(translate("Column"), order.map(StudyFormatter(comparison.study).get_column_label))]
    if comparison.native is not None:
        columns.append((translate("Built-in rank"), compute_ranks(comparison.native)))
    if comparison.permutation:
        table = comparison.permutation.score_drops.loc[order]
        columns.append((translate("Permutation rank"), table["rank"]))
        columns.append((translate("Tied"), table["is_tied"]))
        columns.append((translate("Above the noise floor"), table["drop"] > table["noise_floor"]))
    return build_table(*columns, (translate("SHAP rank"), compute_ranks(comparison.shap)))
