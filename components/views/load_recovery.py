"""Loading of uploaded files, and the controls that recover from each kind of failure.

Backend imports are deferred, so that the Start page renders before the backend is loaded.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import streamlit as st

from components.widgets.error_boundary import release_traceback, render_error, show_progress
from components.widgets.markdown import escape_markdown
from explainers.io.model_files.compatibility import OtherVersionError
from explainers.utils.errors import InputError
from explainers.utils.i18n import retranslate, translate
from explainers.utils.isolation.environments import (
    EnvironmentBuildError,
    EnvironmentSpec,
    ensure_environment,
)

if TYPE_CHECKING:
    from components.views.transform_editor import TableInput
    from explainers.core.settings import ParseOptions

_FAILURE_KEY = "load_failure"
_RETRY_KEY = "load_retry"
_MATCH_VERSIONS_KEY = "match_versions"


@dataclass(frozen=True)
class LoadChoices:
    """The user's answers to earlier failures. None leaves the setting as it is."""

    table: ParseOptions | None = None
    output: str | None = None


LoadFunction = Callable[[LoadChoices, bool], None]


@dataclass(frozen=True)
class _LoadFailure:
    """The last failed load. It is displayed on every run, until the files or options change."""

    request_id: object
    choices: LoadChoices
    error: InputError
    version_error: OtherVersionError | None = None  # set while the environment is missing


def load_or_recover(
    request_id: object, load_files: LoadFunction, data: TableInput | None = None
) -> InputError | None:
    """Call `load_files(choices, match_versions)` once for `request_id`, and on each retry.

    On failure, render the controls that recover from the error, and return it. `data` is the
    table, from which new transforms are prefilled.
    """
    state = st.session_state
    failure: _LoadFailure | None = state.get(_FAILURE_KEY)
    is_confirmed = bool(state.get(_MATCH_VERSIONS_KEY))
    if not failure or failure.request_id != request_id:
        state.pop(_RETRY_KEY, None)
        failure, is_confirmed = None, False
    choices = state.get(_RETRY_KEY)  # kept until the load ends: a click can interrupt it
    if failure is None or is_confirmed or choices:
        failure = _attempt_load(request_id, load_files, choices or LoadChoices(), is_confirmed)
        if failure:
            release_traceback(failure.error)
        state[_FAILURE_KEY] = failure
        state.pop(_RETRY_KEY, None)
    if failure is None:
        return None
    _render_failure(failure, data)
    return failure.error


def _attempt_load(
    request_id: object, load_files: LoadFunction, choices: LoadChoices, is_confirmed: bool
) -> _LoadFailure | None:
    try:
        try:
            load_files(choices, False)
        except OtherVersionError as version_error:
            if not (spec := version_error.spec) or not (spec.is_built or is_confirmed):
                raise
            try:
                _build_environment(spec)
            except EnvironmentBuildError as error:
                return _LoadFailure(request_id, choices, error, version_error)
            load_files(choices, True)
    except OtherVersionError as error:
        return _LoadFailure(request_id, choices, error, error)
    except InputError as error:
        return _LoadFailure(request_id, choices, error)
    return None


def _build_environment(spec: EnvironmentSpec) -> None:
    with show_progress(translate("Setting up a matching environment")):
        status_line = st.empty()

        def render_status(status: str) -> None:
            status_line.caption(escape_markdown(status))

        ensure_environment(spec, render_status)
    status_line.empty()


def _render_failure(failure: _LoadFailure, data: TableInput | None) -> None:
    from components.views.parse_options import render_table_recovery
    from explainers.core.parse_report import TableError
    from explainers.io.repair.errors import InputMismatchError

    outputs = failure.error.report.outputs if isinstance(failure.error, TableError) else ()
    if outputs and not isinstance(failure.error, InputMismatchError):
        if output := _render_output_picker(outputs):
            st.session_state[_RETRY_KEY] = replace(failure.choices, output=output)
            st.rerun()
    elif isinstance(failure.error, TableError):
        if options := render_table_recovery(failure.error, data, "upload"):
            st.session_state[_RETRY_KEY] = replace(failure.choices, table=options)
            st.rerun()
    elif not isinstance(failure.error, OtherVersionError):
        render_error(str(failure.error))
    if failure.version_error:
        _render_match_versions_prompt(failure.version_error)


def _render_output_picker(outputs: tuple[str, ...]) -> str | None:
    with st.container(border=True):
        st.subheader(translate("This model has several outputs"), anchor=False)
        return st.selectbox(
            translate("Output to explain"),
            outputs,
            None,
            placeholder=translate("Choose"),
            width=320,
        )


def _render_match_versions_prompt(error: OtherVersionError) -> None:
    with st.container(border=True):
        st.subheader(translate("This model needs its own library versions"), anchor=False)
        st.markdown(escape_markdown(retranslate(error.mismatch)))
        label = translate("Open it in a matching environment")
        st.button(label, key=_MATCH_VERSIONS_KEY, type="primary")
        st.caption(
            translate(
                "This downloads those versions once, into a folder of their own. Your files are "
                "sent nowhere. Offline, install Whybench into the environment that made the model."
            )
        )
