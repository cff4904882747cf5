"""optbinning's `Scorecard` as a column-wise preprocessing step and an estimator."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from explainers.models.inputs import ModelInput
from explainers.models.pipeline_inspection import TransformStep
from explainers.utils.compat import optbinning as compat


def is_fitted_scorecard(model: Any) -> bool:
    """Return whether `model` is a fitted `Scorecard`."""
    is_optbinning = type(model).__module__.startswith("optbinning.")
    return is_optbinning and getattr(model, "estimator_", None) is not None


def make_binning_step(scorecard: Any) -> TransformStep:
    """Return the step that gives `scorecard.estimator_` its input."""
    process = scorecard.binning_process_
    binnings = compat.get_selected_binnings(vars(process))
    return TransformStep(
        describe_binning_inputs({name: vars(binning) for name, binning in binnings.items()}),
        partial(process.transform, **compat.get_transform_parameters(vars(scorecard))),
    )


def describe_binning_inputs(states: Mapping[str, Mapping[str, Any]]) -> tuple[ModelInput, ...]:
    """Return the inputs of the binnings whose attributes are in `states`, by variable name."""
    return tuple(
        ModelInput(str(name), "category", _list_categories(state))
        if compat.is_categorical(state)
        else ModelInput(str(name), "number")
        for name, state in states.items()
    )


def _list_categories(state: Mapping[str, Any]) -> tuple[Any, ...]:
    bins, _ = compat.read_bins(state)
    return tuple(item.item() if isinstance(item, np.generic) else item for item in bins)
