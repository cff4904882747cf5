"""Substitution of inert classes for the names in `inert.txt`, and conversion of their state."""

from typing import Any

import pandas as pd

from explainers.io.model_files.allow_list import load_names
from explainers.io.model_files.converters import ebm, optbinning, statsmodels
from explainers.models.inert import InertObject, make_inert_class

# Their objects store DataFrames or Series.
TABLE_STORING_LIBRARIES = ("category_encoders", "feature_engine", "optbinning", "statsmodels")

_PANDAS_1_INDEXES = (
    "pandas.core.indexes.numeric.Float64Index",
    "pandas.core.indexes.numeric.Int64Index",
)
_ARRAY_CONSTRUCTOR = "pandas._libs.arrays.__pyx_unpickle_NDArrayBacked"


def find_substitute(qualified_name: str, *, accepts_tables: bool) -> Any:
    """Return what to load instead of `qualified_name`, or None to apply the allow-list."""
    if qualified_name.startswith("pandas.") and not accepts_tables:
        return None
    if qualified_name in _PANDAS_1_INDEXES:
        return pd.Index
    if qualified_name == _ARRAY_CONSTRUCTOR:
        return _construct_array
    if qualified_name in load_names("inert.txt"):
        return make_inert_class(qualified_name)
    return None


def convert_inert_model(instance: InertObject) -> object:
    """Return the estimator that a completely unpickled `instance` describes, or else `instance`."""
    if instance.class_name.endswith("ResultsWrapper"):
        return statsmodels.convert_results(instance)
    if instance.class_name.startswith("ExplainableBoosting"):
        return ebm.convert_ebm(instance)
    if instance.class_name == "Scorecard":
        return optbinning.convert_scorecard(instance)
    if instance.class_name == "BinningProcess":
        return optbinning.convert_binning_process(instance)
    return instance


def _construct_array(array_type: type, *_: object) -> object:
    """Return an empty pandas array, whose state follows in the pickle. It may be inert."""
    return array_type.__new__(array_type)  # type: ignore[call-overload]
