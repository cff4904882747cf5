"""The attribution of one row's text feature, divided among its words and phrases."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from explainers.analysis.tokens.occlusion import compute_occlusion_attributions
from explainers.analysis.tokens.term_weights import TermWeights, extract_term_weights
from explainers.analysis.tokens.tokenization import TokenizedText, TokenSpan
from explainers.backends.margin_attributions import compute_margin_attributions
from explainers.backends.options import get_attribution_config
from explainers.backends.provenance import Provenance
from explainers.backends.results import AttributionArray
from explainers.backends.sampling import SEED
from explainers.backends.scales import (
    Unit,
    compute_scorecard_scaling,
    rescale_to_prediction,
    rescale_to_score,
)
from explainers.backends.validation import validate_feature, validate_row_indices, validate_unit
from explainers.core.model_data import ModelData
from explainers.core.study import Study
from explainers.utils.array_types import Floats
from explainers.utils.cache import cached
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate


class TextPiece(NamedTuple):
    """A substring and its attribution, `push`, which is 0 between tokens."""

    text: str
    push: float


@dataclass(frozen=True, eq=False)
class TokenAttributions:
    """The result of `word_pushes`, in which `phrases.sum() + rest == total`.

    Attributes
    ----------
    column : str
        The text feature.
    phrases : pandas.Series
        The attribution of each lowercase word or phrase, by descending absolute value.
    pieces : tuple of TextPiece
        Substrings that concatenate to the text. A phrase's attribution is spread over its words.
    rest : float
        The attribution of the words that the text lacks. Unless `provenance.exact`, it also
        includes the words' interactions with other features.
    total : float
        The feature's attribution.
    unit : {"prediction", "additive", "score"}
        The unit of all values.
    provenance : Provenance
        The method, and whether it is exact.
    """

    column: str
    phrases: pd.Series
    pieces: tuple[TextPiece, ...]
    rest: float
    total: float
    unit: Unit
    provenance: Provenance


class TermOccurrences(NamedTuple):
    """The phrase, token span (None if not located) and margin attribution of each occurrence."""

    phrases: list[str]
    token_spans: list[TokenSpan | None]
    attributions: Floats  # of shape (output_count, occurrence_count)
    provenance: Provenance


def word_pushes(
    study: Study, row: int, column: str | None = None, unit: Unit = "prediction"
) -> TokenAttributions:
    """Attribute one row's prediction to the words of a text feature.

    The attributions are exact SHAP values for a linear model over a vocabulary. For any other
    model they are estimated by occlusion.

    Parameters
    ----------
    study : Study
        The model and table.
    row : int
        The row's 0-based position in the table.
    column : str, optional
        A text feature; by default the first.
    unit : {"prediction", "additive", "score"}, default="prediction"
        The unit of the attributions.

    Returns
    -------
    TokenAttributions
        The attributions by phrase and by position in the text.

    Raises
    ------
    InputError
        If `column` is not a text feature, or `row` or `unit` is invalid.
    """
    model_data = study.model_data
    column = validate_text_feature(study, column)
    row_indices = validate_row_indices(study, [row])
    unit = validate_unit(study, unit)
    occurrences = compute_term_occurrences(model_data, int(row), column)
    group_indices = tuple(range(len(study.features)))
    feature_index = study.features.index(column)

    def compute_output_attributions(output_index: int) -> AttributionArray:
        """Return the occurrences, the rest of `column`, and all other features, in that order."""
        feature_attributions = compute_margin_attributions(
            model_data, group_indices, output_index, row_indices, get_attribution_config(study)
        )
        column_total = feature_attributions.values[0, feature_index]
        attributions = occurrences.attributions[output_index]
        parts = np.append(
            attributions,
            [column_total - attributions.sum(), feature_attributions.values.sum() - column_total],
        )
        return AttributionArray(parts[None], feature_attributions.baseline, occurrences.provenance)

    if unit == "prediction":
        scaled = rescale_to_prediction(model_data, study.outcome_index, compute_output_attributions)
    else:
        scaled = compute_output_attributions(study.outcome_index)
        if unit == "score":
            scaled = rescale_to_score(scaled, compute_scorecard_scaling(study.settings))
    attributions = scaled.values[0, :-2]
    rest = float(scaled.values[0, -2])
    phrases = (
        pd.Series(attributions, pd.Index(occurrences.phrases, dtype=object)).groupby(level=0).sum()
    )
    return TokenAttributions(
        column=column,
        phrases=phrases.sort_values(key=np.abs, ascending=False, kind="stable"),
        pieces=_split_into_pieces(
            _tokenize_row(model_data, int(row), column), occurrences.token_spans, attributions
        ),
        rest=rest,
        total=float(attributions.sum()) + rest,
        unit=unit,
        provenance=occurrences.provenance,
    )


def validate_text_feature(study: Study, column: str | None) -> str:
    """Return `column`, or the first text feature for None. Raise InputError for any other."""
    text_features = study.model_data.text_features
    if not text_features or (
        column is not None and validate_feature(study, column) not in text_features
    ):
        raise InputError(translate("Words are explained only in a column that a vectoriser reads."))
    return column or text_features[0]


@cached
def compute_term_occurrences(model_data: ModelData, row_index: int, column: str) -> TermOccurrences:
    """Attribute one text's terms, by linear weights if the model has them, else by occlusion."""
    tokenized = _tokenize_row(model_data, row_index, column)
    background_size = len(model_data.background.rows)
    if term_weights := extract_term_weights(model_data, column):
        provenance = Provenance("linear", exact=True, background_size=background_size)
        return TermOccurrences(
            *_attribute_linear_terms(model_data, row_index, tokenized, term_weights), provenance
        )
    provenance = Provenance("occlusion", exact=False, background_size=1, seed=SEED)
    if not tokenized.character_spans:
        return TermOccurrences(
            [], [], np.zeros((max(1, len(model_data.model.classes)), 0)), provenance
        )
    spans, attributions = compute_occlusion_attributions(model_data, row_index, column, tokenized)
    return TermOccurrences(
        list(map(tokenized.get_phrase, spans)), list(spans), attributions, provenance
    )


def _tokenize_row(model_data: ModelData, row_index: int, column: str) -> TokenizedText:
    text = model_data.rows[column].iloc[row_index]
    return TokenizedText("" if pd.isna(text) else text)


def _attribute_linear_terms(
    model_data: ModelData, row_index: int, tokenized: TokenizedText, term_weights: TermWeights
) -> tuple[list[str], list[TokenSpan | None], Floats]:
    """Divide each term's attribution among its occurrences, named by the tokens they overlap."""
    term_values = term_weights.get_term_values(model_data, np.array([row_index]))
    term_values.eliminate_zeros()
    term_indices = term_values.indices
    attributions = term_weights.weights[:, term_indices] * (
        term_values.data - term_weights.means[term_indices]
    )
    vectorizer_spans = [
        tokenized.find_term_spans(
            vectorizer,
            term_weights.terms[
                term_indices[term_weights.vectorizer_indices[term_indices] == index]
            ],
        )
        for index, vectorizer in enumerate(term_weights.vectorizers)
    ]
    phrases: list[str] = []
    spans: list[TokenSpan | None] = []
    repeat_counts = np.ones(len(term_indices), int)
    for index, (term, term_index) in enumerate(
        zip(term_weights.terms[term_indices], term_indices, strict=True)
    ):
        occurrence_spans = vectorizer_spans[term_weights.vectorizer_indices[term_index]][term]
        phrases += map(tokenized.get_phrase, occurrence_spans) if occurrence_spans else [str(term)]
        spans += occurrence_spans or [None]
        repeat_counts[index] = max(1, len(occurrence_spans))
    return phrases, spans, np.repeat(attributions / repeat_counts, repeat_counts, axis=1)


def _split_into_pieces(
    tokenized: TokenizedText, spans: list[TokenSpan | None], attributions: Floats
) -> tuple[TextPiece, ...]:
    token_attributions = np.zeros(len(tokenized.character_spans))
    for span, attribution in zip(spans, attributions, strict=True):
        if span:
            token_attributions[slice(*span)] += attribution / (span[1] - span[0])
    pieces = []
    position = 0
    for (start, end), attribution in zip(
        tokenized.character_spans, token_attributions.tolist(), strict=True
    ):
        pieces += [
            TextPiece(tokenized.text[position:start], 0.0),
            TextPiece(tokenized.text[start:end], attribution),
        ]
        position = end
    return tuple(
        piece for piece in [*pieces, TextPiece(tokenized.text[position:], 0.0)] if piece.text
    )
