"""Reference lines: user-defined values that are marked on the dependence plots."""

from dataclasses import dataclass
from typing import Any

from explainers.core.feature_stats import get_column_stats
from explainers.core.settings import Label
from explainers.core.study import Study
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate


@dataclass(frozen=True)
class ReferenceLine:
    """A line at `value` of `column`; or, if `column` is None, at a prediction for `outcome`."""

    value: Any
    label: str = ""
    column: str | None = None
    outcome: Label | None = None

    def applies_to(self, study: Study, column: str) -> bool:
        """Return whether the line is drawn on the plot of `column`."""
        return self.column == column or (self.column is None and self.outcome == study.outcome)


def validate_reference_line(study: Study, line: ReferenceLine) -> ReferenceLine:
    """Return `line`. Raises `InputError` if its value is outside the range of its axis."""
    if line.column is None:
        if study.outcome is not None and not 0 <= line.value <= 1:
            raise InputError(
                translate("A chance lies between 0% and 100%. Give a value in that range.")
            )
        return line
    stats = get_column_stats(study, line.column)
    if not stats.non_null_count or not stats.values[0] <= line.value <= stats.values[-1]:
        raise InputError(
            translate(
                'That value is outside the range of "{column}". Give one that is on its axis.',
                column=line.column,
            )
        )
    return line
