"""Redaction of row IDs in existing slides, for presenter mode."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from explainers.core.study import Study
from explainers.export.slides import Slide
from explainers.presentation import column_names
from explainers.presentation.chart import Chart
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.redaction import REDACTED, find_id_tokens, redact_id_tokens
from explainers.presentation.study_redaction import find_identifier_columns, redact_ids
from explainers.presentation.theme import escape_plotly_text
from explainers.utils.i18n import translate

_WORD_START = r"(?<![0-9A-Za-z])"
_WORD_END = r"(?![0-9A-Za-z])"  # "house 12" must not match in "house 123"
_MIN_NUMERIC_ID_LENGTH = 4  # a shorter number in a note is more likely a count


@dataclass(frozen=True)
class SlideRedaction:
    """The replacements that remove IDs from one slide. They survive later changes of wording."""

    replacements: dict[str, str] = field(default_factory=dict)  # row name -> name without its ID
    hides_slide: bool = False  # the slide shows an ID feature in a form that cannot be matched
    user_entered_ids: dict[str, str] = field(default_factory=dict)  # in the title or the note

    def apply(self, slide: Slide) -> Slide:
        """Return `slide` with rows named by position, or a placeholder if `hides_slide`."""
        if self.hides_slide:
            reason = translate("It may show an ID. Pin it again while presenting.")
            return Slide(translate("Hidden while presenting"), (reason,))
        fields = _get_text_fields(slide)
        if self.replacements:
            fields = _rewrite_strings(fields, _make_replacer(self.replacements))
        if self.user_entered_ids:
            replace_ids = _make_replacer(self.user_entered_ids)
            fields |= {name: replace_ids(fields[name]) for name in ("title", "note")}
        return replace(slide, **fields)

    def add_user_entered_ids(self, study: Study, text: str) -> "SlideRedaction":
        """Return a copy that also redacts the IDs of `study` that occur in the user's `text`."""
        if not text:
            return self
        user_entered_ids = dict(self.user_entered_ids)
        for column in find_identifier_columns(study):
            formatter = StudyFormatter(replace(study, id_column=column))
            row_ids = formatter.get_row_ids(list(range(len(study.table))))
            folded_ids = {row_id.lower() for row_id in row_ids if row_id}
            for row_id in _find_substrings(folded_ids, text.lower()):
                if len(row_id) >= _MIN_NUMERIC_ID_LENGTH or not row_id.isdecimal():
                    pattern = f"{_WORD_START}{re.escape(row_id)}{_WORD_END}"
                    user_entered_ids |= dict.fromkeys(
                        re.findall(pattern, text, re.IGNORECASE), REDACTED
                    )
        return replace(self, user_entered_ids=user_entered_ids)


def build_slide_redaction(
    study: Study, slide: Slide, chart: Chart | None, segment_column: str | None = None
) -> SlideRedaction:
    """Return the redaction for a `slide` that was just built from `study` and `chart`.

    `segment_column` is the column of the segment that the slide describes, if any.
    """
    identifier_columns = find_identifier_columns(study)
    if segment_column in identifier_columns:
        return SlideRedaction(hides_slide=True)
    formatter = StudyFormatter(study)
    ids = formatter.get_row_ids(list(range(len(study.table)))) if study.id_column else []
    unique_ids = set(filter(None, ids))
    slide_text = "\n".join([slide.title, *slide.sentences, slide.caption, slide.note])
    # A cell that is a bare ID belongs to a point's hover text, which a slide does not keep.
    chart_text = "\n".join(_collect_strings(chart) - unique_ids) if chart else ""
    text = f"{slide_text}\n{chart_text}"
    for name in identifier_columns:
        if name in study.features and not formatter.is_hidden(name):
            searched_text = slide_text if chart and name in chart.undrawn_features else text
            labels = formatter.get_column_label(name), formatter.format_column_in_sentence(name)
            if any(_has_word(searched_text, label) for label in labels):
                return SlideRedaction(hides_slide=True)
    if _get_free_text_replacements(study, chart_text):  # the figure may have cut or wrapped them
        return SlideRedaction(hides_slide=True)
    text_replacements = _get_free_text_replacements(study, slide_text)
    if study.id_column is None:
        return SlideRedaction(text_replacements)
    visible_ids = _find_substrings(unique_ids, text)
    row_indices = [row_index for row_index, row_id in enumerate(ids) if row_id in visible_ids]
    pairs = zip(
        formatter.format_row_names(row_indices),
        StudyFormatter(redact_ids(study)).format_row_names(row_indices),
        strict=True,
    )
    return SlideRedaction(
        text_replacements
        | {
            escape(apply_case(name)): escape(apply_case(redacted_name))
            for name, redacted_name in pairs
            for apply_case in (str, column_names.capitalize_first)
            for escape in (escape_plotly_text, str)
        }
    )


def _get_free_text_replacements(study: Study, slide_text: str) -> dict[str, str]:
    """Return a redaction for each ID-like token in `slide_text` that a text column contains."""
    return {
        token: redact_id_tokens(token)
        for token in {match[0] for match in find_id_tokens(slide_text)}
        for column in study.model_data.text_features
        if study.model_data.rows[column].str.contains(token, regex=False).any()
    }


def _make_replacer(replacements: dict[str, str]) -> Callable[[str], str]:
    longest_first = sorted(replacements, key=len, reverse=True)
    pattern = re.compile(f"(?:{'|'.join(map(re.escape, longest_first))}){_WORD_END}")
    return lambda text: pattern.sub(lambda match: replacements[match[0]], text)


def _get_text_fields(slide: Slide) -> dict[str, Any]:
    names = ("title", "sentences", "figure", "caption", "note")
    return {name: getattr(slide, name) for name in names}


def _find_substrings(ids: set[str], text: str) -> set[str]:
    """Return the `ids` that occur in `text`, in one pass for each distinct ID length."""
    lengths = set(map(len, ids))
    return ids.intersection(
        text[start : start + length] for length in lengths for start in range(len(text))
    )


def _has_word(text: str, word: str) -> bool:
    pattern = f"{_WORD_START}{re.escape(word)}{_WORD_END}"
    return re.search(pattern, text, re.IGNORECASE) is not None


def _collect_strings(chart: Chart) -> set[str]:
    """Return the headings and the text cells of `chart.data`."""
    cells = [*chart.data.columns, *chart.data.select_dtypes(exclude="number").to_numpy().ravel()]
    return {cell for cell in cells if isinstance(cell, str)}


def _rewrite_strings(node: Any, rewrite: Callable[[str], str]) -> Any:
    if isinstance(node, dict):
        return {key: _rewrite_strings(value, rewrite) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return type(node)(_rewrite_strings(value, rewrite) for value in node)
    return rewrite(node) if isinstance(node, str) else node
