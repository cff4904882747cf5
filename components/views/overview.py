"""The Overview page's global importance: summary, beeswarm plot and table."""

import math

import streamlit as st

from components.state.selection import get_selected_feature
from components.state.workspace import StudyView
from components.views.interaction_flags import (
    format_flagged_pairs_prefix,
    get_flagged_pairs,
    get_interactions_if_ready,
    render_pair_links,
)
from components.views.tokens import render_top_words
from components.widgets.chart_card import navigate_to_clicked_point, render_chart
from components.widgets.column_filter import render_column_filter
from components.widgets.error_boundary import show_progress
from components.widgets.markdown import escape_markdown
from explainers.analysis.importance.attribution_subset import select_attributions
from explainers.analysis.importance.feature_importance import (
    GlobalImportance,
    compute_global_importance,
)
from explainers.analysis.importance.plots import plot_importance
from explainers.analysis.importance.text import (
    build_feature_ranking_table,
    format_empty_subset_message,
    format_feature_rank,
    format_importance_summary,
    format_sample_notice,
)
from explainers.analysis.partial_attributions import PartialAttributions
from explainers.backends.scales import Unit
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import join_sentences, translate

_ROW_HEIGHT = 30
_MAX_VISIBLE_ROWS = 25


def render_global_importance(
    view: StudyView, max_beeswarm_rows: int, result: PartialAttributions
) -> None:
    """Render the summary, the plot and the table for the rows that are explained so far."""
    study = view.study
    selected_feature = get_selected_feature()
    is_pending = result.status.is_pending
    chart = None
    with show_progress(translate("Summing up the columns")):
        subset = select_attributions(study, result.attributions.in_unit(view.unit), view.segment)
        if len(subset.indices):
            chart = plot_importance(study, subset, view.theme, max_beeswarm_rows, selected_feature)
    if chart is None:
        st.info(escape_markdown(format_empty_subset_message(study, subset, is_pending)))
        return
    sentences = format_importance_summary(study, subset)
    st.markdown(escape_markdown(join_sentences(sentences)))
    if subset.is_sample:
        st.badge(escape_markdown(format_sample_notice(study, subset, is_pending)), color="gray")
    custom_data = render_chart(chart, key="importance", clickable=True, export_sentences=sentences)
    navigate_to_clicked_point(custom_data)
    pair_links_container = st.container()  # filled last, since it waits for the H-statistics
    render_top_words(view)
    formatter = StudyFormatter(study)
    importance = compute_global_importance(subset)
    if selected_feature:
        st.markdown(escape_markdown(format_feature_rank(formatter, importance, selected_feature)))
    _render_importance_table(formatter, importance, view.unit)
    with pair_links_container:
        _render_flagged_pairs(formatter)


def _render_flagged_pairs(formatter: StudyFormatter) -> None:
    result = get_interactions_if_ready(formatter.study)
    if result is None:
        return
    if pairs := get_flagged_pairs(result):
        render_pair_links(formatter, format_flagged_pairs_prefix(result, len(pairs)), pairs)


def _render_importance_table(
    formatter: StudyFormatter, importance: GlobalImportance, unit: Unit
) -> None:
    """Render every feature, including those that the plot combines into one row."""
    table = build_feature_ranking_table(formatter, importance, unit)
    decimal_count = max(0, 2 - math.floor(math.log10(table["size"].max() or 1)))
    st.subheader(translate("Every column"), anchor=False)
    table = render_column_filter(table, "importance")
    st.dataframe(
        table,
        hide_index=True,
        row_height=_ROW_HEIGHT,
        height="content" if len(table) <= _MAX_VISIBLE_ROWS else _MAX_VISIBLE_ROWS * _ROW_HEIGHT,
        column_config={
            "column": translate("Column"),
            "strength": st.column_config.TextColumn(translate("Strength"), width=85),
            "size": st.column_config.NumberColumn(
                translate("Average contribution"), format=f"%,.{decimal_count}f", width=140
            ),
            "share": st.column_config.ProgressColumn(
                translate("Share of influence"),
                format="%.1f%%",
                max_value=100,
                color="gray",
                width=130,
            ),
            "direction": st.column_config.TextColumn(
                translate("Effect on the {quantity}", quantity=formatter.get_output_label(unit)),
                width=460,
            ),
        },
    )
    caption = translate(
        "Average contribution is the size of a column's contribution, up or down, averaged over "
        "{rows} (with SHAP, the mean absolute SHAP value); influence is the sum of these. Strong "
        "is at least half the top column's, moderate a fifth and weak a twentieth. “Tends to” and "
        "“loosely” mark a pattern that many {rows} depart from.",
        rows=formatter.plural_row_noun,
    )
    st.caption(escape_markdown(caption))
