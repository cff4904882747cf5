"""Conversion of optbinning's pickled `Scorecard` and `BinningProcess`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from explainers.models.inert import InertObject
from explainers.models.pipeline_inspection import TransformStep
from explainers.models.scorecards import describe_binning_inputs
from explainers.utils.array_types import Floats
from explainers.utils.compat import optbinning as compat


@dataclass(frozen=True)
class _VariableBinning:
    """Maps a variable to the value of its bin. `bins` are the cuts, or a bin index by category."""

    bins: Floats | dict[Any, int]
    values: Floats  # by bin, with that of an unseen category last
    special_values: list[tuple[list[Any], float]]  # (codes, value)
    missing_value: float

    def transform(self, column: pd.Series) -> Floats:
        if isinstance(self.bins, dict):
            indices = pd.Index(list(self.bins), object).get_indexer(column.astype(object))
            indices = np.array([*self.bins.values(), -1])[indices]
        else:
            indices = np.digitize(column.to_numpy(float, na_value=np.nan), self.bins)
        values = self.values[indices]
        for codes, value in self.special_values:
            values[column.isin(codes).to_numpy()] = value
        return np.where(column.isna(), self.missing_value, values)


@dataclass(frozen=True)
class _BinningProcess:
    """The binnings of the selected variables, among all the `variable_names`."""

    variable_names: list[str]
    binnings: dict[str, _VariableBinning]

    def transform(self, features: Any) -> Any:
        if not isinstance(features, pd.DataFrame):
            return self.transform(pd.DataFrame(features, columns=self.variable_names)).to_numpy()
        columns = {name: item.transform(features[name]) for name, item in self.binnings.items()}
        return pd.DataFrame(columns, features.index)


@dataclass(frozen=True, kw_only=True)
class _SavedBinningStep(TransformStep):
    """Keeps the `saved` process, which a scorecard applies with parameters of its own."""

    saved: InertObject


def convert_scorecard(saved: InertObject) -> Pipeline | InertObject:
    """Return the scorecard's binning and estimator. An unfitted scorecard stays inert."""
    if saved.state.get("estimator_") is None:
        return saved
    process = saved.state["binning_process_"].saved
    step = _build_step(process, compat.get_transform_parameters(saved.state))
    return Pipeline([("binning", step), ("estimator", saved.state["estimator_"])])


def convert_binning_process(saved: InertObject) -> TransformStep | InertObject:
    """Return the step that transforms as `saved` does. An unfitted process stays inert."""
    return _build_step(saved, {}) if compat.get_selected_binnings(saved.state) else saved


def _build_step(process: InertObject, parameters: dict[str, Any]) -> _SavedBinningStep:
    overrides = process.state.get("binning_transform_params") or {}
    states = {
        name: binning.state for name, binning in compat.get_selected_binnings(process.state).items()
    }
    binnings = {
        name: _convert_binning(state, **(parameters | overrides.get(name, {})))
        for name, state in states.items()
    }
    transform = _BinningProcess(compat.get_variable_names(process.state), binnings).transform
    return _SavedBinningStep(describe_binning_inputs(states), transform, saved=process)


def _convert_binning(
    state: dict[str, Any],
    metric: str | None = None,
    metric_special: float | str = 0,
    metric_missing: float | str = 0,
) -> _VariableBinning:
    """Follow `OptimalBinning.transform`. Its bins are followed by the special and missing ones."""
    bins, bin_count = compat.read_bins(state)
    is_empirical = "empirical" in (metric_special, metric_missing)
    values, unseen_value = _compute_bin_values(state, metric, None if is_empirical else bin_count)
    if state.get("cat_unknown") is not None:
        unseen_value = state["cat_unknown"]
    codes = state["special_codes"]
    groups = list(codes.values()) if isinstance(codes, dict) else [[] if codes is None else codes]

    def select_value(setting: float | str, extra_index: int) -> float:
        return float(values[bin_count + extra_index] if setting == "empirical" else setting)

    return _VariableBinning(
        bins,
        np.append(values[:bin_count], float(unseen_value)),
        [
            (list(group) if np.ndim(group) else [group], select_value(metric_special, index))
            for index, group in enumerate(groups)
        ],
        select_value(metric_missing, len(groups)),
    )


def _compute_bin_values(
    state: dict[str, Any], metric: str | None, bin_count: int | None
) -> tuple[Floats, float]:
    """Return `metric` for the first `bin_count` bins (None for all), and for an unseen category."""
    counts, sums, is_binary = compat.read_bin_totals(state)
    if metric not in ((None, "woe", "event_rate") if is_binary else (None, "mean")):
        raise ValueError(f"metric must be 'woe', 'event_rate' or 'mean', got {metric!r}.")
    total = sums.sum() if is_binary else sums[:bin_count].sum()
    is_defined = np.append((sums > 0) & (sums < counts) if is_binary else counts > 0, True)
    with np.errstate(divide="ignore", invalid="ignore"):
        values = np.append(sums / counts, total / counts[:bin_count].sum())
        if is_binary and metric != "event_rate":
            values = np.log((1 / values - 1) * total / (counts.sum() - total))
    values = np.where(is_defined, values, 0.0)
    return values[:-1], float(values[-1])
