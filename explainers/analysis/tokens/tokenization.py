"""Tokenization of a text, and location of a vectorizer's terms in it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from explainers.utils.array_types import Integers

TokenSpan = tuple[int, int]  # a half-open range of token indices

_CJK_RANGES = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"  # Chinese and Japanese
_LETTERS = rf"(?:[^\W{_CJK_RANGES}]|[\u0300-\u036f\u0900-\u0dff])+"  # with accents and vowel signs
_TOKEN_PATTERN = re.compile(rf"[{_CJK_RANGES}]|{_LETTERS}(?:['’]{_LETTERS})*|[^\w\s]+")
_MAX_TOKEN_GAP = 200  # characters to search ahead, since a stemmed token may not occur at all


class TokenizedText:
    """A text whose tokens are runs of letters, runs of punctuation, or single CJK characters."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.character_spans = [match.span() for match in _TOKEN_PATTERN.finditer(text)]
        # The normalized text, and the token index of each of its characters (-1 for a space).
        parts = [" "]
        self._character_tokens = [-1]
        for token_index, (start, end) in enumerate(self.character_spans):
            normalized = _normalize_text(text[start:end])
            separator = " " if end == len(text) or text[end].isspace() else ""
            parts.append(normalized + separator)
            self._character_tokens += [token_index] * len(normalized) + [-1] * len(separator)
        self._normalized_text = "".join(parts)

    @property
    def tokens(self) -> list[str]:
        """The tokens, in lower case."""
        return [self.text[start:end].lower() for start, end in self.character_spans]

    def get_phrase(self, span: TokenSpan) -> str:
        """Return the text of `span`, in lower case and with whitespace collapsed."""
        start, stop = span
        phrase = self.text[self.character_spans[start][0] : self.character_spans[stop - 1][1]]
        return " ".join(phrase.lower().split())

    def keep_tokens(self, token_indices: Integers) -> str:
        """Return the text with each token not in `token_indices` replaced by a space."""
        is_removed = np.ones(len(self.character_spans), bool)
        is_removed[token_indices] = False
        removed = [self.character_spans[token_index] for token_index in np.flatnonzero(is_removed)]
        starts = [0, *(end for _, end in removed)]
        ends = [*(start for start, _ in removed), None]
        return " ".join(self.text[start:end] for start, end in zip(starts, ends, strict=True))

    def find_term_spans(self, vectorizer: Any, terms: Iterable[str]) -> dict[str, list[TokenSpan]]:
        """Return the token span of each occurrence of each term. A term may have none."""
        if vectorizer.analyzer == "word":
            return self._find_ngram_spans(vectorizer)
        term_spans: dict[str, list[TokenSpan]] = defaultdict(list)
        for term in terms:
            query = re.sub(r"\s", " ", _normalize_text(str(term)))
            for match in re.finditer(f"(?={re.escape(query)})", self._normalized_text):
                term_spans[term] += self._find_overlapping_span(
                    match.start(), match.start() + len(query)
                )
        return term_spans

    def _find_ngram_spans(self, vectorizer: Any) -> dict[str, list[TokenSpan]]:
        """Locate the tokens of `vectorizer` in the text, and combine them into its n-grams."""
        stop_words = vectorizer.get_stop_words() or ()
        cursor = 0
        tokens: list[tuple[str, list[TokenSpan]]] = []
        for token in vectorizer.build_tokenizer()(vectorizer.build_preprocessor()(self.text)):
            query = _normalize_text(token)
            limit = cursor + len(query) + _MAX_TOKEN_GAP if vectorizer.tokenizer else None
            position = self._normalized_text.find(query, cursor, limit)
            cursor = cursor if position < 0 else position + len(query)
            if token not in stop_words:
                tokens.append(
                    (token, [] if position < 0 else self._find_overlapping_span(position, cursor))
                )
        term_spans: dict[str, list[TokenSpan]] = defaultdict(list)
        min_size, max_size = vectorizer.ngram_range
        for size in range(min_size, max_size + 1):
            for position in range(len(tokens) - size + 1):
                ngram = tokens[position : position + size]
                if located := [span for _, token_spans in ngram for span in token_spans]:
                    term_spans[" ".join(token for token, _ in ngram)].append(
                        (located[0][0], located[-1][1])
                    )
        return term_spans

    def _find_overlapping_span(self, start: int, end: int) -> list[TokenSpan]:
        """Return the token span of normalized characters `start:end`, as a list of 0 or 1."""
        token_indices = [
            token_index for token_index in self._character_tokens[start:end] if token_index >= 0
        ]
        return [(token_indices[0], token_indices[-1] + 1)] if token_indices else []


def _normalize_text(text: str) -> str:
    """Return `text` casefolded and without accents."""
    return "".join(map(_normalize_character, text))


@cache
def _normalize_character(character: str) -> str:
    parts = unicodedata.normalize("NFKD", character.casefold())
    return "".join(part for part in parts if not unicodedata.combining(part))
