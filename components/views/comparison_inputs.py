"""The controls that load the other model and table of a comparison into the workspace."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import streamlit as st

from components.state.display import is_presenter_mode
from components.state.store import WORKSPACES, Workspace
from components.views.load_recovery import LoadChoices, load_or_recover
from components.views.uploads import clear_uploaders, read_upload, render_uploaders
from components.widgets.error_boundary import error_boundary, show_progress
from components.widgets.markdown import escape_markdown
from explainers.analysis.comparison.loading import ComparisonInputs, load_comparison
from explainers.io.sources import FileSource
from explainers.presentation.study_redaction import drop_identifier_notes
from explainers.utils.i18n import translate


def render_comparison_uploaders(workspace: Workspace) -> None:
    """Render the uploaders. A rejected file leaves the comparison unchanged."""
    uploaders = {
        "other_model": (
            translate("Another model"),
            translate("Such as a retrain, for the same target"),
        ),
        "other_table": (
            translate("Another table"),
            translate("Such as a later period, with the same columns"),
        ),
        "other_preprocessor": (
            translate("Preprocessor (optional)"),
            translate("If saved apart; drop it first"),
        ),
    }
    model_file, table_file, preprocessor_files = render_uploaders(uploaders, [2, 2, 1])

    def load_files(choices: LoadChoices, match_versions: bool) -> None:
        inputs = workspace.comparison.inputs if workspace.comparison else ComparisonInputs()
        if model_file:
            inputs = replace(
                inputs,
                model=read_upload(model_file),
                preprocessor=list(map(read_upload, preprocessor_files)),
                match_versions=match_versions,
            )
        if table_file:
            inputs = replace(inputs, data=read_upload(table_file), table=None)
        _set_comparison(workspace, replace(inputs, table=choices.table or inputs.table))

    if model_file or table_file:
        file_ids = [file.file_id for file in (model_file, table_file, *preprocessor_files) if file]
        data = read_upload(table_file) if table_file else workspace.study.table
        with error_boundary():
            if load_or_recover(file_ids, load_files, data) is None:
                clear_uploaders()
                st.rerun()


def render_comparison_editor(workspace: Workspace) -> None:
    """Render the controls that swap before and after, and that remove or replace a file."""
    assert workspace.comparison is not None
    inputs = workspace.comparison.inputs
    new_inputs = None
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button(translate("Swap before and after"), "swap", icon=":material/swap_horiz:"):
            new_inputs = replace(inputs, other_is_earlier=not inputs.other_is_earlier)
        if _render_remove_button(inputs.model, "remove_model"):
            new_inputs = replace(inputs, model=None, preprocessor=None, match_versions=False)
        if _render_remove_button(inputs.data, "remove_table"):
            new_inputs = replace(inputs, data=None, table=None)
    if new_inputs is not None:
        with error_boundary():
            _set_comparison(workspace, new_inputs)
            st.rerun()
    render_comparison_uploaders(workspace)
    notes: Sequence[str] = workspace.comparison.notes
    if is_presenter_mode():
        notes = drop_identifier_notes(workspace.study, notes)
    for note in notes:
        st.caption(escape_markdown(note))


def reload_comparison_if_stale(workspace: Workspace) -> None:
    """Load the comparison again if the study's table has been reloaded since it was loaded."""
    comparison = workspace.comparison
    if comparison and comparison.base_study.model_data is not workspace.study.model_data:
        _set_comparison(workspace, comparison.inputs)


def _render_remove_button(file: object, key: str) -> bool:
    """Render the button unless `file` is None. Return whether it was clicked."""
    if file is None:
        return False
    file_name = file.name if isinstance(file, FileSource | Path) else file
    label = translate("Remove {file}", file=file_name)
    return st.button(escape_markdown(label), key, icon=":material/close:")


def _set_comparison(workspace: Workspace, inputs: ComparisonInputs) -> None:
    if inputs.model is None and inputs.data is None:
        workspace.comparison = None
    else:
        with show_progress(translate("Reading the files to compare with")):
            workspace.comparison = load_comparison(workspace.study, inputs)
    WORKSPACES.update_size(workspace)
