"""Sentences and titles that describe the changes between two models or two tables."""

import math

import numpy as np

from explainers.analysis.comparison.decision_changes import (
    DecisionChanges,
    compute_flip_rate,
    compute_mean_change,
)
from explainers.analysis.comparison.drift import MODERATE_PSI, DriftReport
from explainers.analysis.comparison.model_differences import TOP_FEATURE_COUNT, ImportanceComparison
from explainers.analysis.comparison.study_pair import ShiftDecomposition, StudyPair
from explainers.analysis.dependence.text import format_change_magnitude
from explainers.core.rounding import round_preserving_sum, round_to_decimal
from explainers.presentation import column_names, number_formats
from explainers.presentation.formatter import StudyFormatter, append_unit
from explainers.utils.i18n import join_sentences, translate

_MAX_LIST_LENGTH = 4


def format_feature_names(formatter: StudyFormatter, columns: list[str]) -> str:
    """Return `columns` as a mid-sentence list of at most four items."""
    return _join_truncated([formatter.format_column_in_sentence(column) for column in columns])


def format_shift_sentence(formatter: StudyFormatter, result: ShiftDecomposition) -> str:
    """Describe the population and model effects, rounded so that they sum to the total."""
    effects = np.array([result.population_effect, result.model_effect])
    decimals = 3
    if formatter.get_display_factor("prediction") != 100:
        decimals = 2 - math.floor(math.log10(np.abs(effects).max() or 1))
    start = round_to_decimal(result.initial_mean, decimals)
    end = round_to_decimal(result.initial_mean + effects.sum(), decimals)
    population, model = round_preserving_sum(effects, end - start, decimals)
    unit = formatter.get_delta_unit("prediction")
    return translate(
        "The average {quantity} goes from {start} to {end}: {population} from the change in "
        "{rows}, and {model} from the change of model.",
        quantity=formatter.get_output_label("prediction"),
        start=formatter.format_prediction(start, "prediction"),
        end=formatter.format_prediction(end, "prediction"),
        population=append_unit(formatter.format_delta(population, "prediction"), unit),
        rows=formatter.plural_row_noun,
        model=formatter.format_delta(model, "prediction"),
    )


def format_ranks_title(formatter: StudyFormatter, result: ImportanceComparison) -> str:
    """Return the title of the importance chart."""
    before, after = result.get_top_features("before"), result.get_top_features("after")
    if before == after:
        return translate("The leading columns keep their order")
    if before[:1] != after[:1] and after:
        return translate(
            "The lead passes to {column}", column=formatter.format_column_in_sentence(after[0])
        )
    return translate("The top column stays, but those below it change")


def format_ranks_sentence(formatter: StudyFormatter, result: ImportanceComparison) -> str:
    """Return a sentence that names each model's top three features."""
    before, after = (
        format_feature_names(formatter, result.get_top_features(side))
        for side in ("before", "after")
    )
    if before == after:
        return translate("Both models lead with {columns}.", columns=after)
    return translate(
        "The leading columns were {before}; now they are {after}.", before=before, after=after
    )


def format_decision_changes(models: StudyPair, result: DecisionChanges) -> str:
    """Return a sentence that counts the changed decisions, by new decision."""
    formatter = StudyFormatter(models.before)
    total = len(models.before.table)
    if result.after is None:
        mean_change = compute_mean_change(models)
        return translate(
            "The two models' predictions differ by {amount} on average.",
            amount=format_change_magnitude(formatter, float(mean_change), "prediction"),
        )
    if not len(result.row_indices):
        return translate(
            "The two models decide alike for all {rows}.", rows=formatter.plural_row_noun
        )
    decisions, counts = np.unique(result.after[result.row_indices], return_counts=True)
    phrases = [
        translate(
            "{count} now “{decision}”",
            count=number_formats.format_count(count),
            decision=get_changed_decision_label(formatter, decision),
        )
        for count, decision in sorted(
            zip(counts.tolist(), decisions.tolist(), strict=True), reverse=True
        )
    ]
    sentence = translate(
        "The decision changes for {count} of {total} {rows} ({share}): {breakdown}.",
        count=number_formats.format_count(len(result.row_indices)),
        total=number_formats.format_count(total),
        rows=formatter.plural_row_noun,
        share=number_formats.format_probability(compute_flip_rate(models, result)),
        breakdown=_join_truncated(phrases),
    )
    if column := models.before.weight_column:
        note = translate(
            "The percentage is weighted by “{column}”; the counts are not.", column=column
        )
        return join_sentences([sentence, note])
    return sentence


def get_changed_decision_label(formatter: StudyFormatter, decision: int) -> str:
    """Return the label of `decision`, a value of `DecisionChanges.before` or `.after`."""
    study = formatter.study
    wording = study.settings.wording
    if study.cutoff is None:
        return formatter.format_class(study.model.classes[decision])
    custom_label = wording.above_cutoff if decision else wording.below_cutoff
    if custom_label:
        return custom_label
    if study.outcome is None:
        return translate("above the cut-off") if decision else translate("below the cut-off")
    class_index = study.outcome_index if decision else 1 - study.outcome_index
    return formatter.format_class(study.model.classes[class_index])


def format_data_drift(formatter: StudyFormatter, result: DriftReport) -> str:
    """Return a sentence that names the drifted features, with their PSI."""
    phrases = [
        translate(
            "{column} (PSI {psi:.2f})", column=formatter.format_column_in_sentence(column), psi=psi
        )
        for column, psi in result.drifted_features.psi.items()
    ]
    if not phrases:
        return translate("No column's values have clearly drifted.")
    return translate("The values have drifted in {columns}.", columns=_join_truncated(phrases))


def format_prediction_drift(tables: StudyPair, result: DriftReport) -> str:
    """Return a sentence with the mean prediction on each table, and the PSI."""
    formatter = StudyFormatter(tables.before)
    before, after = (study.mean_prediction for study in tables)
    is_percent = formatter.get_display_factor("prediction") == 100
    sentence = translate(
        "Under {model}, the average {quantity} goes from {before} to {after} (PSI {psi:.2f}).",
        model=tables.before.model_name,
        quantity=formatter.get_output_label("prediction"),
        before=formatter.format_prediction(
            round_to_decimal(before, 3) if is_percent else before, "prediction"
        ),
        after=formatter.format_prediction(
            round_to_decimal(after, 3) if is_percent else after, "prediction"
        ),
        psi=result.predictions.psi,
    )
    if result.predictions.is_significant or result.predictions.psi < MODERATE_PSI:
        return sentence
    return join_sentences([sentence, translate("That is within chance.")])


def format_attribution_drift(formatter: StudyFormatter, result: DriftReport) -> str:
    """Return a sentence that names the features whose mean attribution shifted most."""
    shifts = result.features["shift"][result.features.is_shifted]
    if shifts.empty:
        return translate("No column's average contribution has moved beyond chance.")
    phrases = []
    for index, (column, shift) in enumerate(shifts.head(TOP_FEATURE_COUNT).items()):
        unit = "" if index else formatter.get_delta_unit("prediction")  # stated only once
        change = append_unit(formatter.format_delta(shift, "prediction"), unit)
        label = formatter.format_column_in_sentence(column)
        phrases.append(translate("{column} ({change})", column=label, change=change))
    params = {"columns": column_names.join_with_and(phrases)}
    if result.is_exact:
        return translate("The average contribution has moved most for {columns}.", **params)
    return translate(
        "By estimate, the average contribution has moved most for {columns}.", **params
    )


def format_drift_title(formatter: StudyFormatter, result: DriftReport) -> str:
    """Return the title of the drift chart, which names the largest significant shift."""
    shifted = result.features.index[result.features.is_shifted]
    if shifted.empty:
        return translate("No column clearly moves the predictions")
    column = formatter.format_column_in_sentence(shifted[0])
    return translate("The change in {column} moves the predictions most", column=column)


def _join_truncated(items: list[str]) -> str:
    if len(items) > _MAX_LIST_LENGTH:
        omitted_count = len(items) - _MAX_LIST_LENGTH + 1
        items = [
            *items[: _MAX_LIST_LENGTH - 1],
            translate("{count} more", count=number_formats.format_count(omitted_count)),
        ]
    return column_names.join_with_and(items) if items else translate("none")
