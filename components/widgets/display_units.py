"""Conversion between a stored number and its input box: 0.3 is entered as 30 (%)."""

from typing import TypeVar

from components.widgets.markdown import escape_markdown
from explainers.core.settings import GlossaryEntry
from explainers.utils.i18n import translate

Number = TypeVar("Number", float, float | None)


def to_display_unit(stored_value: Number, factor: int) -> Number:
    """Return `stored_value` times `factor`, without binary rounding noise."""
    if stored_value is None or factor == 1:
        return stored_value
    return float(f"{stored_value * factor:.15g}")


def from_display_unit(displayed_value: Number, factor: int) -> Number:
    """Return `displayed_value` divided by `factor`, without binary rounding noise."""
    if displayed_value is None or factor == 1:
        return displayed_value
    return float(f"{displayed_value / factor:.15g}")


def format_input_label(label: str, entry: GlossaryEntry) -> str:
    """Return the Markdown `label` of a number input, followed by the escaped unit of `entry`."""
    unit = "%" if entry.format == "percent" else entry.unit
    if not unit:
        return label
    return translate("{column} ({unit})", column=label, unit=escape_markdown(unit))
