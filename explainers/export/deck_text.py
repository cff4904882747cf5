"""The text that only the review deck uses."""

from explainers.analysis.importance.attribution_subset import AttributionSubset
from explainers.analysis.importance.text import format_sample_notice
from explainers.analysis.interaction.h_statistic import H_THRESHOLD, RELATIVE_STRENGTH_THRESHOLD
from explainers.analysis.recourse.counterfactuals import CounterfactualResult
from explainers.analysis.recourse.text.counterfactuals import (
    format_counterfactual_summary,
    format_dependent_changes,
    format_goal,
    format_optimality_label,
    get_goal_decision_label,
)
from explainers.analysis.study_summary import build_study_summary
from explainers.backends.attributions import Attributions
from explainers.presentation import number_formats
from explainers.presentation.captions import format_attribution_caption
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.method_names import format_gradient_method
from explainers.utils.i18n import join_sentences, translate

Facts = tuple[tuple[str, str], ...]


def format_deck_title(formatter: StudyFormatter) -> str:
    """Return the title of the deck."""
    return translate(
        "What drives the {quantity}?", quantity=formatter.get_output_label("prediction")
    )


def format_deck_subtitles(formatter: StudyFormatter) -> tuple[str, ...]:
    """Return the lines that name the model, the table and the cutoff."""
    study = formatter.study
    scope = translate(
        "A review of {model} on {count} {rows} in {table}",
        model=study.model_name,
        count=number_formats.format_count(len(study.table)),
        rows=formatter.plural_row_noun,
        table=study.table_name,
    )
    if study.cutoff is None or not study.decision_rule.has_score_cutoff:
        return (scope,)
    return scope, translate(
        "Cut-off {cutoff}", cutoff=formatter.format_prediction(study.cutoff, "prediction")
    )


def format_summary_facts(formatter: StudyFormatter, subset: AttributionSubset) -> Facts:
    """Return the Start page's facts about the model, the table and the fit."""
    facts = build_study_summary(formatter.study)
    if subset.is_sample:
        facts[translate("Sample")] = format_sample_notice(formatter.study, subset, False)
    return tuple(fact for fact in facts.items() if fact[0] != translate("Method"))


def format_counterfactual_with_proof(
    formatter: StudyFormatter, result: CounterfactualResult
) -> str:
    """Return the best counterfactual with its proof status, or the reason that there is none."""
    sentence = format_counterfactual_summary(formatter, result)
    if not result.plans:
        return sentence
    description = join_sentences([sentence, format_dependent_changes(formatter, result.plans[0])])
    if get_goal_decision_label(formatter, result.goal):
        return translate("{proof}. {plan}", proof=format_optimality_label(result), plan=description)
    goal = format_goal(formatter, result.goal)
    return translate(
        "{proof}, to get {goal}. {plan}",
        proof=format_optimality_label(result),
        goal=goal,
        plan=description,
    )


def format_method_facts(formatter: StudyFormatter, attributions: Attributions) -> Facts:
    """Return the method behind each kind of result, and its limits."""
    study = formatter.study
    shapley_text = translate(
        "Interventional SHAP values of the table's own columns, against {count} {rows}.",
        count=number_formats.format_count(attributions.provenance.background_size),
        rows=formatter.plural_row_noun,
    )
    # The attribution caption already names a gradient method.
    definition = None if format_gradient_method(attributions.provenance) else shapley_text
    curves_text = translate(
        "One column is varied while the others stay as they are. The average is the partial "
        "dependence (PDP); ALE uses only small steps from real values."
    )
    pairs_text = translate(
        "A pair is flagged when Friedman's H-statistic is above {h} and its strength at least "
        "{fraction} of the spread of the model's predictions.",
        h=H_THRESHOLD,
        fraction=number_formats.format_percent(RELATIVE_STRENGTH_THRESHOLD),
    )
    examples_text = translate(
        "A middle case on each side, and the nearest miss. A plan is a counterfactual: the "
        "cheapest set of changes found under the rules in force, scored by the model itself."
    )
    versions = ", ".join(map(" ".join, attributions.provenance.versions.items()))
    return (
        (translate("Method"), build_study_summary(study)[translate("Method")]),
        (
            translate("Contributions"),
            join_sentences([definition, format_attribution_caption(study, attributions)]),
        ),
        (translate("Curves"), curves_text),
        (translate("Pairs"), pairs_text),
        (translate("Examples"), examples_text),
        (translate("Limits"), translate("This describes the model, not cause and effect.")),
        (translate("Versions"), versions),
    )
