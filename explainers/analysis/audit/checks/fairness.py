"""The `fairness` check: demographic parity and error rates across protected groups."""

from collections.abc import Iterator
from functools import partial

from explainers.analysis.audit.findings import Finding, Metric, Severity
from explainers.analysis.audit.group_parity import (
    MIN_GROUP_SIZE,
    GroupParity,
    GroupRates,
    RateEstimate,
    compute_group_parity,
    decompose_group_difference,
)
from explainers.analysis.audit.plots import (
    build_group_rates_table,
    plot_group_difference,
    plot_group_rates,
)
from explainers.analysis.audit.sensitive_features import list_protected_columns
from explainers.analysis.audit.text import format_group_phrase, get_selection_label
from explainers.core.study import Study
from explainers.presentation import number_formats
from explainers.presentation.chart import Chart
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.theme import Theme
from explainers.utils.i18n import join_sentences, translate

_FOUR_FIFTHS = 0.8
_MIN_ERROR_RATE_GAP = 0.1


def check_fairness(study: Study) -> Iterator[Finding]:
    """Apply the four-fifths rule to each protected column; if it holds, compare error rates."""
    columns = list_protected_columns(study)
    formatter = StudyFormatter(study)
    if columns and not study.decision_rule.has_decisions:
        message = translate("Fairness: needs a cut-off, so that predictions become decisions.")
        yield Finding("fairness", "skipped", message)
        return
    for column in columns:
        if (parity := compute_group_parity(study, column)) is None:
            message = translate(
                "Fairness by {column}: needs two groups of {count} {rows} or more.",
                column=formatter.format_column_in_sentence(column),
                count=MIN_GROUP_SIZE,
                rows=formatter.plural_row_noun,
            )
            yield Finding("fairness", "skipped", message, (column,))
            continue
        if parity.ratio is None:
            severity, message = _grade_without_favorable_side(formatter, parity)
        else:
            severity, message = (
                _grade_selection_rates(formatter, parity, parity.ratio)
                or _grade_error_rates(formatter, parity)
                or _grade_as_passed(formatter, parity, parity.ratio)
            )
        yield Finding(
            "fairness",
            severity,
            message,
            columns=(column,),
            chart=partial(plot_group_rates, study, parity),
            table=partial(build_group_rates_table, study, parity),
            second_chart=partial(_plot_group_gap_attributions, study, parity),
            metrics=_build_metrics(parity),
        )


def _build_metrics(parity: GroupParity) -> dict[str, Metric]:
    metrics = {
        "lowest_rate": Metric(parity.groups[0].selection_rate.value),
        "highest_rate": Metric(parity.groups[-1].selection_rate.value),
    }
    if parity.ratio is None:
        return metrics | {"rate_gap": _compute_rate_gap(parity)}
    high_limits: dict[Severity, float] = {"severe": _FOUR_FIFTHS, "warning": 1}
    metrics |= {
        "ratio": Metric(parity.ratio.value, {"warning": _FOUR_FIFTHS}, higher_is_better=True),
        "ratio_low": Metric(parity.ratio.low, higher_is_better=True),
        "ratio_high": Metric(parity.ratio.high, high_limits, higher_is_better=True),
    }
    error_rates = {
        "false_negative_rate_gap": [group.false_negative_rate for group in parity.groups],
        "false_positive_rate_gap": [group.false_positive_rate for group in parity.groups],
    }
    for name, rates in error_rates.items():
        values = [rate.value for rate in rates if rate]
        if len(values) > 1:
            metrics[name] = Metric(max(values) - min(values), {"note": _MIN_ERROR_RATE_GAP})
    return metrics


def _compute_rate_gap(parity: GroupParity) -> Metric:
    """The limit is the gap that breaches the four-fifths rule for both decisions."""
    low_rate = parity.groups[0].selection_rate.value
    high_rate = parity.groups[-1].selection_rate.value
    limit = (1 - _FOUR_FIFTHS) * max(high_rate, 1 - low_rate)
    return Metric(high_rate - low_rate, {"warning": limit})


def _grade_without_favorable_side(
    formatter: StudyFormatter, parity: GroupParity
) -> tuple[Severity, str]:
    """Warn only if the four-fifths rule is breached whichever decision is the favourable one."""
    lowest, highest = parity.groups[0], parity.groups[-1]
    low_rate, high_rate = lowest.selection_rate, highest.selection_rate
    is_breached = low_rate.high < high_rate.low and _compute_rate_gap(parity).is_breached("warning")
    rates = translate(
        "The decision is “{decision}” for {low} of {rows} {first}, and {high} of those {second}.",
        decision=get_selection_label(formatter),
        low=number_formats.format_probability(low_rate.value),
        high=number_formats.format_probability(high_rate.value),
        rows=formatter.plural_row_noun,
        first=format_group_phrase(formatter, parity.column, lowest),
        second=format_group_phrase(formatter, parity.column, highest),
    )
    request = translate(
        "To judge fairness, say whether the outcome is good or bad: on the Start page, or with "
        "wording.outcome_is."
    )
    if is_breached:
        conclusion = translate(
            "That breaches the four-fifths rule, whichever decision is favourable."
        )
        return "warning", join_sentences([rates, conclusion, request])
    return "skipped", join_sentences([rates, request])


def _grade_selection_rates(
    formatter: StudyFormatter, parity: GroupParity, ratio: RateEstimate
) -> tuple[Severity, str] | None:
    """Return None unless the four-fifths rule is significantly breached.

    A breach is severe only if the ratio's whole interval is below 0.8, the glossary marks the
    column as protected, and the groups are not bins.
    """
    lowest, highest = parity.groups[0], parity.groups[-1]
    if ratio.value >= _FOUR_FIFTHS or ratio.high >= 1:
        return None
    is_marked_protected = formatter.get_glossary_entry(parity.column).protected
    message = translate(
        "The decision is “{decision}” for {low} of {rows} {first}, but {high} of those {second}: "
        "a ratio of {ratio}, below four-fifths.",
        decision=get_selection_label(formatter),
        low=number_formats.format_probability(lowest.selection_rate.value),
        high=number_formats.format_probability(highest.selection_rate.value),
        rows=formatter.plural_row_noun,
        first=format_group_phrase(formatter, parity.column, lowest),
        second=format_group_phrase(formatter, parity.column, highest),
        ratio=f"{min(ratio.value, 0.79):.2f}",  # never rounded up to the limit
    )
    is_certain = is_marked_protected and ratio.high < _FOUR_FIFTHS and not parity.is_binned
    return "severe" if is_certain else "warning", message


def _grade_error_rates(
    formatter: StudyFormatter, parity: GroupParity
) -> tuple[Severity, str] | None:
    """Return a note on the first error rate with a large, significant gap between two groups."""
    for rates in (
        [(group.false_negative_rate, group) for group in parity.groups],
        [(group.false_positive_rate, group) for group in parity.groups],
    ):
        known_rates: list[tuple[RateEstimate, GroupRates]] = [
            (rate, group) for rate, group in rates if rate
        ]
        if len(known_rates) < 2:
            continue
        low_rate, low_group = min(known_rates, key=lambda item: item[0].high)
        high_rate, high_group = max(known_rates, key=lambda item: item[0].low)
        if (
            high_rate.low > low_rate.high
            and high_rate.value - low_rate.value >= _MIN_ERROR_RATE_GAP
        ):
            params = {
                "decision": get_selection_label(formatter),
                "high": number_formats.format_probability(high_rate.value),
                "low": number_formats.format_probability(low_rate.value),
                "rows": formatter.plural_row_noun,
                "first": format_group_phrase(formatter, parity.column, high_group),
                "second": format_group_phrase(formatter, parity.column, low_group),
            }
            if high_rate is high_group.false_negative_rate:
                return "note", translate(
                    "Of {rows} who should get “{decision}”, the model misses {high} {first}, but "
                    "{low} {second}.",
                    **params,
                )
            return "note", translate(
                "Of {rows} who should not get “{decision}”, {high} {first} do, but {low} {second}.",
                **params,
            )
    return None


def _grade_as_passed(
    formatter: StudyFormatter, parity: GroupParity, ratio: RateEstimate
) -> tuple[Severity, str]:
    return "passed", translate(
        "Decisions show no clear breach of the four-fifths rule by {column}: the ratio is "
        "{value:.2f}, with a 95% interval of {low:.2f} to {high:.2f}.",
        column=formatter.format_column_in_sentence(parity.column),
        value=ratio.value,
        low=ratio.low,
        high=ratio.high,
    )


def _plot_group_gap_attributions(study: Study, parity: GroupParity, theme: Theme) -> Chart:
    differences = decompose_group_difference(study, parity.groups[0], parity.groups[-1])
    return plot_group_difference(study, parity, differences, theme)
