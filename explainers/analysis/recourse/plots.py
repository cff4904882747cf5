"""The bar chart of the features that counterfactuals change most often."""

import pandas as pd

from explainers.analysis.recourse.coverage import RecourseCoverage, RecourseQuery
from explainers.analysis.recourse.text.coverage import (
    format_feature_action,
    format_feature_usage_caption,
    format_feature_usage_title,
)
from explainers.presentation import number_formats
from explainers.presentation.chart import Chart
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.text_layout import format_wrapped_label
from explainers.presentation.theme import Theme, build_base_figure, escape_plotly_text
from explainers.utils.i18n import translate

_MAX_BARS = 10


def plot_feature_usage(query: RecourseQuery, coverage: RecourseCoverage, theme: Theme) -> Chart:
    """Plot a bar per feature. `coverage.recourse_count` must be at least 1."""
    formatter = StudyFormatter(query.study)
    usages = coverage.feature_usages[:_MAX_BARS]
    fractions = [usage.counterfactual_count / coverage.recourse_count for usage in usages]
    positions = list(range(len(usages)))
    figure = build_base_figure(theme, height=30 * len(usages) + 12)
    figure.add_bar(
        x=fractions,
        y=positions,
        orientation="h",
        width=0.68,
        marker_color=theme.neutral,
        text=[
            escape_plotly_text(number_formats.format_probability(fraction))
            for fraction in fractions
        ],
        textposition="outside",
        hoverinfo="skip",
    )
    figure.update_xaxes(visible=False, range=[0, 1.15 * fractions[0]])
    figure.update_yaxes(
        range=[len(usages) - 0.5, -0.5],
        tickvals=positions,
        ticktext=[
            format_wrapped_label(format_feature_action(formatter, usage), 44, 1) for usage in usages
        ],
        ticklabelstandoff=8,
    )
    title = format_feature_usage_title(formatter, coverage)
    caption = format_feature_usage_caption(formatter, query, coverage)
    return Chart(figure, title, caption, lambda: _build_usage_table(formatter, coverage))


def _build_usage_table(formatter: StudyFormatter, coverage: RecourseCoverage) -> pd.DataFrame:
    rows = [
        (
            format_feature_action(formatter, usage),
            usage.counterfactual_count,
            100 * usage.counterfactual_count / coverage.recourse_count,
        )
        for usage in coverage.feature_usages
    ]
    return pd.DataFrame(
        rows,
        columns=[translate("Column change"), translate("Plans"), translate("Share of plans (%)")],
    )
