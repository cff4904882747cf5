"""The `robustness` check: changes of decision and of top reason under a small perturbation."""

from collections.abc import Iterator
from functools import partial

from explainers.analysis.audit.checks.evidence import format_feature_list
from explainers.analysis.audit.findings import Finding, Metric, Severity
from explainers.analysis.audit.perturbation import (
    PerturbationResult,
    list_continuous_features,
    measure_perturbation,
)
from explainers.core.study import Study
from explainers.presentation import number_formats
from explainers.presentation.basic_plots import BarPanel, plot_bar_panels
from explainers.presentation.chart import Chart
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.theme import Theme
from explainers.utils.i18n import translate

_MAX_DECISION_FLIP_RATE = 0.08
_MAX_REASON_CHANGE_RATE = 0.25
_MIN_CHANGED_COUNT = 8  # so that noise in a small sample is not reported


def check_robustness(study: Study) -> Iterator[Finding]:
    """Report only high change rates, since rows at the cutoff flip under any model."""
    if not list_continuous_features(study):
        message = translate("Robustness: needs a column of amounts, which can change by a little.")
        yield Finding("robustness", "skipped", message)
        return
    result = measure_perturbation(study)
    decision_changes = result.decisions
    reason_changes = result.main_reason
    metrics = {
        "reason_change_rate": Metric(reason_changes.fraction, {"note": _MAX_REASON_CHANGE_RATE}),
        "reason_change_count": Metric(reason_changes.changed_count, {"note": _MIN_CHANGED_COUNT}),
    }
    severity: Severity = "passed"
    if all(metric.is_breached("note") for metric in metrics.values()):
        severity = "note"
    if decision_changes:
        flip_metrics = {
            "decision_flip_rate": Metric(
                decision_changes.fraction, {"warning": _MAX_DECISION_FLIP_RATE}
            ),
            "decision_flip_count": Metric(
                decision_changes.changed_count, {"warning": _MIN_CHANGED_COUNT}
            ),
        }
        if all(metric.is_breached("warning") for metric in flip_metrics.values()):
            severity = "warning"
        metrics |= flip_metrics
    params = {
        "reasons": number_formats.format_probability(reason_changes.fraction),
        "rows": StudyFormatter(study).plural_row_noun,
    }
    if decision_changes:
        message = translate(
            "Moving each amount by one percentile flips the decision for about {flips} of {rows}, "
            "and changes the main reason for about {reasons}.",
            flips=number_formats.format_probability(decision_changes.fraction),
            **params,
        )
    else:
        message = translate(
            "Moving each amount by one percentile changes the main reason for about {reasons} of "
            "{rows}.",
            **params,
        )
    yield Finding(
        "robustness",
        severity,
        message,
        chart=partial(_plot_change_rates, study, result),
        metrics=metrics,
    )


def _plot_change_rates(study: Study, result: PerturbationResult, theme: Theme) -> Chart:
    all_counts = {
        translate("The decision"): result.decisions,
        translate("The main reason"): result.main_reason,
        translate("One of the top three reasons"): result.top_three,
    }
    counts = {name: count for name, count in all_counts.items() if count}
    value_labels = [
        translate(
            "{share} ({count:,} of {total:,})",
            share=number_formats.format_probability(count.fraction),
            count=count.changed_count,
            total=count.row_count,
        )
        for count in counts.values()
    ]
    panel = BarPanel(
        translate("How often it changes"),
        [count.fraction for count in counts.values()],
        value_labels,
    )
    caption = translate(
        "Estimated, by moving {columns} one percentile up or down at random.",
        columns=format_feature_list(study, list_continuous_features(study)),
    )
    return plot_bar_panels(
        theme, list(counts), [panel], translate("What a tiny change does"), caption
    )
