import pytest
from hypothesis import given
from hypothesis import strategies as st

from explainers.presentation.text_layout import get_display_width, truncate_text, wrap_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [("income", 6), ("信用卡", 6), ("é…", 2), ("e\N{COMBINING ACUTE ACCENT}", 1), ("", 0)],
)
def test_get_display_width_counts_character_cells(text, expected):
    assert get_display_width(text) == expected


def test_truncate_text_keeps_combining_mark_with_its_base():
    accented = "e\N{COMBINING ACUTE ACCENT}"
    assert truncate_text(accented * 5, 3) == accented * 2 + "…"


@given(st.text("ab -_信用，"), st.integers(4, 12), st.integers(1, 3))
def test_wrap_text_respects_limits_and_marks_truncation(text, max_width, max_lines):
    lines = wrap_text(text, max_width, max_lines)
    assert len(lines) <= max_lines
    assert all(get_display_width(line) <= max_width for line in lines)
    wrapped = "".join(lines).replace(" ", "")
    original = text.replace(" ", "")
    assert wrapped == original or (wrapped.endswith("…") and original.startswith(wrapped[:-1]))
