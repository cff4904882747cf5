"""The Overview page: global feature importance from SHAP values."""

from functools import partial

import streamlit as st

from components.state.workspace import get_current_view
from components.views.overview import render_global_importance
from components.views.surrogates import render_global_surrogates
from components.widgets.page_heading import render_help_popover
from components.widgets.polling import render_partial_attributions
from explainers.analysis.importance.plots import DEFAULT_BEESWARM_ROWS, EXPANDED_BEESWARM_ROWS
from explainers.analysis.importance.text import format_beeswarm_help
from explainers.utils.i18n import translate

view = get_current_view()
study = view.study

max_beeswarm_rows = DEFAULT_BEESWARM_ROWS
with st.container(horizontal=True, vertical_alignment="center"):
    st.title(translate("What drives the model?"), anchor=False)
    has_more_features = len(study.features) > DEFAULT_BEESWARM_ROWS
    if has_more_features and st.toggle(translate("More columns"), key="more_columns"):
        max_beeswarm_rows = EXPANDED_BEESWARM_ROWS
    render_help_popover(format_beeswarm_help(study))

render_partial_attributions(study, partial(render_global_importance, view, max_beeswarm_rows))
render_global_surrogates(study, view.theme)
