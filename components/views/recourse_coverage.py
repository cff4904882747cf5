"""The recourse coverage panel: the share of rows with a counterfactual, and the features used."""

import streamlit as st

from components.state.workspace import StudyView
from components.widgets.chart_card import render_chart
from components.widgets.error_boundary import error_boundary, show_progress
from components.widgets.markdown import escape_markdown
from explainers.analysis.recourse.coverage import (
    RecourseQuery,
    compute_recourse_coverage,
    get_cached_coverage,
)
from explainers.analysis.recourse.plots import plot_feature_usage
from explainers.analysis.recourse.text.coverage import (
    format_coverage_prompt,
    format_coverage_summary,
)
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate


@st.fragment
@error_boundary()
def render_recourse_coverage(view: StudyView, max_changes: int = 3) -> None:
    """Render the segment's coverage if it is cached, or else a button that computes it."""
    query = RecourseQuery(view.study, view.segment, max_changes)
    formatter = StudyFormatter(view.study)
    if not len(query.row_indices):
        st.info(escape_markdown(format_coverage_prompt(formatter, query)))
        return
    coverage = get_cached_coverage(query)
    if coverage is None:
        prompt = st.empty()
        with prompt.container(horizontal=True, vertical_alignment="center"):
            label = translate("Count the ways out")
            is_clicked = st.button(label, key="compute_coverage", type="primary")
            st.markdown(escape_markdown(format_coverage_prompt(formatter, query)))
        if not is_clicked:
            return
        prompt.empty()
        label = translate("Searching for each {row}'s cheapest plan", row=formatter.row_noun)
        with show_progress(label):
            coverage = compute_recourse_coverage(query)
    summary = format_coverage_summary(formatter, query, coverage)
    st.markdown(escape_markdown(summary))
    if coverage.feature_usages:
        chart = plot_feature_usage(query, coverage, view.theme)
        render_chart(chart, key="feature_usage", export_sentences=[summary])
