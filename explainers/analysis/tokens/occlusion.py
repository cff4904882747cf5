"""Model-agnostic token attributions, by occlusion in sampled permutations."""

from collections import Counter

import numpy as np

from explainers.analysis.tokens.tokenization import TokenizedText, TokenSpan
from explainers.backends.sampling import SEED, subsample_indices
from explainers.backends.selection import select_backend
from explainers.backends.shapley import (
    build_prefix_masks,
    compute_marginal_contributions,
    sample_latin_permutations,
)
from explainers.core.model_data import ModelData, cached_by_background
from explainers.utils.array_types import Floats, Integers

_MAX_PLAYERS = 150  # a text with more distinct tokens is occluded in multi-token spans
_MAX_SCORED_CHARACTERS = 200_000
_MAX_PERMUTATION_PAIRS = 16
_FREQUENCY_SAMPLE_SIZE = 500


def compute_occlusion_attributions(
    model_data: ModelData, row_index: int, column: str, tokenized: TokenizedText
) -> tuple[list[TokenSpan], Floats]:
    """Return token spans and their margin attributions, of shape (output_count, span_count).

    Tokens are revealed one by one in antithetic permutations, with the other features fixed. A
    token's attribution is its mean marginal contribution times the fraction of texts that lack
    it, since a token in every text distinguishes none. Its occurrences share that equally.
    """
    token_count = len(tokenized.character_spans)
    spans = [(token, token + 1) for token in range(token_count)]
    phrases = tokenized.tokens
    if len(set(phrases)) > _MAX_PLAYERS:
        span_length = -(-token_count // _MAX_PLAYERS)
        spans = [
            (start, min(start + span_length, token_count))
            for start in range(0, token_count, span_length)
        ]
        phrases = [tokenized.get_phrase(span) for span in spans]
    unique_phrases, players, repeat_counts = np.unique(
        phrases, return_inverse=True, return_counts=True
    )
    token_players = np.repeat(players, [stop - start for start, stop in spans])

    permutations = _sample_permutations(len(repeat_counts), len(tokenized.text))
    masks = build_prefix_masks(permutations)
    texts = [tokenized.keep_tokens(np.flatnonzero(mask[token_players])) for mask in masks]
    frame = model_data.rows.take(np.full(len(texts), row_index)).assign(**{column: texts})
    margins = select_backend(model_data).predict_margins(model_data, frame)
    gains = compute_marginal_contributions(permutations, margins).mean(axis=0)
    frequencies = _compute_document_frequencies(model_data, column)
    absence_fractions = 1 - np.array([frequencies.get(phrase, 0.0) for phrase in unique_phrases])
    return spans, (gains.T * absence_fractions / repeat_counts)[:, players]


@cached_by_background
def _compute_document_frequencies(model_data: ModelData, column: str) -> dict[str, float]:
    """Return the fraction of sampled texts that contain each token."""
    row_indices = subsample_indices(np.arange(len(model_data.rows)), _FREQUENCY_SAMPLE_SIZE)
    documents = map(TokenizedText, model_data.rows[column].take(row_indices).dropna())
    document_counts = Counter(token for tokenized in documents for token in set(tokenized.tokens))
    return {token: count / len(row_indices) for token, count in document_counts.items()}


def _sample_permutations(player_count: int, text_length: int) -> Integers:
    """Return as many antithetic permutations as `_MAX_SCORED_CHARACTERS` allows."""
    budgeted_pair_count = _MAX_SCORED_CHARACTERS // (2 * player_count * text_length)
    pair_count = int(np.clip(budgeted_pair_count, 1, _MAX_PERMUTATION_PAIRS))
    return sample_latin_permutations(player_count, pair_count, np.random.default_rng(SEED))
