"""The Customer page's panels: narrative, method comparison, best counterfactual, feature values."""

from typing import Literal

import streamlit as st

from components.state.navigation import render_page_link
from components.state.workspace import StudyView
from components.views.counterfactuals import render_optimality_badge
from components.widgets.chart_card import render_chart
from components.widgets.column_filter import render_column_filter
from components.widgets.error_boundary import error_boundary, show_progress
from components.widgets.markdown import escape_markdown, escape_markdown_lines
from explainers.analysis.local.explanation import LocalExplanation
from explainers.analysis.local.method_comparison import compare_attribution_methods
from explainers.analysis.local.plots.comparisons import plot_method_comparison
from explainers.analysis.local.text.decisions import format_actual_outcome, format_decision_headline
from explainers.analysis.local.text.narrative import Narrative
from explainers.analysis.local.text.percentiles import build_row_values_table
from explainers.analysis.recourse.counterfactuals import counterfactuals
from explainers.analysis.recourse.text.counterfactuals import (
    format_counterfactual_summary,
    format_dependent_changes,
)
from explainers.backends.options import has_gradients
from explainers.core.decisions import select_predicted_class
from explainers.core.study import Study
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate

_MAX_ROWS_WITHOUT_SCROLLING = 30
_SCROLLING_TABLE_HEIGHT = 600


def render_explained_class_toggle(study: Study, row_index: int) -> Study:
    """Return the study to explain: for a multiclass model, optionally of the predicted class.

    The toggle is on by default until the user has selected a class to explain.
    """
    if study.model.task != "multiclass":
        return study
    explain_predicted_class = st.toggle(
        translate("Explain the predicted class"),
        value=study.settings.outcome is None,
        key=f"explain_predicted_class_{study.outcome_index}",
    )
    return select_predicted_class(study, row_index) if explain_predicted_class else study


def render_narrative(study: Study, narrative: Narrative) -> None:
    """Render the decision, the actual outcome if it is known, and the narrative's sentences."""
    formatter = StudyFormatter(study)
    explanation = narrative.explanation
    with st.container(key="narrative", gap="xxsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            headline = format_decision_headline(formatter, explanation)
            st.header(escape_markdown(headline), anchor=False, width="content")
            if actual_outcome := format_actual_outcome(formatter, explanation):
                icons = {True: ":material/check:", False: ":material/close:", None: None}
                icon = icons[explanation.decision.is_correct]
                st.badge(escape_markdown(actual_outcome), icon=icon, color="gray")
        st.markdown(escape_markdown_lines(narrative.sentences))


def render_method_comparison(view: StudyView, study: Study, explanation: LocalExplanation) -> None:
    """Render a toggle that plots the row's gradient attributions beside its Shapley values."""
    if not has_gradients(study):
        return
    if not st.toggle(translate("Compare methods"), key="compare_methods", persist_state="session"):
        return
    with show_progress(translate("Working out the reasons")):
        comparison = compare_attribution_methods(study, explanation.row_index, explanation.unit)
    formatter = StudyFormatter(study)
    chart = plot_method_comparison(formatter, comparison, explanation, view.theme)
    render_chart(chart, key="methods", row_name=formatter.format_row_name(explanation.row_index))


@st.fragment(parallel=True)
@error_boundary()
def render_best_counterfactual(study: Study, row_index: int) -> None:
    """Render the cheapest counterfactual. The search runs in parallel with the rest of the page."""
    with st.container(key="best_counterfactual", gap="xxsmall"):
        heading = st.container(horizontal=True, vertical_alignment="center")
        heading.header(translate("What would change it?"), anchor=False, width="content")
        with error_boundary():
            with show_progress(translate("Searching for the cheapest change")):
                result = counterfactuals(study, row_index, max_plans=1)
            with heading:
                render_optimality_badge(result)
            formatter = StudyFormatter(study)
            lines: list[str | None] = [format_counterfactual_summary(formatter, result)]
            if result.plans:
                lines.append(format_dependent_changes(formatter, result.plans[0]))
            st.markdown(escape_markdown_lines(filter(None, lines)))
        render_page_link("sandbox", translate("See other plans, and try your own, in the Sandbox"))


def render_feature_values(study: Study, explanation: LocalExplanation) -> None:
    """Render a table of the row's feature values, attributions and percentiles."""
    formatter = StudyFormatter(study)
    title = translate("Every value, beside the other {rows}", rows=formatter.plural_row_noun)
    st.header(escape_markdown(title), anchor=False)
    st.dataframe(
        render_column_filter(build_row_values_table(formatter, explanation), "values"),
        hide_index=True,
        height=get_feature_table_height(len(explanation.attribution_values)),
        placeholder="",
        column_config={
            "column": translate("Column"),
            "value": translate("Value"),
            "contribution": st.column_config.TextColumn(
                translate("Contribution"), alignment="right"
            ),
            "percentile": st.column_config.ProgressColumn(
                translate("Percentile"), format="%d", min_value=0, max_value=100, color="gray"
            ),
            "position": translate("Among all"),
            "median_or_mode": translate("Median or commonest"),
        },
    )
    caption = translate(
        "Percentiles are among the {rows} with a value; ties count half.",
        rows=formatter.plural_row_noun,
    )
    if unit := formatter.get_delta_unit(explanation.unit):
        caption = translate("Contributions are in {unit}. {note}", unit=unit, note=caption)
    st.caption(escape_markdown(caption))


def get_feature_table_height(feature_count: int) -> int | Literal["content"]:
    """Return the `height` of a table with one row per feature. A long table scrolls."""
    return "content" if feature_count <= _MAX_ROWS_WITHOUT_SCROLLING else _SCROLLING_TABLE_HEIGHT
