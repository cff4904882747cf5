"""Titles, summaries and captions for interaction plots."""

import math
from decimal import Decimal

import pandas as pd

from explainers.analysis.interaction.contrasts import InteractionContrast, find_interaction_extremes
from explainers.analysis.interaction.h_statistic import (
    H_THRESHOLD,
    RELATIVE_STRENGTH_THRESHOLD,
    Interactions,
)
from explainers.analysis.interaction.pair_dependence import PairAxis, PairDependence
from explainers.backends.scales import Unit
from explainers.backends.selection import select_backend
from explainers.core.rounding import round_to_decimal
from explainers.presentation import column_names, default_wording, number_formats
from explainers.presentation.captions import (
    append_weight_sentence,
    format_quoted_value,
    format_segment_condition,
)
from explainers.presentation.formatter import StudyFormatter, append_unit
from explainers.presentation.value_phrases import ColumnPhrases
from explainers.utils.i18n import join_sentences, join_with_commas, translate, translate_plural

_RELATIVE_TOLERANCE = 1e-6  # of the largest absolute PDP value

FLAG_SYMBOL = "\N{BLACK FLAG}"


def get_interaction_scale_label(formatter: StudyFormatter, unit: Unit) -> str:
    """Return the name of the interaction scale with no article, such as "log-odds of default"."""
    study = formatter.study
    backend = select_backend(study.model_data)
    if study.outcome is not None and backend.uses_clipped_log_odds(study.model_data):
        outcome = default_wording.format_class_in_sentence(study, study.outcome)
        return translate("clipped log-odds of {outcome}", outcome=outcome)
    return formatter.get_output_label("score" if unit == "score" else "additive")


def get_interaction_display_factor(formatter: StudyFormatter) -> int:
    """Return the factor that converts an interaction term to its display unit."""
    return formatter.get_display_factor("additive") if formatter.study.outcome is None else 1


def format_surface_caption(
    formatter: StudyFormatter,
    dependence: PairDependence,
    show_interaction_term: bool,
    point_count: int,
) -> str:
    """Return the caption of the contour plot or heatmap."""
    if show_interaction_term:
        output_label = get_interaction_scale_label(formatter, dependence.surface.unit)
        description = translate(
            "The {quantity}, less each column's own effect.", quantity=output_label
        )
    else:
        description = _format_pdp_description(formatter, dependence)
    params = {
        "point_count": number_formats.format_count(point_count),
        "rows": formatter.plural_row_noun,
    }
    sentences = [
        description,
        _format_surface_rows(formatter, dependence),
        _format_h_statistic(dependence),
    ]
    if point_count < len(dependence.row_indices):
        sentences.append(translate("Dots: {point_count} random {rows}.", **params))
    else:
        sentences.append(translate("Each dot is one {row}.", row=formatter.row_noun))
    if not dependence.has_data.all():
        sentences.append(translate("Hatched: no {rows} nearby.", rows=formatter.plural_row_noun))
    if not show_interaction_term and dependence.cutoff is not None:
        sentences.append(_format_cutoff_note(formatter, dependence, dependence.cutoff))
    return join_sentences([*sentences, *_format_axis_notes(formatter, dependence)])


def format_slices_caption(
    formatter: StudyFormatter, dependence: PairDependence, has_gaps: bool
) -> str:
    """Return the caption of the slice plot. `has_gaps` is whether any point lacks data."""
    sentences = [
        _format_pdp_description(formatter, dependence),
        _format_surface_rows(formatter, dependence),
        _format_h_statistic(dependence),
    ]
    if has_gaps:
        sentences.append(translate("Faint: no {rows} nearby.", rows=formatter.plural_row_noun))
    return join_sentences([*sentences, *_format_axis_notes(formatter, dependence)])


def format_pair_title(
    formatter: StudyFormatter, dependence: PairDependence, contrast: InteractionContrast | None
) -> str:
    """Return a title that states how much one feature's effect depends on the other."""
    params = _get_feature_params(formatter, dependence)
    if contrast is None or dependence.statistics.strength == 0:
        return column_names.capitalize_first(
            translate("{first} and {second} do not interact", **params)
        )
    if dependence.statistics.relative_strength < RELATIVE_STRENGTH_THRESHOLD:
        return translate("Overall, {first} and {second} interact only weakly", **params)
    larger, smaller = round_contrast_changes(formatter, dependence, contrast)
    if contrast.has_data and larger * smaller < 0 and abs(smaller) * 4 >= abs(larger):
        return translate("The effect of {first} can reverse, depending on {second}", **params)
    if not dependence.statistics.flagged:
        return translate("The effect of {first} depends somewhat on {second}", **params)
    return translate("The effect of {first} depends on {second}", **params)


def round_contrast_changes(
    formatter: StudyFormatter, dependence: PairDependence, contrast: InteractionContrast
) -> tuple[Decimal, Decimal]:
    """Return both changes in display units, at the precision of two digits of the larger."""
    if abs(contrast.changes[0]) <= _RELATIVE_TOLERANCE * abs(dependence.surface.pdp).max():
        return Decimal(0), Decimal(0)
    larger, smaller = (
        change * formatter.get_display_factor(dependence.surface.unit)
        for change in contrast.changes
    )
    decimals = 1 - math.floor(math.log10(abs(larger)))
    return round_to_decimal(larger, decimals), round_to_decimal(smaller, decimals)


def format_pair_summary(
    formatter: StudyFormatter, dependence: PairDependence, contrast: InteractionContrast | None
) -> str:
    """Return a sentence that states `contrast`, followed by any caveats."""
    if contrast is None:
        constant_feature = min(
            dependence.x_axis, dependence.y_axis, key=lambda axis: len(axis.grid)
        ).feature
        return translate(
            "The table has only one value of {column}, so there is nothing to compare.",
            column=formatter.format_column_in_sentence(constant_feature),
        )
    sentences = [_format_contrast(formatter, dependence, contrast)]
    larger, smaller = round_contrast_changes(formatter, dependence, contrast)
    if dependence.statistics.strength == 0 and larger != smaller:
        scale = get_interaction_scale_label(formatter, "additive")
        sentences.append(translate("On the {scale} there is no such gap.", scale=scale))
    if not contrast.has_data:
        sentences.append(
            translate(
                "No {rows} here have some of these combinations.", rows=formatter.plural_row_noun
            )
        )
    return join_sentences(sentences)


def format_interaction_term_summary(formatter: StudyFormatter, dependence: PairDependence) -> str:
    """Return a sentence with the largest positive and negative values of the interaction term."""
    output_label = get_interaction_scale_label(formatter, dependence.surface.unit)
    if dependence.statistics.strength == 0:
        return translate(
            "Their separate effects on the {quantity} simply add up.", quantity=output_label
        )

    def format_grid_value(axis: PairAxis, index: int) -> str:
        value = format_quoted_value(formatter, axis.feature, axis.grid[index])
        return translate(
            "{column}: {value}",
            column=formatter.format_column_in_sentence(axis.feature),
            value=value,
        )

    params = {}
    for name, (i, j) in zip(("high", "low"), find_interaction_extremes(dependence), strict=True):
        params[name] = number_formats.format_signed(
            dependence.surface.interaction[i, j] * get_interaction_display_factor(formatter)
        )
        params[f"at_{name}"] = join_with_commas(
            map(format_grid_value, (dependence.x_axis, dependence.y_axis), (i, j))
        )
    return translate(
        "Beyond their separate effects, the two move the {quantity} by as much as {high} "
        "({at_high}) and {low} ({at_low}).",
        quantity=output_label,
        **params,
    )


def format_pair_label(formatter: StudyFormatter, first: str, second: str) -> str:
    """Return the labels of both features on one line."""
    return translate(
        "{first} × {second}",
        first=formatter.get_column_label(first),
        second=formatter.get_column_label(second),
    )


def format_pair_statistics(interactions: Interactions, h: float, strength: float) -> str:
    """Return the relative strength and the H-statistic on one line."""
    share = number_formats.format_percent(
        float(f"{interactions.compute_relative_strength(strength):.2g}")
    )
    return translate("{share} · H {h}", share=share, h=f"{h:.2f}")


def format_pair_ranking_title(interactions: Interactions, listed_pairs: pd.DataFrame) -> str:
    """Return a title with the count of flagged pairs, and how many are in `listed_pairs`."""
    flagged_count = int(interactions.pairs.flagged.sum())
    listed_count = int(listed_pairs.flagged.sum())
    if flagged_count == 0:
        return translate("No pair interacts strongly")
    if listed_count < flagged_count:
        return translate(
            "The top {listed_count} of {count} pairs that interact strongly",
            listed_count=listed_count,
            count=number_formats.format_count(flagged_count),
        )
    return translate_plural(
        "One pair interacts strongly", "{count} pairs interact strongly", flagged_count
    )


def format_pair_ranking_caption(
    formatter: StudyFormatter, interactions: Interactions, has_segment: bool
) -> str:
    """Return the caption of the ranking: the meaning of bars and flags, and the coverage."""
    legend = translate(
        "Bars: strength, as a share of the spread in the {quantity}. "
        "{flag} marks {share} or more with an H-statistic over {h}.",
        quantity=get_interaction_scale_label(formatter, "additive"),
        flag=FLAG_SYMBOL,
        h=H_THRESHOLD,
        share=number_formats.format_percent(RELATIVE_STRENGTH_THRESHOLD),
    )
    return join_sentences([legend, format_pair_coverage(formatter, interactions, has_segment)])


def format_pair_coverage(
    formatter: StudyFormatter, interactions: Interactions, has_segment: bool
) -> str:
    """Return which pairs were measured, and on which rows."""
    feature_count = len(formatter.study.tabular_features)
    params = {"total": number_formats.format_count(feature_count * (feature_count - 1) // 2)}
    if interactions.has_every_pair:
        pairs_text = translate("Pairs measured: all {total}.", **params)
    else:
        pairs_text = translate(
            "Pairs measured: the leading {count} of {total}.",
            count=len(interactions.pairs),
            **params,
        )
    return join_sentences([pairs_text, _format_measured_rows(formatter, interactions, has_segment)])


def format_no_interactions_message(
    formatter: StudyFormatter, interactions: Interactions
) -> str | None:
    """Return a message if no measured pair interacts, or else None."""
    if interactions.pairs.strength.any():
        return None
    output_label = get_interaction_scale_label(formatter, "additive")
    if (
        interactions.has_every_pair
        and interactions.provenance.exact
        and not interactions.columns.strength.any()
    ):
        return translate(
            "This model has no interactions: each column moves the {quantity} by the same amount, "
            "whatever the others hold.",
            quantity=output_label,
        )
    return translate(
        "No interactions were found: in every pair measured, the two effects on the {quantity} "
        "simply add up.",
        quantity=output_label,
    )


def format_matrix_title(formatter: StudyFormatter, interactions: Interactions) -> str:
    """Return a title that names the strongest pair."""
    first, second = map(
        formatter.format_column_in_sentence, interactions.pairs.iloc[0][["first", "second"]]
    )
    return column_names.capitalize_first(
        translate("{first} and {second} interact most", first=first, second=second)
    )


def format_matrix_caption(
    formatter: StudyFormatter, interactions: Interactions, shown_count: int, has_segment: bool
) -> str:
    """Return the caption of the matrix: the meaning of a cell, and the coverage."""
    legend = translate(
        "A cell gives the H-statistic, in bold if flagged, and is shaded by strength on the "
        "{quantity}.",
        quantity=get_interaction_scale_label(formatter, "additive"),
    )
    blank_note = (
        None if interactions.has_every_pair else translate("Blank pairs were not measured.")
    )
    return join_sentences(
        [
            legend,
            blank_note,
            _format_feature_coverage(formatter, shown_count),
            _format_measured_rows(formatter, interactions, has_segment),
        ]
    )


def format_overall_interaction_title(formatter: StudyFormatter, interactions: Interactions) -> str:
    """Return a title that names the feature with the strongest overall interaction."""
    label = formatter.format_column_in_sentence(interactions.columns.index[0])
    return translate("The effect of {column} depends most on the rest", column=label)


def format_overall_interaction_caption(
    formatter: StudyFormatter, interactions: Interactions, shown_count: int, has_segment: bool
) -> str:
    """Return the caption that defines a feature's overall H-statistic."""
    legend = translate(
        "Each column's H-statistic against all the others: the part of the {quantity} that needs "
        "both, as a share of its spread.",
        quantity=get_interaction_scale_label(formatter, "additive"),
    )
    return join_sentences(
        [
            legend,
            _format_feature_coverage(formatter, shown_count),
            _format_measured_rows(formatter, interactions, has_segment),
        ]
    )


def build_labeled_pairs_table(
    formatter: StudyFormatter, interactions: Interactions
) -> pd.DataFrame:
    """Return the measured pairs with feature labels, and the relative strength in percent."""
    pairs = interactions.pairs
    labels = {name: formatter.get_column_label(name) for name in formatter.study.features}
    return pairs.assign(
        first=pairs["first"].map(labels),
        second=pairs["second"].map(labels),
        strength=100 * pairs.strength.map(interactions.compute_relative_strength),
    )


def _format_pdp_description(formatter: StudyFormatter, dependence: PairDependence) -> str:
    output_label = formatter.get_output_label(dependence.surface.unit)
    return translate(
        "Average {quantity} with both columns set as shown (PDP).", quantity=output_label
    )


def _format_surface_rows(formatter: StudyFormatter, dependence: PairDependence) -> str:
    provenance = dependence.surface.provenance
    rows_text = formatter.plural_row_noun
    if dependence.segment:
        rows_text = translate(
            "{rows} {condition}",
            rows=rows_text,
            condition=format_segment_condition(formatter, dependence.segment),
        )
    params = {"total": number_formats.format_count(dependence.segment_row_count), "rows": rows_text}
    if provenance.exact:
        sentence = translate("Exact, over all {total} {rows}.", **params)
    else:
        size = number_formats.format_count(provenance.background_size)
        sentence = translate(
            "Estimated from a random {size} of {total} {rows}.", size=size, **params
        )
    return append_weight_sentence(formatter.study, sentence)


def _format_h_statistic(dependence: PairDependence) -> str:
    h = f"{dependence.statistics.h:.2f}"
    h = h if dependence.statistics.provenance.exact else translate("about {number}", number=h)
    if dependence.segment:
        return translate("The H-statistic is {h} for the whole table.", h=h)
    return translate("The H-statistic is {h}.", h=h)


def _format_cutoff_note(
    formatter: StudyFormatter, dependence: PairDependence, cutoff: float
) -> str:
    cutoff_text = formatter.format_prediction(cutoff, dependence.surface.unit)
    if dependence.crosses_cutoff:
        return translate("Dashed: the cut-off, {level}.", level=cutoff_text)
    if dependence.surface.pdp.max() < cutoff:
        return translate("All of it is below the cut-off, {level}.", level=cutoff_text)
    return translate("All of it is above the cut-off, {level}.", level=cutoff_text)


def _format_axis_notes(formatter: StudyFormatter, dependence: PairDependence) -> list[str]:
    notes = []
    if dependence.x_axis.is_continuous:
        notes.append(translate("Numbers are spaced by quantile, with outliers at the edge."))
    omitted_count = dependence.segment_row_count - len(dependence.row_indices)
    if omitted_count:
        count = number_formats.format_count(omitted_count)
        notes.append(
            translate(
                "{rows} in rarer categories, not drawn: {count}.",
                rows=column_names.capitalize_first(formatter.plural_row_noun),
                count=count,
            )
        )
    return notes


def _get_feature_params(formatter: StudyFormatter, dependence: PairDependence) -> dict[str, str]:
    first, second = (
        formatter.format_column_in_sentence(axis.feature)
        for axis in (dependence.x_axis, dependence.y_axis)
    )
    return {"first": first, "second": second}


def _format_contrast(
    formatter: StudyFormatter, dependence: PairDependence, contrast: InteractionContrast
) -> str:
    unit = dependence.surface.unit
    phrases = ColumnPhrases(formatter, dependence.y_axis.feature)
    larger, smaller = round_contrast_changes(formatter, dependence, contrast)
    output_label = formatter.get_output_label(unit)
    delta_unit = formatter.get_delta_unit(unit)
    delta_unit = translate("points") if unit == "score" else delta_unit
    first_condition, second_condition = (
        phrases.format_condition(dependence.y_axis.grid[index]) for index in contrast.slice_indices
    )
    params = {
        "change": _format_x_interval(formatter, dependence, contrast),
        "quantity": output_label,
        "rows": formatter.plural_row_noun,
    }
    if larger == 0:
        return translate(
            "{change} leaves the {quantity} as it is, for {rows} {condition} and those "
            "{other_condition} alike.",
            condition=first_condition,
            other_condition=second_condition,
            **params,
        )
    size = append_unit(
        number_formats.format_number(abs(larger)), "" if delta_unit in output_label else delta_unit
    )
    params |= {
        "size": size,
        "condition": first_condition,
        "other_change": _format_smaller_change(larger, smaller, second_condition),
    }
    if larger > 0:
        return translate(
            "{change} adds {size} to the {quantity} for {rows} {condition}, {other_change}.",
            **params,
        )
    return translate(
        "{change} takes {size} off the {quantity} for {rows} {condition}, {other_change}.", **params
    )


def _format_smaller_change(larger: Decimal, smaller: Decimal, second_condition: str) -> str:
    params = {
        "size": number_formats.format_number(abs(smaller)),
        "other_condition": second_condition,
    }
    if smaller == larger:
        return translate(
            "and as much for those {other_condition}", other_condition=second_condition
        )
    if smaller == 0:
        return translate(
            "but next to nothing for those {other_condition}", other_condition=second_condition
        )
    if smaller * larger > 0:
        return translate("and {size} for those {other_condition}", **params)
    if smaller > 0:
        return translate("but adds {size} for those {other_condition}", **params)
    return translate("but takes off {size} for those {other_condition}", **params)


def _format_x_interval(
    formatter: StudyFormatter, dependence: PairDependence, contrast: InteractionContrast
) -> str:
    axis = dependence.x_axis
    start = axis.grid[contrast.start_index]
    end = axis.grid[contrast.end_index]
    params = {
        "column": formatter.format_column_in_sentence(axis.feature),
        "start": format_quoted_value(formatter, axis.feature, start),
        "end": format_quoted_value(formatter, axis.feature, end),
    }
    if axis.is_ordered and dependence.surface.kinds[0] == "number" and not pd.isna(end):
        params["start"], params["end"] = formatter.format_range_bounds(axis.feature, start, end)
        return translate("Raising {column} from {start} to {end}", **params)
    return translate("Changing {column} from {start} to {end}", **params)


def _format_feature_coverage(formatter: StudyFormatter, shown_count: int) -> str:
    total = len(formatter.study.features)
    if shown_count == total:
        return translate("All {total} columns.", total=total)
    return translate(
        "The top {count} of {total} columns.",
        count=shown_count,
        total=number_formats.format_count(total),
    )


def _format_measured_rows(
    formatter: StudyFormatter, interactions: Interactions, has_segment: bool
) -> str:
    params = {
        "size": number_formats.format_count(interactions.provenance.background_size),
        "rows": formatter.plural_row_noun,
    }
    if interactions.provenance.exact:
        rows_text = translate("Exact, on all {size} {rows}.", **params)
    else:
        rows_text = translate("Estimated from {size} random {rows}.", **params)
    rows_text = append_weight_sentence(formatter.study, rows_text)
    return join_sentences(
        [rows_text, translate("For the whole table, not the segment.") if has_segment else None]
    )
