"""The Compare page's charts and tables."""

import streamlit as st

from components.widgets.binding import get_localized_key
from components.widgets.chart_card import render_chart
from components.widgets.error_boundary import show_progress
from components.widgets.markdown import escape_markdown
from components.widgets.option_labels import get_column_labels
from explainers.analysis.comparison.decision_changes import (
    explain_decision_changes,
    find_decision_changes,
)
from explainers.analysis.comparison.drift import compute_drift
from explainers.analysis.comparison.model_differences import (
    compare_importances,
    compare_pdp,
    compare_top_pdps,
    list_shared_features,
)
from explainers.analysis.comparison.plots import (
    build_decision_changes_table,
    plot_drift,
    plot_importance_comparison,
    plot_pdp_comparison,
)
from explainers.analysis.comparison.study_pair import StudyPair
from explainers.analysis.comparison.text import format_decision_changes, format_prediction_drift
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.number_formats import format_count
from explainers.presentation.theme import Theme
from explainers.utils.i18n import translate


def render_model_comparison(models: StudyPair, theme: Theme) -> None:
    """Render both importance rankings, and both PDPs of a feature: by default, the most changed."""
    summary = format_decision_changes(models, find_decision_changes(models))
    st.markdown(escape_markdown(summary))
    sources = _format_sources(models.before.model_name, models.after.model_name)
    importance_panel, pdp_panel = st.columns(2)
    with importance_panel:
        with show_progress(translate("Explaining both models")):
            importances = compare_importances(models)
        chart = plot_importance_comparison(models, importances, theme)
        render_chart(chart, "importance_comparison", export_sentences=[sources, summary])
    with pdp_panel:
        with show_progress(translate("Trying the columns' values")):
            top_features = [pdp.feature for pdp in compare_top_pdps(models, importances)]
        if not top_features:
            return
        chart_container = st.container()
        feature = st.selectbox(
            translate("Column"),
            list(dict.fromkeys([*top_features, *list_shared_features(models)])),
            format_func=get_column_labels(StudyFormatter(models.before)).__getitem__,
            key=get_localized_key("compared_feature"),
            label_visibility="collapsed",
        )
        with chart_container:
            chart = plot_pdp_comparison(models, compare_pdp(models, feature), theme)
            render_chart(chart, "pdp_comparison", export_sentences=[sources])


def render_decision_changes(models: StudyPair) -> None:
    """Render the rows on which the two models disagree, each with its main reason."""
    changes = find_decision_changes(models)
    if not len(changes.row_indices):
        return
    if changes.after is None:
        st.header(translate("Who moved most, and why"), anchor=False)
    else:
        st.header(translate("Whose decision changed, and why"), anchor=False)
    with show_progress(translate("Working out the reasons")):
        reasons = explain_decision_changes(models, changes)
    table = build_decision_changes_table(models, changes, reasons)
    st.dataframe(table, hide_index=True, key="decision_changes")
    caption = translate(
        "{count} of {total} {rows}, the furthest moved first. The main reason is the column "
        "whose contribution moved furthest in that direction.",
        count=format_count(len(table)),
        total=format_count(len(changes.row_indices)),
        rows=StudyFormatter(models.before).plural_row_noun,
    )
    st.caption(escape_markdown(caption))


def render_table_comparison(tables: StudyPair, theme: Theme) -> None:
    """Render the drift in feature values and in attributions between two tables."""
    with show_progress(translate("Explaining both tables")):
        drift = compute_drift(tables)
    summary = format_prediction_drift(tables, drift)
    st.markdown(escape_markdown(summary))
    sources = _format_sources(tables.before.table_name, tables.after.table_name)
    render_chart(plot_drift(tables, drift, theme), "drift", export_sentences=[sources, summary])


def _format_sources(before_name: str, after_name: str) -> str:
    return translate("Before: {before}. After: {after}.", before=before_name, after=after_name)
