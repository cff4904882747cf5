"""The Interactions page's panels: the plot of one pair, and the H-statistics of all pairs."""

from typing import Literal

import streamlit as st

from components.state.selection import get_selected_row, set_selected_pair
from components.state.workspace import StudyView, require_workspace
from components.widgets.binding import bind_widget
from components.widgets.chart_card import navigate_to_clicked_point, render_chart
from components.widgets.error_boundary import show_progress
from components.widgets.option_labels import get_column_labels
from components.widgets.scrolling import request_scroll
from explainers.analysis.interaction.contrasts import find_interaction_contrast
from explainers.analysis.interaction.h_statistic import Interactions
from explainers.analysis.interaction.pair_dependence import compute_pair_dependence
from explainers.analysis.interaction.plots.rankings import (
    plot_interaction_matrix,
    plot_overall_interactions,
)
from explainers.analysis.interaction.plots.slices import plot_pair_slices
from explainers.analysis.interaction.plots.surface import plot_pair_surface
from explainers.analysis.interaction.text import (
    build_labeled_pairs_table,
    format_interaction_term_summary,
    format_pair_summary,
)
from explainers.presentation.captions import format_empty_segment_message
from explainers.presentation.chart import Chart
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

PairPlotKind = Literal["joint", "interaction_term", "slices"]

_CLICK_COUNT_KEY = "pair_click_count"


def render_pair_plot_picker() -> PairPlotKind:
    """Render the choice of 2-D PDP, interaction term or PDP slices, and return it."""
    labels: dict[PairPlotKind, str] = {
        "joint": translate("Joint effect"),
        "interaction_term": translate("Pure interaction"),
        "slices": translate("Simple lines"),
    }
    return st.segmented_control(
        translate("Picture"),
        list(labels),
        format_func=labels.__getitem__,
        default="joint",
        required=True,
        key="pair_plot_kind",
        label_visibility="collapsed",
        persist_state="session",
    )


def render_pair_plot(view: StudyView, pair: tuple[str, str], kind: PairPlotKind) -> None:
    """Render the plot of `pair`. A click on a point opens that row."""
    study = view.study
    formatter = StudyFormatter(study)
    if view.is_empty:
        raise InputError(format_empty_segment_message(formatter))
    with show_progress(translate("Working out the pair's surface")):
        dependence = compute_pair_dependence(study, *pair, view.unit, view.segment)
    contrast = find_interaction_contrast(dependence)
    is_interaction_term = kind == "interaction_term"
    if kind == "slices":
        chart = plot_pair_slices(study, dependence, contrast, view.theme)
    else:
        chart = plot_pair_surface(
            study, dependence, contrast, view.theme, is_interaction_term, get_selected_row()
        )
    if is_interaction_term:
        summary = format_interaction_term_summary(formatter, dependence)
    else:
        summary = format_pair_summary(formatter, dependence, contrast)
    custom_data = render_chart(chart, key=f"pair_{kind}", clickable=kind != "slices", intro=summary)
    navigate_to_clicked_point(custom_data)


def render_pair_picker(formatter: StudyFormatter, pair: tuple[str, str]) -> None:
    """Render a list for each feature of `pair`. Selecting the other list's feature swaps them."""
    workspace = require_workspace()
    first, second = pair

    def set_first(feature: str) -> None:
        set_selected_pair(feature, first if feature == second else second)

    def set_second(feature: str) -> None:
        set_selected_pair(second if feature == first else first, feature)

    features = formatter.study.tabular_features
    labels = get_column_labels(formatter)
    first_container, second_container = st.columns(2, gap="xsmall")
    first_container.selectbox(
        translate("Any column"),
        features,
        format_func=labels.__getitem__,
        **bind_widget(workspace, "pair_first", first, set_first, labels),
    )
    second_container.selectbox(
        translate("Paired with"),
        features,
        format_func=labels.__getitem__,
        **bind_widget(workspace, "pair_second", second, set_second, labels),
    )


def render_pair_selection_chart(chart: Chart, key: str) -> None:
    """Render a chart in which a click selects a pair and scrolls to the top of the page."""
    # Streamlit keeps a chart's last click until its key changes.
    click_count = st.session_state.setdefault(_CLICK_COUNT_KEY, 0)
    match render_chart(chart, key=f"{key}_{click_count}", clickable=True):
        case ["pair", str(first), str(second)]:
            set_selected_pair(first, second)
            st.session_state[_CLICK_COUNT_KEY] += 1
            request_scroll()
            st.rerun()


def render_all_pairs(view: StudyView, result: Interactions) -> None:
    """Render the interaction matrix, each feature's overall H-statistic, and the table of pairs."""
    study = view.study
    has_segment = view.segment is not None
    matrix_panel, overall_panel = st.columns([3, 2], gap="medium")
    with matrix_panel:
        chart = plot_interaction_matrix(study, result, view.theme, has_segment)
        render_pair_selection_chart(chart, "matrix")
    with overall_panel:
        chart = plot_overall_interactions(study, result, view.theme, has_segment)
        render_pair_selection_chart(chart, "overall_interactions")
    st.subheader(translate("Every measured pair"), anchor=False)
    st.dataframe(
        build_labeled_pairs_table(StudyFormatter(study), result),
        hide_index=True,
        column_config={
            "first": translate("Column"),
            "second": translate("Paired with"),
            "h": st.column_config.NumberColumn(translate("Friedman's H"), format="%.2f"),
            "strength": st.column_config.NumberColumn(translate("Strength"), format="%.1f%%"),
            "flagged": translate("Flagged"),
        },
    )
