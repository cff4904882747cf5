"""The private API of statsmodels. `model` is the `model` attribute of a results object."""

import copy
from typing import Any


def get_multinomial_labels(model: Any) -> tuple[Any, ...]:
    """Return the class labels of an `MNLogit` in the order of its prediction columns."""
    return tuple(model._ynames_map.values())


def build_design_matrix(results: Any, features: Any) -> Any:
    """Return the design matrix that `results.predict` builds from the DataFrame `features`.

    No method returns it for every formula engine, so a copy of the model is made to return it.
    """
    probe = copy.copy(getattr(results, "_results", results))
    probe.model = copy.copy(probe.model)
    probe.model.predict = lambda _parameters, exog, *_, **__: exog
    return probe.predict(features)
