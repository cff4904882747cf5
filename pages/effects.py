"""The Effects page: PDP, ICE and ALE curves and the SHAP dependence plot of one feature."""

import streamlit as st

from components.state.workspace import get_current_view, require_workspace
from components.views.effects import (
    render_dependence_scatter,
    render_effect_gallery,
    render_feature_picker,
    render_heterogeneity_note,
    render_plot_options,
)
from components.views.tokens import render_text_feature_note
from components.widgets.chart_card import render_chart
from components.widgets.error_boundary import show_progress
from components.widgets.markdown import escape_markdown
from components.widgets.page_heading import render_help_popover
from components.widgets.scrolling import apply_pending_scroll
from explainers.analysis.dependence.axis_scale import build_axis_scale
from explainers.analysis.dependence.curves import compute_effect_curves, compute_row_ice_curve
from explainers.analysis.dependence.plots.axes import EffectAxes
from explainers.analysis.dependence.plots.curves import plot_effect_curves
from explainers.analysis.dependence.text import format_effect_help, format_effect_summary
from explainers.presentation.captions import format_empty_segment_message
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate

view = get_current_view()
workspace = require_workspace()
study = view.study
formatter = StudyFormatter(study)

heading = st.container(horizontal=True, vertical_alignment="center")
heading.title(translate("How does one column matter?"), anchor=False)
apply_pending_scroll()
render_text_feature_note(study, min_tabular_features=1)
with heading:
    feature = render_feature_picker(workspace)
    plot_options, spacing, row_index = render_plot_options(workspace, feature)
    render_help_popover(format_effect_help(formatter))

if view.is_empty:
    st.info(escape_markdown(format_empty_segment_message(formatter)))
    st.stop()

with show_progress(translate("Trying the column's values")):
    curves = compute_effect_curves(study, feature, view.unit, view.row_indices)
    axes = EffectAxes(formatter, build_axis_scale(study, curves, spacing), view.theme)
    row_curve = None if row_index is None else compute_row_ice_curve(study, curves, row_index)
    chart = plot_effect_curves(axes, plot_options, view.segment, row_curve)
render_chart(chart, key="effect", intro=format_effect_summary(formatter, curves))

with st.container():
    strongest_partner = render_heterogeneity_note(axes)
with st.container():
    render_dependence_scatter(view, axes, plot_options.color_by or strongest_partner)
render_effect_gallery(view, feature)
