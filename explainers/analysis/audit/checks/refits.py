"""The `refits` check: the stability of PDPs when the model is refitted on other folds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from explainers.analysis.audit.attribution_sample import compute_ungrouped_shares
from explainers.analysis.audit.baseline_models import FOLD_COUNT, split_folds
from explainers.analysis.audit.checks.evidence import (
    build_missing_target_finding,
    format_feature_list,
)
from explainers.analysis.audit.evaluation import EvaluationSet, build_evaluation_set
from explainers.analysis.audit.findings import Finding, Metric
from explainers.backends.sampling import subsample_indices
from explainers.core import grids
from explainers.core.feature_stats import get_column_stats, get_feature_stats
from explainers.core.model_data import ModelData
from explainers.core.study import Study
from explainers.models.model import Model
from explainers.presentation import number_formats
from explainers.presentation.basic_plots import plot_lines
from explainers.presentation.chart import Chart
from explainers.presentation.chart_data import build_table, format_prediction_heading
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.theme import Theme
from explainers.utils import progress
from explainers.utils.array_types import Floats
from explainers.utils.cache import cached
from explainers.utils.i18n import translate

_PDP_ROW_COUNT = 200

_GRID_RESOLUTION = 10
_MAX_ROW_COUNT = 20_000
_MAX_FEATURE_COUNT = 4
_MIN_IMPORTANCE_SHARE = 0.05
_MAX_INSTABILITY = 0.5


@dataclass(frozen=True, eq=False)
class RefitCurves:
    """One feature's PDP over `grid`. `curves` has shape (fold_count, grid_size)."""

    feature: str
    grid: tuple[Any, ...]
    curves: Floats

    @property
    def instability(self) -> float:
        """The centered curves' standard deviation between refits, relative to their total one."""
        centered = self.curves - self.curves.mean(axis=1, keepdims=True)
        return float(np.sqrt(centered.var(axis=0).mean() / (centered.var() or 1)))


@cached
def compute_refit_curves(
    model_data: ModelData,
    evaluation_set: EvaluationSet,
    output_index: int,
    features: tuple[str, ...],
) -> tuple[RefitCurves, ...]:
    """Return the PDPs of models that each omit one fold. The preprocessing is not refitted."""
    y_true = evaluation_set.y_true
    if model_data.model.classes:
        y_true = np.array(model_data.model.classes)[y_true.astype(int)]
    rows = model_data.rows.take(subsample_indices(evaluation_set.row_indices, _PDP_ROW_COUNT))
    feature_grids = [_build_grid(model_data, feature) for feature in features]
    curves_by_fold = []
    for fold_index, (train, _) in enumerate(split_folds(evaluation_set)):
        model = model_data.model.refit(
            model_data.rows.take(evaluation_set.row_indices[train]), y_true[train]
        )
        curves_by_fold.append(
            [_compute_pdp(model, rows, grid, output_index) for grid in feature_grids]
        )
        progress.report_fraction((fold_index + 1) / FOLD_COUNT)
    return tuple(
        RefitCurves(feature, tuple(grid), np.array(curves))
        for feature, grid, curves in zip(
            features, feature_grids, zip(*curves_by_fold, strict=True), strict=True
        )
    )


def _build_grid(model_data: ModelData, feature: str) -> pd.Series:
    """Return the most frequent categories, or the midpoints of equal-frequency bins."""
    stats = get_feature_stats(model_data, feature)
    if stats.kind == "category":
        values = stats.values[:_GRID_RESOLUTION]
    else:
        midpoint_ranks = (
            (np.arange(_GRID_RESOLUTION) + 0.5) / _GRID_RESOLUTION * stats.non_null_count
        )
        indices = np.unique(np.searchsorted(stats.counts.cumsum(), midpoint_ranks))
        values = stats.values if len(stats.values) <= _GRID_RESOLUTION else stats.values[indices]
    return grids.build_grid_frame(model_data.rows, feature, values)[feature]


def _compute_pdp(model: Model, rows: pd.DataFrame, grid: pd.Series, output_index: int) -> Floats:
    grid_rows = pd.concat([rows] * len(grid), ignore_index=True)
    grid_rows[grid.name] = grid.repeat(len(rows)).array
    predictions = model.predict(grid_rows)[:, output_index]
    return np.asarray(predictions.reshape(len(grid), -1).mean(axis=1))


def check_refits(study: Study) -> Iterator[Finding]:
    """Warn if an important feature's PDP changes shape. This trains the model five times."""
    if not study.model.can_refit:
        message = translate(
            "Refitting: needs a model that was saved with its training settings, such as a "
            "scikit-learn estimator or an XGBClassifier in a joblib file."
        )
        yield Finding("refits", "skipped", message)
        return
    if (evaluation_set := build_evaluation_set(study, _MAX_ROW_COUNT)) is None:
        yield build_missing_target_finding("refits", translate("Refitting"))
        return
    shares = compute_ungrouped_shares(study)
    nonconstant_features = [
        name for name in shares.index if len(get_column_stats(study, name).values) > 1
    ]
    features = [
        name
        for name in nonconstant_features[:_MAX_FEATURE_COUNT]
        if shares[name] >= _MIN_IMPORTANCE_SHARE
    ] or nonconstant_features[:1]
    if not features:
        return
    refits = compute_refit_curves(
        study.model_data, evaluation_set, study.outcome_index, tuple(features)
    )
    sorted_refits = sorted(refits, key=lambda refit: -refit.instability)
    unstable_features = tuple(
        refit.feature for refit in sorted_refits if refit.instability >= _MAX_INSTABILITY
    )
    params = {
        "columns": format_feature_list(study, unstable_features or features),
        "fold_count": FOLD_COUNT,
    }
    if unstable_features:
        message = translate(
            "The effect of {columns} changes shape between {fold_count} refits on this table.",
            **params,
        )
    else:
        message = translate(
            "The effect of {columns} keeps its shape in {fold_count} refits on this table.",
            **params,
        )
    yield Finding(
        "refits",
        "warning" if unstable_features else "passed",
        message,
        unstable_features,
        partial(_plot_refit_curves, study, evaluation_set, sorted_refits[0]),
        partial(_build_instability_table, study, sorted_refits),
        metrics={
            "instability": Metric(sorted_refits[0].instability, {"warning": _MAX_INSTABILITY})
        },
    )


def _plot_refit_curves(
    study: Study, evaluation_set: EvaluationSet, refit: RefitCurves, theme: Theme
) -> Chart:
    formatter = StudyFormatter(study)
    feature = refit.feature
    x_values = pd.Series(
        [formatter.format_value(feature, value) for value in refit.grid],
        name=formatter.get_column_label(feature),
    )
    lines = {
        translate("Refit {number}", number=number): curve
        * formatter.get_display_factor("prediction")
        for number, curve in enumerate(refit.curves, 1)
    }
    title = translate(
        "Of the leading curves, that of {column} varies most",
        column=format_feature_list(study, [feature]),
    )
    caption = translate(
        "Each refit leaves out a fifth of {count} {rows}. Curves are estimated from {sample_size}.",
        count=number_formats.format_count(len(evaluation_set.row_indices)),
        rows=formatter.plural_row_noun,
        sample_size=min(_PDP_ROW_COUNT, len(evaluation_set.row_indices)),
    )
    return plot_lines(
        theme, x_values, lines, format_prediction_heading(formatter, "prediction"), (title, caption)
    )


def _build_instability_table(study: Study, refits: list[RefitCurves]) -> pd.DataFrame:
    labels = [StudyFormatter(study).get_column_label(refit.feature) for refit in refits]
    instabilities = [f"{refit.instability:.0%}" for refit in refits]
    return build_table(
        (translate("Column"), labels),
        (translate("Spread between refits, beside the curves' own"), instabilities),
    )
