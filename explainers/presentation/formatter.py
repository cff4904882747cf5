"""Format a study's rows, columns, values and predictions, using its wording and glossary."""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from explainers.backends.attributions import get_additive_scale
from explainers.backends.scales import Unit
from explainers.core.feature_groups import FeatureGroups, get_feature_groups
from explainers.core.feature_stats import get_column_stats, is_ordered_column
from explainers.core.settings import GlossaryEntry, Label
from explainers.core.study import Study
from explainers.presentation import column_names, default_wording, number_formats
from explainers.presentation.number_formats import Number
from explainers.presentation.redaction import REDACTED, redact_id_tokens
from explainers.utils.i18n import translate, translate_plural

_MAX_EXCERPT_LENGTH = 32  # characters of a free-text value
_MAX_UNIT_SYMBOL_LENGTH = 3  # a symbol such as "lbs" has no singular

_EMPTY_ENTRY = GlossaryEntry()


class HiddenGlossaryEntry(GlossaryEntry):
    """The entry of a column whose values must not be shown."""


class RedactedGlossaryEntry(GlossaryEntry):
    """The entry of a text column whose ID-like tokens must not be shown."""


@dataclass(frozen=True)
class StudyFormatter:
    """Produces display text for one study. All results are plain, unescaped text.

    Attributes:
        study: The study.
        background_formatter: For out-of-sample rows, the background study's formatter, whose
            `phrase_cache` is reused.
        phrase_cache: The results of `get_column_phrases`, by column.
    """

    study: Study
    background_formatter: "StudyFormatter | None" = None
    phrase_cache: dict[str, Any] = field(default_factory=dict, compare=False)

    # Rows

    @cached_property
    def row_noun(self) -> str:
        """The noun for one row: "customer"."""
        wording = self.study.settings.wording
        if wording.row or wording.rows:
            return wording.row or column_names.singularize(self.plural_row_noun)
        background = self.study.background
        return default_wording.infer_row_noun(
            background.id_column, background.table_name, tuple(background.table.columns)
        )

    @cached_property
    def plural_row_noun(self) -> str:
        """The noun for several rows: "customers"."""
        return self.study.settings.wording.rows or column_names.pluralize(self.row_noun)

    def get_row_id(self, row_index: int) -> str | None:
        """Return the ID of the row at `row_index`, or None if it has none."""
        return self.get_row_ids([row_index])[0]

    def get_row_ids(self, row_indices: list[int]) -> list[str | None]:
        """Return `get_row_id` of each of `row_indices`, in one table lookup."""
        if self.study.id_column is None:
            return [None] * len(row_indices)
        ids = self._id_array.take(np.asarray(row_indices, int)).tolist()
        return [None if pd.isna(row_id) else number_formats.format_code(row_id) for row_id in ids]

    def format_row_name(self, row_index: int) -> str:
        """Return a row's name for a sentence: "customer 7590-VHVEG" or "the customer in row 12"."""
        return self.format_row_names([row_index])[0]

    def format_row_names(self, row_indices: list[int]) -> list[str]:
        """Return `format_row_name` of each of `row_indices`, in one table lookup."""
        return list(map(self._format_row_reference, row_indices, self.get_row_ids(row_indices)))

    # Columns

    @cached_property
    def feature_groups(self) -> FeatureGroups:
        """The features and groups that receive an attribution."""
        return get_feature_groups(self.study)

    def is_group(self, name: str) -> bool:
        """Return whether `name` is a group of several features."""
        return len(self.feature_groups.members.get(name, ())) > 1

    def is_hidden(self, column: str) -> bool:
        """Return whether the values of `column` must not be shown."""
        return isinstance(self.get_glossary_entry(column), HiddenGlossaryEntry)

    def is_ordered(self, column: str) -> bool:
        """Return whether `column` holds quantities or dates. A group never does."""
        return not self.is_group(column) and is_ordered_column(self.study, column)

    def get_glossary_entry(self, column: str) -> GlossaryEntry:
        """Return the glossary entry of `column`, or an empty one."""
        return self.study.settings.glossary.get(column, _EMPTY_ENTRY)

    def get_column_label(self, column: str) -> str:
        """Return the glossary label of `column`, or else its name, for a chart or a table."""
        return self.get_glossary_entry(column).label or column

    def format_column_in_sentence(self, column: str) -> str:
        """Return `column` for use in a sentence: "monthly charges" for `MonthlyCharges`."""
        label = column if self.is_group(column) else self.get_glossary_entry(column).label
        if not label:
            return column_names.humanize_name(column_names.split_unit_suffix(column)[0])
        first_word = label.split(" ")[0]
        is_sentence_case = first_word.istitle() and label[1:] == label[1:].lower()
        return label.lower() if is_sentence_case else label

    def format_axis_title(self, column: str) -> str:
        """Return the label and the unit that `strip_unit` removes from ticks: "age (years)"."""
        label = self.get_column_label(column)
        unit = self._get_strippable_unit(column)
        return translate("{column} ({unit})", column=label, unit=unit) if unit else label

    # Values

    def format_value(self, column: str, value: Any) -> str:
        """Return a `value` of `column`, with the glossary's format, unit and value labels.

        A float is rounded for display. A `Decimal` keeps all its digits.
        """
        if self.is_group(column):
            feature_count = len(self.feature_groups.members[column])
            return translate_plural("{count} column", "{count} columns", feature_count)
        if pd.isna(value):
            return translate("missing")
        if self.is_hidden(column):
            return REDACTED
        if column in self.study.model_data.text_features:
            return self._format_excerpt(column, value)
        if label := default_wording.get_value_label(self.get_glossary_entry(column), value):
            return label
        if isinstance(value, pd.Timestamp):
            return str(value.date()) if value == value.normalize() else f"{value:%Y-%m-%d %H:%M}"
        if isinstance(value, bool) or not isinstance(value, int | float | np.number | Decimal):
            return str(value)
        return self._format_numeric_value(column, value)

    def format_range_bounds(self, column: str, start: Any, end: Any) -> tuple[str, str]:
        """Return two values to join with "to", with the unit stated once: "19" and "78 years"."""
        start_text = self.format_value(column, start)
        end_text = self.format_value(column, end)
        if start_text != end_text and self.strip_unit(column, end_text) != end_text:
            start_text = self.strip_unit(column, start_text)
        return start_text, end_text

    def format_range(self, column: str, low: Any, high: Any) -> str:
        """Return a range such as "19 to 78 years", or one value if both bounds print the same."""
        low_text, high_text = self.format_range_bounds(column, low, high)
        if low_text == high_text:
            return low_text
        return translate("{low} to {high}", low=low_text, high=high_text)

    def strip_unit(self, column: str, text: str) -> str:
        """Remove the unit from a result of `format_value`: "19" for "19 years"."""
        if unit := self._get_strippable_unit(column):
            spellings = "|".join(map(re.escape, (unit, column_names.singularize(unit))))
            return re.sub(rf"(?<=\d) ?(?:{spellings})$", "", text)
        return text

    def redact_text(self, column: str, text: str) -> str:
        """Return a cell of the text column `column` as it may be shown. Its length is unchanged."""
        is_redacted = isinstance(self.get_glossary_entry(column), RedactedGlossaryEntry)
        return redact_id_tokens(text) if is_redacted else text

    def round_column_for_display(self, column: str, values: pd.Series) -> pd.Series:
        """Return `values` rounded to the digits that `format_value` prints."""
        is_rounded = self.is_ordered(column) and self.get_glossary_entry(column).format != "plain"
        if is_rounded and pd.api.types.is_float_dtype(values):
            return pd.Series(number_formats.round_for_display(values.to_numpy(dtype=float)))
        return values

    # Model outputs

    @property
    def outcome_name(self) -> str:
        """The name of what is predicted: "churn", "Gentoo", "median house value"."""
        if name := self.study.settings.wording.outcome:
            return name
        if self.study.outcome is not None:
            return self.format_class(self.study.outcome)
        return default_wording.format_target_name(self.study) or translate("value")

    def format_class(self, label: Label) -> str:
        """Return the display name of the model's class `label`."""
        return default_wording.format_class_name(self.study, label)

    def get_output_label(self, unit: Unit) -> str:
        """Return the name of the output in `unit`, to follow "the": "chance of churn"."""
        scale = self._get_scale(unit)
        if self.study.outcome is None:
            if scale == "prediction":
                return translate("predicted {outcome}", outcome=self.outcome_name)
            if scale == "log":
                return translate("log of the predicted {outcome}", outcome=self.outcome_name)
            return translate("raw score for {outcome}", outcome=self.outcome_name)
        outcome = default_wording.format_class_in_sentence(self.study, self.study.outcome)
        match scale:
            case "score":
                return translate("score")
            case "log-odds":
                return translate("log-odds of {outcome}", outcome=outcome)
            case "probability" if self.study.model.has_predict_proba:
                return translate("chance of {outcome}", outcome=outcome)
            case "probability":
                return translate("rate of decisions for {outcome}", outcome=outcome)
        return translate("raw score for {outcome}", outcome=outcome)

    def format_prediction(self, prediction: Number, unit: Unit) -> str:
        """Return `prediction`, which is in `unit`: "31%", "612", "206,856"."""
        match self._get_scale(unit):
            case "probability":
                return number_formats.format_probability(prediction)
            case "prediction" if self.get_display_factor(unit) == 100:
                return number_formats.format_percent(prediction)
            case "prediction":
                target_unit = default_wording.get_target_entry(self.study).unit
                return append_unit(number_formats.format_number(prediction), target_unit)
        return number_formats.format_number(prediction)

    def format_delta(self, delta: Number, unit: Unit) -> str:
        """Return a signed difference of predictions, without a unit: "+13" for probability 0.13."""
        if self.get_display_factor(unit) == 100:
            delta = number_formats.to_percent(delta)
        return number_formats.format_signed(delta)

    def get_delta_unit(self, unit: Unit) -> str:
        """Return the unit of `format_delta`, such as "percentage points", or "" if unknown."""
        if self.get_display_factor(unit) == 100:
            return translate("percentage points")
        match self._get_scale(unit):
            case "score":
                return translate("score points")
            case "log-odds":
                return translate("log-odds")
            case "prediction":
                return default_wording.get_target_entry(self.study).unit or ""
        return ""

    def get_display_factor(self, unit: Unit) -> int:
        """Return the multiplier for displaying outputs in `unit`: 100 for percentages, else 1."""
        scale = self._get_scale(unit)
        if scale == "prediction":
            return default_wording.get_target_entry(self.study).display_factor
        return 100 if scale == "probability" else 1

    @cached_property
    def _id_array(self) -> Any:
        return self.study.table[self.study.id_column].array

    def _format_row_reference(self, row_index: int, row_id: str | None) -> str:
        if row_id is None and not self.study.has_row_numbers:
            return translate("this {row}", row=self.row_noun)
        if self.row_noun == translate("row"):  # "row 12" always means a position
            if row_id is None:
                return translate("row {position}", position=row_index)
            return translate("the row with ID {id}", id=row_id)
        if row_id is None:
            return translate("the {row} in row {position}", row=self.row_noun, position=row_index)
        return translate("{row} {id}", row=self.row_noun, id=row_id)

    def _format_excerpt(self, column: str, text: str) -> str:
        excerpt = " ".join(self.redact_text(column, text).split()) or translate("no text")
        if len(excerpt) <= _MAX_EXCERPT_LENGTH:
            return excerpt
        return excerpt[: _MAX_EXCERPT_LENGTH - 1].rstrip() + "…"

    def _format_numeric_value(self, column: str, value: Any) -> str:
        # Out-of-sample booleans are stored as numbers if one of them is missing.
        if value in (0, 1) and self._is_boolean_feature(column):
            return str(bool(value))
        entry = self.get_glossary_entry(column)
        is_rounded = isinstance(value, Decimal)
        rounded = value if is_rounded else float(number_formats.round_for_display(value))
        if entry.format == "percent":
            text = number_formats.format_percent(rounded)
        elif entry.format == "plain" or self._has_codes_or_years(column):
            text = number_formats.format_plain_number(value)
        else:
            text = number_formats.format_number(rounded, digits=6)
        return append_unit(text, entry.unit)

    def _get_strippable_unit(self, column: str) -> str | None:
        unit = self.get_glossary_entry(column).unit
        return None if unit == "%" else unit

    def _get_scale(self, unit: Unit) -> str:
        if unit == "additive":
            return get_additive_scale(self.study)
        if unit == "score":
            return "score"
        return "prediction" if self.study.outcome is None else "probability"

    def _is_boolean_feature(self, column: str) -> bool:
        values = self.study.background.model_data.column_arrays.get(column)
        return values is not None and values.dtype.kind == "b"

    def _has_codes_or_years(self, column: str) -> bool:
        if column not in self.study.model_data.rows.columns:
            return column == self.study.id_column
        stats = get_column_stats(self.study, column)
        return stats.kind == "category" or stats.is_year


def append_unit(amount: str, unit: str | None) -> str:
    """Return the formatted number `amount` followed by `unit`: "3 years", "1 year", "4%"."""
    if not unit:
        return amount
    if unit == "%":
        return translate("{number}%", number=amount)
    is_one = amount.lstrip(f"+{number_formats.MINUS}") == "1"
    if is_one and len(unit) > _MAX_UNIT_SYMBOL_LENGTH:
        unit = column_names.singularize(unit)
    if unit == translate("percentage points"):  # Chinese inserts a measure word
        return translate("{amount} percentage points", amount=amount)
    return translate("{amount} {unit}", amount=amount, unit=unit)
