"""The URL parameters: the workspace token, the selection, the filters and presenter mode."""

from collections.abc import Iterable, Mapping

import streamlit as st

STUDY = "study"
PRESENT = "present"
OTHER_ROW = "other"  # the reference row of a side-by-side comparison
FILTER_PARAMS = ("unit", "segment", "among", "from", "to")

_PERSISTENT_PARAMS = (STUDY, PRESENT, "row", OTHER_ROW, "column", "first", "second", *FILTER_PARAMS)
_SAVED_PARAMS_KEY = "saved_query_params"


def get_params(names: Iterable[str]) -> dict[str, str]:
    """Return the value of each of `names` that is in the URL."""
    return {name: st.query_params[name] for name in names if name in st.query_params}


def get_persistent_params() -> dict[str, str]:
    """Return the parameters that are kept across page changes."""
    return get_params(_PERSISTENT_PARAMS)


def get_link_params() -> dict[str, str]:
    """Return the parameters that every link needs, even in a new tab: `study` and `present`.

    Links are rendered before the page selects its row, so `restore_params` supplies the others.
    """
    return get_params((STUDY, PRESENT))


def restore_params() -> None:
    """Restore the parameters that Streamlit drops from the URL on a page change."""
    saved_params = st.session_state.get(_SAVED_PARAMS_KEY, {})
    if st.query_params.get(STUDY) in (None, saved_params.get(STUDY)):
        for name in saved_params.keys() - st.query_params.keys():
            st.query_params[name] = saved_params[name]
    _save_params()


def set_param(name: str, value: str) -> None:
    """Set one parameter."""
    update_params({name: value})


def update_params(changes: Mapping[str, str | None]) -> None:
    """Apply `changes`, where None removes a parameter. Adds at most one browser history entry."""
    old_params = st.query_params.to_dict()
    merged_params = {**old_params, **changes}
    new_params = {name: value for name, value in merged_params.items() if value is not None}
    if new_params != old_params:
        st.query_params.from_dict(new_params)
    _save_params()


def set_workspace_token(token: str) -> None:
    """Switch this tab to the workspace `token`, and drop the previous selection and filters."""
    st.query_params.from_dict(get_link_params() | {STUDY: token})
    _save_params()


def _save_params() -> None:
    st.session_state[_SAVED_PARAMS_KEY] = get_persistent_params()
