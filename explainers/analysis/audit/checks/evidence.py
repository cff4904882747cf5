"""Text fragments and chart builders that several checks share."""

from collections.abc import Callable, Iterable
from functools import partial

from explainers.analysis.audit.attribution_sample import (
    compute_sample_attributions,
    compute_ungrouped_shares,
)
from explainers.analysis.audit.evaluation import MIN_LABELED_ROWS, EvaluationSet
from explainers.analysis.audit.findings import Finding
from explainers.analysis.dependence.axis_scale import build_axis_scale
from explainers.analysis.dependence.curves import compute_effect_curves
from explainers.analysis.dependence.plots.axes import EffectAxes
from explainers.analysis.dependence.plots.curves import EffectPlotOptions, plot_effect_curves
from explainers.backends.options import PER_FEATURE
from explainers.core.study import Study
from explainers.presentation import column_names, number_formats
from explainers.presentation.basic_plots import BarPanel, plot_bar_panels
from explainers.presentation.chart import Chart
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.theme import Theme
from explainers.utils.i18n import translate

MAX_BARS = 10

_MAX_LISTED_NAMES = 4


def format_feature_list(study: Study, columns: Iterable[str]) -> str:
    """Return `columns` as a mid-sentence list, such as "age, income and debt"."""
    labels = list(map(StudyFormatter(study).format_column_in_sentence, columns))
    if len(labels) > _MAX_LISTED_NAMES + 1:
        labels[_MAX_LISTED_NAMES:] = [
            translate("{count} more", count=len(labels) - _MAX_LISTED_NAMES)
        ]
    return column_names.join_with_and(labels)


def get_metric_name(evaluation_set: EvaluationSet) -> str:
    """Return the translated name of `evaluation_set.metric`."""
    names_by_metric = {
        "roc_auc": translate("AUC"),
        "accuracy": translate("accuracy"),
        "r2": translate("R²"),
        "d2_pinball": translate("pinball D²"),
    }
    return names_by_metric[evaluation_set.metric]


def format_score(evaluation_set: EvaluationSet, score: float) -> str:
    """Return `score` without the metric's name, such as "0.842" or "97%"."""
    if evaluation_set.metric == "accuracy":
        return number_formats.format_probability(score)
    return f"{score:,.3f}".replace("-", number_formats.MINUS)


def format_named_score(evaluation_set: EvaluationSet, score: float) -> str:
    """Return `score` with the metric's name, such as "AUC 0.842"."""
    params = {
        "metric": get_metric_name(evaluation_set),
        "score": format_score(evaluation_set, score),
    }
    if evaluation_set.is_sample:
        return translate("{metric} {score} on a sample", **params)
    return translate("{metric} {score}", **params)


def format_row_coverage(study: Study, row_count: int) -> str:
    """Return the caption sentence that says that `row_count` of the table's rows were used."""
    params = {
        "count": number_formats.format_count(row_count),
        "rows": StudyFormatter(study).plural_row_noun,
    }
    if row_count == len(study.table):
        return translate("All {count} {rows}.", **params)
    total = number_formats.format_count(len(study.table))
    return translate("Estimated from {count} of {total} {rows}.", total=total, **params)


def format_importance_share(study: Study, share: float) -> str:
    """Return `share` as a percentage, marked as estimated unless the attributions are exact."""
    sample = compute_sample_attributions(study, options=PER_FEATURE)
    is_exact = sample.provenance.exact and len(sample.values) == len(study.table)
    text = number_formats.format_probability(share)
    return text if is_exact else translate("an estimated {share}", share=text)


def build_missing_target_finding(check_id: str, topic: str) -> Finding:
    """Return the skipped finding of a check that needs `y_true`. `topic` starts the message."""
    message = translate(
        "{topic}: needs a target column that varies, with {count} known values or more. "
        "Choose it on the Start page, or with --target.",
        topic=topic,
        count=MIN_LABELED_ROWS,
    )
    return Finding(check_id, "skipped", message)


def make_effect_plotter(study: Study, feature: str) -> Callable[[Theme], Chart]:
    """Return a `Finding.chart` that computes and plots the effect curves of `feature`."""

    def plot_effect(theme: Theme) -> Chart:
        curves = compute_effect_curves(study, feature, "prediction")
        axes = EffectAxes(StudyFormatter(study), build_axis_scale(study, curves, None), theme)
        return plot_effect_curves(axes, EffectPlotOptions())

    return plot_effect


def make_share_plotter(
    study: Study, highlighted_features: Iterable[str]
) -> Callable[[Theme], Chart]:
    """Return a `Finding.chart` of the top importance shares, with some features highlighted."""
    return partial(_plot_shares, study, tuple(highlighted_features))


def _plot_shares(study: Study, highlighted_features: tuple[str, ...], theme: Theme) -> Chart:
    shares = compute_ungrouped_shares(study)
    plotted_shares = shares[shares.index.isin([*shares.index[:MAX_BARS], *highlighted_features])]
    panel = BarPanel(
        translate("Share of all contributions"),
        plotted_shares,
        list(map(number_formats.format_probability, plotted_shares)),
        colors=[
            theme.text if name in highlighted_features else theme.missing
            for name in plotted_shares.index
        ],
    )
    title = translate(
        "{share} of the model's reasoning rests on {columns}",
        share=number_formats.format_probability(min(1, shares[list(highlighted_features)].sum())),
        columns=format_feature_list(study, highlighted_features),
    )
    labels = list(map(StudyFormatter(study).get_column_label, plotted_shares.index))
    row_count = len(compute_sample_attributions(study, options=PER_FEATURE).values)
    return plot_bar_panels(theme, labels, [panel], title, format_row_coverage(study, row_count))
