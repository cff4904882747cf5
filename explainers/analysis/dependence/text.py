"""Titles, summaries, captions and help for the effect plots of one feature."""

from typing import Any

import numpy as np

from explainers.analysis.dependence.curves import EffectCurves, RareCategories
from explainers.analysis.importance.attribution_subset import AttributionSubset
from explainers.analysis.importance.text import format_attribution_subset_caption
from explainers.backends.scales import Unit
from explainers.core.filters import Segment
from explainers.presentation import column_names, number_formats
from explainers.presentation.captions import (
    append_weight_sentence,
    format_quoted_value,
    format_segment_caption,
)
from explainers.presentation.formatter import StudyFormatter, append_unit
from explainers.utils.array_types import Floats
from explainers.utils.i18n import join_sentences, translate

# An interval is steep if at most an eighth of the points hold this fraction of the total change.
_MIN_JUMP_FRACTION = 0.75
_JUMP_WIDTH_DIVISOR = 8


def format_effect_title(formatter: StudyFormatter, curves: EffectCurves) -> str:
    """Return a title that states the shape of the primary curve."""
    shape = curves.shape
    curve = curves.primary_curve
    params = {
        "quantity": formatter.get_output_label(curves.effect.unit),
        "column": formatter.format_column_in_sentence(curves.feature),
        "value": _format_point_in_sentence(formatter, curves, shape.point_index),
        "high": _format_point_in_sentence(formatter, curves, int(curve.argmax())),
        "low": _format_point_in_sentence(formatter, curves, int(curve.argmin())),
    }
    match shape.kind:
        case "same":
            return translate("There is no curve for {column}: it is always {value}", **params)
        case "none":
            return translate("The {quantity} does not change with {column}", **params)
        case "flat":
            return translate("On average, the {quantity} is nearly flat across {column}", **params)
        case "missing" if curve[-1] > curve[0]:
            return translate(
                "The {quantity} is higher with {column} missing, and else flat", **params
            )
        case "missing":
            return translate(
                "The {quantity} is lower with {column} missing, and else flat", **params
            )
        case "categories" if len(curve) == 2:
            return translate("The {quantity} is higher with {column} {high} than {low}", **params)
        case "categories" if any(isinstance(point, RareCategories) for point in curves.points):
            params["high"] = _format_point_in_sentence(formatter, curves, 0)
            params["low"] = _format_point_in_sentence(formatter, curves, curves.value_count - 1)
            return translate(
                "Among common values of {column}, the {quantity} is highest for {high}, "
                "lowest for {low}",
                **params,
            )
        case "categories":
            return translate(
                "By {column}, the {quantity} is highest for {high}, lowest for {low}", **params
            )
        case "step":
            return _format_step_title(formatter, curves, params)
    return _format_trend_title(curves, params)


def format_effect_summary(formatter: StudyFormatter, curves: EffectCurves) -> str:
    """Return why ALE is the primary curve if it is, or else the PDP at its key points."""
    label = formatter.format_column_in_sentence(curves.feature)
    unit = curves.effect.unit
    if curves.correlated_feature:
        return translate(
            "ALE leads here because {column} and {correlated_column} go together, so the plain "
            "average relies on combinations that hardly occur.",
            column=label,
            correlated_column=formatter.format_column_in_sentence(curves.correlated_feature),
        )
    if curves.shape.kind in ("same", "none"):
        return translate(
            "No value that the table holds for {column} moves the answer.", column=label
        )
    indices = _select_summary_points(curves)
    predictions = [formatter.format_prediction(float(curves.pdp[index]), unit) for index in indices]
    params = {
        "rows": formatter.plural_row_noun,
        "column": label,
        "quantity": formatter.get_output_label(unit),
    }
    if len(set(predictions)) == 1:
        return translate(
            "Averaged over {rows}, the {quantity} stays at about {level}.",
            level=predictions[0],
            **params,
        )
    first_clause = translate(
        "With {column} set to {value} for all {rows}, the average {quantity} is {level}",
        value=_format_point_in_sentence(formatter, curves, indices[0]),
        level=predictions[0],
        **params,
    )
    other_clauses = [
        translate(
            "set to {value}, it is {level}",
            value=_format_point_in_sentence(formatter, curves, index),
            level=prediction,
        )
        for index, prediction in zip(indices[1:], predictions[1:], strict=True)
    ]
    return translate("{clauses}.", clauses=translate("; ").join([first_clause, *other_clauses]))


def format_curve_point(formatter: StudyFormatter, feature: str, point: Any) -> str:
    """Return the axis label of one of `EffectCurves.points`."""
    if isinstance(point, RareCategories):
        return translate(
            "{count} other values", count=number_formats.format_count(point.category_count)
        )
    return formatter.format_value(feature, point)


def format_change_magnitude(formatter: StudyFormatter, delta: float, unit: Unit) -> str:
    """Return the magnitude of `delta` with its unit, such as "19 percentage points"."""
    magnitude = number_formats.format_number(
        abs(delta) * formatter.get_display_factor(unit), digits=2
    )
    return append_unit(magnitude, formatter.get_delta_unit(unit))


def format_effect_caption(
    formatter: StudyFormatter, curves: EffectCurves, segment: Segment | None, ice_line_count: int
) -> str:
    """Return the caption: rows, exactness, and the meaning of the lines and the band."""
    provenance = curves.effect.provenance
    params = {
        "size": number_formats.format_count(provenance.background_size),
        "rows": formatter.plural_row_noun,
    }
    sentences = [format_segment_caption(formatter, segment)]
    if provenance.exact:
        sentences.append(translate("Curves are exact, over all {size} {rows}.", **params))
    else:
        sentences.append(translate("Curves are estimated, from a random {size} {rows}.", **params))
    sentences[-1] = append_weight_sentence(formatter.study, sentences[-1])
    sentences.append(
        translate(
            "Thin lines (ICE) are {line_count} {rows} with only {column} changed.",
            line_count=ice_line_count,
            column=formatter.format_column_in_sentence(curves.feature),
            **params,
        )
    )
    if len(curves.ice_row_indices) < provenance.background_size:
        sentences.append(
            translate(
                "The band is estimated from {count}.",
                count=number_formats.format_count(len(curves.ice_row_indices)),
            )
        )
    sentences.append(translate("ALE is drawn at the average's level; only its changes count."))
    sentences += [
        translate("The others are judged by their {count} commonest.", count=point.evaluated_count)
        for point in curves.points
        if isinstance(point, RareCategories) and point.evaluated_count < point.category_count
    ]
    return join_sentences(sentences)


def format_dependence_title(
    formatter: StudyFormatter, subset: AttributionSubset, feature: str
) -> str:
    """Return a title with the range of the attributions of `feature`."""
    attributions = subset.get_attributions(feature)
    unit = subset.attributions.unit
    params = {"column": formatter.format_column_in_sentence(feature), "row": formatter.row_noun}
    if not attributions.any():
        return translate("No {row} gets a contribution from {column}", **params)
    low, high = (
        formatter.format_delta(float(end), unit) for end in (attributions.min(), attributions.max())
    )
    return translate(
        "From one {row} to another, the contribution of {column} runs from {low} to {high}",
        low=low,
        high=append_unit(high, formatter.get_delta_unit(unit)),
        **params,
    )


def format_dependence_caption(
    formatter: StudyFormatter, subset: AttributionSubset, max_point_count: int
) -> str:
    """Return the caption: unit, rows, exactness, and whether the points are downsampled."""
    sentences = [format_attribution_subset_caption(formatter.study, subset)]
    if max_point_count < len(subset.indices):
        params = {
            "point_count": number_formats.format_count(max_point_count),
            "rows": formatter.plural_row_noun,
        }
        sentences.append(
            translate("Dots: {point_count} random {rows}, and the extremes.", **params)
        )
    sentences.append(translate("Click a dot to open that {row}.", row=formatter.row_noun))
    return join_sentences(sentences)


def format_gallery_caption(
    formatter: StudyFormatter, row_count: int, is_exact: bool, segment: Segment | None
) -> str:
    """Return the caption of the gallery: rows, exactness, and the meaning of its marks."""
    params = {"size": number_formats.format_count(row_count), "rows": formatter.plural_row_noun}
    exactness_sentence = (
        translate("Exact, over all {size} {rows}.", **params)
        if is_exact
        else translate("Estimated, from a random {size} {rows}.", **params)
    )
    exactness_sentence = append_weight_sentence(formatter.study, exactness_sentence)
    legend_sentence = translate(
        "Each curve is centred on zero. Bold lines are averages (PDP), or ALE where marked; bands "
        "hold the middle 80%. Values are spaced by quantile, and a dot after a line is “missing”. "
        "Click a curve to open it."
    )
    return join_sentences(
        [format_segment_caption(formatter, segment), exactness_sentence, legend_sentence]
    )


def format_heterogeneity_notice(formatter: StudyFormatter, partner: str | None) -> str:
    """Return a notice that the ICE curves differ, naming the interacting feature `partner`."""
    if partner is None:
        return translate(
            "The average hides differences between {rows}.", rows=formatter.plural_row_noun
        )
    return translate(
        "The average hides differences between {rows}, best explained by {partner}.",
        rows=formatter.plural_row_noun,
        partner=formatter.format_column_in_sentence(partner),
    )


def format_effect_help(formatter: StudyFormatter) -> str:
    """Return the help text that explains ICE, PDP and ALE."""
    return translate(
        "Each thin line (ICE) is the model's answer for one {row} as this column alone is changed, "
        "and the average (PDP) is their mean; ALE changes each {row} only a little, so it stays "
        "realistic where columns go together. "
        "This describes what the model does, not cause and effect in the world.",
        row=formatter.row_noun,
    )


def _format_point_in_sentence(formatter: StudyFormatter, curves: EffectCurves, index: int) -> str:
    point = curves.points[index]
    if isinstance(point, RareCategories):
        return translate("the rare values")
    return format_quoted_value(formatter, curves.feature, point)


def _select_summary_points(curves: EffectCurves) -> list[int]:
    """Return the points that illustrate the title, plus the missing value if outside them."""
    curve = curves.pdp
    last_index = curves.value_count - 1
    match curves.shape.kind:
        case "step":
            indices = {curves.shape.point_index - 1, curves.shape.point_index}
        case "valley" | "peak":
            indices = {0, curves.shape.point_index, last_index}
        case "rises" | "falls" if curves.shape.is_strict:
            indices = _find_steep_interval(curve[: last_index + 1]) or {0, last_index}
        case _:
            indices = {int(curve[: last_index + 1].argmin()), int(curve[: last_index + 1].argmax())}
    selected_values = curve[list(indices)]
    if curves.has_missing and not selected_values.min() <= curve[-1] <= selected_values.max():
        indices.add(len(curve) - 1)
    return sorted(indices)


def _find_steep_interval(curve: Floats) -> set[int]:
    """Return the ends of a short interval with most of the total change, or an empty set."""
    for width in range(1, len(curve) // _JUMP_WIDTH_DIVISOR + 1):
        fractions = (curve[width:] - curve[:-width]) / (curve[-1] - curve[0] or np.inf)
        if fractions.max() >= _MIN_JUMP_FRACTION:
            return {int(fractions.argmax()), int(fractions.argmax()) + width}
    return set()


def _format_step_title(
    formatter: StudyFormatter, curves: EffectCurves, params: dict[str, str]
) -> str:
    step_height = float(np.diff(curves.primary_curve)[curves.shape.point_index - 1])
    params = params | {
        "amount": format_change_magnitude(formatter, step_height, curves.effect.unit)
    }
    match step_height > 0, column_names.is_plural(params["column"]):
        case True, True:
            return translate(
                "The {quantity} steps up by {amount} once {column} reach {value}", **params
            )
        case True, False:
            return translate(
                "The {quantity} steps up by {amount} once {column} reaches {value}", **params
            )
        case False, True:
            return translate(
                "The {quantity} steps down by {amount} once {column} reach {value}", **params
            )
    return translate(
        "The {quantity} steps down by {amount} once {column} reaches {value}", **params
    )


def _format_trend_title(curves: EffectCurves, params: dict[str, str]) -> str:
    match curves.shape.kind, curves.shape.is_strict:
        case "rises", True:
            return translate("The {quantity} rises with {column}", **params)
        case "rises", False:
            return translate(
                "The {quantity} rises with {column} overall, but not steadily", **params
            )
        case "falls", True:
            return translate("The {quantity} falls with rising {column}", **params)
        case "falls", False:
            return translate(
                "The {quantity} falls with rising {column} overall, but not steadily", **params
            )
        case "valley", True:
            return translate("The {quantity} is U-shaped in {column}, lowest at {value}", **params)
        case "valley", False:
            return translate(
                "The {quantity} is roughly U-shaped in {column}, lowest at {value}", **params
            )
        case "peak", True:
            return translate(
                "The {quantity} is hump-shaped in {column}, highest at {value}", **params
            )
        case "peak", False:
            return translate(
                "The {quantity} is roughly hump-shaped in {column}, highest at {value}", **params
            )
    return translate("The {quantity} goes up and down across {column}", **params)
