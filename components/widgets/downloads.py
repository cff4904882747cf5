"""One-click downloads: a file is generated on request, and the browser saves it immediately."""

import base64
import functools
import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

import streamlit as st

from components.widgets.assets import ASSET_DIRECTORY
from components.widgets.error_boundary import error_boundary, show_progress
from components.widgets.markdown import escape_markdown
from explainers.export.chrome import format_missing_chrome_message, has_chrome
from explainers.export.formats import CHROME_FORMATS, ExportFormat
from explainers.export.html import TEMPLATE_DIRECTORY
from explainers.export.slides import Slide
from explainers.presentation.theme import LIGHT_THEME
from explainers.utils.i18n import translate

_MAX_FILE_STEM_LENGTH = 60


def render_download_buttons(
    key: str,
    title: str,
    file_formats: Sequence[ExportFormat],
    export_file: Callable[[ExportFormat], bytes],
) -> None:
    """Render a button for each of `file_formats`. A click calls `export_file` with its format."""
    labels = {"pptx": translate("PowerPoint"), "html": translate("HTML"), "pdf": translate("PDF")}
    needs_chrome = any(file_format in CHROME_FORMATS for file_format in file_formats)
    is_chrome_missing = needs_chrome and not has_chrome()
    clicked_format = None
    with st.container(horizontal=True, key=key):
        for file_format in file_formats:
            if st.button(
                labels[file_format],
                f"{key}_{file_format}",
                icon=":material/download:",
                disabled=is_chrome_missing and file_format in CHROME_FORMATS,
            ):
                clicked_format = file_format
    if is_chrome_missing:
        st.caption(escape_markdown(format_missing_chrome_message()))
    if clicked_format:
        with error_boundary():
            with show_progress(translate("Making the file")):
                content = export_file(clicked_format)
            download_file(title, clicked_format, content)


def download_file(title: str, extension: str, content: bytes, request_id: str = "") -> None:
    """Have the browser save `content`, in a file named after `title`, once per `request_id`."""
    _start_download(title, extension, {"content": base64.b64encode(content).decode()}, request_id)


def download_slide_image(slide: Slide, extension: Literal["png", "svg"]) -> None:
    """Have the browser render and save `slide`. The page must already contain a Plotly chart."""
    payload = {
        "figure": slide.figure,
        "title": slide.title,
        "sentences": slide.sentences,
        "caption": slide.caption,
        "colors": {"text": LIGHT_THEME.text, "muted": LIGHT_THEME.muted},
    }
    _start_download(slide.title, extension, payload)


def _start_download(
    title: str, extension: str, payload: Mapping[str, object], request_id: str = ""
) -> None:
    slug = "-".join(re.findall(r"\w+", title.lower()))
    stem = slug[:_MAX_FILE_STEM_LENGTH].strip("-") or "whybench"
    request_id = request_id or secrets.token_hex(8)
    request = {"id": request_id, "fileName": f"{stem}.{extension}", "extension": extension}
    downloader = st.components.v2.component("downloader", js=_bundle_scripts())
    downloader(data={**request, **payload}, key=f"downloader_{request_id}")


@functools.cache
def _bundle_scripts() -> str:
    paths = (
        TEMPLATE_DIRECTORY / "drawing.js",
        TEMPLATE_DIRECTORY / "picture.js",
        ASSET_DIRECTORY / "downloads.js",
    )
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)
