"""The Interactions page: H-statistics of feature pairs, and the 2-D PDP of one pair."""

import streamlit as st

from components.state.selection import get_selected_pair
from components.state.workspace import get_current_view
from components.views.interactions import (
    render_all_pairs,
    render_pair_picker,
    render_pair_plot,
    render_pair_plot_picker,
    render_pair_selection_chart,
)
from components.views.tokens import render_text_feature_note
from components.widgets.error_boundary import error_boundary, show_progress
from components.widgets.markdown import escape_markdown
from components.widgets.page_heading import render_help_popover
from components.widgets.scrolling import apply_pending_scroll
from explainers.analysis.interaction.h_statistic import interactions
from explainers.analysis.interaction.plots.rankings import plot_pair_ranking
from explainers.analysis.interaction.text import (
    format_no_interactions_message,
    format_pair_coverage,
)
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate

view = get_current_view()
study = view.study
formatter = StudyFormatter(study)
has_segment = view.segment is not None

heading = st.container(horizontal=True, vertical_alignment="center")
heading.title(translate("Which columns act together?"), anchor=False)
if len(study.features) == 1:
    st.info(translate("This model reads only one column, so it has no interactions."))
    st.stop()
render_text_feature_note(study, min_tabular_features=2)

with heading:
    plot_kind = render_pair_plot_picker()
    render_help_popover(
        translate(
            "Two columns interact when the effect of one depends on the other: strength is how "
            "much of the prediction depends on that, and Friedman's H-statistic (H) is its size "
            "relative to the pair's joint effect. This describes the model, not cause and effect "
            "in the world."
        )
    )
with show_progress(translate("Measuring how the columns act together")):
    result = interactions(study)
pair = get_selected_pair() or result.get_pair_by_rank(0)
no_interactions_message = format_no_interactions_message(formatter, result)

ranking_panel, plot_panel = st.columns([1, 2.15], gap="medium")
with ranking_panel:
    if no_interactions_message:
        st.info(escape_markdown(no_interactions_message))
        st.caption(escape_markdown(format_pair_coverage(formatter, result, has_segment)))
    else:
        chart = plot_pair_ranking(study, result, pair, view.theme, has_segment)
        render_pair_selection_chart(chart, "ranking")
    render_pair_picker(formatter, pair)
with plot_panel, error_boundary():
    render_pair_plot(view, pair, plot_kind)
if not no_interactions_message:
    render_all_pairs(view, result)
apply_pending_scroll()
