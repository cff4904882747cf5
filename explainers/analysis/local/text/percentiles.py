"""The position of a row's feature values within the table's distributions."""

from typing import Any

import numpy as np
import pandas as pd

from explainers.analysis.local.explanation import LocalExplanation
from explainers.core.feature_stats import get_column_stats
from explainers.presentation import number_formats
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate


def compute_value_percentile(formatter: StudyFormatter, feature: str, value: Any) -> int | None:
    """Return the integer percentile of `value`, or None if it has no rank in `feature`."""
    if not formatter.is_ordered(feature):
        return None
    percentile = get_column_stats(formatter.study, feature).compute_percentile(value)
    return None if percentile is None else round(percentile)


def format_value_position(formatter: StudyFormatter, feature: str, value: Any) -> str:
    """Return the fractions of rows below and above `value`, or equal to it if unordered."""
    stats = get_column_stats(formatter.study, feature)
    if compute_value_percentile(formatter, feature, value) is None:
        share = number_formats.format_probability(stats.compute_fraction_equal(value))
        return translate(
            "the same for {share} of {rows}", share=share, rows=formatter.plural_row_noun
        )
    below, above = map(
        number_formats.format_probability,
        (stats.compute_fraction_below(value), stats.compute_fraction_above(value)),
    )
    params = {"below": below, "above": above, "rows": formatter.plural_row_noun}
    if stats.kind == "date":
        return translate("{below} of {rows} are earlier, {above} later", **params)
    return translate("{below} of {rows} are lower, {above} higher", **params)


def build_row_values_table(
    formatter: StudyFormatter, explanation: LocalExplanation
) -> pd.DataFrame:
    """Return each feature's value and attribution by magnitude, with members under their group."""
    records: list[dict[str, object]] = []
    for index in np.argsort(-np.abs(explanation.attribution_values), kind="stable"):
        group = explanation.attributions.values.columns[index]
        attribution_text = formatter.format_delta(
            explanation.round_attribution(explanation.attribution_values[index]), explanation.unit
        )
        if not formatter.is_group(group):
            records.append(
                _build_value_record(formatter, group, explanation.row_index)
                | {"contribution": attribution_text}
            )
            continue
        records.append(
            {
                "column": group,
                "value": formatter.format_value(group, ""),
                "contribution": attribution_text,
            }
        )
        records.extend(
            _build_value_record(formatter, feature, explanation.row_index)
            | {"column": f"↳ {formatter.get_column_label(feature)}"}
            for feature in formatter.feature_groups.members[group]
        )
    headings = ["column", "value", "contribution", "percentile", "position", "median_or_mode"]
    return pd.DataFrame(records, columns=headings).astype({"percentile": "Int64"})


def _build_value_record(
    formatter: StudyFormatter, feature: str, row_index: int
) -> dict[str, object]:
    value = formatter.study.model_data.rows[feature].iloc[row_index]
    if feature in formatter.study.model_data.text_features:
        return {
            "column": formatter.get_column_label(feature),
            "value": formatter.format_value(feature, value),
        }
    return {
        "column": formatter.get_column_label(feature),
        "value": formatter.format_value(feature, value),
        "percentile": compute_value_percentile(formatter, feature, value),
        "position": format_value_position(formatter, feature, value),
        "median_or_mode": formatter.format_value(
            feature, get_column_stats(formatter.study, feature).median_or_mode
        ),
    }
