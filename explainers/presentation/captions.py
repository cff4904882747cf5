"""Chart captions, which state the unit, the rows, the method and whether it is exact."""

from explainers.backends.attributions import Attributions, get_additive_scale
from explainers.core.filters import CategoryFilter, RangeFilter, Segment
from explainers.core.study import Study
from explainers.presentation.formatter import StudyFormatter, append_unit
from explainers.presentation.method_names import format_convergence, format_gradient_method
from explainers.presentation.number_formats import format_count, format_number
from explainers.utils.i18n import join_sentences, join_with_commas, translate

_MAX_LISTED_VALUES = 3


def format_attribution_caption(study: Study, attributions: Attributions) -> str:
    """Return the unit, row count and method of `attributions`, so that a chart stands alone."""
    formatter = StudyFormatter(study)
    sentences = [
        _format_unit_sentence(formatter, attributions),
        _format_row_count_sentence(formatter, attributions),
        _format_method_sentence(formatter, attributions),
    ]
    if attributions.provenance.reconstructed:
        sentences.append(translate("The preprocessing is reconstructed."))
    if attributions.rescaled:
        sentences.append(_format_rescaling_sentence(study))
    return append_weight_sentence(study, join_sentences(sentences))


def append_weight_sentence(study: Study, caption: str) -> str:
    """Return `caption`, followed by a sentence that names the weight column if there is one."""
    if study.weight_column is None:
        return caption
    sentence = translate("Rows are weighted by “{column}”.", column=study.weight_column)
    return join_sentences([caption, sentence])


def format_segment_caption(formatter: StudyFormatter, segment: Segment | None) -> str:
    """Return the sentence that names `segment`, or "" for the whole table."""
    if segment is None:
        return ""
    return translate(
        "Only {rows} {condition}.",
        rows=formatter.plural_row_noun,
        condition=format_segment_condition(formatter, segment),
    )


def format_segment_condition(formatter: StudyFormatter, segment: Segment) -> str:
    """Return `segment` as a phrase to follow "customers": "with contract “One year”"."""
    if isinstance(segment, CategoryFilter):
        return _format_category_condition(formatter, segment)
    return _format_range_condition(formatter, segment)


def format_empty_segment_message(formatter: StudyFormatter) -> str:
    """Return the message for a segment that has no rows."""
    return translate(
        "No {rows} are in this segment. Widen it in the sidebar.", rows=formatter.plural_row_noun
    )


def format_quoted_value(formatter: StudyFormatter, column: str, value: object) -> str:
    """Return `value` for use in a sentence, in quotation marks if it is a string."""
    text = formatter.format_value(column, value)
    return translate("“{text}”", text=text) if isinstance(value, str) else text


def _format_category_condition(formatter: StudyFormatter, segment: CategoryFilter) -> str:
    column = formatter.format_column_in_sentence(segment.column)
    if not 0 < len(segment.values) <= _MAX_LISTED_VALUES:
        count = format_count(len(segment.values))
        return translate(
            "with one of {count} chosen values of {column}", column=column, count=count
        )
    texts = [format_quoted_value(formatter, segment.column, value) for value in segment.values]
    values = texts[0]
    if len(texts) > 1:
        values = translate("{first} or {last}", first=join_with_commas(texts[:-1]), last=texts[-1])
    return translate("with {column} {values}", column=column, values=values)


def _format_range_condition(formatter: StudyFormatter, segment: RangeFilter) -> str:
    column = formatter.format_column_in_sentence(segment.column)
    low, high = formatter.format_range_bounds(segment.column, segment.low, segment.high)
    if segment.low is None and segment.high is None:
        return translate("with a known {column}", column=column)
    if segment.low is None:
        return translate("with {column} up to {high}", column=column, high=high)
    if segment.high is None:
        return translate("with {column} from {low} up", column=column, low=low)
    return translate("with {column} from {low} to {high}", column=column, low=low, high=high)


def _format_unit_sentence(formatter: StudyFormatter, attributions: Attributions) -> str:
    quantity = formatter.get_output_label(attributions.unit)
    unit = formatter.get_delta_unit(attributions.unit)
    if unit and unit not in quantity:
        return translate(
            "Contributions to the {quantity}, in {unit}.", quantity=quantity, unit=unit
        )
    return translate("Contributions to the {quantity}.", quantity=quantity)


def _format_row_count_sentence(formatter: StudyFormatter, attributions: Attributions) -> str:
    row_count = len(attributions.values)
    if row_count == 1:
        return ""
    table_row_count = len(formatter.study.table)
    total = format_count(table_row_count)
    rows = formatter.plural_row_noun
    if row_count == table_row_count:
        return translate("All {total} {rows}.", total=total, rows=rows)
    return translate(
        "{count} of {total} {rows}.", count=format_count(row_count), total=total, rows=rows
    )


def _format_method_sentence(formatter: StudyFormatter, attributions: Attributions) -> str:
    provenance = attributions.provenance
    if gradient_method := format_gradient_method(provenance):
        return join_sentences([gradient_method, format_convergence(provenance)])
    if provenance.exact:
        return translate("Exact SHAP values.")
    if not provenance.standard_error:
        return translate("Estimated SHAP values.")
    standard_error = provenance.standard_error * formatter.get_display_factor(attributions.unit)
    unit = formatter.get_delta_unit(attributions.unit)
    return translate(
        "Estimated SHAP values (standard error {error}).",
        error=append_unit(format_number(standard_error, digits=1), unit),
    )


def _format_rescaling_sentence(study: Study) -> str:
    match get_additive_scale(study):
        case "log-odds":
            return translate("Rescaled from log-odds.")
        case "log":
            return translate("Rescaled from the log scale.")
    return translate("Rescaled from raw scores.")
