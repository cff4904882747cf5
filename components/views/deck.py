"""The list of pinned slides, with controls to edit, reorder and remove each."""

from typing import Any

import streamlit as st

from components.state.pins import (
    MAX_PIN_NOTE_LENGTH,
    MAX_PIN_TITLE_LENGTH,
    edit_pin,
    get_visible_pins,
    move_pin,
    remove_pin,
)
from components.state.store import Workspace
from components.widgets.binding import bind_widget
from components.widgets.markdown import escape_markdown, escape_markdown_lines
from explainers.export.slides import Slide
from explainers.utils.i18n import translate


def render_pins(workspace: Workspace, show_charts: bool) -> None:
    """Render every pin in deck order, with its sentences and chart if `show_charts` is set."""
    for index, (pin_id, slide) in enumerate(get_visible_pins(workspace).items()):
        with st.container(border=True, key=f"slide_{pin_id}", gap="xsmall"):
            st.text_input(
                translate("Title of slide {number}", number=index + 1),
                max_chars=max(MAX_PIN_TITLE_LENGTH, len(slide.title)),
                **_bind_slide_field(workspace, pin_id, slide, "title"),
            )
            with st.container(horizontal=True, vertical_alignment="bottom"):
                note_label = translate("Note for the slide")
                st.text_input(
                    note_label,
                    max_chars=MAX_PIN_NOTE_LENGTH,
                    placeholder=note_label,
                    label_visibility="collapsed",
                    **_bind_slide_field(workspace, pin_id, slide, "note"),
                )
                _render_pin_buttons(workspace, pin_id, index)
            if show_charts:
                _render_slide_content(pin_id, slide)


def _bind_slide_field(
    workspace: Workspace, pin_id: str, visible_slide: Slide, field_name: str
) -> dict[str, Any]:
    """Bind an input to a field. It is disabled if redacted: an edit would store the redaction."""

    def set_text(text: str) -> None:
        edit_pin(workspace, pin_id, **{field_name: text})

    visible_text = getattr(visible_slide, field_name)
    stored_text = getattr(workspace.pins.get(pin_id, visible_slide), field_name)
    binding = bind_widget(workspace, f"{field_name}_{pin_id}", visible_text, set_text)
    return binding | {"disabled": visible_text != stored_text}


def _render_pin_buttons(workspace: Workspace, pin_id: str, index: int) -> None:
    for label, direction, target_index in (
        (translate("Up"), "upward", index - 1),
        (translate("Down"), "downward", index + 1),
    ):
        st.button(
            label,
            f"{direction}_{pin_id}",
            icon=f":material/arrow_{direction}:",
            disabled=target_index not in range(len(workspace.pins)),
            on_click=move_pin,
            args=(workspace, pin_id, target_index),
        )
    st.button(
        translate("Remove"),
        f"remove_{pin_id}",
        icon=":material/delete:",
        on_click=remove_pin,
        args=(workspace, pin_id),
    )


def _render_slide_content(pin_id: str, slide: Slide) -> None:
    if slide.sentences:
        st.markdown(escape_markdown_lines(slide.sentences))
    if slide.figure:
        st.plotly_chart(
            slide.figure,
            key=f"pinned_{pin_id}",
            theme=None,
            config={"staticPlot": True},
            alt=slide.title,
        )
        st.caption(escape_markdown(slide.caption))
