"""Token attributions of a text feature, in the unit and rounding of a local explanation."""

import numpy as np

from explainers.analysis.local.explanation import LocalExplanation
from explainers.analysis.tokens.token_attributions import TokenAttributions, word_pushes
from explainers.core.rounding import round_preserving_sum, round_to_decimal
from explainers.core.study import Study
from explainers.presentation.formatter import StudyFormatter, append_unit
from explainers.utils.i18n import translate


def compute_column_token_attributions(
    study: Study, explanation: LocalExplanation, feature: str
) -> TokenAttributions:
    """Return the token attributions of `feature` for the row and unit of `explanation`."""
    return word_pushes(study, explanation.row_index, feature, explanation.unit)


def format_token_attribution_caption(
    formatter: StudyFormatter, explanation: LocalExplanation, token_attributions: TokenAttributions
) -> str:
    """Return how the feature's attribution divides between present and absent tokens."""
    step_attributions = (
        step.attribution.rounded
        for step in explanation.steps
        if step.feature == token_attributions.column
    )
    total = next(
        step_attributions, round_to_decimal(token_attributions.total, explanation.decimals)
    )
    rounded_parts = round_preserving_sum(
        np.array([token_attributions.phrases.sum(), token_attributions.rest]),
        total,
        explanation.decimals,
    )
    present, absent, total_text = (
        formatter.format_delta(part, explanation.unit) for part in (*rounded_parts, total)
    )
    params = {
        "present": present,
        "absent": absent,
        "total": append_unit(total_text, formatter.get_delta_unit(explanation.unit)),
    }
    if token_attributions.provenance.exact:
        return translate(
            "These words give {present} and the absent words {absent}, together {total}. Exact.",
            **params,
        )
    return translate(
        "These words give {present}, and the absent words and other columns' influence {absent}, "
        "together {total}. Estimated by hiding words.",
        **params,
    )
