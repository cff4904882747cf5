"""The chart card: title, Plotly figure, caption, export menu and click handling."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from components.state.display import get_font_scale
from components.state.navigation import navigate_to_page
from components.state.selection import set_selected_feature, set_selected_row
from components.widgets.error_boundary import error_boundary
from components.widgets.markdown import escape_markdown
from explainers.presentation.chart import Chart
from explainers.presentation.theme import scale_figure
from explainers.utils.i18n import translate


def render_chart(
    chart: Chart,
    key: str,
    clickable: bool = False,
    intro: str | None = None,
    export_sentences: Sequence[str] = (),
    row_name: str | None = None,
) -> list[Any] | None:
    """Render `chart` in a card. Return the clicked point's `customdata`, or None.

    `intro` is displayed above the figure. Downloaded images and pins contain `intro`,
    `export_sentences` and `row_name`; pass `row_name` if the title does not identify the row.
    """
    sentences = []
    if row_name:
        sentences.append(translate("This is about {row}.", row=row_name))
    if intro:
        sentences.append(intro)
    sentences.extend(export_sentences)
    with st.container(key=f"card_{key}", gap="xxsmall"):
        st.subheader(escape_markdown(chart.title), anchor=False)
        if intro:
            st.markdown(escape_markdown(intro))
        event: Any = st.plotly_chart(
            scale_figure(chart.figure, get_font_scale()),
            key=key,
            theme=None,
            config={"displayModeBar": False},
            on_select="rerun" if clickable else "ignore",
            selection_mode="points",
            alt=chart.title,
        )
        st.caption(escape_markdown(chart.caption))
        with st.container(key=f"export_menu_{key}"):
            _render_export_menu(chart, key, sentences)
    return _get_custom_data(event.selection.points) if clickable else None


def navigate_to_clicked_point(custom_data: list[object] | None) -> None:
    """Open the Customer page for a row's point, or the Effects page for a feature's point."""
    match custom_data:
        case ["row", int(row_index)]:
            set_selected_row(row_index)
            navigate_to_page("customer")
        case ["column", str(feature)]:
            set_selected_feature(feature)
            navigate_to_page("effects")


def _get_custom_data(points: list[dict[str, Any]]) -> list[Any] | None:
    custom_data = points[0].get("customdata") if points else None
    if isinstance(custom_data, dict):  # Plotly serializes a typed array as {index: value}
        return [value for index, value in custom_data.items() if index.isdigit()]
    if custom_data is None or isinstance(custom_data, list):
        return custom_data
    return [custom_data]


@st.fragment
@error_boundary()
def _render_export_menu(chart: Chart, key: str, sentences: Sequence[str]) -> None:
    """Render the menu in a fragment. The export modules are imported only when it is opened."""
    menu = st.popover(
        translate("Download or pin"),
        type="tertiary",
        icon=":material/ios_share:",
        key=f"share_{key}",
        on_change="rerun",
    )
    if menu.open:
        with menu, error_boundary():
            _render_chart_downloads(chart, key, sentences)
            _render_pin_form(chart, key, sentences)


def _render_chart_downloads(chart: Chart, key: str, sentences: Sequence[str]) -> None:
    from components.widgets.downloads import download_file, download_slide_image
    from explainers.export.slides import build_chart_slide
    from explainers.export.spreadsheet import export_excel_csv

    with st.container(horizontal=True):
        is_clicked = {
            extension: st.button(
                extension.upper(), f"{extension}_{key}", icon=":material/download:"
            )
            for extension in ("png", "svg", "csv")
        }
    if is_clicked["png"] or is_clicked["svg"]:
        slide = build_chart_slide(chart, *sentences)
        download_slide_image(slide, "png" if is_clicked["png"] else "svg")
    if is_clicked["csv"]:
        download_file(chart.title, "csv", export_excel_csv(chart.data))


def _render_pin_form(chart: Chart, key: str, sentences: Sequence[str]) -> None:
    from components.state.pins import MAX_PIN_NOTE_LENGTH, add_pin

    with st.form(f"pin_{key}", clear_on_submit=True, border=False):
        note = st.text_input(
            translate("Note for the slide"), max_chars=MAX_PIN_NOTE_LENGTH, key=f"note_{key}"
        )
        label = translate("Pin to the deck")
        if st.form_submit_button(label, icon=":material/keep:", type="primary"):
            add_pin(chart.title, *sentences, chart=chart, note=note)
