"""Charts and tables of the fairness check: rates by group, and the SHAP split of a group gap."""

import numpy as np
import pandas as pd

from explainers.analysis.audit.group_parity import (
    MIN_GROUP_SIZE,
    GroupParity,
    RateEstimate,
)
from explainers.analysis.audit.text import (
    format_group_label,
    format_group_phrase,
    format_rate_estimate,
    get_selection_label,
)
from explainers.analysis.dependence.text import format_change_magnitude
from explainers.backends.attributions import has_slow_attributions
from explainers.core.study import Study
from explainers.presentation import number_formats
from explainers.presentation.basic_plots import BarPanel, plot_bar_panels
from explainers.presentation.chart import Chart
from explainers.presentation.chart_data import build_table
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.theme import Theme
from explainers.utils.i18n import join_sentences, translate

_MAX_FEATURE_BARS = 6


def plot_group_rates(study: Study, parity: GroupParity, theme: Theme) -> Chart:
    """Plot each group's selection rate and, if the target is known, both error rates."""
    formatter = StudyFormatter(study)
    panels = []
    for heading, rates in _get_rates_by_heading(formatter, parity).items():
        values, lows, highs = np.array([rate or [np.nan] * 3 for rate in rates]).T.tolist()
        value_labels = [
            number_formats.format_probability(rate.value) if rate else translate("unknown")
            for rate in rates
        ]
        panels.append(BarPanel(heading, values, value_labels, error_bounds=(lows, highs)))
    labels = [format_group_label(formatter, parity.column, group) for group in parity.groups]
    column = formatter.format_column_in_sentence(parity.column)
    decision = get_selection_label(formatter)
    count = number_formats.format_count(sum(len(group.row_indices) for group in parity.groups))
    if parity.ratio is None:
        title = translate("The rate of “{decision}” by {column}", decision=decision, column=column)
        caption = translate(
            "Whiskers are 95% intervals. Measured on {count} {rows}, in the largest groups of "
            "{min_size} or more.",
            count=count,
            rows=formatter.plural_row_noun,
            min_size=MIN_GROUP_SIZE,
        )
        return plot_bar_panels(theme, labels, panels, title, caption)
    title = translate(
        "By {column}, the lowest rate of “{decision}” is {ratio:.2f} of the highest",
        column=column,
        decision=decision,
        ratio=parity.ratio.value,
    )
    caption = translate(
        "Whiskers are 95% intervals; the ratio's is {low:.2f} to {high:.2f}. Measured on {count} "
        "{rows}, in the largest groups of {min_size} or more.",
        low=parity.ratio.low,
        high=parity.ratio.high,
        count=count,
        rows=formatter.plural_row_noun,
        min_size=MIN_GROUP_SIZE,
    )
    return plot_bar_panels(theme, labels, panels, title, caption)


def build_group_rates_table(study: Study, parity: GroupParity) -> pd.DataFrame:
    """Return the rates of `plot_group_rates`, each with its confidence interval."""
    formatter = StudyFormatter(study)
    return build_table(
        (
            translate("Group"),
            [format_group_label(formatter, parity.column, group) for group in parity.groups],
        ),
        (translate("Rows"), [len(group.row_indices) for group in parity.groups]),
        *(
            (heading, map(format_rate_estimate, rates))
            for heading, rates in _get_rates_by_heading(formatter, parity).items()
        ),
    )


def plot_group_difference(
    study: Study, parity: GroupParity, differences: pd.Series, theme: Theme
) -> Chart:
    """Plot `differences`, the `decompose_group_difference` of the first and last groups."""
    formatter = StudyFormatter(study)
    first, second = parity.groups[0], parity.groups[-1]
    labels = list(map(formatter.get_column_label, differences.index[:_MAX_FEATURE_BARS]))
    values = list(differences[:_MAX_FEATURE_BARS])
    if len(differences) > _MAX_FEATURE_BARS:
        labels.append(translate("All other columns"))
        values.append(differences[_MAX_FEATURE_BARS:].sum())
    positive_color, negative_color = theme.get_attribution_colors(
        study.settings.wording.outcome_is, "prediction"
    )
    panel = BarPanel(
        translate("Part of the gap"),
        [value * formatter.get_display_factor("prediction") for value in values],
        [formatter.format_delta(value, "prediction") for value in values],
        colors=[positive_color if value > 0 else negative_color for value in values],
    )
    title = translate(
        "The largest part of a gap of {difference} comes from {column}",
        difference=format_change_magnitude(formatter, differences.sum(), "prediction"),
        column=formatter.format_column_in_sentence(
            (differences * np.sign(differences.sum())).idxmax()
        ),
    )
    caption = translate(
        "The mean {quantity} of {rows} {first}, less that of those {second}.",
        quantity=formatter.get_output_label("prediction"),
        rows=formatter.plural_row_noun,
        first=format_group_phrase(formatter, parity.column, first),
        second=format_group_phrase(formatter, parity.column, second),
    )
    if has_slow_attributions(study) or parity.is_sample:
        caption = join_sentences([caption, translate("Estimated.")])
    return plot_bar_panels(theme, labels, [panel], title, caption)


def _get_rates_by_heading(
    formatter: StudyFormatter, parity: GroupParity
) -> dict[str, list[RateEstimate | None]]:
    decision = get_selection_label(formatter)
    rates: dict[str, list[RateEstimate | None]] = {
        translate("Rate of “{decision}”", decision=decision): [
            group.selection_rate for group in parity.groups
        ],
        translate("Wrongly denied it"): [group.false_negative_rate for group in parity.groups],
        translate("Wrongly given it"): [group.false_positive_rate for group in parity.groups],
    }
    return {heading: estimates for heading, estimates in rates.items() if any(estimates)}
