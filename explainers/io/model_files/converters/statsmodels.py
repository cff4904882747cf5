"""Conversion of pickled statsmodels results, whose own unpickling would evaluate the formula."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from explainers.io.model_files.converters.formula_design import (
    FormulaDesign,
    UnsupportedFormulaError,
    parse_design,
)
from explainers.models.adapters.design_model import DesignModel
from explainers.models.adapters.statsmodels import (
    STANDARD_LINKS,
    find_constants,
    get_binomial_classes,
)
from explainers.models.base import to_float_matrix
from explainers.models.custom_links import AnyLink, CustomLink
from explainers.models.inert import InertObject, read_inert_columns
from explainers.models.inputs import ModelInput
from explainers.models.links import Link
from explainers.utils.array_types import Floats

# By the lowercase name of a link class or, for a model without a family, of the model class.
_LINKS: dict[str, AnyLink] = {
    **STANDARD_LINKS,
    **dict.fromkeys(["gls", "ols", "wls"], Link.IDENTITY),
    **dict.fromkeys(["negativebinomial", "poisson"], Link.LOG),
    "cauchy": CustomLink(lambda margins: 0.5 + np.arctan(margins) / np.pi),
    "cloglog": CustomLink(lambda margins: -np.expm1(-np.exp(margins))),
    "loglog": CustomLink(lambda margins: np.exp(-np.exp(-margins))),
    "probit": CustomLink(special.ndtr),
}
_MAX_VERIFIED_ROWS = 2000


def convert_results(wrapper: InertObject) -> DesignModel:
    """Return the model in a results wrapper. Like `predict`, it omits any offset or exposure."""
    results = wrapper.state["_results"].state
    model = results["model"]
    data = model.state["data"].state
    parameters = np.asarray(results["params"], float)
    parameters = parameters[: len(parameters) - model.state.get("k_extra", 0)]
    names = _read_column_names(data, "orig_exog", "xnames") or [None] * len(parameters)
    names = names[: len(parameters)]
    formula = model.state.get("formula")
    if formula is None and model.state["exog"] is None and data["const_idx"] is not None:
        constants = {int(data["const_idx"]): 1.0}  # `remove_data` may leave no names
    elif formula is None:
        constants = find_constants(model.state["exog"], names)
    else:
        constants = {index: 1.0 for index, name in enumerate(names) if name == "Intercept"}
    indices = [index for index in range(len(names)) if index not in constants]
    names = [names[index] for index in indices]
    if formula is not None:
        design = _read_design(formula, names, data)
    else:
        is_named = model.state["data"].class_name == "PandasData"
        inputs = tuple(
            ModelInput(name if is_named and isinstance(name, str) else None, "number")
            for name in names
        )
    family = model.state.get("family")
    is_binomial = (family or model).class_name in ("Binomial", "Logit", "Probit")
    target_names = _read_column_names(data, "orig_endog", "ynames")
    return DesignModel(
        description=f"{model.class_name} (statsmodels)",
        inputs=inputs if formula is None else design.inputs,
        classes=get_binomial_classes(target_names) if is_binomial else (),
        build_design=to_float_matrix if formula is None else design.build_matrix,
        weights=parameters[indices],
        intercept=sum(parameters[index] * value for index, value in constants.items()),
        link=_read_link(family.state["_link"] if family else model),
    )


def _read_column_names(data: dict[str, Any], table_key: str, cache_key: str) -> list[Any]:
    """Return the names of a stored table, or else the cached ones, which survive `remove_data`."""
    table = data.get(table_key)
    if not isinstance(table, InertObject):
        return np.atleast_1d(data["_cache"].get(cache_key) or []).tolist()
    if table.class_name == "Series":
        return [table.state.get("_name")]
    return list(table.state["_mgr"].arguments[1][0])


def _read_link(link: InertObject) -> AnyLink:
    power = (link.state or {}).get("power", 1)
    if power != 1:
        return CustomLink(lambda margins: np.power(margins, 1 / power))
    return Link.IDENTITY if link.class_name == "Power" else _LINKS[link.class_name.lower()]


def _read_design(formula: str, names: list[str], data: dict[str, Any]) -> FormulaDesign:
    """Return the parsed design, once it has reproduced the stored training design matrix.

    That rules out a supported name, such as `log`, which meant another function in training.
    """
    frame = data["frame"]
    training = read_inert_columns(frame) if isinstance(frame, InertObject) else frame
    design = parse_design(formula, names, training)
    rows = pd.DataFrame({column.name: training[column.name] for column in design.inputs})
    stored = read_inert_columns(data["orig_exog"])
    if names and len(rows) > len(stored[names[0]]):
        rows = rows.drop(index=data["missing_row_idx"])
    rebuilt = design.build_matrix(rows[:_MAX_VERIFIED_ROWS])
    for name, column in zip(names, rebuilt.T, strict=True):
        if not _is_same_column(column, stored[name][:_MAX_VERIFIED_ROWS]):
            raise UnsupportedFormulaError(name)
    return design


def _is_same_column(actual: Floats, expected: Floats) -> bool:
    return actual.shape == expected.shape and np.allclose(actual, expected, rtol=1e-5, atol=1e-9)
