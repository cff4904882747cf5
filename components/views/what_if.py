"""The what-if panel: inputs for one row's values, beside the explanation of the edited row."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from components.state import query_params
from components.state.workspace import StudyView, require_workspace
from components.widgets.binding import bind_widget
from components.widgets.chart_card import render_chart
from components.widgets.error_boundary import error_boundary, show_progress
from components.widgets.markdown import escape_markdown
from components.widgets.option_labels import get_column_labels
from components.widgets.value_input import render_value_input
from explainers.analysis.local.edit_comparison import compare_edited_row
from explainers.analysis.local.explanation import compute_local_explanation
from explainers.analysis.local.plots.comparisons import plot_edit_comparison
from explainers.analysis.local.text.comparisons import format_edit_headline, format_what_if_summary
from explainers.analysis.recourse.candidate_decoding import Counterfactual
from explainers.analysis.recourse.counterfactuals import build_counterfactual_problem
from explainers.analysis.recourse.goals import Goal
from explainers.analysis.recourse.problem import CounterfactualProblem
from explainers.analysis.recourse.what_if import (
    EditedRow,
    apply_row_edits,
    build_edited_frame,
    list_editable_columns,
)
from explainers.io.new_rows import with_rows
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate

_MAX_DEFAULT_INPUTS = 16  # further columns are added from a list
_MAX_INPUTS_WITHOUT_SCROLLING = 8
_SCROLLING_PANEL_HEIGHT = 460

_DRAFT_KEY = "what_if_draft"
_ADD_COLUMN_KEY = "what_if_add_column"


@dataclass
class _WhatIfDraft:
    """This tab's edits to one row."""

    workspace_token: str | None
    row_index: int
    edits: dict[str, Any] = field(default_factory=dict)
    requested_features: list[str] = field(default_factory=list)  # their inputs are listed first


def load_counterfactual_edits(row_index: int, counterfactual: Counterfactual) -> None:
    """Replace the row's edits with the steps of `counterfactual`. Call it from a callback."""
    draft = _get_draft(row_index)
    draft.edits = {step.column: step.after for step in counterfactual.steps}
    draft.requested_features = list(counterfactual.changes)


@st.fragment
@error_boundary()
def render_what_if(view: StudyView, row_index: int, goal: Goal | None = None) -> None:
    """Render the inputs and the result. `goal` orients the `sensible_directions` rule."""
    problem = build_counterfactual_problem(view.study, row_index, goal=goal)
    draft = _get_draft(row_index)
    edited_row = apply_row_edits(problem, draft.edits)
    inputs_panel, result_panel = st.columns([2, 3], gap="medium")
    with inputs_panel, st.container(key="what_if", gap="xsmall"):
        _render_inputs(problem, draft, edited_row)
    with result_panel, st.container(key="what_if_result", gap="xxsmall"), error_boundary():
        _render_result(view, row_index, edited_row)


def _get_draft(row_index: int) -> _WhatIfDraft:
    """Return this tab's draft. Another row or workspace starts an empty one."""
    token = st.query_params.get(query_params.STUDY)
    draft: _WhatIfDraft | None = st.session_state.get(_DRAFT_KEY)
    if draft is None or draft.workspace_token != token or draft.row_index != row_index:
        draft = _WhatIfDraft(token, row_index)
        st.session_state[_DRAFT_KEY] = draft
    return draft


def _render_inputs(
    problem: CounterfactualProblem, draft: _WhatIfDraft, edited_row: EditedRow
) -> None:
    formatter = StudyFormatter(problem.study)
    with show_progress(translate("Working out the reasons")):
        editable_columns = [
            column for column in list_editable_columns(problem) if not formatter.is_hidden(column)
        ]
    candidate_columns = dict.fromkeys(
        [*draft.requested_features, *editable_columns[:_MAX_DEFAULT_INPUTS], *edited_row.changes]
    )
    visible_columns = [column for column in candidate_columns if not formatter.is_hidden(column)]
    other_columns = [column for column in editable_columns if column not in visible_columns]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            translate("Reset"),
            key="what_if_reset",
            disabled=not edited_row.changes,
            on_click=draft.edits.clear,
        )
        if other_columns:
            _render_add_column_picker(formatter, draft, other_columns)
    text_features = problem.study.model_data.text_features
    grid_columns = [column for column in visible_columns if column not in text_features]
    is_long = len(visible_columns) > _MAX_INPUTS_WITHOUT_SCROLLING
    with st.container(
        height=_SCROLLING_PANEL_HEIGHT if is_long else "content", border=False, gap="xsmall"
    ):
        for feature in text_features:  # at full width
            _render_column_input(problem, draft, edited_row, feature)
        for start in range(0, len(grid_columns), 2):
            column_pair = grid_columns[start : start + 2]
            for container, column in zip(st.columns(2), column_pair, strict=False):
                with container, st.container(gap="xxsmall"):
                    _render_column_input(problem, draft, edited_row, column)


def _render_add_column_picker(
    formatter: StudyFormatter, draft: _WhatIfDraft, columns: list[str]
) -> None:
    def add_column() -> None:
        column = st.session_state[_ADD_COLUMN_KEY]
        if column is not None:
            draft.requested_features.insert(0, column)
        st.session_state[_ADD_COLUMN_KEY] = None

    label = translate("Edit another column")
    st.selectbox(
        label,
        columns,
        index=None,
        format_func=get_column_labels(formatter).__getitem__,
        key=_ADD_COLUMN_KEY,
        on_change=add_column,
        placeholder=label,
        label_visibility="collapsed",
    )


def _render_column_input(
    problem: CounterfactualProblem, draft: _WhatIfDraft, edited_row: EditedRow, column: str
) -> None:
    """Render the input, with the original value and the rules that set or forbid the new one."""
    formatter = StudyFormatter(problem.study)
    dependent = problem.constraints.dependents.get(column)
    deriving_rule = dependent.rule if dependent and dependent.formula is not None else None
    set_value = partial(draft.edits.__setitem__, column)
    bind = partial(bind_widget, require_workspace(), f"what_if_{problem.row_index}_{column}")
    value = edited_row.after[column]
    render_value_input(
        formatter, column, value, set_value, bind, disabled=deriving_rule is not None
    )

    notes = []
    if column in edited_row.changes:
        original_value = formatter.format_value(column, edited_row.before[column])
        notes.append(escape_markdown(translate("Was {value}", value=original_value)))
    if setting_rule := deriving_rule or edited_row.propagating_rules.get(column):
        notes.append(escape_markdown(translate("Set by “{rule}”", rule=setting_rule.title)))
    for rule in edited_row.violations.get(column, ()):
        violation = escape_markdown(translate("Breaks “{rule}”", rule=rule.title))
        notes.append(f":red[:material/block: {violation}]")
    if notes:
        st.caption("  \n".join(notes))


def _render_result(view: StudyView, row_index: int, edited_row: EditedRow) -> None:
    study = view.study
    with show_progress(translate("Asking the model")):
        before = compute_local_explanation(study, row_index, view.unit)
        if edited_row.changes:
            frame = build_edited_frame(study, row_index, edited_row.changes)
            edited_study = with_rows(study, frame, translate("these edits"))
            after = compute_local_explanation(edited_study, 0, view.unit)
        else:
            edited_study = study
            after = before
    comparison = compare_edited_row(before, after, edited_row.changes)
    with st.container(horizontal=True, vertical_alignment="center"):
        headline = format_edit_headline(StudyFormatter(edited_study), comparison)
        st.header(escape_markdown(headline), anchor=False, width="content")
        if edited_row.violations:
            st.badge(translate("Not allowed by the rules"), icon=":material/block:", color="red")
    formatter = StudyFormatter(study)
    render_chart(
        plot_edit_comparison(edited_study, comparison, view.theme),
        key="what_if_waterfall",
        export_sentences=format_what_if_summary(formatter, comparison, edited_row),
        row_name=formatter.format_row_name(row_index),
    )
