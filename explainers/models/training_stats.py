"""What a fitted model stores about its training inputs, beside the values that it now receives."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import compose, impute, naive_bayes, pipeline, preprocessing

from explainers.models.base import to_float_matrix
from explainers.models.exposure import ExposureModel
from explainers.models.model import Model
from explainers.models.pipeline_inspection import TransformStep, flatten_pipeline, list_branches
from explainers.models.transform_steps import PreprocessedModel
from explainers.utils.array_types import Floats
from explainers.utils.compat.sklearn import get_training_neighbors

MAX_COLUMN_COUNT = 1000  # wider inputs are terms or pixels, which are not compared
_MAX_STORED_ROWS = 200


class ColumnStats(NamedTuple):
    """The record of one training column.

    Attributes:
        kind: The meaning of `values`: "moments" (mean, standard deviation), "quartiles" (median,
            interquartile range), "range" (minimum, maximum), "center" (mean or median), "samples"
            (training values) or "thresholds" (split thresholds).
        owner: The class name of the step or estimator that stores it.
        observed: The values that `owner` receives in this column, one for each given row.
    """

    kind: str
    owner: str
    values: Floats
    observed: Floats


def read_training_stats(model: Model, frame: pd.DataFrame) -> list[ColumnStats]:
    """Return the statistics stored in the steps and the estimator of `model`, except thresholds."""
    return _collect_stats(_iter_model_stats(model, frame))


def _collect_stats(iterator: Iterator[ColumnStats]) -> list[ColumnStats]:
    """Return the items up to the first error: a custom step may reject the rows in any way."""
    stats: list[ColumnStats] = []
    with suppress(Exception), np.errstate(all="ignore"):
        stats.extend(iterator)
    return stats


def _iter_model_stats(model: Model, frame: pd.DataFrame) -> Iterator[ColumnStats]:
    if isinstance(model, ExposureModel):
        frame = frame.iloc[:, : len(model.rate_model.inputs)]
        model = model.rate_model
    features = model._to_training_layout(frame) if model.steps else frame
    for step in model.steps:
        yield from _collect_stats(_iter_step_stats(step, features))
        features = step.transform(features)
        if sparse.issparse(features):
            return
    if isinstance(model, PreprocessedModel):
        yield from _iter_model_stats(model.inner_model, pd.DataFrame(features))
    elif read_remote_stats := getattr(model.adapter, "read_training_stats", None):
        yield from map(ColumnStats._make, read_remote_stats(features))
    elif members := getattr(model.adapter, "members", None):
        yield from _iter_model_stats(members[0], pd.DataFrame(features))
    else:
        yield from _iter_step_stats(model.adapter.estimator, features)


def _iter_chain_stats(steps: Sequence[Any], features: Any) -> Iterator[ColumnStats]:
    for index, step in enumerate(steps):
        if index:
            features = steps[index - 1].transform(features)
        yield from _iter_step_stats(step, features)


def _iter_step_stats(step: Any, features: Any) -> Iterator[ColumnStats]:
    for transformer, branch_features in _iter_branches(step, features):
        yield from _collect_stats(_iter_chain_stats(flatten_pipeline(transformer), branch_features))
    if np.shape(features)[-1] > MAX_COLUMN_COUNT:
        return
    for kind, rows in (*_iter_transformer_arrays(step), *_iter_estimator_arrays(step)):
        observed = to_float_matrix(features).T
        for values, column in zip(np.array(rows, float).T, observed, strict=True):
            if np.isfinite(values).all():
                yield ColumnStats(kind, type(step).__name__, values.copy(), column.copy())


def _iter_branches(step: Any, features: Any) -> Iterator[tuple[Any, Any]]:
    """Yield each transformer inside `step`, with the columns that it reads."""
    if isinstance(step, compose.ColumnTransformer):
        for _, transformer, indices in list_branches(step):
            yield transformer, pd.DataFrame(features).iloc[:, indices]
    elif isinstance(step, pipeline.FeatureUnion):
        for _, transformer in step.transformer_list:
            yield transformer, features
    elif isinstance(step, TransformStep):
        for names, transformer in step.branches:
            yield transformer, features[list(names)]


def _iter_transformer_arrays(step: Any) -> Iterator[tuple[str, Any]]:
    """Yield the kind and the rows of each statistic. A row has one value per input column."""
    if isinstance(step, preprocessing.StandardScaler) and step.var_ is not None:
        yield "moments", [step.mean_, np.sqrt(step.var_)]
    elif isinstance(step, preprocessing.MinMaxScaler):
        yield "range", [step.data_min_, step.data_max_]
    elif isinstance(step, preprocessing.RobustScaler):
        if step.with_centering and step.with_scaling and tuple(step.quantile_range) == (25, 75):
            yield "quartiles", [step.center_, step.scale_]
    elif isinstance(step, preprocessing.QuantileTransformer):
        yield "range", step.quantiles_[[0, -1]]
    elif isinstance(step, preprocessing.KBinsDiscretizer):
        yield "range", np.transpose([edges[[0, -1]] for edges in step.bin_edges_])
    elif isinstance(step, impute.SimpleImputer) and step.strategy in ("mean", "median"):
        yield "center", [step.statistics_]


def _iter_estimator_arrays(step: Any) -> Iterator[tuple[str, Any]]:
    """Like `_iter_transformer_arrays`, for a final estimator."""
    if isinstance(step, naive_bayes.GaussianNB):
        weights = step.class_count_ / step.class_count_.sum()
        mean = weights @ step.theta_
        variance = weights @ (step.var_ - step.epsilon_ + (step.theta_ - mean) ** 2)
        yield "moments", [mean, np.sqrt(np.maximum(variance, 0))]
    elif isinstance(rows := get_training_neighbors(step), np.ndarray):
        yield "moments", [rows.mean(axis=0), rows.std(axis=0)]
        yield "samples", rows[:: -(-len(rows) // _MAX_STORED_ROWS)]
    elif isinstance(rows := getattr(step, "support_vectors_", None), np.ndarray) and rows.size:
        yield "samples", rows[:: -(-len(rows) // _MAX_STORED_ROWS)]
