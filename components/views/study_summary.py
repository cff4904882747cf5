"""The Start page's summary of the open study, beside the controls that correct it."""

import streamlit as st

from components.state.display import is_presenter_mode
from components.state.navigation import navigate_to_page
from components.state.store import Workspace
from components.views.parse_options import render_table_reload_form
from components.views.study_editor import render_study_editor
from components.widgets.error_boundary import show_progress
from components.widgets.markdown import escape_markdown, escape_markdown_lines
from explainers.analysis.study_summary import build_study_summary, format_poor_fit_warning
from explainers.core.study import Study
from explainers.presentation.parse_summary import format_parse_summary
from explainers.presentation.study_redaction import drop_identifier_notes
from explainers.utils.i18n import retranslate, translate


def render_study_summary(workspace: Workspace) -> None:
    """Render the summary, the study editor, and a button that opens the Overview page."""
    summary_panel, editor_panel = st.columns([6, 5], gap="medium")
    with summary_panel:
        st.header(translate("What was understood"), anchor=False)
        with st.container(key="study_summary", gap="xsmall"):
            _render_summary_table(workspace.study)
    with editor_panel:
        st.header(translate("Correct it, and choose the words"), anchor=False)
        render_study_editor(workspace)
        if st.button(
            translate("See what drives the model"),
            type="primary",
            icon=":material/arrow_forward:",
            icon_position="right",
            width="stretch",
        ):
            navigate_to_page("overview")
    if not is_presenter_mode():  # the form and its errors quote the table's cells
        render_table_reload_form(workspace)


def _render_summary_table(study: Study) -> None:
    with show_progress(translate("Checking the model against the table")):
        summary = build_study_summary(study)
        fit_warning = format_poor_fit_warning(study)
    if fit_warning:
        st.warning(escape_markdown(fit_warning))
    rows = [
        (f"**{escape_markdown(heading)}**", escape_markdown(text))
        for heading, text in summary.items()
    ]
    if parse_summary := format_parse_summary(study.load_result.parse_report):
        rows.append((f"**{translate('Read as')}**", escape_markdown(parse_summary)))
    notes = drop_identifier_notes(study, study.notes) if is_presenter_mode() else study.notes
    if notes:
        rows.append((f"**{translate('Notes')}**", escape_markdown_lines(map(retranslate, notes))))
    st.table(rows, border="horizontal", hide_index=True, hide_header=True)
