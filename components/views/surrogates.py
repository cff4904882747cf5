"""Expanders for linear weights, trees and LIME. Each is computed only when it is opened."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from components.widgets.chart_card import render_chart
from components.widgets.column_filter import render_column_filter
from components.widgets.error_boundary import error_boundary, show_progress
from components.widgets.markdown import escape_markdown
from explainers.analysis.surrogates.lime import compute_lime_explanation
from explainers.analysis.surrogates.linear_weights import compute_linear_weights, is_linear_model
from explainers.analysis.surrogates.plots import (
    format_lime_quality,
    plot_lime_explanation,
    plot_tree,
)
from explainers.analysis.surrogates.surrogate_tree import (
    SURROGATE_DEPTHS,
    extract_model_tree,
    fit_surrogate_tree,
    is_single_tree,
)
from explainers.analysis.surrogates.text import (
    build_decision_path_table,
    build_leaf_rules_table,
    build_weights_table,
    format_fidelity_sentence,
    format_fidelity_title,
    format_weights_caption,
)
from explainers.core.study import Study
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.theme import Theme
from explainers.utils.i18n import translate

_MAX_PLOTTED_PATH_DEPTH = 6  # the table below the plot lists the whole path


@st.fragment
@error_boundary()
def render_global_surrogates(study: Study, theme: Theme) -> None:
    """Render a linear model's weights, and the model's own tree or a surrogate tree."""
    formatter = StudyFormatter(study)
    if is_linear_model(study):
        _render_lazy_expander(
            translate("The model's weights"), "view_weights", lambda: _render_weights(formatter)
        )
    if is_single_tree(study):
        label = translate("The tree itself")
        render_tree = partial(_render_model_tree, formatter, theme)
    else:
        label = translate("The model as a few rules")
        render_tree = partial(_render_surrogate_tree, formatter, theme)
    _render_lazy_expander(label, "view_tree", render_tree)


@st.fragment
@error_boundary()
def render_local_surrogates(study: Study, row_index: int, theme: Theme) -> None:
    """Render the row's decision path if the model is a single tree, and its LIME explanation."""
    formatter = StudyFormatter(study)
    if is_single_tree(study):
        _render_lazy_expander(
            translate("The path through the tree"),
            "view_path",
            lambda: _render_decision_path(formatter, row_index, theme),
        )
    _render_lazy_expander(
        translate("A second opinion from LIME"),
        "view_lime",
        lambda: _render_lime_explanation(formatter, row_index, theme),
    )


def _render_lazy_expander(label: str, key: str, render_content: Callable[[], None]) -> None:
    expander = st.expander(label, key=key, on_change="rerun")
    if expander.open:
        with expander, error_boundary():
            render_content()


def _render_weights(formatter: StudyFormatter) -> None:
    with show_progress(translate("Reading the weights")):
        weights = compute_linear_weights(formatter.study)
    table = render_column_filter(build_weights_table(formatter, weights), "weights")
    st.dataframe(table, hide_index=True)
    st.caption(escape_markdown(format_weights_caption(formatter, weights)))


def _render_surrogate_tree(formatter: StudyFormatter, theme: Theme) -> None:
    depth = st.segmented_control(
        translate("Conditions in a rule"),
        SURROGATE_DEPTHS,
        default=3,
        required=True,
        key="surrogate_depth",
    )
    with show_progress(translate("Fitting a small tree")):
        tree = fit_surrogate_tree(formatter.study, depth)
    if tree is None:
        st.info(translate("The table has too few rows to fit a tree to."))
        return
    chart = plot_tree(formatter, tree.root, format_fidelity_title(tree), theme)
    render_chart(chart, "surrogate", intro=format_fidelity_sentence(formatter, tree))
    st.dataframe(build_leaf_rules_table(formatter, tree.root), hide_index=True, height="content")


def _render_model_tree(formatter: StudyFormatter, theme: Theme) -> None:
    root = extract_model_tree(formatter.study).build_top_levels(SURROGATE_DEPTHS[-1])
    chart = plot_tree(formatter, root, translate("The model is this one tree"), theme)
    render_chart(chart, "model_tree")
    st.dataframe(build_leaf_rules_table(formatter, root), hide_index=True, height="content")


def _render_decision_path(formatter: StudyFormatter, row_index: int, theme: Theme) -> None:
    tree = extract_model_tree(formatter.study)
    path = tree.get_decision_path(row_index)
    title = translate(
        "The path of {row} ends at {prediction}",
        row=formatter.format_row_name(row_index),
        prediction=formatter.format_prediction(path[-1].mean_prediction, "prediction"),
    )
    root = tree.build_top_levels(_MAX_PLOTTED_PATH_DEPTH, row_index)
    render_chart(plot_tree(formatter, root, title, theme, path), "path")
    st.dataframe(build_decision_path_table(formatter, path), hide_index=True, height="content")


def _render_lime_explanation(formatter: StudyFormatter, row_index: int, theme: Theme) -> None:
    with show_progress(translate("Asking LIME")):
        explanation = compute_lime_explanation(formatter.study, row_index)
    render_chart(
        plot_lime_explanation(formatter, explanation, row_index, theme),
        "lime",
        intro=format_lime_quality(explanation),
        row_name=formatter.format_row_name(row_index),
    )
