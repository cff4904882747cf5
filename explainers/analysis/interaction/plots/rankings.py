"""Plots of H-statistics: the pair ranking, the per-feature ranking and the pair matrix."""

import numpy as np
import pandas as pd
from plotly.colors import sample_colorscale

from explainers.analysis.interaction.h_statistic import Interactions
from explainers.analysis.interaction.text import (
    FLAG_SYMBOL,
    build_labeled_pairs_table,
    format_matrix_caption,
    format_matrix_title,
    format_overall_interaction_caption,
    format_overall_interaction_title,
    format_pair_label,
    format_pair_ranking_caption,
    format_pair_ranking_title,
    format_pair_statistics,
)
from explainers.core.study import Study
from explainers.presentation.chart import Chart
from explainers.presentation.chart_data import build_table, format_heading_with_unit
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.layouts import DARK_CELL_THRESHOLD, ROW_HEIGHT_PIXELS
from explainers.presentation.text_layout import format_wrapped_label, get_display_width
from explainers.presentation.theme import Theme, build_base_figure, escape_plotly_text
from explainers.utils.i18n import translate

_MAX_PAIRS = 8
_MAX_FEATURES = 15

_PAIR_ROW_PIXELS = 47
_MAX_BAR_LENGTH = 0.58  # of the plot width; the remainder holds the statistics
_MAX_LABEL_WIDTH = 44


def build_pairs_table(formatter: StudyFormatter, interactions: Interactions) -> pd.DataFrame:
    """Return the statistics of every measured pair, with translated headings."""
    headings = [translate("Column"), translate("Paired with"), translate("Friedman's H")]
    headings += [format_heading_with_unit(translate("Strength"), "%"), translate("Flagged")]
    return build_labeled_pairs_table(formatter, interactions).set_axis(headings, axis=1)


def build_overall_interaction_table(
    formatter: StudyFormatter, interactions: Interactions
) -> pd.DataFrame:
    """Return the H-statistic of every feature against all others."""
    labels = map(formatter.get_column_label, interactions.columns.index)
    return build_table(
        (translate("Column"), labels), (translate("Friedman's H"), interactions.columns.h)
    )


def plot_pair_ranking(
    study: Study,
    interactions: Interactions,
    selected_pair: tuple[str, str],
    theme: Theme,
    has_segment: bool,
    max_label_width: int = _MAX_LABEL_WIDTH,
) -> Chart:
    """Plot the top pairs by strength. A click on a row emits ["pair", first, second]."""
    formatter = StudyFormatter(study)
    pairs = interactions.get_top_pairs(_MAX_PAIRS)
    feature_pairs = list(zip(pairs["first"], pairs["second"], strict=True))
    positions = np.arange(len(pairs))
    figure = build_base_figure(theme, _PAIR_ROW_PIXELS * len(pairs) + 8)
    figure.add_bar(
        x=np.ones(len(pairs)),
        y=positions,
        width=0.96,
        marker={
            "color": theme.grid,
            "opacity": [0.8 if set(pair) == set(selected_pair) else 0.0 for pair in feature_pairs],
        },
        customdata=[["pair", *pair] for pair in feature_pairs],
        hovertext=[
            format_wrapped_label(format_pair_label(formatter, *pair), _MAX_LABEL_WIDTH, 4)
            for pair in feature_pairs
        ],
        hoverinfo="text",
    )
    figure.add_bar(
        x=_MAX_BAR_LENGTH * pairs.strength / pairs.strength.max(),
        y=positions + 0.22,
        base=0.02,
        width=0.24,
        marker_color=[theme.text if flagged else theme.missing for flagged in pairs.flagged],
        hoverinfo="skip",
    )
    label_style = {"xanchor": "left", "showarrow": False}
    for position, (first, second, h, strength, flagged) in enumerate(pairs.to_numpy().tolist()):
        name = _format_truncated_pair_label(formatter, first, second, max_label_width)
        name = f"{FLAG_SYMBOL} <b>{name}</b>" if flagged else name
        figure.add_annotation(x=0.01, y=position - 0.2, text=name, **label_style)
        bar_end = 0.03 + _MAX_BAR_LENGTH * strength / pairs.strength.max()
        text = format_pair_statistics(interactions, h, strength)
        font = {"size": 12, "color": theme.muted}
        figure.add_annotation(x=bar_end, y=position + 0.22, text=text, font=font, **label_style)
    figure.update_traces(orientation="h")
    figure.update_layout(
        barmode="overlay",
        xaxis={"visible": False, "range": [0, 1]},
        yaxis={"visible": False, "range": [len(pairs) - 0.5, -0.5]},
    )
    caption = format_pair_ranking_caption(formatter, interactions, has_segment)
    title = format_pair_ranking_title(interactions, pairs)
    return Chart(figure, title, caption, lambda: build_pairs_table(formatter, interactions))


def plot_overall_interactions(
    study: Study, interactions: Interactions, theme: Theme, has_segment: bool
) -> Chart:
    """Plot each feature's overall H. A click emits ["pair", feature, strongest partner]."""
    formatter = StudyFormatter(study)
    statistics = interactions.columns.head(_MAX_FEATURES)
    partners = [interactions.strongest_partner(feature) for feature in statistics.index]
    figure = build_base_figure(theme, ROW_HEIGHT_PIXELS * len(statistics) + 30)
    figure.add_bar(
        x=statistics.h,
        y=np.arange(len(statistics)),
        orientation="h",
        marker_color=theme.neutral,
        text=[f"{h:.2f}" for h in statistics.h],
        textposition="outside",
        customdata=[["pair", *pair] for pair in zip(statistics.index, partners, strict=True)],
        hovertext=[
            escape_plotly_text(
                translate("Most with {column}", column=formatter.get_column_label(name))
            )
            if name
            else ""
            for name in partners
        ],
        hoverinfo="text",
    )
    figure.update_layout(
        margin={"b": 26},
        xaxis={"visible": False, "range": [0, 1.2 * statistics.h.max()]},
        yaxis={
            "range": [len(statistics) - 0.5, -0.5],
            "tickvals": np.arange(len(statistics)),
            "ticktext": [
                format_wrapped_label(formatter.get_column_label(name), 26, 1)
                for name in statistics.index
            ],
            "ticklabelstandoff": 6,
        },
    )
    caption = format_overall_interaction_caption(
        formatter, interactions, len(statistics), has_segment
    )
    title = format_overall_interaction_title(formatter, interactions)
    return Chart(
        figure, title, caption, lambda: build_overall_interaction_table(formatter, interactions)
    )


def plot_interaction_matrix(
    study: Study, interactions: Interactions, theme: Theme, has_segment: bool
) -> Chart:
    """Plot H for the top features' pairs. A click on a cell emits ["pair", first, second].

    The features are numbered, so that the x axis needs no rotated labels.
    """
    formatter = StudyFormatter(study)
    ranked_features = pd.unique(interactions.pairs[["first", "second"]].to_numpy().ravel())
    features = pd.Index(ranked_features[:_MAX_FEATURES])
    pairs = interactions.pairs[
        interactions.pairs["first"].isin(features) & interactions.pairs["second"].isin(features)
    ]
    cells = pairs.to_numpy().tolist() * 2  # on both sides of the diagonal
    first_indices, second_indices = (
        features.get_indexer(pd.Index(pairs[side])) for side in ("first", "second")
    )
    color_values = np.tile(pairs.strength / pairs.strength.max(), 2)
    figure = build_base_figure(theme, ROW_HEIGHT_PIXELS * len(features) + 30)
    figure.add_bar(  # bars, because a heatmap emits no selection on a click
        x=np.append(first_indices, second_indices),
        base=np.append(second_indices, first_indices) - 0.47,
        y=np.full(len(cells), 0.94),
        width=0.94,
        marker_color=sample_colorscale([theme.grid, theme.text], color_values),
        text=[_format_cell_text(h, strength, flagged) for *_, h, strength, flagged in cells],
        textfont={
            "size": 11,
            "color": np.where(color_values > DARK_CELL_THRESHOLD, theme.background, theme.text),
        },
        textposition="inside",
        insidetextanchor="middle",
        constraintext="none",
        textangle=0,
        customdata=[["pair", first, second] for first, second, *_ in cells],
        hovertext=[
            f"{escape_plotly_text(format_pair_label(formatter, first, second))}<br>"
            f"{format_pair_statistics(interactions, h, strength)}"
            for first, second, h, strength, _ in cells
        ],
        hoverinfo="text",
    )
    positions = np.arange(len(features))
    axis = {"tickvals": positions, "showgrid": False, "zeroline": False, "tickangle": 0}
    numbered_labels = [
        f"{format_wrapped_label(formatter.get_column_label(name), 26, 1)}  {number}"
        for number, name in enumerate(features, 1)
    ]
    figure.update_layout(
        barmode="overlay",
        margin={"b": 26},
        xaxis={**axis, "range": [-0.5, len(features) - 0.5], "ticktext": positions + 1},
        yaxis={**axis, "range": [len(features) - 0.5, -0.5], "ticktext": numbered_labels},
    )
    caption = format_matrix_caption(formatter, interactions, len(features), has_segment)
    title = format_matrix_title(formatter, interactions)
    return Chart(figure, title, caption, lambda: build_pairs_table(formatter, interactions))


def _format_truncated_pair_label(
    formatter: StudyFormatter, first: str, second: str, max_width: int
) -> str:
    """Return both labels on one line. A short label leaves its unused width to the other."""
    first_label = formatter.get_column_label(first)
    second_label = formatter.get_column_label(second)
    total_width = max_width - len(" × ")
    first_width = max(total_width // 2, total_width - get_display_width(second_label))
    second_width = max(total_width // 2, total_width - get_display_width(first_label))
    return translate(
        "{first} × {second}",
        first=format_wrapped_label(first_label, first_width, 1),
        second=format_wrapped_label(second_label, second_width, 1),
    )


def _format_cell_text(h: float, strength: float, flagged: bool) -> str:
    text = f"{h:.2f}".removeprefix("0") if strength else "0"
    return f"<b>{text}</b>" if flagged else text
