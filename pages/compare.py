"""The Compare page: differences between two models, and drift between two tables."""

import streamlit as st

from components.state.workspace import get_current_view, require_workspace
from components.views.comparison import (
    render_decision_changes,
    render_model_comparison,
    render_table_comparison,
)
from components.views.comparison_inputs import (
    reload_comparison_if_stale,
    render_comparison_editor,
    render_comparison_uploaders,
)
from components.views.findings import render_findings
from components.widgets.error_boundary import error_boundary, show_progress
from components.widgets.markdown import escape_markdown
from components.widgets.page_heading import render_help_popover
from explainers.analysis.comparison.checks import run_comparison_checks
from explainers.analysis.comparison.study_pair import decompose_prediction_shift
from explainers.analysis.comparison.text import format_shift_sentence
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate

view = get_current_view()
workspace = require_workspace()

heading = st.container(horizontal=True, vertical_alignment="center")
heading.title(translate("What changed?"), anchor=False)
if workspace.comparison is None:
    st.markdown(
        translate("Drop another model, another table, or both, to set beside the open study.")
    )
    render_comparison_uploaders(workspace)
    st.stop()

if heading.toggle(translate("Change files"), key="other_files"):
    with st.container(border=True):
        render_comparison_editor(workspace)

with st.container(gap="xsmall"):
    reload_comparison_if_stale(workspace)
    comparison = workspace.comparison.apply_study_settings(view.study)
    models = comparison.models
    tables = comparison.tables
    if models and tables:
        labels = {"models": translate("Two models"), "tables": translate("Two tables")}
        section = heading.segmented_control(
            translate("Show"),
            list(labels),
            default="models",
            required=True,
            format_func=labels.__getitem__,
            key="comparison_section",
            label_visibility="collapsed",
        )
        shift = decompose_prediction_shift(models, tables)
        sentence = format_shift_sentence(StudyFormatter(tables.before), shift)
        st.markdown(f"**{escape_markdown(sentence)}**")
        if section == "models":
            tables = None
        else:
            models = None
    with heading:
        render_help_popover(
            translate(
                "Two models are compared on one table, and two tables under one model; PSI "
                "measures drift, which is clear from 0.1 and large from 0.25. This describes the "
                "models, not cause and effect."
            )
        )
    if models:
        render_model_comparison(models, view.theme)
    if tables:
        render_table_comparison(tables, view.theme)

    st.header(translate("Findings"), anchor=False)
    with show_progress(translate("Comparing")):
        findings = run_comparison_checks(comparison)
    render_findings_fragment = st.fragment(error_boundary()(render_findings))
    render_findings_fragment(findings, "compare")
    if models:
        render_decision_changes(models)
