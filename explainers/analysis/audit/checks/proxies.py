"""The `proxies` check: features that are associated with a protected or forbidden column."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from explainers.analysis.audit.attribution_sample import compute_ungrouped_shares
from explainers.analysis.audit.checks.evidence import (
    MAX_BARS,
    format_feature_list,
    format_importance_share,
    format_row_coverage,
)
from explainers.analysis.audit.findings import Finding, Metric, Severity
from explainers.analysis.audit.sensitive_features import (
    find_sibling_columns,
    list_forbidden_columns,
    list_sensitive_columns,
)
from explainers.analysis.dependence.association import (
    MAX_ASSOCIATION_ROWS,
    compute_column_associations,
)
from explainers.core.study import Study
from explainers.presentation import number_formats
from explainers.presentation.basic_plots import BarPanel, plot_bar_panels
from explainers.presentation.chart import Chart
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.theme import Theme
from explainers.utils.i18n import translate

_MIN_ROW_COUNT = 100  # with fewer, high-cardinality columns are associated by chance
_MIN_ASSOCIATION = 0.5
_SEVERE_ASSOCIATION = 0.9
_MIN_IMPORTANCE_SHARE = 0.01


def check_proxies(study: Study) -> Iterator[Finding]:
    """Report the proxies that the model relies on. The sensitive column need not be a feature."""
    sensitive_columns = list_sensitive_columns(study)
    shares = compute_ungrouped_shares(study)
    if sensitive_columns and len(study.table) < _MIN_ROW_COUNT:
        message = translate("Proxies: needs a table of {count} rows or more.", count=_MIN_ROW_COUNT)
        yield Finding("proxies", "skipped", message)
        return
    for column in sensitive_columns:
        associations = compute_column_associations(study, column)
        if shares.get(column, 0):  # it is used directly, so its other dummies are not proxies
            associations = associations.drop(find_sibling_columns(study, column))
        proxies = [
            name
            for name in associations[associations >= _MIN_ASSOCIATION].index
            if shares[name] >= _MIN_IMPORTANCE_SHARE
        ]
        chart = (
            partial(_plot_associations, study, column, associations) if len(associations) else None
        )
        used_associations = associations[
            shares[associations.index] >= _MIN_IMPORTANCE_SHARE
        ].to_numpy()
        limits: dict[Severity, float] = {"warning": _MIN_ASSOCIATION}
        if not shares.get(column, 0):
            limits["severe"] = (
                _MIN_ASSOCIATION if column in list_forbidden_columns(study) else _SEVERE_ASSOCIATION
            )
        association = Metric(used_associations.max(initial=0), limits)
        metrics = {"association": association, "share": Metric(shares[proxies].sum())}
        if not proxies:
            message = translate(
                "No column that the model relies on is a proxy for {column}.",
                column=format_feature_list(study, [column]),
            )
            yield Finding("proxies", "passed", message, (column,), chart, metrics=metrics)
            continue
        is_severe = "severe" in limits and association.is_breached("severe")
        severity: Severity = "severe" if is_severe else "warning"
        message = translate(
            "The model can read {column} through {proxies} (association up to {association:.2f}), "
            "which it uses for {share} of its reasoning.",
            column=format_feature_list(study, [column]),
            proxies=format_feature_list(study, proxies),
            association=associations[proxies[0]],
            share=format_importance_share(study, min(1, shares[proxies].sum())),
        )
        yield Finding("proxies", severity, message, (*proxies, column), chart, metrics=metrics)


def _plot_associations(study: Study, column: str, associations: pd.Series, theme: Theme) -> Chart:
    top_associations = associations.head(MAX_BARS)
    formatter = StudyFormatter(study)
    shares = compute_ungrouped_shares(study)[top_associations.index]
    colors = [
        theme.text if value >= _MIN_ASSOCIATION else theme.missing for value in top_associations
    ]
    heading = translate(
        "Association with {column}", column=formatter.format_column_in_sentence(column)
    )
    panels = [
        BarPanel(
            heading, top_associations, [f"{value:.2f}" for value in top_associations], colors=colors
        ),
        BarPanel(
            translate("Share of all contributions"),
            shares,
            list(map(number_formats.format_probability, shares)),
            colors=colors,
        ),
    ]
    title = translate(
        "Of the model's columns, {closest} says most about {column}",
        closest=format_feature_list(study, top_associations.index[:1]),
        column=format_feature_list(study, [column]),
    )
    caption = translate(
        "An association runs from 0, for none, to 1. {coverage}",
        coverage=format_row_coverage(study, min(MAX_ASSOCIATION_ROWS, len(study.table))),
    )
    return plot_bar_panels(
        theme, list(map(formatter.get_column_label, top_associations.index)), panels, title, caption
    )
