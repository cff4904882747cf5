"""The Settings page: glossary, value labels, feature groups, outcome, score scale and rules."""

import streamlit as st

from components.state.selection import get_selected_row
from components.state.workspace import get_current_view, require_workspace
from components.views.glossary_editor import render_glossary_editor, render_value_label_editor
from components.views.rule_editor import render_rule_editor
from components.views.settings import (
    render_group_editor,
    render_score_scale_editor,
    render_settings_file_buttons,
    render_unapplied_settings,
)
from components.views.study_editor import render_study_editor
from components.widgets.error_boundary import error_boundary, show_progress
from components.widgets.markdown import escape_markdown_lines
from components.widgets.study_controls import render_cutoff_input
from explainers.analysis.local.row_ranking import rank_rows
from explainers.analysis.local.text.narrative import story
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate

view = get_current_view()
workspace = require_workspace()

with st.container(horizontal=True, vertical_alignment="center"):
    st.title(translate("What do we call things?"), anchor=False)
    render_settings_file_buttons(workspace)
with st.container():
    render_unapplied_settings(workspace)

with st.container(border=True, gap=None, key="narrative"), error_boundary():
    row_index = get_selected_row()
    with show_progress(translate("Working out the reasons")):
        if row_index is None:
            row_index = rank_rows(view.study, "highest").get_row_at_rank(0)
        narrative = story(view.study, row_index, view.unit)
    st.markdown(escape_markdown_lines(narrative.sentences))

section_labels = {
    "glossary": translate("Glossary"),
    "codes": translate("Coded values"),
    "groups": translate("Groups"),
    "outcome": translate("Outcome and score"),
    "rules": translate("Rules"),
}
section = st.segmented_control(
    translate("Part of the settings"),
    list(section_labels),
    format_func=section_labels.__getitem__,
    default="glossary",
    required=True,
    key="settings_section",
    label_visibility="collapsed",
    persist_state="page",
)
match section:
    case "glossary":
        render_glossary_editor(workspace)
    case "codes":
        render_value_label_editor(workspace, view.study)
    case "groups":
        render_group_editor(workspace)
    case "outcome":
        wording_panel, score_panel = st.columns([2, 1], gap="large")
        with wording_panel:
            render_study_editor(workspace)
        with score_panel:
            render_cutoff_input(workspace, StudyFormatter(view.study), "settings_cutoff")
            render_score_scale_editor(workspace)
    case "rules":
        render_rule_editor(workspace)
