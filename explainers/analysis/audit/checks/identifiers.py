"""The `identifiers` check: the model's use of a column that only identifies rows."""

import sys
from collections.abc import Iterator

import numpy as np

from explainers.analysis.audit.attribution_sample import compute_ungrouped_shares
from explainers.analysis.audit.checks.evidence import (
    format_feature_list,
    format_importance_share,
    make_share_plotter,
)
from explainers.analysis.audit.findings import Finding, Metric, Severity
from explainers.core.feature_stats import get_column_stats
from explainers.core.study import Study
from explainers.io.matching.column_roles import has_id_name
from explainers.utils.i18n import translate

_MIN_ROW_COUNT = 20
_MIN_DISTINCT_FRACTION = 0.9
# Shares of the total importance. Any use is a warning.
_SHARE_LIMITS: dict[Severity, float] = {"severe": 0.05, "warning": sys.float_info.min}


def check_identifiers(study: Study) -> Iterator[Finding]:
    """Report each ID-like feature with nonzero importance, which cannot generalize."""
    shares = compute_ungrouped_shares(study)
    used_identifiers = [name for name in shares[shares > 0].index if _is_identifier(study, name)]
    for name in used_identifiers:
        share = Metric(shares[name], _SHARE_LIMITS)
        severity: Severity = "severe" if share.is_breached("severe") else "warning"
        message = translate(
            "The model reads {column}, which looks like an ID, for {share} of its reasoning. "
            "That will not carry over to new rows.",
            column=format_feature_list(study, [name]),
            share=format_importance_share(study, shares[name]),
        )
        chart = make_share_plotter(study, [name])
        yield Finding("identifiers", severity, message, (name,), chart, metrics={"share": share})
    if not used_identifiers:
        message = translate("The model uses no column that looks like an ID.")
        yield Finding("identifiers", "passed", message, metrics={"share": Metric(0, _SHARE_LIMITS)})


def _is_identifier(study: Study, column: str) -> bool:
    """Return whether `column` is nearly unique, and is a named ID, a counter or a code."""
    stats = get_column_stats(study, column)
    if len(stats.values) < max(_MIN_ROW_COUNT, _MIN_DISTINCT_FRACTION * len(study.table)):
        return False
    if column == study.id_column or has_id_name(column):
        return True
    if stats.kind == "category":  # free text has spaces, or is in a script that needs none
        return bool(stats.values.astype(str).str.fullmatch(r"[!-~]*[0-9][!-~]*").all())
    is_dense = stats.is_integer and np.ptp(stats.values) < 10 * len(stats.values)
    return is_dense and stats.is_unique and not stats.is_year
