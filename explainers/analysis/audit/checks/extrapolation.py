"""The `extrapolation` check: a PDP that differs from ALE because it averages over unseen rows."""

from collections.abc import Iterator

from explainers.analysis.audit.checks.evidence import format_feature_list, make_effect_plotter
from explainers.analysis.audit.findings import Finding, Metric
from explainers.analysis.audit.trimmed_curves import list_top_ordered_features
from explainers.analysis.dependence.curves import compute_effect_curves
from explainers.core.study import Study
from explainers.utils.i18n import translate


def check_extrapolation(study: Study) -> Iterator[Finding]:
    """Report all such features in one finding, with the curves of the most important one."""
    features = list_top_ordered_features(study)
    correlated_features = {}
    for name in features:
        if correlated := compute_effect_curves(study, name, "prediction").correlated_feature:
            correlated_features[name] = correlated
    metrics = {
        "disagreeing_column_count": Metric(len(correlated_features), {"note": 1}),
        "checked_column_count": Metric(len(features)),
    }
    if correlated_features:
        top_feature, correlated = next(iter(correlated_features.items()))
        message = translate(
            "PDP and ALE disagree on {columns}. Go by ALE, since the plain average pairs "
            "{first} and {other} in ways that hardly occur.",
            columns=format_feature_list(study, correlated_features),
            first=format_feature_list(study, [top_feature]),
            other=format_feature_list(study, [correlated]),
        )
        yield Finding(
            "extrapolation",
            "note",
            message,
            tuple(correlated_features),
            make_effect_plotter(study, top_feature),
            metrics=metrics,
        )
    elif features:
        message = translate("No leading column's average curve is misled by a correlated column.")
        yield Finding("extrapolation", "passed", message, metrics=metrics)
