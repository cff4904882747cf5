"""CatBoost's private API. `model` is a fitted `CatBoost` instance."""

from collections.abc import Iterable
from typing import Any


def get_loss_function(model: Any) -> str:
    """Return the loss with its options, or "" for a sum of models with different losses."""
    return str(model._object._get_loss_function_name())


def get_probability_threshold(model: Any) -> float:
    """Return the value that `set_probability_threshold` stores."""
    return float(model._object._get_binclass_probability_threshold())


def get_training_parameters(model: Any) -> dict[str, Any]:
    """Return the parameters given to training, under their canonical names."""
    return dict(model._object._get_params())


def serialize_model(model: Any) -> bytes:
    """Return the content of the `.cbm` file without writing one."""
    return bytes(model._serialize_model())


def get_one_hot_indices(model: Any, values: Iterable[str], categorical_index: int) -> list[int]:
    """Return each value's index among the one-hot splits of one categorical feature.

    Values that no split tests share the last index.
    """
    get_index = model._object._calc_cat_feature_perfect_hash
    return [get_index(value, categorical_index) for value in values]
