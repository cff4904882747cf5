"""Measure, truncate and wrap labels. Widths are in character cells; a CJK character takes two."""

import functools
import re

from explainers.presentation.theme import escape_plotly_text

# A line may break after a space or a hyphen, and after a Chinese character with its punctuation.
_UNBREAKABLE_RUN_PATTERN = re.compile(
    r"[^\s\u4e00-\u9fff-]+-*\s*|[\u4e00-\u9fff][\u3001\uff09\uff0c”]*\s*|\S\s*"
)


def get_display_width(text: str) -> int:
    """Return the width of `text` in character cells. A combining mark has no width."""
    return len(text) if text.isascii() else sum(map(_get_character_width, text))


def truncate_text(text: str, max_width: int) -> str:
    """Return `text` if it fits `max_width`, otherwise a prefix and an ellipsis."""
    if get_display_width(text) <= max_width:
        return text
    return _take_prefix(text, max_width - 1).rstrip() + "…"


def split_at_break_opportunities(text: str) -> list[str]:
    """Split `text` at each line-break opportunity. A token keeps its trailing space."""
    return _UNBREAKABLE_RUN_PATTERN.findall(" ".join(text.split()))


def wrap_text(text: str, max_width: int, max_lines: int) -> list[str]:
    """Wrap `text` into at most `max_lines`. Long words are broken; the last line is truncated."""
    lines = [""]
    for token in split_at_break_opportunities(text):
        overflows = get_display_width(lines[-1] + token.rstrip()) > max_width
        if lines[-1] and overflows and len(lines) < max_lines:
            lines.append("")
        lines[-1] += token
        while get_display_width(lines[-1].rstrip()) > max_width and len(lines) < max_lines:
            prefix = _take_prefix(lines[-1], max_width)
            lines[-1:] = [prefix, lines[-1].removeprefix(prefix)]
    return [truncate_text(line.strip(), max_width) for line in lines if line.strip()]


def format_wrapped_label(text: str, max_width: int, max_lines: int = 2) -> str:
    """Return `text` wrapped, and escaped for Plotly."""
    return "<br>".join(map(escape_plotly_text, wrap_text(text, max_width, max_lines)))


def format_truncated_label(text: str, max_width: int) -> str:
    """Return `text` truncated to one line, and escaped for Plotly."""
    return escape_plotly_text(truncate_text(text, max_width))


@functools.cache
def _get_character_width(character: str) -> int:
    if character.isascii():
        return 1
    from wcwidth import wcwidth  # deferred: it loads large Unicode tables

    return max(0, int(wcwidth(character)))  # a control character gives -1


def _take_prefix(text: str, max_width: int) -> str:
    """Return the longest prefix that fits `max_width`, but at least one character."""
    width = 0
    for index, character in enumerate(text):
        width += _get_character_width(character)
        if width > max_width:
            return text[: max(index, 1)]
    return text
