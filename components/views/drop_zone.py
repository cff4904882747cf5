"""The Start page's drop zone, which takes all the files of a study in any order.

Backend imports are deferred, so that the Start page renders before the backend is loaded.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

import streamlit as st

from components.state.store import Workspace
from components.state.study_files import (
    PendingFiles,
    Role,
    StudyFile,
    list_ambiguous_roles,
    list_missing_roles,
    select_files,
)
from components.state.workspace import open_revised_workspace, open_workspace
from components.views.load_recovery import LoadChoices, load_or_recover
from components.views.uploads import clear_uploaders, get_uploader_key, read_upload
from components.widgets.error_boundary import error_boundary, render_error, show_progress
from components.widgets.markdown import escape_markdown
from explainers.io.sources import FileSource
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

if TYPE_CHECKING:
    from components.views.transform_editor import TableInput

_PENDING_KEY = "pending_files"
_UNCLASSIFIED_KEY = "unclassified_files"


def render_drop_zone(workspace: Workspace | None) -> bool:
    """Render the zone and the files by role, and open them once there are a model and a table.

    Return whether a failure or a question is displayed, which replaces the rest of the page.
    """
    _render_uploader(is_compact=workspace is not None or not _get_pending_files().is_empty)
    file_list = st.container(key="study_files", horizontal=True, gap="xsmall")
    with st.container(), error_boundary():
        _classify_dropped_files()
    pending = _get_pending_files()
    files = pending.apply_to(workspace.files if workspace else ())
    is_settings_only = {file.role for file in pending.dropped} == {"settings"}
    with file_list:
        _render_file_list(files, pending, is_settings_only and workspace is not None)
    if pending.is_empty:
        return False
    with error_boundary():
        if roles := list_ambiguous_roles(files):
            _render_file_picker(files, roles[0])
        elif workspace and is_settings_only and not pending.removed:
            _render_apply_settings_button(workspace, pending.dropped[0])
            return False
        elif roles := list_missing_roles(files):
            st.info(_format_missing_roles(roles))
            return False
        else:
            _open_files(None if pending.is_new_study else workspace, files, pending)
    label = translate("Keep the open study") if workspace else translate("Start again")
    if st.button(label, key="discard_files", type="tertiary", icon=":material/undo:"):
        discard_pending_files()
    return True


def discard_pending_files() -> NoReturn:
    """Forget the files that are not opened, and rerun the page."""
    st.session_state.pop(_PENDING_KEY, None)
    st.rerun()


def _get_pending_files() -> PendingFiles:
    pending: PendingFiles = st.session_state.get(_PENDING_KEY, PendingFiles())
    return pending


def _render_uploader(*, is_compact: bool) -> None:
    key = get_uploader_key("study")

    def queue_files() -> None:
        queue = st.session_state.setdefault(_UNCLASSIFIED_KEY, [])
        queue.extend(map(read_upload, st.session_state[key] or ()))
        clear_uploaders()

    if is_compact:
        label = translate("Drop a file to add it, or to replace the one of its kind")
    else:
        label = translate("Drop a model and its table, with any saved preprocessors and settings")
    with st.container(key="zone_study_compact" if is_compact else "zone_study"):
        st.file_uploader(label, key=key, accept_multiple_files=True, on_change=queue_files)


def _classify_dropped_files() -> None:
    """Add the queued files to the pending ones. A file without a role changes nothing."""
    sources: list[FileSource] = st.session_state.get(_UNCLASSIFIED_KEY, [])
    if not sources:
        return
    files, messages = [], []
    with show_progress(translate("Reading the files")):
        from explainers.io.file_kinds import detect_file_kind

        for source in sources:
            try:
                files.append(StudyFile(detect_file_kind(source), source.name, source))
            except InputError as error:
                messages.append(str(error))
    if files:
        st.session_state[_PENDING_KEY] = _get_pending_files().add_files(files)
    st.session_state[_UNCLASSIFIED_KEY] = []
    for message in messages:
        render_error(message)


def _get_role_label(role: Role) -> str:
    return {
        "model": translate("Model"),
        "preprocessor": translate("Preprocessor"),
        "table": translate("Table"),
        "settings": translate("Settings"),
    }[role]


def _render_file_list(files: Sequence[StudyFile], pending: PendingFiles, is_complete: bool) -> None:
    for index, file in enumerate(files):
        with st.container(
            key=f"file_{index}", horizontal=True, vertical_alignment="center", width="content"
        ):
            st.markdown(f"**{_get_role_label(file.role)}** {escape_markdown(file.name)}")
            if file in pending.dropped or file.role == "preprocessor":
                st.button(
                    escape_markdown(translate("Remove {file}", file=file.name)),
                    key=f"remove_file_{index}",
                    type="tertiary",
                    icon=":material/close:",
                    on_click=_remove_files,
                    args=([file],),
                )
    if pending.is_empty or is_complete:
        return
    for role in list_missing_roles(files):
        with st.container(key=f"file_missing_{role}", width="content"):
            st.markdown(f"**{_get_role_label(role)}** {translate('still needed')}")


def _remove_files(files: Sequence[StudyFile]) -> None:
    for file in files:
        st.session_state[_PENDING_KEY] = _get_pending_files().remove_file(file)


def _render_file_picker(files: Sequence[StudyFile], role: Role) -> None:
    candidates = select_files(files, role)
    with st.container(border=True):
        question = translate("{role}: which file shall be used?", role=_get_role_label(role))
        st.subheader(question, anchor=False)
        with st.container(horizontal=True):
            for index, file in enumerate(candidates):
                st.button(
                    escape_markdown(file.name),
                    key=f"select_file_{index}",
                    on_click=_remove_files,
                    args=([other for other in candidates if other is not file],),
                )


def _format_missing_roles(roles: Sequence[Role]) -> str:
    if len(roles) > 1:
        return translate("Now add the model and the table.")
    if roles[0] == "table":
        return translate("Now add the table that this model should be explained on.")
    return translate("Now add the model that should be explained on this table.")


def _render_apply_settings_button(workspace: Workspace, file: StudyFile) -> None:
    if file.source and st.button(translate("Apply these settings to the open study")):
        from components.state.settings_edits import apply_settings_file

        apply_settings_file(workspace, file.source)
        discard_pending_files()


def _open_files(
    workspace: Workspace | None, files: tuple[StudyFile, ...], pending: PendingFiles
) -> None:
    """Open `files` as a revision of `workspace`, or as a new study if it is None."""
    [model_file], [table_file] = select_files(files, "model"), select_files(files, "table")
    data: TableInput | None = table_file.source
    if data is None and workspace and (inputs := workspace.study.load_result.inputs):
        data = inputs.data
    changed_roles = {file.role for file in (*pending.dropped, *pending.removed)}

    def load_files(choices: LoadChoices, match_versions: bool) -> None:
        label = translate(
            "Reading {model} and {table}", model=model_file.name, table=table_file.name
        )
        with show_progress(label):
            from components.state.study_opening import open_new_study, open_revised_study

            if workspace is None:
                open_workspace(
                    open_new_study(files, choices.table, choices.output, match_versions),
                    files=files,
                )
                return
            study = open_revised_study(
                workspace.study, files, changed_roles, choices.table, choices.output, match_versions
            )
        if workspace.study.settings.table.transforms and not study.settings.table.transforms:
            st.toast(translate("The earlier steps before the model do not suit these files."))
        open_revised_workspace(workspace, study, files)

    hint = st.empty()
    error = load_or_recover(pending.request_id, load_files, data)
    if error is None:
        discard_pending_files()
    if workspace is None:
        return
    hint.caption(
        translate(
            "The open study is unchanged. To open another one, drop both its model and its table."
        )
    )
    if type(error) is InputError and all(file.source for file in files):
        label = translate("Open these files with default settings")
        if st.button(label, key="open_as_new_study"):
            kept_files = [file for file in files if file.role != "settings"]
            st.session_state[_PENDING_KEY] = PendingFiles().add_files(kept_files)
            st.rerun()
