"""Charts of a decision tree, and of LIME against SHAP."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from explainers.analysis.surrogates.lime import (
    MIN_STABILITY,
    SEED_COUNT,
    STABILITY_TOP_COUNT,
    LimeExplanation,
)
from explainers.analysis.surrogates.text import build_leaf_rules_table, format_split_condition
from explainers.analysis.surrogates.tree_structure import TreeNode
from explainers.presentation import number_formats
from explainers.presentation.chart import Chart
from explainers.presentation.chart_data import build_table, format_heading_with_unit
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.paired_bars import MAX_BAR_PAIRS, BarSeries, plot_paired_bars
from explainers.presentation.text_layout import format_wrapped_label
from explainers.presentation.theme import Theme, build_base_figure, escape_plotly_text
from explainers.utils.i18n import join_sentences, translate

_LEAF_HEIGHT_PIXELS = 46
_TREE_WIDTH_CHARACTERS = 112
_LEAF_LABEL_WIDTH = 0.2  # relative to the tree's width


def plot_tree(
    formatter: StudyFormatter,
    root: TreeNode,
    title: str,
    theme: Theme,
    path: Sequence[TreeNode] = (),
) -> Chart:
    """Plot the tree from left to right, with each condition on its edge and `path` in bold."""
    leaves = list(root.iter_leaves())
    depth = max(1, *(len(leaf.conditions) for leaf in leaves))
    leaf_positions = {leaf.conditions: position for position, leaf in enumerate(leaves)}
    path_conditions = {node.conditions for node in path}
    figure = build_base_figure(theme, 16 + _LEAF_HEIGHT_PIXELS * len(leaves))

    def compute_y(node: TreeNode) -> float:
        if not node.children:
            return leaf_positions[node.conditions]
        return sum(map(compute_y, node.children)) / 2

    def add_subtree(node: TreeNode) -> None:
        level = len(node.conditions)
        y = compute_y(node)
        for child in sorted(node.children, key=lambda child: child.conditions in path_conditions):
            is_on_path = child.conditions in path_conditions
            child_y = compute_y(child)
            figure.add_scatter(
                x=[level, level, level + 1 if child.children else depth],
                y=[y, child_y, child_y],
                mode="lines",
                line={
                    "color": theme.text if is_on_path else theme.missing,
                    "width": 3 if is_on_path else 1,
                },
                hoverinfo="skip",
            )
            text = format_wrapped_label(
                format_split_condition(formatter, child.conditions[-1]),
                _TREE_WIDTH_CHARACTERS // depth,
            )
            _add_label(figure, level, child_y, text, "bottom", is_on_path)
            add_subtree(child)
        if not node.children:
            _add_label(
                figure,
                depth,
                y,
                _format_leaf_label(formatter, node),
                "middle",
                node.conditions in path_conditions,
            )

    add_subtree(root)
    figure.update_xaxes(visible=False, range=[-0.02, depth * (1 + _LEAF_LABEL_WIDTH)])
    figure.update_yaxes(visible=False, range=[len(leaves) - 0.6, -0.9])
    caption = translate(
        "Each end gives the average {quantity} of its {rows}, and their number. Limits are values "
        "in the table, rounded.",
        quantity=formatter.get_output_label("prediction"),
        rows=formatter.plural_row_noun,
    )
    if any(leaf.is_truncated for leaf in leaves):
        caption = join_sentences([caption, translate("“…” marks where the tree goes on.")])
    return Chart(figure, title, caption, lambda: build_leaf_rules_table(formatter, root))


def _format_leaf_label(formatter: StudyFormatter, leaf: TreeNode) -> str:
    prediction = escape_plotly_text(formatter.format_prediction(leaf.mean_prediction, "prediction"))
    label = f"<b>{prediction}</b>  ({number_formats.format_count(leaf.row_count)})"
    return f"{label} …" if leaf.is_truncated else label


def _add_label(
    figure: go.Figure, x: float, y: float, text: str, anchor: str, is_bold: bool
) -> None:
    figure.add_annotation(
        x=x,
        y=y,
        text=f"<b>{text}</b>" if is_bold else text,
        xanchor="left",
        yanchor=anchor,
        xshift=5,
        align="left",
        showarrow=False,
    )


def plot_lime_explanation(
    formatter: StudyFormatter, explanation: LimeExplanation, row_index: int, theme: Theme
) -> Chart:
    """Plot LIME and SHAP as paired bars, in LIME's order if it is reliable, else in SHAP's."""
    methods = [
        (translate("LIME"), explanation.lime_attributions),
        (translate("SHAP"), explanation.shap_attributions),
    ]
    if not explanation.is_reliable:
        methods.reverse()
    order = methods[0][1].index
    factor = formatter.get_display_factor("prediction")
    plotted_features = order[:MAX_BAR_PAIRS]
    upper, lower = (
        BarSeries(
            name,
            values[plotted_features].to_numpy() * factor,
            [formatter.format_delta(value, "prediction") for value in values[plotted_features]],
            color,
        )
        for (name, values), color in zip(methods, (theme.text, theme.missing), strict=True)
    )
    row_values = {
        name: values.iloc[row_index] for name, values in formatter.study.model_data.rows.items()
    }
    labels = [
        translate(
            "{column}: {value}",
            column=formatter.get_column_label(column),
            value=formatter.format_value(column, row_values.get(column)),
        )
        for column in plotted_features
    ]
    caption = translate(
        "{measure}. LIME fits a straight line to the model near these values, so it misses bends. "
        "It is an estimate, from {seed_count} seeds of {sample_count} samples.",
        measure=format_heading_with_unit(
            translate(
                "Effect on the {quantity}", quantity=formatter.get_output_label("prediction")
            ),
            formatter.get_delta_unit("prediction"),
        ),
        seed_count=SEED_COUNT,
        sample_count=number_formats.format_count(explanation.sample_count),
    )

    def build_data() -> pd.DataFrame:
        columns = ((name, values[order] * factor) for name, values in methods)
        return build_table((translate("Column"), map(formatter.get_column_label, order)), *columns)

    return Chart(
        plot_paired_bars(labels, upper, lower, theme),
        _format_lime_title(explanation),
        caption,
        build_data,
    )


def format_lime_quality(explanation: LimeExplanation) -> str:
    """Return a sentence with LIME's R² and its rank stability between seeds."""
    params = {
        "r_squared": int(100 * explanation.r_squared) / 100,  # never rounded up to the limit
        "share": number_formats.format_probability(explanation.stability),
    }
    if explanation.stability < MIN_STABILITY:
        return translate(
            "LIME's fit (R²) is {r_squared:.2f}. Its top three are only {share} the same from seed "
            "to seed, even with more samples.",
            **params,
        )
    return translate(
        "LIME's fit (R²) is {r_squared:.2f}, and its top three are {share} the same from seed to "
        "seed.",
        **params,
    )


def _format_lime_title(explanation: LimeExplanation) -> str:
    if not explanation.is_reliable:
        return translate("LIME is not reliable here, so go by SHAP")
    top_shap = explanation.shap_attributions[:STABILITY_TOP_COUNT]
    agreement_count = sum(
        top_shap.get(name, 0) * weight > 0
        for name, weight in explanation.lime_attributions[:STABILITY_TOP_COUNT].items()
    )
    return translate(
        "LIME agrees with SHAP on {count} of the top {top_count} reasons",
        count=agreement_count,
        top_count=len(top_shap),
    )
