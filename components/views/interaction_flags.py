"""Links to the flagged feature pairs, for pages that do not block on the H-statistics."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from components.state.navigation import navigate_to_page
from components.state.selection import set_selected_pair
from components.widgets.markdown import escape_markdown
from components.widgets.polling import render_polled
from explainers.analysis.interaction.h_statistic import Interactions, interactions
from explainers.analysis.interaction.text import format_pair_label
from explainers.analysis.prefetch import poll_interactions
from explainers.core.study import Study
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate
from explainers.utils.scheduler import JobStatus

_MAX_LINK_COUNT = 3
_FIRST_POLL_TIMEOUT_SECONDS = 2  # starts after the page's main chart is rendered
_POLL_INTERVAL_SECONDS = 1


def get_interactions_if_ready(study: Study) -> Interactions | None:
    """Return the interactions. If pending, render a note, return None, and rerun when done."""
    status = poll_interactions(study, _FIRST_POLL_TIMEOUT_SECONDS)
    if not status.is_pending:
        return interactions(study)
    poll = partial(poll_interactions, study)
    render_polled(status, poll, _render_pending_note, _POLL_INTERVAL_SECONDS)
    return None


def get_flagged_pairs(result: Interactions, feature: str | None = None) -> list[tuple[str, str]]:
    """Return the flagged pairs, strongest first. With `feature`, only its (feature, partner)."""
    flagged_rows = result.pairs[result.pairs.flagged]
    pairs = list(zip(flagged_rows["first"], flagged_rows["second"], strict=True))
    if feature is None:
        return pairs
    return [
        (feature, second if first == feature else first)
        for first, second in pairs
        if feature in (first, second)
    ]


def render_pair_links(
    formatter: StudyFormatter, prefix: str, pairs: Sequence[tuple[str, str]]
) -> None:
    """Render `prefix` and links to the first few of `pairs` on one line."""
    with st.container(horizontal=True, vertical_alignment="center", key="pair_links"):
        st.markdown(escape_markdown(prefix), width="content")
        for index, (first, second) in enumerate(pairs[:_MAX_LINK_COUNT]):
            label = escape_markdown(format_pair_label(formatter, first, second))
            if st.button(
                label, f"pair_link_{index}", type="tertiary", icon=":material/join_inner:"
            ):
                set_selected_pair(first, second)
                navigate_to_page("interactions")


def format_flagged_pairs_prefix(result: Interactions, pair_count: int) -> str:
    """Return the text that precedes the links to `pair_count` flagged pairs."""
    if not result.provenance.exact:
        return translate("Flagged as acting together, by an estimate:")
    if pair_count > _MAX_LINK_COUNT:
        return translate("Flagged as acting together, of {count} pairs:", count=pair_count)
    return translate("Flagged as acting together:")


def _render_pending_note(_: JobStatus) -> None:
    st.caption(translate("Still looking for columns that act together…"))
