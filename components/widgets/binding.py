"""Two-way binding between a widget and a workspace value, which persists across page reloads."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from components.state.store import Workspace
from components.widgets.error_boundary import error_boundary
from explainers.utils.i18n import get_locale


def get_localized_key(key: str) -> str:
    """Return `key`, for a list widget whose option labels are translated.

    After a locale change, this makes Streamlit resend the widget's value under its new label.
    """
    locale_key = f"{key}_language"
    if st.session_state.get(locale_key) != get_locale() and key in st.session_state:
        st.session_state[key] = st.session_state[key]
    st.session_state[locale_key] = get_locale()
    return key


def bind_widget(
    workspace: Workspace,
    name: str,
    value: object,
    set_value: Callable[[Any], None],
    option_labels: object = None,
) -> dict[str, Any]:
    """Return the keyword arguments of a widget that displays `value` and calls `set_value`.

    The workspace is the source of truth: the widget follows an edit from another tab, and reverts
    a rejected one. The browser identifies a selected option by its label, so a list widget passes
    its `option_labels`, and the value is resent when they or the locale change.
    """
    key = f"{name}_{workspace.token}"
    labels_key = f"{key}_labels"
    labels = (option_labels, get_locale())
    are_labels_changed = st.session_state.get(labels_key) != labels
    # Resending an unchanged value would discard text that the user is still typing.
    if are_labels_changed or key not in st.session_state or st.session_state[key] != value:
        st.session_state.update({key: value, labels_key: labels})

    def on_change() -> None:
        with error_boundary():
            set_value(st.session_state[key])

    # Streamlit sends a value once, and a quick click can end the run before the widget is mounted.
    # The widget would then report its default as an edit. With `persist_state`, the value is resent
    # until the browser has reported it.
    return {"key": key, "on_change": on_change, "persist_state": "session"}
