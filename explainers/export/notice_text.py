"""The content of a decision notice for one customer."""

from dataclasses import dataclass

from explainers.analysis.local.explanation import compute_local_explanation
from explainers.analysis.local.marginal_approvals import select_marginal_approvals
from explainers.analysis.local.text.decisions import (
    format_decision_headline,
    format_decision_sentence,
)
from explainers.analysis.local.text.reasons import ReasonBasis, build_reasons_table
from explainers.analysis.recourse.counterfactuals import counterfactuals
from explainers.analysis.recourse.goals import get_recourse_goal, get_recourse_mask
from explainers.analysis.recourse.text.counterfactuals import (
    format_counterfactual_summary,
    format_dependent_changes,
    format_instructions,
)
from explainers.backends.attributions import attributions
from explainers.backends.sensitivity import rank_features_by_sensitivity
from explainers.core.study import Study
from explainers.presentation import column_names, number_formats
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate

MAX_LISTED_FEATURES = 90  # the most that fit legibly on one page


@dataclass(frozen=True)
class NoticeSection:
    """A heading, a sentence, and perhaps a numbered list with a sentence after it."""

    heading: str
    introduction: str
    list_items: tuple[str, ...] = ()
    conclusion: str | None = None


@dataclass(frozen=True)
class Notice:
    """The decision, its reasons, what would change it, and the data used."""

    title: str
    decision: str
    sections: tuple[NoticeSection, ...]
    feature_values: tuple[tuple[str, str], ...]  # printed after the last section
    caveat: str


def build_notice(study: Study, row_index: int, basis: ReasonBasis = "all") -> Notice:
    """Return the notice for the row at `row_index`. Its reasons support its decision.

    It has a counterfactual only if the decision is known to be unfavorable.
    """
    formatter = StudyFormatter(study)
    explanation = compute_local_explanation(study, row_index)
    listed_features = _select_listed_features(study)
    feature_frame = study.model_data.rows
    sections = (
        _build_reasons_section(formatter, row_index, basis),
        _build_recourse_section(formatter, row_index),
        _build_data_section(formatter, len(listed_features)),
    )
    return Notice(
        title=format_decision_headline(formatter, explanation),
        decision=format_decision_sentence(formatter, explanation),
        sections=tuple(filter(None, sections)),
        feature_values=tuple(
            (
                column_names.capitalize_first(formatter.get_column_label(name)),
                formatter.format_value(name, feature_frame[name].iloc[row_index]),
            )
            for name in listed_features
        ),
        caveat=translate(
            "This describes how a model weighs the data. It is not a promise of a result."
        ),
    )


def _build_reasons_section(
    formatter: StudyFormatter, row_index: int, basis: ReasonBasis
) -> NoticeSection:
    study = formatter.study
    heading = translate("Principal reasons")
    row_attributions = attributions(study, [row_index]).in_unit("prediction")
    reasons = build_reasons_table(study, row_attributions, basis=basis, toward_decision=True)
    items = tuple(map(column_names.capitalize_first, filter(None, reasons.iloc[0])))
    if not items:
        return NoticeSection(heading, translate("No column stands out as a reason."))
    params = {
        "rows": formatter.plural_row_noun,
        "quantity": formatter.get_output_label("prediction"),
    }
    if basis == "all":
        introduction = translate("Compared with all {rows}, the {quantity} is:", **params)
    else:
        count = number_formats.format_count(len(select_marginal_approvals(study)))
        introduction = translate(
            "Compared with the {count} {rows} that only just pass the cut-off, the {quantity} is:",
            count=count,
            **params,
        )
    estimate_note = (
        None if row_attributions.provenance.exact else translate("Their order is an estimate.")
    )
    return NoticeSection(heading, introduction, items, estimate_note)


def _build_recourse_section(formatter: StudyFormatter, row_index: int) -> NoticeSection | None:
    study = formatter.study
    heading = translate("What would change it")
    if not study.decision_rule.is_favorable_side_known:
        return None
    if not get_recourse_mask(study)[row_index]:
        return NoticeSection(
            heading, translate("The decision is favourable, so nothing needs to change.")
        )
    result = counterfactuals(study, row_index, goal=get_recourse_goal(study), max_plans=1)
    summary = format_counterfactual_summary(formatter, result)
    if not result.plans:
        return NoticeSection(heading, summary)
    counterfactual = result.plans[0]
    steps = tuple(format_instructions(formatter, counterfactual))
    return NoticeSection(
        heading, summary, steps, format_dependent_changes(formatter, counterfactual)
    )


def _build_data_section(formatter: StudyFormatter, listed_count: int) -> NoticeSection:
    feature_count = len(formatter.study.features)
    introduction = translate("The model read these values, and nothing else.")
    if listed_count < feature_count:
        introduction = translate(
            "The model read {total} values. These are the {listed} that it relies on most.",
            total=number_formats.format_count(feature_count),
            listed=listed_count,
        )
    return NoticeSection(translate("The data used"), introduction)


def _select_listed_features(study: Study) -> list[str]:
    if len(study.features) <= MAX_LISTED_FEATURES:
        return study.features
    ranked_features = rank_features_by_sensitivity(study.model_data, study.outcome_index)
    return list(ranked_features[:MAX_LISTED_FEATURES])
