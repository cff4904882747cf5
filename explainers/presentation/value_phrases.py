"""A feature's value as a phrase: "a tenure of 1", "3 late payments", "housing being “own”"."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from explainers.core.feature_stats import FeatureStats, get_column_stats
from explainers.core.filters import CategoryFilter
from explainers.core.settings import GlossaryEntry
from explainers.presentation import column_names
from explainers.presentation.captions import format_segment_condition
from explainers.presentation.formatter import StudyFormatter, append_unit
from explainers.utils.i18n import translate

_MAX_CODE_VALUES = 5  # with more distinct values, a name such as `LIMIT_BAL` is a quantity
_MAX_COUNT_VALUE = 100  # above this, a plural such as "savings" is an amount and not a count


@dataclass(frozen=True)
class ColumnPhrases:
    """Builds phrases about one column. None of them needs agreement with a verb."""

    formatter: StudyFormatter
    column: str

    def format_noun_phrase(self, value: Any) -> str:
        """Return the column and `value`, to follow "because of". A group gives only its name."""
        if self.formatter.is_group(self.column):
            return self._name
        if pd.isna(value):
            return translate("a missing value for {column}", column=self._name)
        if self.column in self.formatter.study.model_data.text_features:
            return translate("the wording of the {column}", column=self._name)
        if self.formatter.is_hidden(self.column):
            return translate("the {column}", column=self._name)
        text = self.formatter.format_value(self.column, value)
        if self._entry.phrase:
            return self._entry.phrase.replace("{value}", text)
        if self._is_quantity:
            return self._format_quantity_phrase(value, text)
        if self._stats.kind == "date" or column_names.is_numeral(text):
            return translate("{column} being {value}", column=self._name, value=text)
        return translate("{column} being “{value}”", column=self._name, value=text)

    def format_condition(self, value: Any) -> str:
        """Return the column and `value`, to follow "customers": "with 3 late payments"."""
        if pd.isna(value) or not self._is_quantity:
            return format_segment_condition(self.formatter, CategoryFilter(self.column, (value,)))
        if self._is_count and value == 0:
            return translate("with no {noun}", noun=self._name)
        if self._duration_parts or self._is_count or self._article is not None:
            return translate("with {amount}", amount=self.format_noun_phrase(value))
        text = self.formatter.format_value(self.column, value)
        return translate("with {column} at {value}", column=self._name, value=text)

    def format_percentile_rank(self, value: Any) -> str | None:
        """Return a phrase such as "higher than 9 in 10 customers"; None unless `value` is extreme.

        The comparison is strict, so the phrase is true whatever the number of ties.
        """
        if pd.isna(value) or not self._is_quantity or len(self._stats.values) <= 2:
            return None
        rows = self.formatter.plural_row_noun
        fraction_below = self._stats.compute_fraction_below(value)
        fraction_above = self._stats.compute_fraction_above(value)
        if fraction_below >= 0.99:
            return translate("higher than 99 in 100 {rows}", rows=rows)
        if fraction_above >= 0.99:
            return translate("lower than 99 in 100 {rows}", rows=rows)
        for tenths in (9, 8):
            if fraction_below >= tenths / 10:
                return translate("higher than {tenths} in 10 {rows}", tenths=tenths, rows=rows)
            if fraction_above >= tenths / 10:
                return translate("lower than {tenths} in 10 {rows}", tenths=tenths, rows=rows)
        return None

    def _format_quantity_phrase(self, value: Any, text: str) -> str:
        if self._duration_parts:
            unit, activity = self._duration_parts
            duration = append_unit(text, unit)
            return translate("{duration} {activity}", duration=duration, activity=activity)
        if self._is_count:
            if value == 0:
                return translate("having no {noun}", noun=self._name)
            noun = column_names.singularize(self._name) if value == 1 else self._name
            return translate("{count} {noun}", count=text, noun=noun)
        params = {"column": self._name, "value": append_unit(text, self._unit_from_name)}
        match self._article:
            case "a":
                return translate("a {column} of {value}", **params)
            case "an":
                return translate("an {column} of {value}", **params)
            case "":
                return translate("{column} of {value}", **params)
        return translate("{column} being {value}", **params)

    @cached_property
    def _entry(self) -> GlossaryEntry:
        return self.formatter.get_glossary_entry(self.column)

    @cached_property
    def _stats(self) -> FeatureStats:
        return get_column_stats(self.formatter.study, self.column)

    @cached_property
    def _name(self) -> str:
        return self.formatter.format_column_in_sentence(self.column)

    @cached_property
    def _unit_from_name(self) -> str | None:
        """The unit suffix of the column's name, unless the glossary gives a label or a unit."""
        if self._entry.label or self._entry.unit:
            return None
        return column_names.split_unit_suffix(self.column)[1]

    @cached_property
    def _duration_parts(self) -> tuple[str | None, str] | None:
        """For "8 years in the job": the unit (None if the glossary appends one) and the rest."""
        parts = column_names.split_duration(self._name)
        if parts is None:
            return None
        unit, activity = parts
        if self._entry.unit:
            return None, activity
        return None if unit == "time" else parts

    @cached_property
    def _article(self) -> str | None:
        """The article of "{name} of 3", possibly ""; None if "of" cannot follow the name."""
        name = self._name
        is_identifier = re.fullmatch(r"[A-Za-z]\w*", name)
        is_measurement = is_identifier and len(self._stats.values) > _MAX_CODE_VALUES
        is_noun = self._entry.label or column_names.is_natural_language(name) or is_measurement
        if not is_noun or column_names.has_preposition(name) or self._stats.is_year:
            return None
        return column_names.get_indefinite_article(name)

    @cached_property
    def _is_quantity(self) -> bool:
        is_code = self._entry.format == "plain" or self.formatter.is_hidden(self.column)
        is_ordered = self.formatter.is_ordered(self.column)
        return is_ordered and self._stats.kind == "number" and not is_code

    @cached_property
    def _is_count(self) -> bool:
        """Whether the column is a count, as `late_payments` is."""
        stats = self._stats
        is_in_range = (
            stats.is_integer and 0 <= stats.values[0] <= stats.values[-1] <= _MAX_COUNT_VALUE
        )
        has_unit = self._entry.unit or self._entry.format != "number" or self._unit_from_name
        return bool(is_in_range and not has_unit and column_names.is_countable(self._name))


def get_column_phrases(formatter: StudyFormatter, column: str) -> ColumnPhrases:
    """Return the phrases of `column`, memoized on the formatter of the background study."""
    formatter = formatter.background_formatter or formatter
    if column not in formatter.phrase_cache:
        formatter.phrase_cache[column] = ColumnPhrases(formatter, column)
    phrases: ColumnPhrases = formatter.phrase_cache[column]
    return phrases
