"""Summary sentences, titles, captions and the ranking table for global importance."""

import math
from dataclasses import replace

import pandas as pd

from explainers.analysis.importance.attribution_subset import AttributionSubset
from explainers.analysis.importance.feature_importance import (
    FeatureImportance,
    GlobalImportance,
    compute_global_importance,
)
from explainers.analysis.importance.trends import TrendShape
from explainers.backends.scales import Unit
from explainers.core.feature_stats import FeatureStats, get_column_stats
from explainers.core.study import Study
from explainers.presentation import column_names, number_formats
from explainers.presentation.captions import (
    format_attribution_caption,
    format_empty_segment_message,
    format_quoted_value,
    format_segment_caption,
    format_segment_condition,
)
from explainers.presentation.formatter import StudyFormatter, append_unit
from explainers.presentation.value_phrases import ColumnPhrases
from explainers.utils.i18n import join_sentences, translate

_MAX_SUMMARY_FEATURES = 3
_NEAR_TIE_RATIO = 0.9  # of the largest mean absolute attribution
_MIN_ROWS_FOR_PERCENTILES = 10


def format_attribution_subset_caption(study: Study, subset: AttributionSubset) -> str:
    """Return the segment caption followed by the attribution caption for the rows of `subset`."""
    attributions = subset.attributions
    row_subset = replace(attributions, values=attributions.values.iloc[:, :0].take(subset.indices))
    return join_sentences(
        [
            format_segment_caption(StudyFormatter(study), subset.segment),
            format_attribution_caption(study, row_subset),
        ]
    )


def format_importance_summary(study: Study, subset: AttributionSubset) -> tuple[str, str, str]:
    """Return three sentences: the output's distribution, the top features, and their share."""
    formatter = StudyFormatter(study)
    global_importance = compute_global_importance(subset)
    output_sentence = _format_output_distribution(formatter, subset, global_importance)
    if not global_importance.nonzero_features:
        no_effect_sentence = translate(
            "No column moves it for any of these {rows}.", rows=formatter.plural_row_noun
        )
        return output_sentence, no_effect_sentence, translate("So there is nothing to rank.")
    output_label = formatter.get_output_label(subset.attributions.unit)
    return (
        output_sentence,
        _format_top_features(formatter, _select_top_features(global_importance), output_label),
        _format_importance_concentration(formatter, global_importance),
    )


def format_importance_title(study: Study, subset: AttributionSubset) -> str:
    """Return the chart title: the most important feature and its mean absolute attribution."""
    formatter = StudyFormatter(study)
    global_importance = compute_global_importance(subset)
    unit = subset.attributions.unit
    output_label = formatter.get_output_label(unit)
    if not global_importance.nonzero_features:
        return translate("No column moves the {quantity}", quantity=output_label)
    max_mean_abs = global_importance.nonzero_features[0].mean_abs
    tied_labels = [
        formatter.get_column_label(importance.feature)
        for importance in _select_top_features(global_importance)
        if importance.mean_abs >= _NEAR_TIE_RATIO * max_mean_abs
    ]
    factor = formatter.get_display_factor(unit)
    amount = number_formats.format_number(max_mean_abs * factor, digits=2)
    delta_unit = formatter.get_delta_unit(unit)
    params = {
        "columns": column_names.join_with_and(tied_labels),
        "quantity": output_label,
        "amount": amount if delta_unit in output_label else append_unit(amount, delta_unit),
    }
    if len(tied_labels) > 1:
        return translate("The {quantity} depends most on {columns}, about equally", **params)
    if len(global_importance.nonzero_features) == 1:
        return translate("Only {columns} moves the {quantity}, by {amount} on average", **params)
    return translate(
        "The {quantity} depends most on {columns}: {amount} up or down on average", **params
    )


def format_trend(formatter: StudyFormatter, importance: FeatureImportance) -> str:
    """Return a phrase for the trend of a feature. It refers to the model output as "it"."""
    trend = importance.trend
    if trend.shape == "missing":
        if trend.missing_direction == "up":
            return translate("Mainly whether it is missing: a missing value raises it")
        return translate("Mainly whether it is missing: a missing value lowers it")
    shape_text = _format_trend_shape(formatter, importance)
    if trend.missing_direction == "up":
        return translate("{trend}; a missing value raises it", trend=shape_text)
    if trend.missing_direction == "down":
        return translate("{trend}; a missing value lowers it", trend=shape_text)
    return shape_text


def format_feature_rank(
    formatter: StudyFormatter, global_importance: GlobalImportance, feature: str
) -> str:
    """Return one line with the rank, strength and trend of `feature`, or of its group."""
    feature = formatter.feature_groups.get_group_name(feature)
    index = [importance.feature for importance in global_importance.features].index(feature)
    importance = global_importance.features[index]
    return translate(
        "{column} is number {rank} of {total}. Strength: {strength}. {direction}.",
        column=column_names.capitalize_first(formatter.get_column_label(feature)),
        rank=index + 1,
        total=len(global_importance.features),
        strength=_get_strength_label(importance).lower(),
        direction=format_trend(formatter, importance),
    )


def build_feature_ranking_table(
    formatter: StudyFormatter, global_importance: GlobalImportance, unit: Unit
) -> pd.DataFrame:
    """Return each feature's label, strength, mean absolute attribution, percent share and trend."""
    factor = formatter.get_display_factor(unit)
    return pd.DataFrame(
        {
            "column": formatter.get_column_label(importance.feature),
            "strength": _get_strength_label(importance),
            "size": importance.mean_abs * factor,
            "share": 100 * importance.share,
            "direction": format_trend(formatter, importance),
        }
        for importance in global_importance.features
    )


def format_importance_caption(study: Study, subset: AttributionSubset, max_point_count: int) -> str:
    """Return the caption: unit, rows, exactness, and whether the points are downsampled."""
    formatter = StudyFormatter(study)
    sentences = [format_attribution_subset_caption(study, subset)]
    if subset.is_sample:
        sentences.append(translate("A random sample."))
    if max_point_count < len(subset.indices):
        params = {
            "row": formatter.row_noun,
            "point_count": number_formats.format_count(max_point_count),
        }
        sentences.append(
            translate("Bars use every {row}; dots show up to {point_count} per column.", **params)
        )
    else:
        sentences.append(translate("Each dot is one {row}.", row=formatter.row_noun))
    return join_sentences(sentences)


def format_beeswarm_help(study: Study) -> str:
    """Return the help text that explains how to read a beeswarm plot."""
    return translate(
        "Each dot is one {row}, placed by that column's contribution (SHAP value) to their result "
        "and coloured by their value; a bar is the average size of those contributions. "
        "This describes what the model does, not cause and effect in the world.",
        row=StudyFormatter(study).row_noun,
    )


def format_sample_notice(study: Study, subset: AttributionSubset, is_running: bool) -> str:
    """Return a notice that `subset` is a sample, and whether its job `is_running`."""
    params = {
        "count": number_formats.format_count(len(subset.indices)),
        "total": number_formats.format_count(subset.segment_row_count),
        "rows": StudyFormatter(study).plural_row_noun,
    }
    if is_running:
        return translate("A random sample so far: {count} of {total} {rows}, and growing", **params)
    return translate("A random sample: {count} of {total} {rows}", **params)


def format_empty_subset_message(study: Study, subset: AttributionSubset, is_running: bool) -> str:
    """Return the reason why `subset` has no rows, and what the user can do."""
    formatter = StudyFormatter(study)
    if subset.segment_row_count == 0:
        return format_empty_segment_message(formatter)
    if is_running:
        return translate("The sample has not reached this segment yet. It is still growing.")
    return translate(
        "The sample holds no {rows} from this segment. Widen it in the sidebar.",
        rows=formatter.plural_row_noun,
    )


def _select_top_features(global_importance: GlobalImportance) -> list[FeatureImportance]:
    return [
        importance
        for importance in global_importance.nonzero_features[:_MAX_SUMMARY_FEATURES]
        if importance.strength != "negligible"
    ]


def _format_output_distribution(
    formatter: StudyFormatter, subset: AttributionSubset, global_importance: GlobalImportance
) -> str:
    unit = subset.attributions.unit
    params = {
        "quantity": formatter.get_output_label(unit),
        "base_value": formatter.format_prediction(subset.attributions.baseline, unit),
        "low": formatter.format_prediction(global_importance.output_p10, unit),
        "median": formatter.format_prediction(global_importance.output_median, unit),
        "high": formatter.format_prediction(global_importance.output_p90, unit),
        "row": formatter.row_noun,
        "rows": formatter.plural_row_noun,
    }
    if subset.segment:
        params["condition"] = format_segment_condition(formatter, subset.segment)
        if subset.is_sample:
            return translate(
                "In a sample of the {rows} {condition}, the median {quantity} is {median}, "
                "against {base_value} for a typical {row} in the whole table.",
                **params,
            )
        return translate(
            "For {rows} {condition}, the median {quantity} is {median}, "
            "against {base_value} for a typical {row} in the whole table.",
            **params,
        )
    if not global_importance.nonzero_features:
        return translate("The model puts the {quantity} at {base_value} for every {row}.", **params)
    if params["low"] == params["high"] or len(subset.indices) < _MIN_ROWS_FOR_PERCENTILES:
        return translate(
            "The model puts the {quantity} at {base_value} for a typical {row}.", **params
        )
    if subset.is_sample:
        return translate(
            "The model puts the {quantity} at {base_value} for a typical {row}, "
            "and from {low} to {high} for 8 in 10 {rows} in a sample.",
            **params,
        )
    return translate(
        "The model puts the {quantity} at {base_value} for a typical {row}, "
        "and from {low} to {high} for 8 in 10 {rows}.",
        **params,
    )


def _format_top_features(
    formatter: StudyFormatter, top_features: list[FeatureImportance], output_label: str
) -> str:
    """Return a sentence with one clause per kind of trend, the top feature's first."""
    importances_by_kind: dict[str, list[FeatureImportance]] = {}
    for importance in top_features:
        importances_by_kind.setdefault(_classify_trend_clause(importance), []).append(importance)
    clauses = [
        _format_clause(formatter, kind, importances, output_label)
        for kind, importances in importances_by_kind.items()
    ]
    return translate("Above all, {clauses}.", clauses=translate("; ").join(clauses))


def _classify_trend_clause(importance: FeatureImportance) -> str:
    if importance.trend.shape == "text":
        return "text"
    if importance.trend.shape in ("mixed", "unclear", "group"):
        return "mixed"
    return "down" if importance.trend.shape == "same" and importance.mean < 0 else "up"


def _format_clause(
    formatter: StudyFormatter, kind: str, importances: list[FeatureImportance], output_label: str
) -> str:
    if kind in ("mixed", "text"):
        labels = column_names.join_with_and(
            [formatter.format_column_in_sentence(importance.feature) for importance in importances]
        )
        if kind == "text":
            return translate("it relies on the wording of the {column}", column=labels)
        return translate("it relies on {columns}, in no single direction", columns=labels)
    params = {
        "quantity": output_label,
        "values": column_names.join_with_and(
            [
                _format_highest_attribution_values(formatter, importance)
                for importance in importances
            ]
        ),
    }
    if kind == "down":
        return translate("it lowers the {quantity} for {values}", **params)
    if all(importance.trend.is_strong for importance in importances):
        return translate("it raises the {quantity} for {values}", **params)
    return translate("it tends to raise the {quantity} for {values}", **params)


def _format_highest_attribution_values(
    formatter: StudyFormatter, importance: FeatureImportance
) -> str:
    """Return a phrase for the values with the highest attributions, such as "low tenure"."""
    trend = importance.trend
    label = formatter.format_column_in_sentence(importance.feature)
    if not formatter.get_glossary_entry(importance.feature).label:
        label = column_names.humanize_name(column_names.split_unit_suffix(importance.feature)[0])
    if trend.shape in ("categories", "same"):
        return ColumnPhrases(formatter, importance.feature).format_noun_phrase(trend.highest_value)
    if trend.shape == "missing":
        if trend.missing_direction == "up":
            return translate("missing {column}", column=label)
        return translate("known {column}", column=label)
    if trend.shape == "peak":
        return translate("mid-range {column}", column=label)
    if trend.shape == "valley":
        return translate("{column} at either extreme", column=label)
    return _format_range_ends(get_column_stats(formatter.study, importance.feature), label)[
        trend.shape
    ]


def _format_range_ends(stats: FeatureStats, label: str) -> dict[TrendShape, str]:
    """Return phrases for both ends of a feature's range, worded for dates, counts or amounts."""
    if stats.kind == "date":
        return {
            "rises": translate("late {column}", column=label),
            "falls": translate("early {column}", column=label),
        }
    if stats.is_integer and column_names.is_countable(label):
        return {
            "rises": translate("more {column}", column=label),
            "falls": translate("fewer {column}", column=label),
        }
    return {
        "rises": translate("high {column}", column=label),
        "falls": translate("low {column}", column=label),
    }


def _format_importance_concentration(
    formatter: StudyFormatter, global_importance: GlobalImportance
) -> str:
    top_features = _select_top_features(global_importance)
    feature_count = len(global_importance.features)
    if feature_count == 1:
        return translate("That is the only column that it reads.")
    if len(global_importance.nonzero_features) == 1:
        return translate("No other column has any effect.")
    share = number_formats.format_probability(
        math.fsum(importance.share for importance in top_features)
    )
    if len(top_features) == len(global_importance.nonzero_features):
        return _format_top_feature_share(formatter, top_features, feature_count)
    share_clause = {
        1: translate("That one column carries {share} of the influence", share=share),
        2: translate("These two carry {share} of the influence", share=share),
        3: translate("These three carry {share} of the influence", share=share),
    }[len(top_features)]
    return translate(
        "{share_clause}, {rest}.",
        share_clause=share_clause,
        rest=_format_remaining_features(formatter, global_importance),
    )


def _format_top_feature_share(
    formatter: StudyFormatter, top_features: list[FeatureImportance], feature_count: int
) -> str:
    """Return the share sentence when `top_features` holds every feature with an effect."""
    params = {
        "column": formatter.format_column_in_sentence(top_features[0].feature),
        "share": number_formats.format_probability(top_features[0].share),
    }
    if len(top_features) == feature_count:
        return translate(
            "It reads nothing else, and {share} of the influence is from {column}.", **params
        )
    return translate(
        "Nothing else has any effect, and {share} of the influence is from {column}.", **params
    )


def _format_remaining_features(
    formatter: StudyFormatter, global_importance: GlobalImportance
) -> str:
    remaining = global_importance.features[len(_select_top_features(global_importance)) :]
    negligible = [
        importance for importance in remaining if importance.strength in ("negligible", "none")
    ]
    params = {
        "count": number_formats.format_count(len(negligible)),
        "total": number_formats.format_count(len(global_importance.features)),
        "last": formatter.format_column_in_sentence(remaining[-1].feature),
    }
    has_no_effect = all(importance.strength == "none" for importance in negligible)
    if not negligible and len(remaining) == 1:
        return translate("and the rest comes from {last}", **params)
    if not negligible:
        return translate("and all {total} columns play a part, {last} the least", **params)
    if len(negligible) == 1 and has_no_effect:
        return translate("while the column {last} has no effect", **params)
    if len(negligible) == 1:
        return translate("while the column {last} matters little on average", **params)
    if has_no_effect:
        return translate(
            "while {count} of the {total} columns, such as {last}, have no effect", **params
        )
    return translate(
        "while {count} of the {total} columns, such as {last}, matter little on average",
        **params,
    )


def _get_strength_label(importance: FeatureImportance) -> str:
    """Return the label of the feature's strength relative to the top feature."""
    return {
        "strong": translate("Strong"),
        "moderate": translate("Moderate"),
        "weak": translate("Weak"),
        "negligible": translate("Negligible"),
        "none": translate("None"),
    }[importance.strength]


def _format_trend_shape(formatter: StudyFormatter, importance: FeatureImportance) -> str:
    trend = importance.trend
    if trend.shape == "none":
        return translate("No effect")
    if trend.shape == "group":
        labels = [
            formatter.get_column_label(member)
            for member in formatter.feature_groups.members[importance.feature]
        ]
        return translate("A group: {columns}", columns=column_names.join_with_and(labels))
    if trend.shape == "text":
        return translate("Free text: it depends on the words")
    if trend.shape == "unclear":
        return translate("No clear direction")
    if trend.shape == "same":
        value = format_quoted_value(formatter, importance.feature, trend.highest_value)
        if importance.mean > 0:
            return translate("Always {value} here, which raises it", value=value)
        return translate("Always {value} here, which lowers it", value=value)
    if trend.shape == "categories":
        high, low = (
            format_quoted_value(formatter, importance.feature, category)
            for category in (trend.highest_value, trend.lowest_value)
        )
        if trend.is_strong:
            return translate("Higher for {high}, lower for {low}", high=high, low=low)
        return translate("Tends to be higher for {high}, lower for {low}", high=high, low=low)
    labels_by_shape = _get_strong_trend_labels() if trend.is_strong else _get_weak_trend_labels()
    return labels_by_shape[trend.shape]


def _get_strong_trend_labels() -> dict[TrendShape, str]:
    return {
        "rises": translate("Rises with higher values"),
        "falls": translate("Falls with higher values"),
        "valley": translate("U-shaped: lowest for values in between"),
        "peak": translate("Hump-shaped: highest for values in between"),
        "mixed": translate("Mixed: up and down across the range"),
    }


def _get_weak_trend_labels() -> dict[TrendShape, str]:
    return {
        "rises": translate("Tends to rise with higher values"),
        "falls": translate("Tends to fall with higher values"),
        "valley": translate("Loosely U-shaped: lower for values in between"),
        "peak": translate("Loosely hump-shaped: higher for values in between"),
        "mixed": translate("Mixed: up and down across the range"),
    }
