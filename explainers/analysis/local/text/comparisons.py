"""Text that compares two rows, a row before and after an edit, or two attribution methods."""

from dataclasses import replace

import pandas as pd

from explainers.analysis.local.edit_comparison import EditComparison
from explainers.analysis.local.explanation import LocalExplanation, select_main_indices
from explainers.analysis.local.method_comparison import MethodComparison
from explainers.analysis.local.row_comparison import FeatureDelta, RowComparison
from explainers.analysis.local.text.decisions import (
    format_decision_headline,
    format_decision_phrase,
    format_output_value,
)
from explainers.analysis.recourse.what_if import EditedRow
from explainers.backends.options import format_method_name
from explainers.presentation import column_names, number_formats
from explainers.presentation.formatter import StudyFormatter, append_unit
from explainers.utils.i18n import join_sentences, join_with_commas, translate


def format_row_comparison_headlines(
    formatter: StudyFormatter, comparison: RowComparison
) -> list[str]:
    """Return each row's headline, with the probability of the class that it names."""
    pairs = zip(
        (comparison.explanation, comparison.reference_explanation),
        _format_predictions(formatter, comparison),
        strict=True,
    )
    return [
        _format_headline(formatter, explanation, prediction_text)
        for explanation, prediction_text in pairs
    ]


def select_main_deltas(comparison: RowComparison) -> list[FeatureDelta]:
    """Return the one or two largest deltas in the direction of the prediction difference."""
    is_positive = comparison.prediction.exact > comparison.reference_prediction.exact
    attributions = [delta.attribution for delta in comparison.deltas]
    return [comparison.deltas[index] for index in select_main_indices(attributions, is_positive)]


def format_row_comparison_summary(formatter: StudyFormatter, comparison: RowComparison) -> str:
    """Return a sentence with both predictions and the features that separate them most."""
    prediction_text, reference_prediction_text = _format_predictions(formatter, comparison)
    params = {
        "quantity": formatter.get_output_label("prediction"),
        "row": formatter.format_row_name(comparison.explanation.row_index),
        "reference_row": formatter.format_row_name(comparison.reference_explanation.row_index),
        "prediction": prediction_text,
        "reference_prediction": reference_prediction_text,
    }
    if not comparison.differing_feature_count:
        return translate(
            "The model reads exactly the same values for {row} and {reference_row}.", **params
        )
    deltas = select_main_deltas(comparison)
    if not deltas or comparison.prediction.rounded == comparison.reference_prediction.rounded:
        return translate(
            "The {quantity} is nearly the same: {prediction} for {row}, {reference_prediction} "
            "for {reference_row}.",
            **params,
        )
    reasons = _format_delta_reason(formatter, comparison, deltas[0], is_first=True)
    if len(deltas) > 1:
        second = _format_delta_reason(formatter, comparison, deltas[1], is_first=False)
        reasons = translate("{first}, and {second}", first=reasons, second=second)
    return translate(
        "The {quantity} is {prediction} for {row} but {reference_prediction} for "
        "{reference_row}, mainly because of {reasons}.",
        reasons=reasons,
        **params,
    )


def format_row_comparison_title(formatter: StudyFormatter, comparison: RowComparison) -> str:
    """Return a title that names the feature with the largest share of the difference."""
    params = {
        "row": formatter.format_row_name(comparison.explanation.row_index),
        "reference_row": formatter.format_row_name(comparison.reference_explanation.row_index),
    }
    deltas = select_main_deltas(comparison)
    if deltas:
        label = formatter.format_column_in_sentence(deltas[0].feature)
        return translate(
            "What most sets {row} apart from {reference_row}: {column}", column=label, **params
        )
    return translate("Little sets {row} apart from {reference_row}", **params)


def format_row_comparison_caption(formatter: StudyFormatter, comparison: RowComparison) -> str:
    """Return the caption: unit, method and exactness."""
    delta_unit = formatter.get_delta_unit("prediction")
    output_label = formatter.get_output_label("prediction")
    if delta_unit:
        output_label = translate("{quantity}, in {unit}", quantity=output_label, unit=delta_unit)
    description = translate(
        "What the first {row}'s values add to the second's {quantity} (Shapley values).",
        row=formatter.row_noun,
        quantity=output_label,
    )
    if comparison.standard_error is None:
        return translate("{description} Exact. Rounded to add up.", description=description)
    error = number_formats.format_number(
        comparison.standard_error * formatter.get_display_factor("prediction"), digits=1
    )
    return translate(
        "{description} Estimated (standard error at most {error}). Rounded to add up.",
        description=description,
        error=append_unit(error, delta_unit),
    )


def build_compared_values_table(
    formatter: StudyFormatter, comparison: RowComparison
) -> pd.DataFrame:
    """Return both rows' values of every feature, with the features of `deltas` first."""
    feature_values = formatter.study.model_data.rows
    features = dict.fromkeys(
        [*(delta.feature for delta in comparison.deltas), *feature_values.columns]
    )
    row_indices = (comparison.explanation.row_index, comparison.reference_explanation.row_index)
    records = [
        (
            formatter.get_column_label(name),
            *(
                formatter.format_value(name, feature_values[name].iloc[row_index])
                for row_index in row_indices
            ),
        )
        for name in features
    ]
    return pd.DataFrame(records, columns=["column", "value", "reference_value"])


def format_row_heading(formatter: StudyFormatter, row_index: int) -> str:
    """Return the capitalized row name, for use as a table heading."""
    return column_names.capitalize_first(formatter.format_row_name(row_index))


def format_edit_headline(formatter: StudyFormatter, comparison: EditComparison) -> str:
    """Return the decision after and before an edit, such as "Now approved, was declined"."""
    before_text, after_text = (
        format_decision_phrase(formatter, explanation)
        for explanation in (comparison.before, comparison.after)
    )
    if not comparison.changed_features:
        return column_names.capitalize_first(after_text)
    if before_text == after_text:
        return translate("Still {decision}", decision=after_text)
    return translate("Now {decision}, was {before}", decision=after_text, before=before_text)


def format_what_if_summary(
    formatter: StudyFormatter, comparison: EditComparison, edits: EditedRow
) -> list[str]:
    """Return sentences with the decision, the edited values and any violated rules."""
    if not edits.changes:
        return [translate("{decision}.", decision=format_edit_headline(formatter, comparison))]
    changes = join_with_commas(
        translate(
            "{column} from {before} to {after}",
            column=formatter.format_column_in_sentence(name),
            before=formatter.format_value(name, edits.before[name]),
            after=formatter.format_value(name, value),
        )
        for name, value in edits.changes.items()
    )
    sentences = [
        translate(
            "What if: {changes}. {decision}.",
            changes=changes,
            decision=format_edit_headline(formatter, comparison),
        )
    ]
    if edits.violations:
        titles = dict.fromkeys(rule.title for rules in edits.violations.values() for rule in rules)
        rule_names = join_with_commas(translate("“{text}”", text=title) for title in titles)
        sentences.append(
            translate("Not allowed by the rules: this breaks {rules}.", rules=rule_names)
        )
    return sentences


def format_edit_title(formatter: StudyFormatter, comparison: EditComparison) -> str:
    """Return a title with the prediction before and after the edit."""
    before_text, after_text = (
        format_output_value(formatter, explanation, explanation.prediction)
        for explanation in (comparison.before, comparison.after)
    )
    params = {
        "quantity": formatter.get_output_label(comparison.after.unit),
        "before": before_text,
        "after": after_text,
    }
    if before_text == after_text:
        return translate("With these changes, the {quantity} stays at {after}", **params)
    if comparison.after.prediction.exact > comparison.before.prediction.exact:
        return translate(
            "With these changes, the {quantity} rises from {before} to {after}", **params
        )
    return translate("With these changes, the {quantity} falls from {before} to {after}", **params)


def format_method_agreement(formatter: StudyFormatter, comparison: MethodComparison) -> str:
    """Return a title that states whether both methods have the same top feature."""
    gradient_label, shapley_label = (
        formatter.get_column_label(values.abs().idxmax()) for values in comparison.sorted_values
    )
    if gradient_label == shapley_label:
        return translate("Both methods put {column} first", column=gradient_label)
    return translate(
        "{method}: {gradient} comes first. Shapley values: {shapley}",
        method=format_method_name(comparison.method),
        gradient=gradient_label,
        shapley=shapley_label,
    )


def format_method_comparison_caption(
    formatter: StudyFormatter, comparison: MethodComparison
) -> str:
    """Return the caption: unit, both baselines, and the exactness of the Shapley values."""
    unit = comparison.gradient.unit
    delta_unit = formatter.get_delta_unit(unit)
    unit_note = translate("Contributions in {unit}.", unit=delta_unit) if delta_unit else None
    baseline_note = translate(
        "{method} starts from {gradient} and Shapley values from {shapley}, so their sums differ.",
        method=format_method_name(comparison.method),
        gradient=formatter.format_prediction(comparison.gradient.baseline, unit),
        shapley=formatter.format_prediction(comparison.shapley.baseline, unit),
    )
    provenance = comparison.shapley.provenance
    if provenance.exact:
        exactness_note = translate("The Shapley values are exact.")
    else:
        error = (provenance.standard_error or 0) * formatter.get_display_factor(unit)
        exactness_note = translate(
            "The Shapley values are estimates (standard error {error}).",
            error=append_unit(number_formats.format_number(error, digits=1), delta_unit),
        )
    return join_sentences([unit_note, baseline_note, exactness_note])


def _format_predictions(formatter: StudyFormatter, comparison: RowComparison) -> tuple[str, str]:
    """Return the row's and the reference row's predictions, at the same precision."""
    explanation = replace(comparison.explanation, prediction=comparison.prediction)
    reference = replace(
        comparison.reference_explanation, prediction=comparison.reference_prediction
    )
    return (
        format_output_value(formatter, explanation, explanation.prediction),
        format_output_value(formatter, reference, reference.prediction),
    )


def _format_headline(
    formatter: StudyFormatter, explanation: LocalExplanation, prediction_text: str
) -> str:
    study = formatter.study
    decision = explanation.decision
    title = format_decision_headline(formatter, explanation)
    if not study.model.has_predict_proba:
        return title
    if decision.predicted_class_probability is None or decision.predicted_class == study.outcome:
        text = prediction_text
    elif decision.is_above_cutoff is not None and study.settings.wording.below_cutoff:
        # "Approved" is not a class, so the number says what it measures.
        output_label = formatter.get_output_label("prediction")
        text = translate("{quantity}: {level}", quantity=output_label, level=prediction_text)
    else:
        text = number_formats.format_probability(decision.predicted_class_probability)
    return translate("{decision} ({level})", decision=title, level=text)


def _format_delta_reason(
    formatter: StudyFormatter, comparison: RowComparison, delta: FeatureDelta, is_first: bool
) -> str:
    attribution_text = formatter.format_delta(delta.attribution.rounded, "prediction")
    if is_first:
        attribution_text = append_unit(attribution_text, formatter.get_delta_unit("prediction"))
        if comparison.standard_error is not None:
            attribution_text = translate("an estimated {change}", change=attribution_text)
    return translate(
        "{column}, {value} against {reference_value} ({change})",
        column=formatter.format_column_in_sentence(delta.feature),
        value=formatter.format_value(delta.feature, delta.value),
        reference_value=formatter.format_value(delta.feature, delta.reference_value),
        change=attribution_text,
    )
