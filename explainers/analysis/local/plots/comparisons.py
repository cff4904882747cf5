"""Plots that compare two rows, a row before and after an edit, or two attribution methods."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from explainers.analysis.local.edit_comparison import EditComparison
from explainers.analysis.local.explanation import LocalExplanation
from explainers.analysis.local.method_comparison import MethodComparison
from explainers.analysis.local.plots.waterfall import build_waterfall_table, plot_waterfall
from explainers.analysis.local.row_comparison import FeatureDelta, RowComparison
from explainers.analysis.local.text.comparisons import (
    format_edit_title,
    format_method_agreement,
    format_method_comparison_caption,
    format_row_comparison_caption,
    format_row_comparison_title,
)
from explainers.analysis.local.text.decisions import format_output_value
from explainers.backends.options import format_method_name
from explainers.core.study import Study
from explainers.presentation.chart import Chart
from explainers.presentation.chart_data import build_table, format_heading_with_unit
from explainers.presentation.column_names import capitalize_first
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.layouts import build_reversed_axis
from explainers.presentation.paired_bars import MAX_BAR_PAIRS, BarSeries, plot_paired_bars
from explainers.presentation.text_layout import (
    format_truncated_label,
    format_wrapped_label,
    get_display_width,
)
from explainers.presentation.theme import Theme, build_base_figure, escape_plotly_text
from explainers.utils.i18n import translate

_ROW_PIXELS = 34
_MAX_LABEL_WIDTH = 36  # in characters; the data table has the full text
_AXIS_PADDING = 0.12

_EDIT_ROW_PIXELS = 35  # fits a bar and the gray bar above it
_MAX_EDIT_LABEL_WIDTH = 26
_MIN_LABEL_DISTANCE = 0.3  # of the axis range


def plot_row_comparison(study: Study, comparison: RowComparison, theme: Theme) -> Chart:
    """Plot one bar per feature difference, with exact lengths and rounded labels."""
    formatter = StudyFormatter(study)
    labels = [_format_delta_label(formatter, delta) for delta in comparison.deltas]
    attributions = [delta.attribution for delta in comparison.deltas]
    if comparison.differing_feature_count > len(comparison.deltas) or not attributions:
        labels.append(escape_plotly_text(translate("All other differences")))
        attributions.append(comparison.remainder)
    lengths = [
        attribution.exact * formatter.get_display_factor("prediction")
        for attribution in attributions
    ]
    positive_color, negative_color = theme.get_attribution_colors(
        study.settings.wording.outcome_is, "prediction"
    )
    figure = build_base_figure(theme, height=12 + _ROW_PIXELS * len(labels)).add_bar(
        orientation="h",
        x=lengths,
        y=list(range(len(labels))),
        width=0.68,
        marker={
            "color": [positive_color if length > 0 else negative_color for length in lengths],
            "line_width": 0,
        },
        text=[
            escape_plotly_text(formatter.format_delta(attribution.rounded, "prediction"))
            for attribution in attributions
        ],
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
    )
    low = min(0, *lengths)
    high = max(0, *lengths)
    padding = _AXIS_PADDING * (high - low or 1)
    figure.update_xaxes(range=[low - padding, high + padding], showticklabels=False, showgrid=False)
    figure.update_yaxes(build_reversed_axis(labels))
    title = format_row_comparison_title(formatter, comparison)
    caption = format_row_comparison_caption(formatter, comparison)
    return Chart(figure, title, caption, lambda: _build_row_comparison_table(formatter, comparison))


def plot_edit_comparison(study: Study, comparison: EditComparison, theme: Theme) -> Chart:
    """Plot the edited row's waterfall over the original's. `study` holds the edited row."""
    formatter = StudyFormatter(study)
    before = comparison.before
    attributions = [step.attribution for step in before.steps]
    if before.remaining_feature_count:
        attributions.append(before.remainder)
    offsets = np.cumsum([0, *(attribution.exact for attribution in attributions)])
    running_totals = (before.base_value.exact + offsets).tolist()
    chart = plot_waterfall(study, comparison.after, theme, extra_x_values=running_totals)
    figure = chart.figure
    _set_before_after_tick_labels(figure, formatter, comparison)
    if not comparison.changed_features:
        return chart
    figure.update_traces(width=0.52, selector={"type": "bar"})
    figure.add_bar(
        orientation="h",
        base=running_totals[:-1],
        x=np.diff(running_totals),
        y=np.arange(1, len(running_totals)) - 0.38,
        width=0.16,
        marker={"color": theme.missing, "line_width": 0},
        hovertext=[
            escape_plotly_text(
                translate(
                    "Was {value}", value=formatter.format_delta(attribution.rounded, before.unit)
                )
            )
            for attribution in attributions
        ],
        hoverinfo="text",
    )
    figure.update_layout(barmode="overlay")
    _add_previous_prediction(figure, formatter, comparison, len(running_totals), theme)
    caption = translate("Grey is before the changes. {caption}", caption=chart.caption)
    return Chart(
        figure,
        format_edit_title(formatter, comparison),
        caption,
        lambda: _build_edit_table(formatter, comparison),
    )


def plot_method_comparison(
    formatter: StudyFormatter,
    comparison: MethodComparison,
    explanation: LocalExplanation,
    theme: Theme,
) -> Chart:
    """Plot paired bars for the top features and the remainder, rounded as in `explanation`."""
    gradient, shapley = comparison.sorted_values
    gradient_name = format_method_name(comparison.method)
    shapley_name = format_method_name("shapley")
    has_remainder = len(gradient) > MAX_BAR_PAIRS
    labels = list(map(formatter.get_column_label, gradient.index[:MAX_BAR_PAIRS]))
    if has_remainder:
        labels.append(translate("All other columns together"))

    def build_series(name: str, attributions: pd.Series, color: str) -> BarSeries:
        values = attributions.iloc[:MAX_BAR_PAIRS].tolist()
        if has_remainder:
            values.append(attributions.iloc[MAX_BAR_PAIRS:].sum())
        unit = explanation.unit
        texts = [
            formatter.format_delta(explanation.round_attribution(value), unit) for value in values
        ]
        return BarSeries(name, np.array(values) * formatter.get_display_factor(unit), texts, color)

    upper = build_series(gradient_name, gradient, theme.text)
    lower = build_series(shapley_name, shapley, theme.missing)
    data = {"column": gradient.index, gradient_name: gradient.array, shapley_name: shapley.array}
    return Chart(
        plot_paired_bars(labels, upper, lower, theme),
        format_method_agreement(formatter, comparison),
        format_method_comparison_caption(formatter, comparison),
        lambda: pd.DataFrame(data),
    )


def _build_row_comparison_table(
    formatter: StudyFormatter, comparison: RowComparison
) -> pd.DataFrame:
    """Return a table row for each bar: both rows' values, and the share of their difference."""
    deltas = comparison.deltas
    factor = formatter.get_display_factor("prediction")
    attributions = [*(delta.attribution for delta in deltas), comparison.remainder]
    row_name, reference_name = formatter.format_row_names(
        [comparison.explanation.row_index, comparison.reference_explanation.row_index]
    )
    return build_table(
        (
            translate("Column"),
            [
                *(formatter.get_column_label(delta.feature) for delta in deltas),
                translate("All other differences"),
            ],
        ),
        (
            capitalize_first(row_name),
            [*(formatter.format_value(delta.feature, delta.value) for delta in deltas), None],
        ),
        (
            capitalize_first(reference_name),
            [
                *(formatter.format_value(delta.feature, delta.reference_value) for delta in deltas),
                None,
            ],
        ),
        (
            format_heading_with_unit(
                translate("Contribution"), formatter.get_delta_unit("prediction")
            ),
            [attribution.exact * factor for attribution in attributions],
        ),
    )


def _format_delta_label(formatter: StudyFormatter, delta: FeatureDelta) -> str:
    value_text, reference_text = (
        format_truncated_label(formatter.format_value(delta.feature, value), _MAX_LABEL_WIDTH)
        for value in (delta.value, delta.reference_value)
    )
    label = format_truncated_label(formatter.get_column_label(delta.feature), _MAX_LABEL_WIDTH)
    return translate(
        "{column}: {value} against {reference_value}",
        column=label,
        value=f"<b>{value_text}</b>",
        reference_value=reference_text,
    )


def _build_edit_table(formatter: StudyFormatter, comparison: EditComparison) -> pd.DataFrame:
    """Return the waterfall tables before and after the edit, concatenated."""
    arguments_by_stage = {
        translate("Before"): (StudyFormatter(formatter.study.background), comparison.before),
        translate("After"): (formatter, comparison.after),
    }
    tables = {
        stage: build_waterfall_table(*arguments) for stage, arguments in arguments_by_stage.items()
    }
    for table in tables.values():
        table.iloc[-1, 0] = translate("This {row}", row=formatter.row_noun)
    return pd.concat(tables, names=[translate("When")]).reset_index(level=0)


def _set_before_after_tick_labels(
    figure: go.Figure, formatter: StudyFormatter, comparison: EditComparison
) -> None:
    """Set short labels for a half-width chart. An edited feature shows both of its values."""
    labels = list(figure.layout.yaxis.ticktext)
    for y, (before_step, after_step) in enumerate(
        zip(comparison.before.steps, comparison.after.steps, strict=True), 1
    ):
        name = format_wrapped_label(
            formatter.get_column_label(after_step.feature), _MAX_EDIT_LABEL_WIDTH, 1
        )
        before_text, after_text = (
            formatter.format_value(step.feature, step.value) for step in (before_step, after_step)
        )
        if formatter.is_group(after_step.feature):
            labels[y] = (
                f"<b>{name}</b>" if after_step.feature in comparison.changed_features else name
            )
        elif after_step.feature in comparison.changed_features:
            before_text, after_text = (
                format_wrapped_label(text, _MAX_EDIT_LABEL_WIDTH * 2 // 3, 1)
                for text in (before_text, after_text)
            )
            labels[y] = f"<b>{name}</b><br>{before_text} → <b>{after_text}</b>"
        else:
            fits_one_line = (
                get_display_width(formatter.get_column_label(after_step.feature) + after_text)
                < _MAX_EDIT_LABEL_WIDTH
            )
            separator = " " if fits_one_line else "<br>"
            labels[y] = (
                f"{name} ={separator}{format_wrapped_label(after_text, _MAX_EDIT_LABEL_WIDTH, 1)}"
            )
    figure.update_layout(yaxis_ticktext=labels, height=62 + _EDIT_ROW_PIXELS * len(labels))


def _add_previous_prediction(
    figure: go.Figure, formatter: StudyFormatter, comparison: EditComparison, y: int, theme: Theme
) -> None:
    before = comparison.before
    before_prediction = before.prediction.exact
    after_prediction = comparison.after.prediction.exact
    text = escape_plotly_text(
        translate("Was {value}", value=format_output_value(formatter, before, before.prediction))
    )
    figure.add_scatter(
        x=[before_prediction],
        y=[y - 0.38],
        mode="markers",
        marker={"size": 9, "color": theme.missing},
        hovertext=text,
        hoverinfo="text",
    )
    low, high = figure.layout.xaxis.range
    min_label_distance = _MIN_LABEL_DISTANCE * (high - low)
    if abs(before_prediction - after_prediction) > min_label_distance:
        font = {"color": theme.muted}
        figure.add_annotation(text=text, x=before_prediction, y=y + 0.1, showarrow=False, font=font)
