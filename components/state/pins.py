"""Pinned slides, stored in the workspace in deck order.

Tabs share a workspace. So each edit replaces `Workspace.pins` with a new dictionary, and ignores a
`pin_id` that another tab has removed.
"""

import secrets
from dataclasses import replace
from typing import Any

import streamlit as st

from components.state.display import is_presenter_mode
from components.state.store import WORKSPACES, Workspace
from components.state.workspace import get_current_workspace, get_visible_study
from explainers.export.slide_redaction import build_slide_redaction
from explainers.export.slides import Slide, build_chart_slide
from explainers.presentation.chart import Chart
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

MAX_PIN_COUNT = 60
MAX_PIN_TITLE_LENGTH = 200
MAX_PIN_NOTE_LENGTH = 600


def add_pin(title: str, *sentences: str | None, chart: Chart | None = None, note: str = "") -> None:
    """Append a slide with `sentences`, and a snapshot of `chart` if given, to this tab's deck."""
    workspace = get_current_workspace()
    if workspace is None:
        raise InputError(translate("This study is no longer open. Open its files again."))
    if len(workspace.pins) >= MAX_PIN_COUNT:
        message = translate(
            "A deck holds {max_count} pins. Remove one on the Deck page first.",
            max_count=MAX_PIN_COUNT,
        )
        raise InputError(message)
    if chart:
        slide = build_chart_slide(chart, *sentences, title=title)
    else:
        slide = Slide(title, tuple(filter(None, sentences)))
    slide = replace(slide, note=note)
    segment_column = workspace.segment.column if workspace.segment else None
    redaction = build_slide_redaction(get_visible_study(workspace), slide, chart, segment_column)
    pin_id = secrets.token_hex(4)
    workspace.pin_redactions[pin_id] = redaction.add_user_entered_ids(workspace.study, note)
    workspace.pins = workspace.pins | {pin_id: slide}
    WORKSPACES.update_size(workspace)
    st.toast(translate("Pinned as slide {number} of your deck.", number=len(workspace.pins)))


def get_visible_pins(workspace: Workspace) -> dict[str, Slide]:
    """Return the slides by pin ID, redacted if this tab is in presenter mode."""
    if not is_presenter_mode():
        return workspace.pins
    redactions = dict(workspace.pin_redactions)
    return {
        pin_id: redactions[pin_id].apply(slide)
        for pin_id, slide in workspace.pins.items()
        if pin_id in redactions
    }


def edit_pin(workspace: Workspace, pin_id: str, **changes: Any) -> None:
    """Replace a pin's `title` or `note`."""
    if "title" in changes and not changes["title"].strip():
        raise InputError(translate("A slide needs a title, so it keeps the one that it had."))
    slide = workspace.pins.get(pin_id)
    redaction = workspace.pin_redactions.get(pin_id)
    if slide and redaction:
        typed_text = "\n".join(changes.values())
        workspace.pin_redactions[pin_id] = redaction.add_user_entered_ids(
            workspace.study, typed_text
        )
        workspace.pins = workspace.pins | {pin_id: replace(slide, **changes)}


def move_pin(workspace: Workspace, pin_id: str, index: int) -> None:
    """Move a pin to the zero-based `index` in the deck."""
    pins = workspace.pins
    ordered_ids = [other_id for other_id in pins if other_id != pin_id]
    ordered_ids.insert(index, pin_id)
    workspace.pins = {key: pins[key] for key in ordered_ids if key in pins}


def remove_pin(workspace: Workspace, pin_id: str) -> None:
    """Remove a pin from the deck."""
    workspace.pins = {key: slide for key, slide in workspace.pins.items() if key != pin_id}
    workspace.pin_redactions.pop(pin_id, None)
    WORKSPACES.update_size(workspace)
