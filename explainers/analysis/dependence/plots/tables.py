"""The data tables of the effect plots: unrounded, in display units, with glossary labels."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from explainers.analysis.dependence.curves import EffectCurves, RareCategories
from explainers.analysis.dependence.text import format_curve_point
from explainers.analysis.importance.attribution_subset import AttributionSubset
from explainers.presentation import column_names, default_wording
from explainers.presentation.chart_data import (
    build_table,
    format_heading_with_unit,
    format_prediction_heading,
)
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.array_types import Floats, Integers
from explainers.utils.i18n import translate


def build_curves_table(
    formatter: StudyFormatter, curves_by_feature: Sequence[EffectCurves], is_centered: bool = False
) -> pd.DataFrame:
    """Return the PDP, ALE and band limits at each point of each feature."""
    tables = [_build_curve_table(formatter, curves, is_centered) for curves in curves_by_feature]
    return pd.concat(tables, ignore_index=True)


def build_dependence_table(
    formatter: StudyFormatter,
    subset: AttributionSubset,
    feature: str,
    point_indices: Integers,
    color_by: str | None,
) -> pd.DataFrame:
    """Return one row for each plotted point of the dependence plot."""
    unit = subset.attributions.unit
    row_indices = subset.row_indices[point_indices]
    features = dict.fromkeys(filter(None, [feature, color_by]))
    attributions = subset.get_attributions(feature)[point_indices] * formatter.get_display_factor(
        unit
    )
    feature_values = formatter.study.model_data.rows.iloc[row_indices]
    return build_table(
        (
            column_names.capitalize_first(formatter.row_noun),
            [formatter.get_row_id(row_index) or row_index for row_index in row_indices.tolist()],
        ),
        *(
            (
                formatter.get_column_label(name),
                format_table_values(formatter, name, feature_values[name]),
            )
            for name in features
        ),
        (
            format_heading_with_unit(translate("Contribution"), formatter.get_delta_unit(unit)),
            attributions,
        ),
    )


def format_table_values(
    formatter: StudyFormatter, feature: str, values: Iterable[Any]
) -> list[Any]:
    """Return `values` with coded, rare and missing ones labeled. Numbers stay numeric."""
    glossary_entry = formatter.get_glossary_entry(feature)
    return [
        format_curve_point(formatter, feature, value)
        if isinstance(value, RareCategories) or pd.isna(value)
        else default_wording.get_value_label(glossary_entry, value) or value
        for value in values
    ]


def convert_curves_for_display(outputs: Floats, factor: int, is_centered: bool) -> Floats:
    """Return `outputs` times `factor`, with each curve starting at zero if `is_centered`."""
    if is_centered:
        outputs = outputs - outputs[..., :1]
    return outputs * factor


def _build_curve_table(
    formatter: StudyFormatter, curves: EffectCurves, is_centered: bool
) -> pd.DataFrame:
    unit = curves.effect.unit
    feature = curves.feature

    def convert_for_display(outputs: Floats) -> Floats:
        return convert_curves_for_display(outputs, formatter.get_display_factor(unit), is_centered)

    measure = format_prediction_heading(formatter, unit)
    if is_centered:
        change = translate("Change in the {quantity}", quantity=formatter.get_output_label(unit))
        measure = format_heading_with_unit(change, formatter.get_delta_unit(unit))
    low, high = curves.compute_band(convert_for_display(curves.ice))
    return build_table(
        (translate("Column"), [formatter.get_column_label(feature)] * len(low)),
        (translate("Value"), format_table_values(formatter, feature, curves.points)),
        (translate("Measure"), [measure] * len(low)),
        (translate("Average (PDP)"), convert_for_display(curves.pdp)),
        (translate("ALE"), convert_for_display(curves.ale)),
        (translate("Middle 80%: from"), low),
        (translate("Middle 80%: to"), high),
    )
