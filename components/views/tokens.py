"""Panels for text features: one row's token attributions, and the top words of all rows."""

from collections.abc import Sequence
from html import escape
from itertools import accumulate

import streamlit as st

from components.state.workspace import StudyView
from components.widgets.chart_card import render_chart
from components.widgets.error_boundary import error_boundary, show_progress
from components.widgets.markdown import escape_markdown
from explainers.analysis.local.explanation import LocalExplanation
from explainers.analysis.local.text.tokens import (
    compute_column_token_attributions,
    format_token_attribution_caption,
)
from explainers.analysis.tokens.plots import plot_top_words
from explainers.analysis.tokens.text import format_excluded_text_note
from explainers.analysis.tokens.token_attributions import TokenAttributions
from explainers.analysis.tokens.token_importance import top_words
from explainers.core.study import Study
from explainers.presentation.chart import Chart
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import join_sentences, translate

_MAX_HIGHLIGHT_OPACITY = 0.55  # keeps the highlighted text legible
_CHARTS_PER_ROW = 3


def render_highlighted_texts(view: StudyView, study: Study, explanation: LocalExplanation) -> None:
    """Render each text feature of the row, with its tokens highlighted by attribution."""
    formatter = StudyFormatter(study)
    colors = view.theme.get_attribution_colors(study.settings.wording.outcome_is, explanation.unit)
    positive_color, negative_color = colors
    for feature in study.model_data.text_features:
        with show_progress(translate("Explaining the words")):
            attributions = compute_column_token_attributions(study, explanation, feature)
        header_parts = [
            f"<b>{escape(formatter.get_column_label(feature))}</b>",
            _format_highlight(translate("raises"), positive_color, _MAX_HIGHLIGHT_OPACITY),
            _format_highlight(translate("lowers"), negative_color, _MAX_HIGHLIGHT_OPACITY),
            escape(format_token_attribution_caption(formatter, explanation, attributions)),
        ]
        body = _format_highlighted_text(formatter, attributions, colors)
        if not body:
            body = f"<i>{escape(translate('no text'))}</i>"
        st.html(
            f'<div class="highlighted-text"><small>{" ".join(header_parts)}</small>'
            f'<p tabindex="0" dir="auto">{body}</p></div>'
        )


def render_top_words(view: StudyView) -> None:
    """Render, for each text feature, the words that contribute most to each class."""
    study = view.study
    formatter = StudyFormatter(study)
    for feature_index, feature in enumerate(study.model_data.text_features):
        with st.container(horizontal=True, vertical_alignment="center"):
            feature_label = formatter.format_column_in_sentence(feature)
            title = translate("Top words in {column}", column=feature_label)
            st.header(escape_markdown(title), anchor=False)
            pattern = st.text_input(
                translate("Filter the words"),
                key=f"word_pattern_{feature_index}",
                placeholder=translate("Filter, such as ^re|late"),
                label_visibility="collapsed",
                icon=":material/search:",
                width=260,
            )
        with error_boundary():
            with show_progress(translate("Explaining the words")):
                importance = top_words(study, feature, view.row_indices)
                charts = plot_top_words(study, importance, pattern, view.theme)
            if not charts:
                st.info(translate("No word matches."))
            _render_chart_grid(charts, f"words_{feature_index}")


def render_text_feature_note(study: Study, min_tabular_features: int = 0) -> None:
    """Note that this page excludes text features, if the model has any.

    Stop the run if the model has fewer than `min_tabular_features` other features.
    """
    if not study.model_data.text_features:
        return
    note = format_excluded_text_note(StudyFormatter(study))
    if len(study.tabular_features) < min_tabular_features:
        hint = translate("Overview and Customer show its words, and Sandbox lets you edit it.")
        st.info(escape_markdown(join_sentences([note, hint])))
        st.stop()
    st.caption(escape_markdown(note))


def _render_chart_grid(charts: Sequence[Chart], key: str) -> None:
    column_count = max(2, min(len(charts), _CHARTS_PER_ROW))
    for chart_index, chart in enumerate(charts):
        column_index = chart_index % _CHARTS_PER_ROW
        if column_index == 0:
            containers = st.columns(column_count, gap="medium")
        with containers[column_index]:
            render_chart(chart, key=f"{key}_{chart_index}")


def _format_highlighted_text(
    formatter: StudyFormatter, attributions: TokenAttributions, colors: tuple[str, str]
) -> str:
    """Return the text as HTML. Redaction preserves its length, so the offsets stay valid."""
    positive_color, negative_color = colors
    pieces = attributions.pieces
    max_magnitude = max((abs(piece.push) for piece in pieces), default=0.0)
    visible_text = formatter.redact_text(
        attributions.column, "".join(piece.text for piece in pieces)
    )
    end_offsets = accumulate(len(piece.text) for piece in pieces)
    html_parts = []
    for piece, end_offset in zip(pieces, end_offsets, strict=True):
        text = visible_text[end_offset - len(piece.text) : end_offset]
        if not piece.push:
            html_parts.append(escape(text))
            continue
        color = negative_color if piece.push < 0 else positive_color
        opacity = _MAX_HIGHLIGHT_OPACITY * abs(piece.push) / max_magnitude
        tooltip = formatter.format_delta(piece.push, attributions.unit)
        html_parts.append(_format_highlight(text, color, opacity, tooltip))
    return "".join(html_parts)


def _format_highlight(text: str, color: str, opacity: float, tooltip: str = "") -> str:
    style = f"background: {color}{round(255 * opacity):02x}"
    return f'<mark style="{style}" title="{escape(tooltip)}">{escape(text)}</mark>'
