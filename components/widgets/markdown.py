"""Escaping of user text for the Streamlit elements that parse Markdown."""

import re
from collections.abc import Iterable

# ASCII punctuation, except four characters without syntax: screen readers announce the escapes.
_PUNCTUATION = re.compile(r"(?![,;?%])[!-/:-@\[-`{-~]")

# Streamlit converts text to links, arrows, dashes and icons after it has removed the escapes.
# This matches a position inside each such pattern, where an invisible word joiner breaks it.
_SUBSTITUTION_BREAKPOINTS = re.compile(
    r"(?<=<)(?=[-=])|(?<=-)(?=[->])|(?<=[>~])(?==)|(?<=:)(?=//|[\w+-]+[:/])|(?<=www)(?=\.)|(?<=@)",
    re.IGNORECASE,
)


def escape_markdown(text: object) -> str:
    """Return `text` as one line of Markdown that renders literally."""
    single_line = " ".join(str(text).split())
    with_joiners = _SUBSTITUTION_BREAKPOINTS.sub("\N{WORD JOINER}", single_line)
    return _PUNCTUATION.sub(r"\\\g<0>", with_joiners)


def escape_markdown_lines(lines: Iterable[object]) -> str:
    """Escape each of `lines`, and join them with Markdown line breaks."""
    return "  \n".join(map(escape_markdown, lines))
