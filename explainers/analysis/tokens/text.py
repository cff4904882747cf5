"""Text for token attributions and token importance."""

from explainers.analysis.tokens.token_attributions import TokenAttributions
from explainers.analysis.tokens.token_importance import TokenImportance
from explainers.core.settings import Label
from explainers.presentation import column_names, default_wording, number_formats
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import join_sentences, translate

_MIN_QUOTED_FRACTION = 0.2  # of the largest absolute attribution


def _quote_top_phrases(
    attributions: TokenAttributions, is_positive: bool, max_count: int = 2
) -> list[str]:
    """Quote the non-overlapping phrases with the largest attributions of one sign."""
    signed = attributions.phrases if is_positive else -attributions.phrases
    selected: list[str] = []
    for phrase in signed.index[
        (signed > 0) & (signed >= _MIN_QUOTED_FRACTION * signed.abs().max())
    ]:
        if phrase.strip() and not any(phrase in other or other in phrase for other in selected):
            selected.append(phrase)
    return [translate("“{words}”", words=phrase) for phrase in selected[:max_count]]


def format_top_phrases(attributions: TokenAttributions) -> str:
    """Name the phrases that drive the feature's attribution: "above all “refund” and “late”"."""
    is_positive = attributions.total > 0
    signed, rest = (
        (attributions.phrases, attributions.rest)
        if is_positive
        else (-attributions.phrases, -attributions.rest)
    )
    if not (quoted := _quote_top_phrases(attributions, is_positive)):
        return translate("above all the words that it lacks")
    if rest > signed[signed > 0].sum():
        return translate("above all the words that it lacks, then {words}", words=quoted[0])
    return translate("above all {words}", words=column_names.join_with_and(quoted))


def format_opposing_phrases(attributions: TokenAttributions) -> str:
    """Return a sentence on the phrases whose sign opposes the feature's attribution."""
    if quoted := _quote_top_phrases(attributions, attributions.total <= 0):
        return translate(
            "Within it, the pull the other way comes from {words}.",
            words=column_names.join_with_and(quoted),
        )
    return translate("No word in it pulls far the other way.")


def format_top_words_title(
    formatter: StudyFormatter, class_label: Label | None, is_negative: bool
) -> str:
    """Return the chart title for `class_label`, or for one direction of a regression."""
    if class_label is not None:
        outcome = default_wording.format_class_in_sentence(formatter.study, class_label)
        return translate("Words that point to {outcome}", outcome=outcome)
    if is_negative:
        return translate(
            "Words that lower the {quantity}", quantity=formatter.get_output_label("prediction")
        )
    return translate(
        "Words that raise the {quantity}", quantity=formatter.get_output_label("prediction")
    )


def format_top_words_caption(
    formatter: StudyFormatter, importance: TokenImportance, pattern: str
) -> str:
    """Return the chart caption, which names the measure, the method and the rows."""
    params = {
        "count": number_formats.format_count(importance.row_count),
        "rows": formatter.plural_row_noun,
    }
    return join_sentences(
        [
            translate(
                "Mean contribution (SHAP value) to the {quantity}, and how many {rows} have the "
                "word.",
                quantity=formatter.get_output_label("additive"),
                rows=formatter.plural_row_noun,
            ),
            translate("Only words that match “{pattern}”.", pattern=pattern) if pattern else None,
            translate(
                "Exact, on all {size} {rows}.", size=params["count"], rows=formatter.plural_row_noun
            )
            if importance.provenance.exact
            else translate("Estimated by hiding words in {count} {rows}.", **params),
        ]
    )


def format_excluded_text_note(formatter: StudyFormatter) -> str:
    """State that text features have no curves, interactions or counterfactuals."""
    columns = column_names.join_with_and(
        list(map(formatter.get_column_label, formatter.study.model_data.text_features))
    )
    return translate(
        "Curves, pairs and plans leave free text as it is: {columns}.", columns=columns
    )
