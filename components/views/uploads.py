"""File uploaders, and the reading of an uploaded file."""

from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from explainers.io.sources import FileSource

_UPLOADER_VERSION_KEY = "uploader_version"  # part of the widget keys: only a new key clears one


def render_uploaders(uploaders: dict[str, tuple[str, str]], widths: list[int]) -> list[Any]:
    """Render a row of uploaders. `uploaders` maps each name to its (label, caption).

    Return each uploader's file or None, or a list of files if its name ends in "preprocessor".
    """
    files: list[Any] = []
    for container, name in zip(st.columns(widths), uploaders, strict=True):
        label, caption = uploaders[name]
        is_multiple = name.endswith("preprocessor")
        with container.container(key=f"zone_{name}", gap="xxsmall"):
            key = get_uploader_key(name)
            files.append(st.file_uploader(label, key=key, accept_multiple_files=is_multiple))
            st.caption(caption)
    return files


def get_uploader_key(name: str) -> str:
    """Return the widget key of the uploader `name`. It changes on `clear_uploaders`."""
    return f"{name}_file_{st.session_state.get(_UPLOADER_VERSION_KEY, 0)}"


def clear_uploaders() -> None:
    """Clear every uploader, from the next time that it is rendered."""
    st.session_state[_UPLOADER_VERSION_KEY] = st.session_state.get(_UPLOADER_VERSION_KEY, 0) + 1


def read_upload(file: UploadedFile) -> FileSource:
    """Return the name and bytes of `file`."""
    return FileSource(file.name, file.getvalue())
