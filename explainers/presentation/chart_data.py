"""Helpers for building `Chart.data`: unrounded numbers under display names and units."""

from typing import Any

import pandas as pd

from explainers.backends.scales import Unit
from explainers.presentation.column_names import capitalize_first
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate


def build_table(*columns: tuple[str, Any]) -> pd.DataFrame:
    """Return a frame of (heading, values) pairs. Headings may repeat, as some are user-supplied."""
    table = pd.DataFrame({index: list(values) for index, (_, values) in enumerate(columns)})
    return table.set_axis([heading for heading, _ in columns], axis=1)


def format_prediction_heading(formatter: StudyFormatter, unit: Unit) -> str:
    """Return the heading of a column of predictions in `unit`: "Chance of default (%)"."""
    heading = capitalize_first(formatter.get_output_label(unit))
    is_percent = formatter.get_display_factor(unit) == 100
    return format_heading_with_unit(heading, "%" if is_percent else "")


def format_heading_with_unit(heading: str, unit: str) -> str:
    """Return `heading` followed by `unit` in parentheses, unless `unit` is empty."""
    return translate("{heading} ({unit})", heading=heading, unit=unit) if unit else heading
