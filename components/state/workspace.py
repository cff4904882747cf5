"""Access to this tab's workspace, and the read-only view of it that pages render.

Backend imports are deferred, so that the Start page renders before the backend is loaded.
"""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import streamlit as st

from components.state import query_params
from components.state.display import get_current_theme, is_presenter_mode
from components.state.navigation import render_page_link
from components.state.store import WORKSPACES, Workspace
from components.state.study_files import StudyFile
from explainers.presentation.theme import Theme
from explainers.utils.i18n import translate
from explainers.utils.scheduler import SCHEDULER

if TYPE_CHECKING:
    from explainers.analysis.comparison.loading import LoadedComparison
    from explainers.backends.scales import Unit
    from explainers.core.filters import Segment
    from explainers.core.study import Study
    from explainers.utils.array_types import Integers


@dataclass(frozen=True)
class StudyView:
    """A study, with the unit, segment and theme in which to display it."""

    study: Study
    unit: Unit
    segment: Segment | None
    theme: Theme

    @property
    def row_indices(self) -> Integers | None:
        """The indices of the segment's rows, or None for the whole table."""
        return self.segment.compute_mask(self.study.table).nonzero()[0] if self.segment else None

    @property
    def is_empty(self) -> bool:
        """Whether the segment matches no row."""
        return self.segment is not None and not self.segment.compute_mask(self.study.table).any()


def sync_state_with_url() -> None:
    """Apply the URL at the start of a run. `?open=` creates the workspace of a launched study."""
    if token := st.query_params.get("open"):
        from explainers.cli.launcher import get_launched_study

        with st.spinner(translate("Reading the files")):
            study = get_launched_study(token)
        if study:
            files = (StudyFile("model", study.model_name), StudyFile("table", study.table_name))
            WORKSPACES.add(Workspace(study, files=files, token=token))
        query_params.set_workspace_token(token)
    query_params.restore_params()
    if workspace := get_current_workspace():
        from components.state.filter_params import sync_filters_with_url

        sync_filters_with_url(workspace)


@contextmanager
def prefetch_after_render() -> Iterator[None]:
    """Queue the open study's prefetch jobs, and keep the scheduler paused until the block exits."""
    workspace = get_current_workspace()
    if workspace is None:
        yield
        return
    from explainers.analysis.prefetch import prefetch_results

    with SCHEDULER.pause():
        prefetch_results(workspace.study)
        yield


def open_workspace(
    study: Study, comparison: LoadedComparison | None = None, files: tuple[StudyFile, ...] = ()
) -> None:
    """Create a workspace for `study`, and switch this tab to it."""
    workspace = WORKSPACES.add(Workspace(study, comparison=comparison, files=files))
    query_params.set_workspace_token(workspace.token)


def open_revised_workspace(
    workspace: Workspace, study: Study, files: tuple[StudyFile, ...]
) -> None:
    """Switch this tab to a copy of `workspace` that holds `study`, opened from `files`.

    The previous link still opens the previous study. The filters, whose columns may be gone,
    are cleared.
    """
    containers: dict[str, Any] = {
        name: value.copy() for name, value in vars(workspace).items() if isinstance(value, dict)
    }
    old_dtypes, new_dtypes = workspace.study.table.dtypes, study.table.dtypes
    reference_lines = tuple(
        line
        for line in workspace.reference_lines
        if line.column is None or str(new_dtypes.get(line.column)) == str(old_dtypes[line.column])
    )
    revised = replace(
        workspace,
        **containers,
        study=study,
        files=files,
        unit="prediction",
        segment_column=None,
        segment=None,
        reference_lines=reference_lines,
        token=secrets.token_urlsafe(16),
    )
    query_params.set_workspace_token(WORKSPACES.add(revised).token)


def get_current_workspace() -> Workspace | None:
    """Return the workspace whose token is in this tab's URL, or None if the store has none."""
    return WORKSPACES.get(st.query_params.get(query_params.STUDY, ""))


def require_workspace() -> Workspace:
    """Return this tab's workspace. If there is none, link to the Start page and stop the run."""
    workspace = get_current_workspace()
    if workspace is None:
        if not warn_if_workspace_expired():
            st.info(
                translate("This page needs a model and a table. Open yours, or try an example.")
            )
        render_page_link("start", translate("Open a study"))
        st.stop()
    return workspace


def get_current_view() -> StudyView:
    """Return the view of this tab's workspace. Stops the run as `require_workspace` does."""
    workspace = require_workspace()
    study = get_visible_study(workspace)
    return StudyView(study, workspace.unit, workspace.segment, get_current_theme())


def get_visible_study(workspace: Workspace) -> Study:
    """Return the study for display, redacted in presenter mode. Edits use `workspace.study`."""
    from explainers.presentation.study_redaction import redact_ids

    return redact_ids(workspace.study) if is_presenter_mode() else workspace.study


def warn_if_workspace_expired() -> bool:
    """Render a warning if the URL's token is not in the store. Return whether it was rendered."""
    is_expired = query_params.STUDY in st.query_params and get_current_workspace() is None
    if is_expired:
        st.warning(
            translate(
                "The study in this link is no longer open: Whybench was restarted, or needed the "
                "memory for newer ones. Nothing is kept on disk, so open the files again."
            )
        )
    return is_expired
