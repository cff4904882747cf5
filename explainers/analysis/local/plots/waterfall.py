"""The waterfall plot: from the base value to one row's prediction, one feature at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from explainers.analysis.local.explanation import LocalExplanation, RoundedValue, WaterfallStep
from explainers.analysis.local.text.decisions import format_output_value
from explainers.analysis.local.text.narrative import select_main_steps
from explainers.analysis.local.text.percentiles import (
    compute_value_percentile,
    format_value_position,
)
from explainers.core.rounding import round_to_decimal
from explainers.core.study import Study
from explainers.presentation import column_names, number_formats, text_layout
from explainers.presentation.captions import format_attribution_caption
from explainers.presentation.chart import Chart
from explainers.presentation.chart_data import (
    build_table,
    format_heading_with_unit,
    format_prediction_heading,
)
from explainers.presentation.formatter import StudyFormatter, append_unit
from explainers.presentation.layouts import build_reversed_axis
from explainers.presentation.text_layout import get_display_width
from explainers.presentation.theme import Theme, build_base_figure, escape_plotly_text
from explainers.utils.i18n import translate

_MAX_LABEL_WIDTH = 60  # characters per line
# In multiples of the bars' range. A more distant cutoff would shrink the bars, so it gets an arrow.
_MAX_CUTOFF_DISTANCE = 4


@dataclass(frozen=True)
class _WaterfallBar:
    """One bar of the waterfall. `label` and `hover_text` are already escaped."""

    label: str
    hover_text: str
    attribution: RoundedValue


@dataclass(frozen=True)
class _WaterfallBuilder:
    """Adds the parts of a waterfall to `figure`. `running_totals` holds the bar boundaries."""

    figure: go.Figure
    formatter: StudyFormatter
    explanation: LocalExplanation
    theme: Theme
    running_totals: list[float]
    extra_x_values: Sequence[float]

    def add_axes(self, labels: list[str]) -> None:
        low, high = self._compute_x_range()
        ticks = _compute_ticks(low, high)
        if self.explanation.attributions.scale == "probability":
            ticks = [tick for tick in ticks if 0 <= tick <= 1]
        self.figure.update_xaxes(
            range=[low, high],
            tickvals=[float(tick) for tick in ticks],
            ticktext=[
                escape_plotly_text(self.formatter.format_prediction(tick, self.explanation.unit))
                for tick in ticks
            ],
            title_text=escape_plotly_text(
                column_names.capitalize_first(
                    self.formatter.get_output_label(self.explanation.unit)
                )
            ),
            tickangle=0,
            zeroline=False,
        )
        self.figure.update_yaxes(build_reversed_axis(labels, ticklabelstandoff=8))
        self.figure.update_layout(margin_t=22)

    def add_cutoff(self) -> None:
        cutoff = self.explanation.cutoff
        if cutoff is None:
            return
        cutoff_text = format_output_value(self.formatter, self.explanation, cutoff)
        equals_prediction = cutoff_text == format_output_value(
            self.formatter, self.explanation, self.explanation.prediction
        )
        text = (
            translate("Cut-off")
            if equals_prediction
            else translate("Cut-off {level}", level=cutoff_text)
        )
        low, high = self._compute_x_range()
        if cutoff.exact < low:
            x = low
            anchor = "left"
            text = f"← {text}"
        elif cutoff.exact > high:
            x = high
            anchor = "right"
            text = f"{text} →"
        else:
            x = cutoff.exact
            anchor = "center"
            self.figure.add_vline(x, line={"color": self.theme.text, "width": 1.5, "dash": "dash"})
        self.figure.add_annotation(
            text=escape_plotly_text(text),
            x=x,
            xanchor=anchor,
            y=1,
            yref="paper",
            yanchor="bottom",
            showarrow=False,
        )

    def add_bars(self, bars: list[_WaterfallBar]) -> None:
        outcome_is = self.formatter.study.settings.wording.outcome_is
        positive_color, negative_color = self.theme.get_attribution_colors(
            outcome_is, self.explanation.unit
        )
        self.figure.add_scatter(
            x=[x for total in self.running_totals for x in (total, total, None)],
            y=[
                y
                for position in range(len(self.running_totals))
                for y in (position, position + 1, None)
            ],
            mode="lines",
            line={"color": self.theme.muted, "width": 1},
            hoverinfo="skip",
        )
        self.figure.add_bar(
            orientation="h",
            base=self.running_totals[:-1],
            x=[bar.attribution.exact for bar in bars],
            y=list(range(1, len(bars) + 1)),
            width=0.68,
            marker={
                "color": [
                    positive_color if bar.attribution.exact > 0 else negative_color for bar in bars
                ],
                "line_width": 0,
            },
            hovertext=[bar.hover_text for bar in bars],
            hoverinfo="text",
        )
        for position, bar in enumerate(bars, start=1):
            text = escape_plotly_text(
                self.formatter.format_delta(bar.attribution.rounded, self.explanation.unit)
            )
            self._add_value_label(
                text,
                self.running_totals[position],
                position,
                is_right_side=bar.attribution.exact >= 0,
                offset_pixels=3,
            )

    def add_endpoints(self) -> None:
        last_position = len(self.running_totals)
        explanation = self.explanation
        precise_values = [
            round_to_decimal(endpoint.exact, explanation.decimals + 3)
            for endpoint in (explanation.base_value, explanation.prediction)
        ]
        self.figure.add_scatter(
            x=[explanation.base_value.exact, explanation.prediction.exact],
            y=[0, last_position],
            mode="markers",
            marker={"size": 14, "color": [self.theme.neutral, self.theme.text]},
            hovertext=[
                escape_plotly_text(self.formatter.format_prediction(value, explanation.unit))
                for value in precise_values
            ],
            hoverinfo="text",
        )
        for endpoint, position in (
            (explanation.base_value, 0),
            (explanation.prediction, last_position),
        ):
            away_from_cutoff = (
                explanation.cutoff is None or endpoint.exact >= explanation.cutoff.exact
            )
            text = _format_bold(format_output_value(self.formatter, explanation, endpoint))
            self._add_value_label(
                text, endpoint.exact, position, is_right_side=away_from_cutoff, offset_pixels=9
            )

    def _add_value_label(
        self, text: str, x: float, position: int, is_right_side: bool, offset_pixels: int
    ) -> None:
        self.figure.add_annotation(
            text=text,
            x=x,
            y=position,
            xanchor="left" if is_right_side else "right",
            xshift=offset_pixels if is_right_side else -offset_pixels,
            bgcolor=self.theme.background,
            borderpad=0,
            showarrow=False,
        )

    def _compute_x_range(self) -> tuple[float, float]:
        """Return a range that covers the bars and a nearby cutoff, padded for the labels."""
        low = min([*self.running_totals, *self.extra_x_values])
        high = max([*self.running_totals, *self.extra_x_values])
        cutoff = self.explanation.cutoff
        max_distance = _MAX_CUTOFF_DISTANCE * (high - low) or math.inf
        if cutoff and low - max_distance <= cutoff.exact <= high + max_distance:
            low = min(low, cutoff.exact)
            high = max(high, cutoff.exact)
        label_length = len(
            format_output_value(self.formatter, self.explanation, self.explanation.prediction)
        )
        padding = (0.06 + 0.018 * min(label_length, 20)) * (high - low or abs(high) or 1)
        return low - padding, high + padding


def build_waterfall_table(formatter: StudyFormatter, explanation: LocalExplanation) -> pd.DataFrame:
    """Return the base value, every feature's attribution with the running total, and the result."""
    factor = formatter.get_display_factor(explanation.unit)
    data = explanation.attributions.data
    order = np.argsort(-np.abs(explanation.attribution_values), kind="stable")
    features = explanation.attributions.values.columns[order]
    attributions = explanation.attribution_values[order] * factor
    base_label = translate("Typical {row}", row=formatter.row_noun)
    row_label = column_names.capitalize_first(formatter.format_row_name(explanation.row_index))
    totals = explanation.base_value.exact * factor + np.cumsum([0, *attributions])
    values = [formatter.format_value(feature, data[feature].iloc[0]) for feature in features]
    return build_table(
        (translate("Column"), [base_label, *map(formatter.get_column_label, features), row_label]),
        (translate("Value"), [None, *values, None]),
        (
            format_heading_with_unit(
                translate("Contribution"), formatter.get_delta_unit(explanation.unit)
            ),
            [np.nan, *attributions, np.nan],
        ),
        (
            format_prediction_heading(formatter, explanation.unit),
            [*totals, explanation.prediction.exact * factor],
        ),
    )


def plot_waterfall(
    study: Study, explanation: LocalExplanation, theme: Theme, extra_x_values: Sequence[float] = ()
) -> Chart:
    """Plot `explanation` with exact bar lengths, and the narrative's rounded values as labels.

    The x axis is extended to include `extra_x_values`.
    """
    formatter = StudyFormatter(study)
    bars = [_build_step_bar(formatter, explanation, step) for step in explanation.steps]
    if explanation.remaining_feature_count:
        bars.append(_build_remainder_bar(formatter, explanation))
    running_totals = explanation.base_value.exact + np.cumsum(
        [0, *(bar.attribution.exact for bar in bars)]
    )
    labels = [
        _format_bold(translate("Typical {row}", row=formatter.row_noun)),
        *(bar.label for bar in bars),
        _format_bold(translate("This {row}", row=formatter.row_noun)),
    ]
    max_line_count = max(label.count("<br>") + 1 for label in labels)
    figure = build_base_figure(theme, height=62 + len(labels) * max(28, 16 * max_line_count))
    builder = _WaterfallBuilder(
        figure, formatter, explanation, theme, running_totals.tolist(), extra_x_values
    )
    builder.add_axes(labels)
    builder.add_cutoff()
    builder.add_bars(bars)
    builder.add_endpoints()
    caption = translate(
        "{caption} Rounded to add up.",
        caption=format_attribution_caption(study, explanation.attributions),
    )
    undrawn_features: frozenset[str] = frozenset()
    if explanation.remaining_feature_count > 1:  # a single one is drawn under its own name
        features = frozenset(explanation.attributions.feature_groups.members)
        undrawn_features = features.difference(step.feature for step in explanation.steps)
    title = _format_title(formatter, explanation)
    return Chart(
        figure,
        title,
        caption,
        lambda: build_waterfall_table(formatter, explanation),
        undrawn_features,
    )


def _format_title(formatter: StudyFormatter, explanation: LocalExplanation) -> str:
    params = {
        "row": formatter.format_row_name(explanation.row_index),
        "quantity": formatter.get_output_label(explanation.unit),
        "level": format_output_value(formatter, explanation, explanation.prediction),
    }
    main_steps = select_main_steps(explanation)
    if explanation.is_near_base_value or not main_steps:
        return translate("For {row}, the {quantity} stays close to typical, at {level}", **params)
    params["column"] = formatter.format_column_in_sentence(main_steps[0].feature)
    if explanation.is_above_base_value:
        return translate("For {row}, the {quantity} rises to {level}, led by {column}", **params)
    return translate("For {row}, the {quantity} falls to {level}, led by {column}", **params)


def _build_step_bar(
    formatter: StudyFormatter, explanation: LocalExplanation, step: WaterfallStep
) -> _WaterfallBar:
    feature_label = formatter.get_column_label(step.feature)
    value_text = formatter.format_value(step.feature, step.value)
    attribution_text = append_unit(
        formatter.format_delta(step.attribution.rounded, explanation.unit),
        formatter.get_delta_unit(explanation.unit),
    )
    if formatter.is_group(step.feature):
        return _build_group_bar(formatter, explanation, step, attribution_text)
    if get_display_width(feature_label + value_text) <= _MAX_LABEL_WIDTH - 3:
        label = f"{escape_plotly_text(feature_label)} = {_format_bold(value_text)}"
    else:
        label = f"{_wrap_label(feature_label)} =<br><b>{_wrap_label(value_text)}</b>"
    position_text = format_value_position(formatter, step.feature, step.value)
    percentile = compute_value_percentile(formatter, step.feature, step.value)
    if percentile is not None:
        position_text = translate(
            "percentile {rank}: {position}", rank=percentile, position=position_text
        )
    hover_lines = [
        label,
        escape_plotly_text(attribution_text),
        escape_plotly_text(column_names.capitalize_first(position_text)),
    ]
    return _WaterfallBar(label, "<br>".join(hover_lines), step.attribution)


def _build_group_bar(
    formatter: StudyFormatter,
    explanation: LocalExplanation,
    step: WaterfallStep,
    attribution_text: str,
) -> _WaterfallBar:
    label = f"<b>{_wrap_label(step.feature)}</b>"
    rows = formatter.study.model_data.rows
    member_lines = []
    for feature in formatter.feature_groups.members[step.feature]:
        value_text = formatter.format_value(feature, rows[feature].iloc[explanation.row_index])
        member_lines.append(
            escape_plotly_text(f"{formatter.get_column_label(feature)} = {value_text}")
        )
    return _WaterfallBar(
        label,
        "<br>".join([label, escape_plotly_text(attribution_text), *member_lines]),
        step.attribution,
    )


def _build_remainder_bar(formatter: StudyFormatter, explanation: LocalExplanation) -> _WaterfallBar:
    if explanation.remaining_feature_count == 1:
        feature_values = explanation.attributions.data
        (feature,) = set(feature_values.columns) - {step.feature for step in explanation.steps}
        return _build_step_bar(
            formatter,
            explanation,
            WaterfallStep(feature, feature_values[feature].iloc[0], explanation.remainder),
        )
    label = escape_plotly_text(
        translate(
            "{count} other columns",
            count=number_formats.format_count(explanation.remaining_feature_count),
        )
    )
    return _WaterfallBar(label, label, explanation.remainder)


def _compute_ticks(low: float, high: float) -> list[Decimal]:
    """Return about six round numbers from `low` to `high`."""
    power = math.floor(math.log10((high - low) / 6))
    steps = (Decimal(digit).scaleb(power) for digit in (1, 2, 5, 10))
    step = next(step for step in steps if (high - low) / float(step) < 6.5)
    first_multiple = math.ceil(low / float(step))
    last_multiple = math.floor(high / float(step))
    return [(step * multiple).normalize() for multiple in range(first_multiple, last_multiple + 1)]


def _wrap_label(text: str) -> str:
    """Wrap `text` to at most two lines. The data table has the full text."""
    return text_layout.format_wrapped_label(text, _MAX_LABEL_WIDTH)


def _format_bold(text: str) -> str:
    return f"<b>{escape_plotly_text(text)}</b>"
