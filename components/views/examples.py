"""The bundled examples, as cards or as a menu, and the note about first-run compilation."""

from itertools import chain
from typing import NoReturn

import streamlit as st

from components.state.workspace import open_workspace
from components.views.drop_zone import discard_pending_files
from components.widgets.error_boundary import show_progress
from components.widgets.markdown import escape_markdown
from components.widgets.polling import render_polled
from explainers.cli.warmup import is_compiling
from explainers.examples import EXAMPLES, Example, open_example, open_predecessor
from explainers.utils.i18n import translate
from explainers.utils.scheduler import JobStatus

_CARDS_PER_ROW = 4
_POLL_INTERVAL_SECONDS = 2


def render_example_cards() -> None:
    """Render a card for each example, and open the one that is clicked."""
    clicked_example = None
    card_rows = (st.columns(_CARDS_PER_ROW) for _ in range(0, len(EXAMPLES), _CARDS_PER_ROW))
    for container, example in zip(chain.from_iterable(card_rows), EXAMPLES, strict=False):
        card = container.container(border=True, height="stretch")
        card.subheader(escape_markdown(example.title), anchor=False)
        with card.container(height="stretch", vertical_alignment="distribute"):
            st.caption(escape_markdown(example.description))
            if st.button(translate("Open"), key=f"example_{example.key}", width="stretch"):
                clicked_example = example
    if clicked_example:
        _open_example_workspace(clicked_example)


def render_example_menu() -> None:
    """Render a menu of the examples, and open the one that is selected."""
    examples_by_title = {example.title: example for example in EXAMPLES}
    title = st.menu_button(translate("Open an example"), list(examples_by_title), type="tertiary")
    if title:
        _open_example_workspace(examples_by_title[title])


def render_first_run_note() -> None:
    """Start compiling the numba kernels if they are not cached, and render a note until done."""
    status = _poll_compilation()
    if status.is_pending:
        render_polled(status, _poll_compilation, _render_compilation_note, _POLL_INTERVAL_SECONDS)


def _open_example_workspace(example: Example) -> NoReturn:
    with show_progress(translate("Opening {name}", name=example.title)):
        from explainers.examples.localization import localize_study

        study = localize_study(open_example(example.key))
        comparison = open_predecessor(example.key, study)
    open_workspace(study, comparison)
    discard_pending_files()


def _poll_compilation() -> JobStatus:
    return JobStatus(is_pending=is_compiling())


def _render_compilation_note(_: JobStatus) -> None:
    note = translate(
        "First run: Whybench is tuning itself to this computer, which takes about a minute. "
        "Go ahead; the first charts will be slower than usual."
    )
    st.caption(f":material/hourglass_top: {note}")
