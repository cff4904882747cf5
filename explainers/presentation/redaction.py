"""Redact ID-like tokens in free text."""

import re

REDACTED = "•••"

_TOKEN = re.compile(r"[A-Za-z0-9]+(?:[_.@+-][A-Za-z0-9]+)*")
_MIN_DIGIT_COUNT = 4


def find_id_tokens(text: str) -> list[re.Match[str]]:
    """Return the e-mail addresses in `text`, and its tokens with four or more digits."""
    return [
        token
        for token in _TOKEN.finditer(text)
        if "@" in token[0] or sum(map(str.isdigit, token[0])) >= _MIN_DIGIT_COUNT
    ]


def redact_id_tokens(text: str) -> str:
    """Return `text` with a bullet for each character of an ID-like token, so offsets still hold."""
    characters = list(text)
    for token in find_id_tokens(text):
        characters[token.start() : token.end()] = REDACTED[0] * len(token[0])
    return "".join(characters)
