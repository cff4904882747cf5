"""The text of a crosscheck: its summary, table rows, chart captions and notes."""

import math

from explainers.analysis.crosscheck.results import (
    ComparisonKind,
    CrosscheckResult,
    ReferenceComparison,
)
from explainers.core.study import Study
from explainers.presentation import number_formats
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import join_sentences, join_with_commas, translate, translate_plural


def format_crosscheck_summary(result: CrosscheckResult) -> str:
    """Return a sentence that says how many comparisons agree."""
    total = len(result.comparisons)
    disagreement_count = len(result.disagreements)
    if disagreement_count:
        return translate(
            "Beyond tolerance: {count} of {total} comparisons.",
            count=disagreement_count,
            total=total,
        )
    return translate_plural("The one comparison agrees.", "All {count} comparisons agree.", total)


def format_crosscheck_inputs(study: Study, result: CrosscheckResult) -> str:
    """Return a sentence that names the model, the table and the reference libraries."""
    return translate(
        "{model} on {table}, checked against {libraries}.",
        model=study.model_name,
        table=study.table_name,
        libraries=join_with_commas(
            f"{name} {version}" for name, version in result.versions.items()
        ),
    )


def get_crosscheck_headings() -> list[str]:
    """Return the table's column headings. The fourth to sixth columns are numeric."""
    return [
        translate("Check"),
        translate("Library"),
        translate("Columns"),
        translate("Rows"),
        translate("Largest difference"),
        translate("Tolerance"),
        translate("Result"),
    ]


def format_comparison_row(study: Study, comparison: ReferenceComparison) -> list[str]:
    """Return the cells of `comparison`, in the order of `get_crosscheck_headings`."""
    return [
        _get_kind_label(comparison.kind),
        comparison.library,
        _format_features(study, comparison),
        number_formats.format_count(comparison.row_count),
        _format_difference(comparison.max_difference),
        _format_difference(comparison.tolerance),
        translate("agrees") if comparison.is_within_tolerance else translate("DIFFERS"),
    ]


def _get_kind_label(kind: ComparisonKind) -> str:
    """Return the translated name of `kind`."""
    return {
        "pdp": translate("PDP"),
        "ice": translate("ICE"),
        "classes": translate("PDP, all classes"),
        "ale": translate("ALE"),
        "surface": translate("Surface"),
        "contributions": translate("Contributions"),
    }[kind]


def format_comparison_title(study: Study, comparison: ReferenceComparison) -> str:
    """Return the chart title, which says whether the reference library agrees."""
    params = {
        "check": _get_kind_label(comparison.kind),
        "library": comparison.library,
        "columns": _format_features(study, comparison),
    }
    if comparison.is_within_tolerance:
        return translate("{check} of {columns}: {library} agrees", **params)
    return translate("{check} of {columns}: {library} differs", **params)


def format_comparison_caption(study: Study, comparison: ReferenceComparison) -> str:
    """Return the chart caption, with the largest difference and the tolerance."""
    formatter = StudyFormatter(study)
    params = {
        "difference": _format_difference(comparison.max_difference),
        "tolerance": _format_difference(comparison.tolerance),
    }
    if comparison.kind == "contributions":
        difference_text = translate(
            "Largest difference {difference}; tolerance {tolerance}.", **params
        )
        return join_sentences([difference_text, _format_shap_note(study, comparison)])
    factor = formatter.get_display_factor("prediction")
    return translate(
        "Over {count} of {total} {rows}. Largest difference {difference}; tolerance {tolerance}.",
        count=number_formats.format_count(comparison.row_count),
        total=number_formats.format_count(len(study.table)),
        rows=formatter.plural_row_noun,
        difference=_format_in_axis_units(comparison.max_difference, factor),
        tolerance=_format_in_axis_units(comparison.tolerance, factor),
    )


def get_compared_quantity_label(study: Study, comparison: ReferenceComparison) -> str:
    """Return the name of the compared quantity, as a phrase that follows "the"."""
    if comparison.scale in ("prediction", "probability"):
        return StudyFormatter(study).get_output_label("prediction")
    if comparison.scale == "raw score" and study.model.task != "multiclass":
        return StudyFormatter(study).get_output_label("additive")
    if comparison.scale == "raw score":
        return translate(
            "raw score for {outcome}, less the classes' mean",
            outcome=StudyFormatter(study).outcome_name,
        )
    if comparison.scale == "log":
        return translate(
            "log of the predicted {outcome}", outcome=StudyFormatter(study).outcome_name
        )
    return translate("log-odds of {outcome}", outcome=StudyFormatter(study).outcome_name)


def format_crosscheck_notes(study: Study, result: CrosscheckResult) -> list[str]:
    """Return notes on what was compared, and on why any comparison was skipped."""
    formatter = StudyFormatter(study)
    notes = []
    curves = [comparison for comparison in result.comparisons if comparison.kind != "contributions"]
    if curves:
        params = {
            "quantity": formatter.get_output_label("prediction"),
            "rows": formatter.plural_row_noun,
        }
        notes.append(
            translate("Curves are of the {quantity}, on the same grid and {rows}.", **params)
        )
        if study.model.classes:
            notes.append(translate("In the table, a difference of 0.01 is one percentage point."))
    if any(
        comparison.kind == "ale" and study.table[comparison.features[0]].hasnans
        for comparison in curves
    ):
        notes.append(translate('alibi has no ALE for "missing", so that point is not compared.'))
    notes += [
        _format_shap_note(study, comparison)
        for comparison in result.comparisons
        if comparison.library == "shap"
    ]
    labels_by_reason: dict[tuple[ComparisonKind, str], list[str]] = {}
    for skipped in result.skipped:
        labels = map(formatter.get_column_label, skipped.features)
        labels_by_reason.setdefault((skipped.kind, skipped.reason), []).extend(labels)
    return notes + [
        _format_skipped_note(kind, reason, columns)
        for (kind, reason), columns in labels_by_reason.items()
    ]


def _format_shap_note(study: Study, comparison: ReferenceComparison) -> str:
    params = {
        "quantity": get_compared_quantity_label(study, comparison),
        "explained_count": len(comparison.actual),
        "background_size": comparison.row_count,
        "rows": StudyFormatter(study).plural_row_noun,
        "feature_count": len(comparison.features),
    }
    sentences = [
        translate(
            "Contributions to the {quantity} are a spot check by shap's kernel explainer: both "
            "sides explain {explained_count} {rows} against {background_size}, not against the "
            "whole table.",
            **params,
        )
    ]
    if len(comparison.features) < len(study.features):
        sentences.append(
            translate("Only {feature_count} columns vary; the rest are held fixed.", **params)
        )
    if comparison.is_estimate:
        sentences.append(
            translate("Whybench's values are estimates, and the tolerance allows for their error.")
        )
    return join_sentences(sentences)


def _format_skipped_note(kind: ComparisonKind, reason: str, columns: list[str]) -> str:
    params = {
        "check": _get_kind_label(kind),
        "reason": reason,
        "columns": join_with_commas(columns),
    }
    if columns:
        return translate("Not compared: {check} of {columns}. {reason}", **params)
    return translate("Not compared: {check}. {reason}", **params)


def _format_features(study: Study, comparison: ReferenceComparison) -> str:
    if len(comparison.features) > 2:
        return translate("{count} columns", count=len(comparison.features))
    return " × ".join(map(StudyFormatter(study).get_column_label, comparison.features))


def _format_in_axis_units(difference: float, factor: int) -> str:
    if factor == 1 or math.isnan(difference):
        return _format_difference(difference)
    return translate("{value} percentage points", value=_format_difference(difference * factor))


def _format_difference(difference: float) -> str:
    if math.isnan(difference):
        return translate("undefined")
    return (
        f"{difference:.1e}"
        if 0 < difference < 1e-3
        else number_formats.format_number(difference, digits=2)
    )
