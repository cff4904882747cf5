"""A fragment that reruns at an interval until a background job has succeeded."""

from collections.abc import Callable
from functools import partial
from typing import Protocol, TypeVar

import streamlit as st

from components.widgets.error_boundary import error_boundary, show_progress
from components.widgets.markdown import escape_markdown
from explainers.analysis.partial_attributions import PartialAttributions, poll_attributions
from explainers.backends.options import DEFAULT_OPTIONS, ExplainOptions
from explainers.core.study import Study
from explainers.utils.i18n import translate
from explainers.utils.scheduler import JobStatus

_POLL_INTERVAL_SECONDS = 3


class _HasStatus(Protocol):
    @property
    def status(self) -> JobStatus: ...


Result = TypeVar("Result", bound=JobStatus | _HasStatus)


def render_polled(
    first_result: Result,
    poll: Callable[[], Result],
    render_result: Callable[[Result], None],
    interval_seconds: float,
) -> None:
    """Render `first_result` in a fragment. While its job is pending, render what `poll` returns.

    `poll` must submit the job, which retries a failed one. The failure is displayed until then.
    """
    was_pending = _get_status(first_result).is_pending

    @error_boundary()
    def render_fragment() -> None:
        result = poll() if was_pending else first_result
        status = _get_status(result)
        if was_pending and not status.is_pending:
            st.rerun()  # only a full rerun stops the fragment's timer
        render_result(result)
        if status.error_message:
            _render_job_error(status.error_message)

    st.fragment(render_fragment, run_every=interval_seconds if was_pending else None)()


def render_partial_attributions(
    study: Study,
    render_result: Callable[[PartialAttributions], None],
    options: ExplainOptions = DEFAULT_OPTIONS,
) -> None:
    """Call `render_result` with the attributions computed so far, until no rows are pending."""
    poll = partial(poll_attributions, study, options)
    with show_progress(translate("Working out each column's contribution")):
        first_result = poll()
    render_polled(first_result, poll, render_result, _POLL_INTERVAL_SECONDS)


def _get_status(result: JobStatus | _HasStatus) -> JobStatus:
    return result if isinstance(result, JobStatus) else result.status


def _render_job_error(reason: str) -> None:
    message = translate(
        "A background computation failed, so this is incomplete. {reason} "
        "Whybench keeps retrying while this page is open.",
        reason=reason,
    )
    st.error(escape_markdown(message), icon=":material/error:")
