"""The controls for a study's target column, ID column, explained class and wording."""

from functools import partial
from typing import Any

import streamlit as st

from components.state.settings_edits import update_settings, update_wording
from components.state.store import Workspace
from components.widgets.binding import bind_widget
from components.widgets.error_boundary import error_boundary
from components.widgets.markdown import escape_markdown
from components.widgets.study_controls import render_outcome_picker
from explainers.io.matching.output_selection import resolve_output_index
from explainers.io.matching.weight_columns import (
    find_likely_exposure,
    needs_exposure_answer,
    supports_exposure,
)
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate

_MAX_WORDING_LENGTH = 60


def render_study_editor(workspace: Workspace) -> None:
    """Render the controls. Each edit is applied immediately."""
    study = workspace.study
    formatter = StudyFormatter(study)
    wording_inputs = [
        ("outcome", translate("Call the outcome"), formatter.outcome_name),
        ("row", translate("Call one row"), formatter.row_noun),
        ("rows", translate("Call several rows"), formatter.plural_row_noun),
    ]
    if study.cutoff is not None:
        wording_inputs += [
            ("above_cutoff", translate("Above the cut-off"), translate("e.g. declined")),
            ("below_cutoff", translate("Below the cut-off"), translate("e.g. approved")),
        ]
    _render_exposure_question(workspace)
    with st.grid(2, min_column_width=120, gap=("xsmall", "small")):
        _render_role_picker(workspace, "target", translate("Target column"), study.target)
        _render_role_picker(workspace, "id_column", translate("ID column"), study.id_column)
        _render_role_picker(
            workspace, "weight_column", translate("Weight column"), study.weight_column
        )
        if study.exposure_column or supports_exposure(study.model_data):
            label = translate("Exposure column")
            _render_role_picker(workspace, "exposure_column", label, study.exposure_column)
        if outputs := study.load_result.parse_report.outputs:
            _render_output_picker(workspace, outputs)
        if study.outcome is not None:
            render_outcome_picker(workspace, formatter, "start")
        for field_name, label, placeholder in wording_inputs:
            st.text_input(
                label,
                max_chars=_MAX_WORDING_LENGTH,
                placeholder=placeholder,
                **_bind_wording_field(workspace, field_name),
            )
    render_favorable_side_radio(
        formatter,
        horizontal=True,
        help=translate(
            "Orange then always points toward bad news. Until then it only means higher."
        ),
        **_bind_wording_field(workspace, "outcome_is"),
    )


def render_favorable_side_radio(formatter: StudyFormatter, **radio_options: Any) -> str | None:
    """Ask whether a higher prediction is good or bad. Return "good", "bad", "" or None.

    "" means neither, and None means that nothing is selected.
    """
    labels = {
        "bad": translate("Bad news"),
        "good": translate("Good news"),
        "": translate("Neither, or not sure"),
    }
    output_label = formatter.get_output_label("prediction")
    question = translate("A higher {quantity} is", quantity=output_label)
    outcome_is: str | None = st.radio(
        escape_markdown(question), list(labels), format_func=labels.__getitem__, **radio_options
    )
    return outcome_is


def _render_exposure_question(workspace: Workspace) -> None:
    """Ask whether the model was trained with an exposure, if the table suggests so."""
    study = workspace.study
    if not needs_exposure_answer(study):
        return
    st.warning(
        translate(
            "Was this model trained with an exposure? Its file does not say. If so, the "
            "predictions are wrong until you choose the exposure column."
        )
    )
    answers: dict[str | bool, str] = {False: translate("No exposure")}
    if column := find_likely_exposure(study):
        answers = {column: translate("Use “{column}”", column=column), **answers}
    with st.container(horizontal=True):
        for answer, label in answers.items():
            if st.button(escape_markdown(label), key=f"exposure_answer_{bool(answer)}"):
                with error_boundary():
                    update_settings(workspace, exposure_column=answer)
                if workspace.study is not study:
                    st.rerun()


def _render_role_picker(
    workspace: Workspace, role: str, label: str, selected_column: str | None
) -> None:
    def set_column(column: str | None) -> None:
        # In the settings, False means "no such column" and None means "infer it".
        update_settings(workspace, **{role: False if column is None else column})

    st.selectbox(
        label,
        list(workspace.study.table.columns),
        index=None,
        placeholder=translate("None"),
        **bind_widget(workspace, role, selected_column, set_column),
    )


def _render_output_picker(workspace: Workspace, outputs: tuple[str, ...]) -> None:
    def set_output(output: str) -> None:
        update_settings(workspace, output=output, target=None)  # each output has its own target

    settings = workspace.study.settings
    output_index = 0 if settings.output is None else resolve_output_index(outputs, settings)
    st.selectbox(
        translate("Output to explain"),
        outputs,
        **bind_widget(workspace, "output", outputs[output_index], set_output),
    )


def _bind_wording_field(workspace: Workspace, field_name: str) -> dict[str, Any]:
    text = getattr(workspace.study.settings.wording, field_name) or ""
    return bind_widget(workspace, field_name, text, partial(update_wording, workspace, field_name))
