"""The `forbidden` check: the model's use of forbidden or protected columns."""

import sys
from collections.abc import Iterator

from explainers.analysis.audit.attribution_sample import compute_ungrouped_shares
from explainers.analysis.audit.checks.evidence import (
    format_feature_list,
    format_importance_share,
    make_share_plotter,
)
from explainers.analysis.audit.findings import Finding, Metric, Severity
from explainers.analysis.audit.sensitive_features import (
    list_forbidden_columns,
    list_sensitive_columns,
)
from explainers.core.study import Study
from explainers.utils.i18n import translate

_MIN_WARNING_SHARE = 0.02  # of the total importance
_ANY_SHARE = sys.float_info.min


def check_forbidden_features(study: Study) -> Iterator[Finding]:
    """Report each sensitive column that has a nonzero attribution for any row."""
    sensitive_columns = list_sensitive_columns(study)
    shares = compute_ungrouped_shares(study)
    if not sensitive_columns:
        message = translate(
            "Forbidden columns, proxies and fairness: mark a column as protected or forbidden "
            "in the glossary, on the Settings page."
        )
        yield Finding("forbidden", "skipped", message)
        return
    used_features = [name for name in shares[shares > 0].index if name in sensitive_columns]
    for name in used_features:
        params = {
            "column": format_feature_list(study, [name]),
            "share": format_importance_share(study, shares[name]),
        }
        severity: Severity = "warning" if shares[name] >= _MIN_WARNING_SHARE else "note"
        if name in list_forbidden_columns(study):
            severity = "severe"
            message = translate(
                "The model uses {column}, which is forbidden, for {share} of its reasoning.",
                **params,
            )
        elif (entry := study.settings.glossary.get(name)) and entry.protected:
            message = translate(
                "The model uses {column}, which is protected, for {share} of its reasoning.",
                **params,
            )
        else:
            message = translate(
                "The model uses {column}, which is often protected, for {share} of its reasoning.",
                **params,
            )
        metrics = {"share": Metric(shares[name], _get_share_limits(study, [name]))}
        chart = make_share_plotter(study, [name])
        yield Finding("forbidden", severity, message, (name,), chart, metrics=metrics)
    if not used_features:
        message = translate(
            "The model does not use {columns}.",
            columns=format_feature_list(study, sensitive_columns),
        )
        metrics = {"share": Metric(0, _get_share_limits(study, sensitive_columns))}
        yield Finding("forbidden", "passed", message, tuple(sensitive_columns), metrics=metrics)


def _get_share_limits(study: Study, columns: list[str]) -> dict[Severity, float]:
    if set(columns) & set(list_forbidden_columns(study)):
        return {"severe": _ANY_SHARE}
    return {"warning": _MIN_WARNING_SHARE, "note": _ANY_SHARE}
