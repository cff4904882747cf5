"""The line above a page that says which of its numbers use the row weights."""

import streamlit as st

from components.state.workspace import get_current_workspace
from components.widgets.markdown import escape_markdown
from explainers.utils.i18n import join_sentences, mark_for_translation, translate

_EXCEPTIONS = {
    "overview": mark_for_translation(
        "Dots, counts, words and the simple models count each row once."
    ),
    "effects": mark_for_translation("Dots, histograms and correlations count each row once."),
    "customer": mark_for_translation("LIME and the choice of similar rows count each row once."),
    "sandbox": mark_for_translation(
        "The costs of plans and the share of rows with a plan count each row once."
    ),
}


def render_weight_note(page_name: str) -> None:
    """Render the note for the page whose URL path is `page_name`, if the rows are weighted."""
    workspace = get_current_workspace()
    if not (workspace and workspace.study.weight_column):
        return
    exception = _EXCEPTIONS.get(page_name)
    sentences = [
        translate("Rows are weighted by “{column}”.", column=workspace.study.weight_column),
        translate(exception) if exception else None,
    ]
    st.caption(escape_markdown(join_sentences(sentences)))
