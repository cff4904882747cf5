"""The Customer page: the local explanation of one row."""

import streamlit as st

from components.state.workspace import get_current_view
from components.views.customer import (
    render_best_counterfactual,
    render_explained_class_toggle,
    render_feature_values,
    render_method_comparison,
    render_narrative,
)
from components.views.notice import render_notice_menu
from components.views.row_comparison import render_row_comparison, render_row_comparison_toggle
from components.views.surrogates import render_local_surrogates
from components.views.tokens import render_highlighted_texts, render_text_feature_note
from components.widgets.chart_card import render_chart
from components.widgets.error_boundary import show_progress
from components.widgets.page_heading import render_help_popover
from components.widgets.row_picker import render_row_picker
from explainers.analysis.local.plots.waterfall import plot_waterfall
from explainers.analysis.local.text.narrative import story
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate

view = get_current_view()
decision_rule = view.study.decision_rule

heading = st.container(horizontal=True, vertical_alignment="center")
with heading:
    if decision_rule.has_decisions:
        st.title(translate("Why this decision?"), anchor=False)
    else:
        st.title(translate("Why this prediction?"), anchor=False)
    render_help_popover(
        translate(
            "Start at the typical {row} and read down: each bar is one value's contribution (its "
            "SHAP value, unless the caption names another method), and together they reach this "
            "{row}'s prediction. This describes the model, not cause and effect.",
            row=StudyFormatter(view.study).row_noun,
        )
    )

row_index = render_row_picker(view)
with heading:
    study = render_explained_class_toggle(view.study, row_index)
    is_row_comparison = render_row_comparison_toggle()
    with st.container(width="content"):
        # Switching to the row's predicted class discards the `outcome_is` setting.
        notice_study = view.study if decision_rule.is_favorable_side_known else study
        render_notice_menu(notice_study, row_index)
if is_row_comparison:
    render_row_comparison(view, study, row_index)
    st.stop()
with show_progress(translate("Working out the reasons")):
    narrative = story(study, row_index, view.unit)
explanation = narrative.explanation

render_narrative(study, narrative)
render_highlighted_texts(view, study, explanation)
chart = plot_waterfall(study, explanation, view.theme)
render_chart(chart, key="waterfall", export_sentences=narrative.sentences)
render_method_comparison(view, study, explanation)
if study.tabular_features:
    render_best_counterfactual(view.study, row_index)
render_text_feature_note(study)
render_local_surrogates(study, row_index, view.theme)
render_feature_values(study, explanation)
