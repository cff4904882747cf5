"""Numeric inputs with cells such as 12%, which a model may have been fitted on as 12 or 0.12."""

from dataclasses import replace

import pandas as pd

from explainers.core.parse_report import add_note, append_parse_hint, get_current_report
from explainers.core.settings import ParseOptions, PercentUnit
from explainers.io.matching.ambiguous_numbers import select_plausible_values
from explainers.io.matching.table_loading import MatchedTable
from explainers.models.model import Model
from explainers.utils.array_types import Floats
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.quoting import quote_value


def resolve_percent_columns(
    table: MatchedTable, model: Model, options: ParseOptions
) -> tuple[MatchedTable, dict[str, PercentUnit]]:
    """Return `table` with its percentages in the model's unit, and the unit of each such column.

    `read_table` has read 12% as 12 in each column that `options.percent` does not name.
    """
    units = dict(options.percent)
    names = [name for name in get_current_report().percent_columns if name not in units]
    if not names:
        return table, units
    frame: pd.DataFrame = table.frame.copy(deep=False)
    for name in names:
        numbers = frame[name].to_numpy(float)
        candidates: dict[PercentUnit, Floats] = {"number": numbers, "fraction": numbers / 100}
        if (
            unit := select_plausible_values(name, candidates, model, frame[table.features])
        ) is None:
            message = translate(
                "{column} holds percentages, and nothing shows whether the model reads 12% as the "
                "number 12 or as the fraction 0.12.",
                column=quote_value(name),
            )
            raise InputError(append_parse_hint(message, f"percent: {{{name}: fraction}}"))
        units[name] = unit
        if unit == "fraction":
            frame[name] = candidates[unit]
        add_note(
            translate(
                "In {column}, {value} is read as {number}, which fits the model's range.",
                column=quote_value(name),
                value=quote_value("12%"),
                number="12" if unit == "number" else "0.12",
            )
        )
    return replace(table, frame=frame), units
