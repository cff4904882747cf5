"""The menu that downloads one row's decision notice and its audit record."""

from functools import partial

import streamlit as st

from components.state.settings_edits import update_outcome, update_wording
from components.state.workspace import require_workspace
from components.views.study_editor import render_favorable_side_radio
from components.widgets.error_boundary import error_boundary, show_progress
from components.widgets.markdown import escape_markdown
from explainers.analysis.local.marginal_approvals import has_approval_cutoff
from explainers.analysis.local.text.reasons import ReasonBasis
from explainers.core.study import Study
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate


@st.fragment
@error_boundary()
def render_notice_menu(study: Study, row_index: int) -> None:
    """Render the popover. The export modules are imported only when it is opened."""
    menu = st.popover(
        translate("Notice"),
        type="tertiary",
        icon=":material/description:",
        key="notice",
        on_change="rerun",
    )
    if not menu.open:
        return
    from components.widgets.downloads import download_file, render_download_buttons
    from explainers.export.notice_page import NOTICE_FORMATS, export_notice
    from explainers.export.records.creation import record
    from explainers.export.records.schema import serialize_record

    formatter = StudyFormatter(study)
    row_name = formatter.format_row_name(row_index)
    with menu:
        st.caption(
            translate("One page: the decision, its reasons, what would change it, and the data.")
        )
        if study.decision_rule.is_favorable_side_known or _prompt_for_favorable_side(formatter):
            export_file = partial(export_notice, study, row_index, _render_basis_picker(formatter))
            title = translate("Notice for {row}", row=row_name)
            render_download_buttons("notice_files", title, NOTICE_FORMATS, export_file)
        st.caption(translate("For an audit, keep the record whose fingerprint the notice carries."))
        if st.button(translate("Record (JSON)"), "record", icon=":material/download:"):
            with show_progress(translate("Making the file")):
                content = serialize_record(record(study, row_index))
            download_file(translate("Record for {row}", row=row_name), "json", content)


def _prompt_for_favorable_side(formatter: StudyFormatter) -> bool:
    """Ask whether the outcome is good or bad. Return True once the user has answered "neither".

    Any other answer is saved in the settings, and reruns the page.
    """
    outcome_is = render_favorable_side_radio(formatter, index=None, key="notice_outcome_is")
    if outcome_is:
        workspace = require_workspace()
        if formatter.study.outcome is not None:  # the page may explain the row's predicted class
            update_outcome(workspace, formatter.study.outcome)
        update_wording(workspace, "outcome_is", outcome_is)
        st.rerun()
    return outcome_is is not None


def _render_basis_picker(formatter: StudyFormatter) -> ReasonBasis:
    """Return the reference group for the reason codes: all rows, or the marginal approvals."""
    if not has_approval_cutoff(formatter.study):
        return "all"
    labels: dict[ReasonBasis, str] = {
        "all": escape_markdown(translate("All {rows}", rows=formatter.plural_row_noun)),
        "cutoff": translate("Those that only just pass the cut-off"),
    }
    return st.radio(
        translate("Measure the reasons against"),
        list(labels),
        format_func=labels.__getitem__,
        key="notice_basis",
        persist_state="session",
    )
