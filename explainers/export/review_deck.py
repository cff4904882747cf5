"""The model review deck. Each function in `SECTIONS` yields the slides of one section."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from explainers.analysis.audit.registry import review
from explainers.analysis.dependence.axis_scale import build_axis_scale
from explainers.analysis.dependence.curves import compute_effect_curves
from explainers.analysis.dependence.plots.axes import EffectAxes
from explainers.analysis.dependence.plots.curves import EffectPlotOptions, plot_effect_curves
from explainers.analysis.dependence.text import format_effect_summary
from explainers.analysis.importance.attribution_subset import AttributionSubset, select_attributions
from explainers.analysis.importance.feature_importance import compute_global_importance
from explainers.analysis.importance.plots import plot_importance
from explainers.analysis.importance.text import format_importance_summary
from explainers.analysis.interaction.contrasts import find_interaction_contrast
from explainers.analysis.interaction.h_statistic import interactions
from explainers.analysis.interaction.pair_dependence import compute_pair_dependence
from explainers.analysis.interaction.plots.rankings import plot_pair_ranking
from explainers.analysis.interaction.plots.surface import plot_pair_surface
from explainers.analysis.interaction.text import (
    format_no_interactions_message,
    format_pair_coverage,
    format_pair_summary,
)
from explainers.analysis.local.plots.waterfall import plot_waterfall
from explainers.analysis.local.text.narrative import story
from explainers.analysis.partial_attributions import poll_attributions
from explainers.analysis.recourse.counterfactuals import counterfactuals
from explainers.analysis.recourse.goals import get_recourse_goal, get_recourse_mask
from explainers.backends.scales import Unit
from explainers.core.decisions import select_predicted_class
from explainers.core.study import Study
from explainers.export import deck_text
from explainers.export.finding_slides import build_finding_slides
from explainers.export.qr_codes import build_record_qr_code, build_study_qr_code
from explainers.export.slides import Deck, Slide, build_chart_slide, build_deck
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.theme import LIGHT_THEME
from explainers.utils import progress
from explainers.utils.i18n import translate
from explainers.utils.study_locale import use_study_language

MAX_EFFECT_SLIDES = 4
MAX_PAIR_SLIDES = 3
_SLIDE_WIDTH_CHARACTERS = 120

Section = Callable[[Study, Unit], Iterator[Slide]]


@use_study_language
def review_deck(study: Study, unit: Unit = "prediction") -> Deck:
    """Build the review deck for the whole table of `study`.

    It has a summary, feature importances, review findings, the top effects, flagged interactions,
    example rows with counterfactuals, and a description of the methods.

    Parameters
    ----------
    study : Study
        The result of `open_study`. The deck is in its language.
    unit : {"prediction", "additive", "score"}, default="prediction"
        The scale of contributions and curves.

    Returns
    -------
    Deck
        The slides. `deck_file` converts them to PowerPoint, HTML or PDF.
    """
    slides: list[Slide] = []
    for index, section in enumerate(SECTIONS):
        with progress.track_step(index, len(SECTIONS)):
            slides += section(study, unit)
    return build_deck(study, deck_text.format_deck_title(StudyFormatter(study)), slides)


def _build_cover_slides(study: Study, _: Unit) -> Iterator[Slide]:
    formatter = StudyFormatter(study)
    yield Slide(
        deck_text.format_deck_title(formatter),
        deck_text.format_deck_subtitles(formatter),
        is_cover=True,
        qr_code=build_study_qr_code(study),
    )


def _build_summary_slides(study: Study, unit: Unit) -> Iterator[Slide]:
    subset = _select_attributions(study, unit)
    sentences = format_importance_summary(study, subset)
    yield Slide(
        translate("The model in brief"),
        sentences,
        deck_text.format_summary_facts(StudyFormatter(study), subset),
    )


def _build_review_slides(study: Study, _: Unit) -> Iterator[Slide]:
    return build_finding_slides(review(study))


def _build_importance_slides(study: Study, unit: Unit) -> Iterator[Slide]:
    yield build_chart_slide(plot_importance(study, _select_attributions(study, unit), LIGHT_THEME))


def _build_effect_slides(study: Study, unit: Unit) -> Iterator[Slide]:
    formatter = StudyFormatter(study)
    importances = compute_global_importance(_select_attributions(study, unit)).nonzero_features
    features = [entry.feature for entry in importances if entry.feature in study.tabular_features]
    for feature in features[:MAX_EFFECT_SLIDES]:
        result = compute_effect_curves(study, feature, unit)
        chart = plot_effect_curves(
            EffectAxes(formatter, build_axis_scale(study, result, None), LIGHT_THEME),
            EffectPlotOptions(),
        )
        yield build_chart_slide(chart, format_effect_summary(formatter, result))


def _build_interaction_slides(study: Study, unit: Unit) -> Iterator[Slide]:
    if len(study.tabular_features) < 2:
        return
    formatter = StudyFormatter(study)
    result = interactions(study)
    if empty_message := format_no_interactions_message(formatter, result):
        caption = format_pair_coverage(formatter, result, has_segment=False)
        yield Slide(translate("Which columns act together?"), (empty_message,), caption=caption)
        return
    definition = translate("Two columns act together when the effect of one depends on the other.")
    ranking = plot_pair_ranking(
        study,
        result,
        ("", ""),
        LIGHT_THEME,
        has_segment=False,
        max_label_width=_SLIDE_WIDTH_CHARACTERS,
    )
    yield build_chart_slide(ranking, definition)
    flagged = result.pairs[result.pairs.flagged].head(MAX_PAIR_SLIDES)
    for first, second in zip(flagged["first"], flagged["second"], strict=True):
        dependence = compute_pair_dependence(study, first, second, unit, None)
        interaction_contrast = find_interaction_contrast(dependence)
        yield build_chart_slide(
            plot_pair_surface(study, dependence, interaction_contrast, LIGHT_THEME),
            format_pair_summary(formatter, dependence, interaction_contrast),
        )


def _build_example_slides(study: Study, unit: Unit) -> Iterator[Slide]:
    is_unfavorable = get_recourse_mask(study)
    for row_index in _select_example_rows(study):
        row_study = study
        if study.model.task == "multiclass":
            row_study = select_predicted_class(study, row_index)
        narrative = story(row_study, row_index, unit)
        counterfactual_text = None
        if is_unfavorable[row_index] and study.tabular_features:
            result = counterfactuals(study, row_index, goal=get_recourse_goal(study), max_plans=1)
            counterfactual_text = deck_text.format_counterfactual_with_proof(
                StudyFormatter(study), result
            )
        slide = build_chart_slide(
            plot_waterfall(row_study, narrative.explanation, LIGHT_THEME),
            *narrative.sentences,
            counterfactual_text,
        )
        yield replace(slide, qr_code=build_record_qr_code(row_study, row_index))


def _build_method_slides(study: Study, unit: Unit) -> Iterator[Slide]:
    facts = deck_text.format_method_facts(
        StudyFormatter(study), _select_attributions(study, unit).attributions
    )
    yield Slide(translate("How this was worked out"), facts=facts)


def _select_attributions(study: Study, unit: Unit) -> AttributionSubset:
    """Return the attributions of all rows, or of a sample for a slow model."""
    return select_attributions(study, poll_attributions(study).attributions.in_unit(unit))


def _select_example_rows(study: Study) -> list[int]:
    """Return the median and the best unfavorable row, then the median favorable row."""
    is_unfavorable = get_recourse_mask(study)
    sign = -1 if study.decision_rule.is_higher_favorable else 1
    best_first = np.argsort(sign * study.predictions, kind="stable")
    unfavorable = best_first[is_unfavorable[best_first]]
    favorable = best_first[~is_unfavorable[best_first]]
    row_indices = []
    if len(unfavorable):
        row_indices += [unfavorable[len(unfavorable) // 2], unfavorable[0]]
    if len(favorable):
        row_indices.append(favorable[len(favorable) // 2])
    return list(dict.fromkeys(map(int, row_indices)))


SECTIONS: tuple[Section, ...] = (
    _build_cover_slides,
    _build_summary_slides,
    _build_importance_slides,
    _build_review_slides,
    _build_effect_slides,
    _build_interaction_slides,
    _build_example_slides,
    _build_method_slides,
)
