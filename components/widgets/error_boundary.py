"""Context managers that display the progress of slow work, and errors without a traceback."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from components.state.locale import get_tab_locale
from components.widgets.markdown import escape_markdown, escape_markdown_lines
from explainers.utils.errors import InputError
from explainers.utils.i18n import retranslate, translate, use_locale
from explainers.utils.progress import use_callback

_PROGRESS_INTERVAL_SECONDS = 0.5

_logger = logging.getLogger(__name__)


@contextmanager
def show_progress(label: str) -> Iterator[None]:
    """Display a spinner while the block runs, and a progress bar if it reports progress."""
    placeholder = st.empty()
    container = placeholder.container()
    progress_bar: DeltaGenerator | None = None
    last_update_time = time.monotonic()

    def update_bar(fraction_done: float) -> None:
        nonlocal progress_bar, last_update_time
        if fraction_done >= 1:  # another step may follow, and a full bar would look stalled
            if progress_bar:
                progress_bar = progress_bar.empty()
        elif time.monotonic() - last_update_time >= _PROGRESS_INTERVAL_SECONDS:
            progress_bar = (progress_bar or container).progress(float(fraction_done))
            last_update_time = time.monotonic()

    try:
        with container.spinner(escape_markdown(label), show_time=True), use_callback(update_bar):
            yield
    finally:
        placeholder.empty()


@contextmanager
def error_boundary() -> Iterator[None]:
    """Activate this tab's locale, and render any exception from the block as a message.

    Streamlit runs fragments and callbacks outside `main`, so each needs its own boundary.
    Exceptions other than `InputError` are logged, and rendered as a generic message.
    """
    with use_locale(get_tab_locale()):
        try:
            yield
        except InputError as error:
            render_error(str(error))
        except Exception:
            _logger.exception("Failed to render part of a page")
            render_error(
                translate(
                    "Whybench failed to draw this. Nothing that you opened or set is lost. "
                    "The details are in the terminal where it was started."
                )
            )


def release_traceback(error: BaseException) -> None:
    """Detach `error` from its frames and causes, so that storing it keeps no table in memory."""
    error.__traceback__ = error.__cause__ = error.__context__ = None


def render_error(message: str) -> None:
    """Render `message` with its line breaks. It is escaped, since it may quote user text."""
    st.error(escape_markdown_lines(retranslate(message).splitlines()), icon=":material/error:")
