"""The Deck page: export of the complete review and of the pinned slides."""

from functools import partial

import streamlit as st

from components.state.pins import get_visible_pins
from components.state.workspace import get_current_view, require_workspace
from components.views.deck import render_pins
from components.widgets.downloads import render_download_buttons
from explainers.export.deck_text import format_deck_title
from explainers.export.formats import EXPORT_FORMATS, deck_file
from explainers.export.review_deck import review_deck
from explainers.export.slides import build_deck
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate

view = get_current_view()
workspace = require_workspace()
study = view.study
pinned_slides = list(get_visible_pins(workspace).values())

st.title(translate("What do we take away?"), anchor=False)
review_panel, pins_panel = st.columns(2, border=True)
with review_panel:
    st.subheader(translate("The complete review"), anchor=False)
    st.markdown(
        translate(
            "Summary, drivers, findings, top effects, pairs, examples with plans, and method."
        )
    )
    render_download_buttons(
        "review_files",
        translate("Model review"),
        EXPORT_FORMATS,
        lambda file_format: deck_file(review_deck(study, view.unit), file_format),
    )
with pins_panel:
    st.subheader(translate("Your pinned slides: {count}", count=len(pinned_slides)), anchor=False)
    st.markdown(
        translate(
            "To pin a chart as it stands, use the {icon} in its top right corner, on any page.",
            icon=":material/ios_share:",
        )
    )
    if pinned_slides:
        deck = build_deck(study, format_deck_title(StudyFormatter(study)), pinned_slides)
        render_download_buttons(
            "pinned_files", translate("Pinned slides"), EXPORT_FORMATS, partial(deck_file, deck)
        )

if pinned_slides:
    show_charts = st.toggle(translate("Show the charts"), value=True, key="deck_charts")
    render_pins(workspace, show_charts)
