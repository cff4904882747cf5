"""The private attributes of optbinning. Each `state` is the `__dict__` of one of its objects."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from explainers.utils.array_types import Floats


def get_transform_parameters(state: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments that a `Scorecard` passes to its binning's `transform`."""
    return {"metric_special": state["_metric_special"], "metric_missing": state["_metric_missing"]}


def get_variable_names(state: Mapping[str, Any]) -> list[str]:
    """Return all the variables of a `BinningProcess`, selected or not."""
    return list(state.get("_variable_names", state["variable_names"]))


def get_selected_binnings(state: Mapping[str, Any]) -> dict[str, Any]:
    """Return the binning of each selected variable of a `BinningProcess`; none if unfitted."""
    if state.get("_support") is None:
        return {}
    pairs = zip(get_variable_names(state), state["_support"], strict=True)
    return {name: state["_binned_variables"][name] for name, is_selected in pairs if is_selected}


def is_categorical(state: Mapping[str, Any]) -> bool:
    """Return whether a variable's binning is of categories."""
    return bool(state.get("_dtype", state.get("dtype")) == "categorical")


def read_bins(state: Mapping[str, Any]) -> tuple[Floats | dict[Any, int], int]:
    """Return a binning's cuts, or its bin index by category, and its number of regular bins."""
    splits = np.asarray(state["_splits_optimal"], float)
    if not is_categorical(state):
        return splits, len(splits) + 1
    is_grouped = state["user_splits"] is not None  # each of `_categories` is then a list
    indices = np.digitize(np.arange(len(state["_categories"])), np.ceil(splits), right=is_grouped)
    bin_count = len(splits) + (not is_grouped)
    bins = {
        category: int(index)
        for entry, index in zip(state["_categories"], indices, strict=True)
        for category in (entry if is_grouped else [entry])
        if index < bin_count
    }
    others = dict.fromkeys(state["_cat_others"], bin_count)
    return bins | others, bin_count + bool(others)


def read_bin_totals(state: Mapping[str, Any]) -> tuple[Floats, Floats, bool]:
    """Return each bin's row count and target sum, and whether the target is binary."""
    if state.get("_sums") is not None:
        return np.asarray(state["_n_records"], float), np.asarray(state["_sums"], float), False
    prefix = "_w" if "_w_n_event" in state else ""  # newer releases keep weighted counts apart
    events = np.asarray(state[f"{prefix}_n_event"], float)
    return events + state[f"{prefix}_n_nonevent"], events, True
