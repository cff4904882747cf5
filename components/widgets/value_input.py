"""An input for one cell of the table: a number, a category, a date or text. Each may be blank."""

import datetime as dt
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st

from components.widgets.display_units import format_input_label, from_display_unit
from components.widgets.markdown import escape_markdown
from components.widgets.option_labels import get_value_labels
from explainers.analysis.recourse.feature_encoding import MAX_DISCRETE_VALUES, get_column_encoding
from explainers.analysis.recourse.what_if import is_same_value
from explainers.core.feature_stats import get_column_stats
from explainers.core.filters import MAX_FILTER_VALUES
from explainers.presentation.formatter import StudyFormatter

ValueSetter = Callable[[Any], None]
WidgetBinder = Callable[[Any, ValueSetter], dict[str, Any]]  # a partial of `bind_widget`


def render_value_input(
    formatter: StudyFormatter,
    column: str,
    value: Any,
    set_value: ValueSetter,
    bind: WidgetBinder,
    disabled: bool,
) -> None:
    """Render the input that suits `column`, displaying `value`.

    `set_value` receives the entered value in the table's type and unit, or None if it is blank.
    """
    stats = get_column_stats(formatter.study, column)
    is_coded = not formatter.is_ordered(column) and len(stats.values) <= MAX_DISCRETE_VALUES
    cell_input = _CellInput(formatter, column, value, set_value, bind, disabled)
    if column in formatter.study.model_data.text_features:
        cell_input.render_text()
    elif stats.kind == "date":
        cell_input.render_date(stats.values)
    elif stats.kind == "category" or is_coded:
        cell_input.render_category(stats.values)
    else:
        cell_input.render_number()


@dataclass(frozen=True)
class _CellInput:
    formatter: StudyFormatter
    column: str
    value: Any
    set_value: ValueSetter
    bind: WidgetBinder
    disabled: bool

    @property
    def label(self) -> str:
        return escape_markdown(self.formatter.get_column_label(self.column))

    def render_text(self) -> None:
        text = "" if pd.isna(self.value) else self.value
        visible_text = self.formatter.redact_text(self.column, text)
        is_redacted = visible_text != text  # an edit would replace the IDs with their redaction
        binding = self.bind(visible_text, self.set_value)
        st.text_area(self.label, disabled=self.disabled or is_redacted, **binding)

    def render_number(self) -> None:
        entry = self.formatter.get_glossary_entry(self.column)
        factor = entry.display_factor
        encoding = get_column_encoding(self.formatter.study, self.column)

        def set_number(number: float | None) -> None:
            self.set_value(from_display_unit(number, factor))

        if pd.isna(self.value) or math.isinf(self.value):
            displayed_value = None
            placeholder = self.formatter.format_value(self.column, self.value)
        else:
            displayed_value = _round_for_display(float(self.value) * factor)
            placeholder = None
        st.number_input(
            format_input_label(self.label, entry),
            value=None,
            step=float(factor * (encoding.round_step if encoding else 1)),
            format="%.15g",
            placeholder=placeholder,
            disabled=self.disabled,
            **self.bind(displayed_value, set_number),
        )

    def render_category(self, observed_values: pd.Index) -> None:
        """List the most frequent values, then the other categories that the model knows."""
        encoding = get_column_encoding(self.formatter.study, self.column)
        if encoding is None or encoding.categories is None:
            categories = observed_values
        else:
            categories = encoding.categories
        options = [*categories[:MAX_FILTER_VALUES].tolist(), None]
        if not any(is_same_value(self.value, option) for option in options):
            options.append(self.value)
        selected_index = next(
            index for index, option in enumerate(options) if is_same_value(self.value, option)
        )
        st.selectbox(
            self.label,
            range(len(options)),
            format_func=get_value_labels(self.formatter, self.column, options).__getitem__,
            disabled=self.disabled,
            **self.bind(selected_index, lambda index: self.set_value(options[index])),
        )

    def render_date(self, observed_values: pd.Index) -> None:
        """Edit the date only, keeping the time of day and the time zone."""
        is_missing = pd.isna(self.value)

        def set_date(day: dt.date | None) -> None:
            if day is None:
                self.set_value(None)
                return
            time_of_day = dt.time() if is_missing else self.value.time()
            time_zone = getattr(observed_values, "tz", None)
            self.set_value(pd.Timestamp(dt.datetime.combine(day, time_of_day, time_zone)))

        st.date_input(
            self.label,
            value=None,
            min_value=dt.date.min,
            max_value=dt.date.max,
            format="YYYY-MM-DD",
            disabled=self.disabled,
            **self.bind(None if is_missing else self.value.date(), set_date),
        )


def _round_for_display(number: float) -> float:
    """Round to six significant digits, or to two decimals from 10,000 upward."""
    return float(f"{number:.6g}") if abs(number) < 1e4 else round(number, 2)
