"""Text and tables for decision tree rules, surrogate fidelity and linear weights."""

import numpy as np
import pandas as pd

from explainers.analysis.surrogates.linear_weights import LinearTerm, LinearWeights
from explainers.analysis.surrogates.surrogate_tree import SurrogateTree
from explainers.analysis.surrogates.tree_structure import SplitCondition, TreeNode
from explainers.backends.attributions import get_additive_scale
from explainers.core.feature_stats import get_column_stats
from explainers.presentation import column_names, number_formats
from explainers.presentation.formatter import StudyFormatter, append_unit
from explainers.utils.i18n import join_sentences, translate

_MAX_LISTED_VALUES = 4
_MIN_FIDELITY = 0.8
_MAX_EXPONENT = 700  # np.exp overflows above 709


def format_split_condition(formatter: StudyFormatter, condition: SplitCondition) -> str:
    """Return `condition` as text, such as "card use > 70%" or "housing is not rent"."""
    values = [
        formatter.format_value(condition.feature, value)
        for value in condition.values[:_MAX_LISTED_VALUES]
    ]
    omitted_count = len(condition.values) - len(values)
    if omitted_count:
        values.append(translate("{count} more", count=number_formats.format_count(omitted_count)))
    params = {"column": formatter.get_column_label(condition.feature), "value": " / ".join(values)}
    if not values:
        if condition.operator == "among":
            return translate("{column} is missing", **params)
        return translate("{column} is not missing", **params)
    text = {
        "at most": translate("{column} ≤ {value}", **params),
        "above": translate("{column} > {value}", **params),
        "among": translate("{column} is {value}", **params),
        "outside": translate("{column} is not {value}", **params),
    }[condition.operator]
    if condition.includes_missing:
        return translate("{condition} (or missing)", condition=text)
    return text


def _format_rule(formatter: StudyFormatter, node: TreeNode) -> str:
    """Join the conditions of `node`. Of two bounds on one side of a feature, the later is kept."""
    tightest = {}
    for condition in node.conditions:
        excluded_values = condition.values if condition.operator == "outside" else None
        tightest[condition.feature, condition.operator, excluded_values] = condition
    if not tightest:
        return translate("all {rows}", rows=formatter.plural_row_noun)
    texts = [format_split_condition(formatter, condition) for condition in tightest.values()]
    return column_names.join_with_and(texts)


def build_leaf_rules_table(formatter: StudyFormatter, root: TreeNode) -> pd.DataFrame:
    """Return the rule of each leaf, highest mean prediction first."""
    leaves = sorted(root.iter_leaves(), key=lambda leaf: -leaf.mean_prediction)
    return _build_node_table(
        formatter, translate("If"), [_format_rule(formatter, leaf) for leaf in leaves], leaves
    )


def build_decision_path_table(formatter: StudyFormatter, path: list[TreeNode]) -> pd.DataFrame:
    """Return the condition, mean prediction and row count of each node on `path`."""
    steps = [format_split_condition(formatter, node.conditions[-1]) for node in path[1:]]
    return _build_node_table(
        formatter, translate("Step"), [_format_rule(formatter, path[0]), *steps], path
    )


def format_fidelity_title(result: SurrogateTree) -> str:
    """Return a title with the surrogate's number of leaves and its R²."""
    count = len(list(result.root.iter_leaves()))
    if count == 1 or result.fidelity <= 0:
        return translate("No simple rules capture this model")
    share = number_formats.format_probability(result.fidelity)
    if result.fidelity < _MIN_FIDELITY:
        return translate(
            "{count} rules capture only {share} of the model", count=count, share=share
        )
    return translate("{count} rules capture {share} of the model", count=count, share=share)


def format_fidelity_sentence(formatter: StudyFormatter, result: SurrogateTree) -> str:
    """Describe the surrogate's R² and decision agreement on the held-out rows."""
    params = {
        "count": number_formats.format_count(len(result.test_indices)),
        "rows": formatter.plural_row_noun,
    }
    text = translate(
        "This tree imitates the model. On {count} {rows} that it was not fitted on, its fidelity "
        "(R²) is {r_squared:.2f}.",
        r_squared=result.fidelity,
        **params,
    )
    if (agreement := result.compute_decision_agreement(formatter.study)) is None:
        return text
    agreement_text = translate(
        "It reaches the same decision for {share} of them.",
        share=number_formats.format_probability(agreement),
    )
    return join_sentences([text, agreement_text])


def _build_node_table(
    formatter: StudyFormatter, heading: str, texts: list[str], nodes: list[TreeNode]
) -> pd.DataFrame:
    table_rows = [
        (
            text,
            formatter.format_prediction(node.mean_prediction, "prediction"),
            number_formats.format_count(node.row_count),
        )
        for text, node in zip(texts, nodes, strict=True)
    ]
    average = translate("Average {quantity}", quantity=formatter.get_output_label("prediction"))
    return pd.DataFrame(
        table_rows,
        columns=[heading, average, column_names.capitalize_first(formatter.plural_row_noun)],
    )


def build_weights_table(formatter: StudyFormatter, result: LinearWeights) -> pd.DataFrame:
    """Return the intercept and each weight, with exp(weight) too on a log or log-odds scale."""
    table_rows = [(translate("Intercept"), "", result.intercept)]
    table_rows += [
        (formatter.get_column_label(term.feature), *_get_term_label_and_weight(formatter, term))
        for term in result.terms
    ]
    columns, steps, weights = zip(*table_rows, strict=True)
    table = {
        translate("Column"): columns,
        translate("For"): steps,
        translate("Weight"): [number_formats.format_signed(weight, digits=4) for weight in weights],
    }
    factor_headings = {
        "log-odds": translate("Multiplies the odds by"),
        "log": translate("Multiplies the prediction by"),
    }
    if heading := factor_headings.get(get_additive_scale(formatter.study)):
        table[heading] = [
            number_formats.format_number(np.exp(min(weight, _MAX_EXPONENT)), digits=6)
            for weight in weights
        ]
    return pd.DataFrame(table)


def format_weights_caption(formatter: StudyFormatter, result: LinearWeights) -> str:
    """Return a caption that names the scale, and says if the table is incomplete."""
    text = translate(
        "Weights add up to the {quantity}, in the table's own units, with any scaling undone.",
        quantity=formatter.get_output_label("additive"),
    )
    if result.is_complete:
        return text
    return join_sentences(
        [text, translate("Where an effect bends, or has many values, only some are listed.")]
    )


def _get_term_label_and_weight(formatter: StudyFormatter, term: LinearTerm) -> tuple[str, float]:
    """Return the step or value that `term` applies to, and its weight for that step."""
    if term.kind == "base":
        value = formatter.format_value(term.feature, term.value)
        return translate("{value} (the base)", value=value), term.weight
    if term.kind == "at":
        return formatter.format_value(term.feature, term.value), term.weight
    entry = formatter.get_glossary_entry(term.feature)
    if get_column_stats(formatter.study, term.feature).kind == "date":
        return translate("each day since 1970"), term.weight
    if entry.format == "percent":
        return translate("each percentage point"), term.weight / 100
    return translate("each extra {step}", step=append_unit("1", entry.unit)), term.weight
