"""The public `compare` function, and the checks that turn a comparison into findings."""

from collections.abc import Iterator
from functools import partial
from operator import ne

import pandas as pd

from explainers.analysis.audit.findings import Finding, Metric, Severity, sort_by_severity
from explainers.analysis.comparison.decision_changes import (
    compute_flip_rate,
    compute_mean_change,
    explain_decision_changes,
    find_decision_changes,
)
from explainers.analysis.comparison.drift import MODERATE_PSI, SEVERE_PSI, compute_drift
from explainers.analysis.comparison.loading import ComparisonInputs, load_comparison
from explainers.analysis.comparison.model_differences import (
    ImportanceComparison,
    compare_importances,
    compare_top_pdps,
)
from explainers.analysis.comparison.plots import (
    build_decision_changes_table,
    build_drift_table,
    build_importance_comparison_table,
    plot_drift,
    plot_importance_comparison,
    plot_pdp_comparison,
)
from explainers.analysis.comparison.study_pair import (
    Comparison,
    StudyPair,
    decompose_prediction_shift,
)
from explainers.analysis.comparison.text import (
    format_attribution_drift,
    format_data_drift,
    format_decision_changes,
    format_feature_names,
    format_prediction_drift,
    format_ranks_sentence,
    format_shift_sentence,
)
from explainers.core.settings import ParseOptions
from explainers.core.study import Study
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate

_FLIP_RATE_LIMITS: dict[Severity, float] = {"severe": 0.1, "warning": 0.02}
# Without decisions: the mean absolute change, in standard deviations of the predictions.
_CHANGE_LIMITS: dict[Severity, float] = {"severe": 0.5, "warning": 0.2}
_MIN_DRIFT_ROW_COUNT = 30
_MIN_IMPORTANCE_SHARE = 0.1  # of the total importance
_MIN_CURVE_DIFFERENCE = 0.1  # of the predictions' standard deviation


def compare(
    study: Study,
    model: object = None,
    data: object = None,
    *,
    other_is_earlier: bool = False,
    table: ParseOptions | None = None,
    preprocessor: object = None,
    match_versions: bool = False,
    trust: bool = False,
) -> list[Finding]:
    """Report what changes from `study` to another model, another table, or both.

    `model` and `data` are read as `open_study` reads them, under the settings of `study`.

    Parameters
    ----------
    study : Study
        The result of `open_study`.
    model : fitted estimator or path, optional
        Another model of the same target. It adds the checks decisions, ranks, columns_added,
        columns_dropped and curves.
    data : DataFrame or path, optional
        Another table. It adds the checks data_drift, prediction_drift and contribution_drift.
        With `model` too, the check shift splits the change in the mean prediction between them.
    other_is_earlier : bool, default=False
        Whether the change runs from `model` and `data` to `study`, instead of the reverse.
    table : ParseOptions, optional
        How to parse and match the table. The default is `study.settings.table`.
    preprocessor : fitted transformer or path, optional
        The preprocessing of `model`, if it was saved separately.
    match_versions : bool, default=False
        Whether to run `model` in an environment with the library versions that saved it.
    trust : bool, default=False
        Whether to load a model file that can run arbitrary code.

    Returns
    -------
    findings : list of Finding
        Ordered by severity: severe, warning, note, passed, skipped.

    Raises
    ------
    InputError
        If neither `model` nor `data` is given, if either cannot be read, if the models predict
        different classes, or if neither model can read both tables.
    """
    inputs = ComparisonInputs(
        model, data, other_is_earlier, table, preprocessor, match_versions, trust
    )
    return run_comparison_checks(load_comparison(study, inputs).apply_study_settings(study))


def run_comparison_checks(comparison: Comparison) -> list[Finding]:
    """Return the findings of every check that applies to `comparison`, most severe first."""
    models, tables = comparison.models, comparison.tables
    findings = []
    if models and tables:
        shift = decompose_prediction_shift(models, tables)
        message = format_shift_sentence(StudyFormatter(tables.before), shift)
        metrics = {
            "initial_mean": Metric(shift.initial_mean),
            "population_shift": Metric(shift.population_effect),
            "model_shift": Metric(shift.model_effect),
        }
        findings.append(Finding("shift", "note", message, metrics=metrics))
    if models:
        importances = compare_importances(models)
        findings.append(_check_decisions(models))
        findings.append(_check_ranks(models, importances))
        findings += _check_feature_sets(models, importances)
        findings += _check_curves(models, importances)
    if tables:
        findings += _check_drift(tables)
    return sort_by_severity(findings)


def _grade_metric(metric: Metric) -> Severity:
    if metric.is_breached("severe"):
        return "severe"
    return "warning" if metric.is_breached("warning") else "note"


def _check_decisions(models: StudyPair) -> Finding:
    changes = find_decision_changes(models)
    before, after = models.before.predictions, models.after.predictions
    message = format_decision_changes(models, changes)
    if changes.after is None:
        std = max(before.std(), after.std())
        limits = {severity: limit * std for severity, limit in _CHANGE_LIMITS.items()}
        metric = Metric(compute_mean_change(models), limits)
        metrics = {"mean_absolute_change": metric}
    else:
        metric = Metric(compute_flip_rate(models, changes), _FLIP_RATE_LIMITS)
        metrics = {"flip_rate": metric}
    if not len(changes.row_indices):
        return Finding("decisions", "passed", message, metrics=metrics)

    def build_table() -> pd.DataFrame:
        reasons = explain_decision_changes(models, changes)
        return build_decision_changes_table(models, changes, reasons)

    return Finding("decisions", _grade_metric(metric), message, table=build_table, metrics=metrics)


def _check_ranks(models: StudyPair, importances: ImportanceComparison) -> Finding:
    top_before = importances.get_top_features("before")
    top_after = importances.get_top_features("after")
    replaced_features = set(top_before) ^ set(top_after)
    severity: Severity = "passed" if top_before == top_after else "note"
    if replaced_features:
        severity = "warning"
    return Finding(
        "ranks",
        severity,
        format_ranks_sentence(StudyFormatter(models.before), importances),
        tuple(dict.fromkeys([*top_after, *top_before])),
        partial(plot_importance_comparison, models, importances),
        partial(build_importance_comparison_table, models, importances),
        metrics={
            "replaced_column_count": Metric(len(replaced_features), {"warning": 1}),
            "moved_column_count": Metric(sum(map(ne, top_before, top_after)), {"note": 1}),
        },
    )


def _check_feature_sets(models: StudyPair, importances: ImportanceComparison) -> Iterator[Finding]:
    formatter = StudyFormatter(models.before)
    chart = partial(plot_importance_comparison, models, importances)
    if added := importances.get_exclusive_features("after"):
        message = translate(
            "Newly read: {columns}.", columns=format_feature_names(formatter, added)
        )
        metrics = {"column_count": Metric(len(added), {"note": 1})}
        yield Finding("columns_added", "note", message, tuple(added), chart, metrics=metrics)
    if dropped := importances.get_exclusive_features("before"):
        message = translate(
            "No longer read: {columns}.", columns=format_feature_names(formatter, dropped)
        )
        metrics = {"column_count": Metric(len(dropped), {"note": 1})}
        yield Finding("columns_dropped", "note", message, tuple(dropped), chart, metrics=metrics)


def _check_curves(models: StudyPair, importances: ImportanceComparison) -> Iterator[Finding]:
    formatter = StudyFormatter(models.before)
    pdps = compare_top_pdps(models, importances)
    if not pdps:
        yield Finding("curves", "skipped", translate("Curves need a column that both models read."))
        return
    min_difference = _MIN_CURVE_DIFFERENCE * min(study.predictions.std() for study in models)
    changed_pdps = [
        pdp for pdp in pdps if pdp.difference_std > min_difference and not pdp.is_reversed
    ]
    reversed_pdps = [pdp for pdp in pdps if pdp.is_reversed]
    metrics = {
        "largest_gap": Metric(max(pdp.difference_std for pdp in pdps), {"note": min_difference}),
        "reversed_curve_count": Metric(len(reversed_pdps), {"warning": 1}),
    }
    for pdp in reversed_pdps:
        name = formatter.format_column_in_sentence(pdp.feature)
        message = translate("The effect of {column} now runs the opposite way.", column=name)
        chart = partial(plot_pdp_comparison, models, pdp)
        yield Finding("curves", "warning", message, (pdp.feature,), chart, metrics=metrics)
    if columns := [pdp.feature for pdp in changed_pdps]:
        names = format_feature_names(formatter, columns)
        message = translate("The effect has changed in size or shape for {columns}.", columns=names)
        chart = partial(plot_pdp_comparison, models, changed_pdps[0])
        yield Finding("curves", "note", message, tuple(columns), chart, metrics=metrics)
    elif not reversed_pdps:
        message = translate("The strongest columns have much the same curves under both models.")
        yield Finding(
            "curves",
            "passed",
            message,
            chart=partial(plot_pdp_comparison, models, pdps[0]),
            metrics=metrics,
        )


def _check_drift(tables: StudyPair) -> Iterator[Finding]:
    if min(len(study.table) for study in tables) < _MIN_DRIFT_ROW_COUNT:
        message = translate(
            "Drift needs at least {count} rows in each table.", count=_MIN_DRIFT_ROW_COUNT
        )
        yield Finding("data_drift", "skipped", message)
        return
    formatter = StudyFormatter(tables.before)
    report = compute_drift(tables)
    chart = partial(plot_drift, tables, report)
    table = partial(build_drift_table, tables, report)

    drifted = report.drifted_features
    influential_psi = drifted.psi[drifted.share >= _MIN_IMPORTANCE_SHARE].to_numpy().max(initial=0)
    severity: Severity = "warning" if len(drifted) else "passed"
    if influential_psi >= SEVERE_PSI:
        severity = "severe"
    message = format_data_drift(formatter, report)
    metrics = {
        "max_psi": Metric(report.features.psi.max(), {"warning": MODERATE_PSI}),
        "max_influential_psi": Metric(influential_psi, {"severe": SEVERE_PSI}),
        "drifted_column_count": Metric(len(drifted), {"warning": 1}),
    }
    columns = tuple(drifted.index)
    yield Finding("data_drift", severity, message, columns, chart, table, metrics=metrics)

    distance = report.predictions
    psi = Metric(distance.psi, {"severe": SEVERE_PSI, "warning": MODERATE_PSI})
    severity = _grade_metric(psi) if distance.is_significant else "passed"
    message = format_prediction_drift(tables, report)
    metrics = {"psi": psi, "ks": Metric(distance.ks)}
    yield Finding("prediction_drift", severity, message, (), chart, metrics=metrics)

    shifted = tuple(report.features.index[report.features.is_shifted])
    severity = "note" if shifted else "passed"
    message = format_attribution_drift(formatter, report)
    metrics = {
        "shifted_column_count": Metric(len(shifted), {"note": 1}),
        "largest_shift": Metric(report.features["shift"].iloc[0]),
    }
    yield Finding("contribution_drift", severity, message, shifted, chart, table, metrics=metrics)
