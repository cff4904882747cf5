"""The Sandbox page: counterfactuals, what-if edits and recourse coverage."""

import streamlit as st

from components.state.selection import get_selected_row, set_selected_row
from components.state.workspace import get_current_view, require_workspace
from components.views.counterfactuals import (
    WHAT_IF_ANCHOR,
    render_counterfactuals,
    render_goal_picker,
    render_max_changes_picker,
    render_rule_costs,
)
from components.views.recourse_coverage import render_recourse_coverage
from components.views.rule_editor import render_rule_toggles
from components.views.tokens import render_text_feature_note
from components.views.what_if import render_what_if
from components.widgets.error_boundary import error_boundary, show_progress
from components.widgets.page_heading import render_page_heading
from components.widgets.row_picker import render_row_picker
from components.widgets.scrolling import apply_pending_scroll
from explainers.analysis.recourse.counterfactuals import counterfactuals
from explainers.analysis.recourse.coverage import select_default_recourse_row
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate

view = get_current_view()
workspace = require_workspace()
study = view.study
formatter = StudyFormatter(study)

render_page_heading(
    translate("What would change it?"),
    translate(
        "Each card is a counterfactual: a set of changes that obeys the rules and takes the model "
        "to the goal. Its cost adds up how far each step goes, in standard deviations. "
        "This describes the model, not cause and effect."
    ),
)
if get_selected_row() is None:
    set_selected_row(select_default_recourse_row(study, view.segment))
row_index = render_row_picker(view)
if not study.tabular_features:
    render_text_feature_note(study)
    render_what_if(view, row_index)
    st.stop()

result_panel, rules_panel = st.columns([2.45, 1], gap="medium")
with rules_panel:
    render_rule_toggles(workspace)
result = None
with result_panel, st.container(key="plans", gap="xsmall"), error_boundary():
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        goal = render_goal_picker(workspace, row_index)
        max_changes = render_max_changes_picker()
    with show_progress(translate("Searching for the cheapest change")):
        result = counterfactuals(study, row_index, max_changes, goal=goal)
    render_counterfactuals(formatter, row_index, result)
    render_text_feature_note(study)
    rule_costs_container = st.container(key="rule_costs", gap="xsmall")
if result is None:
    st.stop()

st.header(translate("Try your own changes"), anchor=WHAT_IF_ANCHOR)
render_what_if(view, row_index, result.goal)
with rule_costs_container, error_boundary():  # one search per rule, so the what-if renders first
    render_rule_costs(formatter, row_index, result)
st.header(translate("Who has a way out?"), anchor=False)
with error_boundary():
    render_recourse_coverage(view, max_changes)
apply_pending_scroll()
