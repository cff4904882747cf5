"""The Start page: the drop zone, bundled examples, and the summary of the open study."""

import streamlit as st

from components.state.workspace import get_current_workspace, warn_if_workspace_expired
from components.views.drop_zone import render_drop_zone
from explainers.utils.i18n import translate

workspace = get_current_workspace()
heading = st.container(horizontal=True, vertical_alignment="center")
heading.title(translate("What shall we look at?"), anchor=False)
if workspace is None:
    warn_if_workspace_expired()
    st.markdown(
        translate(
            "See what drives a fitted model, and why each row got its prediction. "
            "Your files are not saved, and are sent nowhere else."
        )
    )
if render_drop_zone(workspace):
    st.stop()

# The remaining imports load the backend. They are deferred, so that the drop zone renders first.
from components.views.examples import render_first_run_note  # noqa: E402

render_first_run_note()
if workspace is None:
    from components.views.examples import render_example_cards
    from explainers.cli.warmup import preload_backend

    st.header(translate("Or try an example"), anchor=False)
    render_example_cards()
    preload_backend()
else:
    from components.views.examples import render_example_menu
    from components.views.study_summary import render_study_summary

    with heading:
        render_example_menu()
    render_study_summary(workspace)
