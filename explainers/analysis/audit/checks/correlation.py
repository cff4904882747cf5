"""The `correlated` check: associated features, among which the attribution is divided."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from explainers.analysis.audit.attribution_sample import compute_ungrouped_shares
from explainers.analysis.audit.checks.evidence import (
    MAX_BARS,
    format_feature_list,
    format_importance_share,
    format_row_coverage,
)
from explainers.analysis.audit.findings import Finding, Metric
from explainers.analysis.dependence.association import (
    MAX_ASSOCIATION_ROWS,
    cluster_associated_features,
    compute_association_matrix,
)
from explainers.core.study import Study
from explainers.presentation.basic_plots import plot_annotated_heatmap
from explainers.presentation.chart import Chart
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.theme import Theme
from explainers.utils.i18n import translate

_MIN_ASSOCIATION = 0.8
_MIN_IMPORTANCE_SHARE = 0.02
_MAX_FINDING_COUNT = 2


def check_correlated_features(study: Study) -> Iterator[Finding]:
    """Report clusters of important, associated features that are not already in a group."""
    shares = compute_ungrouped_shares(study)
    groups = StudyFormatter(study).feature_groups
    features = [
        name for name in shares[shares >= _MIN_IMPORTANCE_SHARE].index if name in groups.members
    ]
    if len(features) < 2:
        return
    associations = compute_association_matrix(study.model_data, tuple(features))
    clusters = sorted(
        cluster_associated_features(associations, _MIN_ASSOCIATION),
        key=lambda cluster: -shares[list(cluster)].sum(),
    )
    for cluster in clusters[:_MAX_FINDING_COUNT]:
        association = associations.loc[list(cluster), list(cluster)].to_numpy().min()
        share = min(1, shares[list(cluster)].sum())
        message = translate(
            "Credit is shared between {columns}, which go together (association "
            "{association:.2f}). As one they make up {share} of the model's reasoning.",
            columns=format_feature_list(study, cluster),
            association=association,
            share=format_importance_share(study, share),
        )
        metrics = {
            "association": Metric(association, {"note": _MIN_ASSOCIATION}),
            "share": Metric(share),
        }
        chart = partial(_plot_association_matrix, study, associations, cluster)
        yield Finding("correlated", "note", message, cluster, chart, metrics=metrics)
    if not clusters:
        message = translate("No two leading columns go together closely enough to share credit.")
        metrics = {
            "association": Metric(np.triu(associations, 1).max(), {"note": _MIN_ASSOCIATION})
        }
        chart = partial(_plot_association_matrix, study, associations, ())
        yield Finding("correlated", "passed", message, chart=chart, metrics=metrics)


def _plot_association_matrix(
    study: Study, associations: pd.DataFrame, leading_features: tuple[str, ...], theme: Theme
) -> Chart:
    """The heatmap's columns are numbered, so that no label needs to be rotated."""
    features = list(dict.fromkeys([*leading_features, *associations.index]))[:MAX_BARS]
    matrix = associations.loc[features, features]
    pairs = matrix.stack()
    pairs = pairs[[feature != other for feature, other in pairs.index]]
    title = translate(
        "Of these, the closest pair is {columns}",
        columns=format_feature_list(study, pairs.idxmax()),
    )
    caption = translate(
        "Rank correlation without its sign; for categories, the correlation ratio or Cramér's V. "
        "{coverage}",
        coverage=format_row_coverage(study, min(MAX_ASSOCIATION_ROWS, len(study.table))),
    )
    formatter = StudyFormatter(study)
    numbers = [str(index + 1) for index in range(len(features))]
    row_labels = [
        f"{number}. {formatter.get_column_label(feature)}"
        for number, feature in zip(numbers, features, strict=True)
    ]
    matrix = pd.DataFrame(matrix.to_numpy(), row_labels, numbers)
    return plot_annotated_heatmap(theme, matrix, matrix.map("{:.2f}".format), title, caption)
